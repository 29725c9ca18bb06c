export interface HeapItem {
  /** Where it is in the one heap that holds it; -1 in none. */
  heapIndex: number;
  heapKey: number;
}

/** A min-heap from which any item can be taken. */
export class Heap<Item extends HeapItem> {
  private readonly items: Item[] = [];

  get first(): Item | undefined {
    return this.items[0];
  }

  has(item: Item): boolean {
    return item.heapIndex >= 0 && this.items[item.heapIndex] === item;
  }

  add(item: Item, key: number): void {
    item.heapKey = key;
    this.settle(item, this.items.push(item) - 1);
  }

  remove(item: Item): void {
    if (!this.has(item)) return;
    const last = this.items.pop()!;
    if (last !== item) this.settle(last, item.heapIndex);
    item.heapIndex = -1;
  }

  private settle(item: Item, from: number): void {
    const { items } = this;
    let at = from;
    for (let parent; at > 0 && items[(parent = (at - 1) >> 1)]!.heapKey > item.heapKey; at = parent)
      this.put(items[parent]!, at);
    for (let child; (child = 2 * at + 1) < items.length; at = child) {
      if (child + 1 < items.length && items[child + 1]!.heapKey < items[child]!.heapKey) child++;
      if (items[child]!.heapKey >= item.heapKey) break;
      this.put(items[child]!, at);
    }
    this.put(item, at);
  }

  private put(item: Item, at: number): void {
    this.items[at] = item;
    item.heapIndex = at;
  }
}
