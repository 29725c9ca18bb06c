// Committed records on their way to whoever iterates over the crawl. A reader that falls behind holds the crawl back.
// With no reader nothing is held back and little is kept; one that comes late reads what it missed from the store.
import { usageError } from '../../base/errors.js';
import { weightOf } from '../../kept.js';
import type { PageRecord } from '../../record.js';

const MAX_AHEAD = 2000;
const MAX_AHEAD_BYTES = 32_000_000;

export class RecordStream {
  private onRoom: () => void = () => {};
  private groups: { records: PageRecord[]; bytes: number }[] = [];
  private count = 0;
  private bytes = 0;
  private missed = 0;
  private hasReader = false;
  private isClosed = false;
  private wake: (() => void) | undefined;

  /** `listener` is called whenever the reader has made room. */
  whenRoomIsMade(listener: () => void): void {
    this.onRoom = listener;
  }

  /** `underWay` are the records that the crawl has started and not yet handed over. */
  isBehind(underWay: number): boolean {
    return this.hasReader && this.count > 0 && (this.count + underWay >= MAX_AHEAD || this.bytes >= MAX_AHEAD_BYTES);
  }

  push(records: PageRecord[]): void {
    if (records.length === 0) return;
    if (!this.hasReader && (this.missed > 0 || this.count >= MAX_AHEAD || this.bytes >= MAX_AHEAD_BYTES)) {
      this.missed += this.count + records.length;
      this.groups = [];
      this.count = 0;
      this.bytes = 0;
      return;
    }
    const bytes = records.reduce((sum, record) => sum + weightOf(record), 0);
    this.groups.push({ records, bytes });
    this.count += records.length;
    this.bytes += bytes;
    this.wake?.();
  }

  close(): void {
    this.isClosed = true;
    this.wake?.();
  }

  /** `readBack` gives the run's first `count` records again. */
  async *read(readBack: (count: number) => AsyncIterable<PageRecord[]>): AsyncGenerator<PageRecord[]> {
    if (this.hasReader)
      throw usageError('A crawl can be iterated only once. openJob(dir) gives all of its records again.');
    this.hasReader = true;
    if (this.missed > 0) yield* readBack(this.missed);
    while (this.groups.length > 0 || !this.isClosed) {
      const group = this.groups.shift();
      if (!group) {
        await new Promise<void>((wake) => (this.wake = wake));
        continue;
      }
      yield group.records;
      this.count -= group.records.length;
      this.bytes -= group.bytes;
      this.onRoom();
    }
  }
}
