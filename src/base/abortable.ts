// Waits that a stop ends. They reject with the signal's reason, so that every `finally` above them runs.
import type { Clock } from './clock.js';

/** Settles as `work` does, or rejects as soon as `signal` aborts. The work itself is not interrupted. */
export function abortable<Value>(work: PromiseLike<Value>, signal: AbortSignal): Promise<Value> {
  return new Promise((resolve, reject) => {
    const onAbort = (): void => reject(signal.reason);
    if (signal.aborted) onAbort();
    else signal.addEventListener('abort', onAbort, { once: true });
    void Promise.resolve(work)
      .then(resolve, reject)
      .finally(() => signal.removeEventListener('abort', onAbort));
  });
}

export async function sleep(clock: Clock, delayMs: number, signal: AbortSignal): Promise<void> {
  let cancel: (() => void) | undefined;
  try {
    await abortable(new Promise<void>((wake) => (cancel = clock.after(delayMs, wake))), signal);
  } finally {
    cancel?.();
  }
}
