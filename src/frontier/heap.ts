export interface HeapItem {
  /** Its index in the one heap that holds it, or -1. Only the heap writes these two fields. */
  heapIndex: number;
  heapKey: number;
}

/** A min-heap from which any item can be taken. */
export class Heap<Item extends HeapItem> {
  private readonly items: Item[] = [];

  get first(): Item | undefined {
    return this.items[0];
  }

  add(item: Item, key: number): void {
    item.heapKey = key;
    this.items.push(item);
    this.settle(item, this.items.length - 1);
  }

  remove(item: Item): void {
    if (item.heapIndex < 0 || this.items[item.heapIndex] !== item) return;
    const last = this.items.pop()!;
    if (last !== item) this.settle(last, item.heapIndex);
    item.heapIndex = -1;
  }

  /** Moves an item up or down from the index `from`, to where its key belongs. */
  private settle(item: Item, from: number): void {
    const { items } = this;
    let at = from;
    while (at > 0) {
      const parent = (at - 1) >> 1;
      if (items[parent]!.heapKey <= item.heapKey) break;
      this.put(items[parent]!, at);
      at = parent;
    }
    while (2 * at + 1 < items.length) {
      const left = 2 * at + 1;
      const right = left + 1;
      const child = right < items.length && items[right]!.heapKey < items[left]!.heapKey ? right : left;
      if (items[child]!.heapKey >= item.heapKey) break;
      this.put(items[child]!, at);
      at = child;
    }
    this.put(item, at);
  }

  private put(item: Item, at: number): void {
    this.items[at] = item;
    item.heapIndex = at;
  }
}
