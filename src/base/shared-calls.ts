/** Runs one call at a time for each key. Whoever asks while a call is under way gets that call's result. */
export class SharedCalls<Value> {
  private readonly running = new Map<string, Promise<Value>>();

  run(key: string, call: () => Promise<Value>): Promise<Value> {
    let result = this.running.get(key);
    if (!result) {
      result = call().finally(() => this.running.delete(key));
      this.running.set(key, result);
    }
    return result;
  }
}
