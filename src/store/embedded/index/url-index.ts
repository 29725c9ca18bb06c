// The index from a URL's hash to its number. Two URLs may share a hash, so the caller checks each number against its row.
//
// Hashes fall everywhere, so filing each one as it came would write a whole page of the file for every URL. Instead:
//
// - A new hash is appended to the log (table `j`), which holds the newest 4,096 chunks of 1,000 hashes.
// - The range of hashes is cut into 4,096 slices. Each time a chunk fills, the next slice in turn is swept: its buckets
//   (table `i`) are written anew, with the hashes that the log has gained for it since its last turn.
//
// So every hash reaches a bucket before the log reuses its chunk, and no step is large. The count of URLs alone says how
// far each slice has been swept, so there is no progress to store or to recover.
//
// Memory holds a copy of the log, for looking things up. Only committed hashes are ever copied, so a transaction that
// fails leaves nothing to undo, and what other processes add is picked up in the same way as our own.
import assert from 'node:assert';
import { type Database, damagedStore } from '../database.js';
import { packUint16 } from '../keys.js';
import { type Pair, numbersInBucket, offsetOf, withPairs } from './buckets.js';
import { RecentHashes } from './recent-hashes.js';
import { SliceFilter } from './slice-filter.js';

/** These sizes are part of the stored format. Only tests choose others. */
export interface IndexShape {
  sliceBits: number;
  chunkHashes: number;
  /** The average that a bucket may hold. */
  bucketPairs: number;
}

/** A chunk fits one 4 KB page of the file, and so does a bucket that is three standard deviations fuller than average. */
const FORMAT_SHAPE: IndexShape = { sliceBits: 12, chunkHashes: 1000, bucketPairs: 440 };
/** Memory has 512 chains for each slice, which makes them two hashes long on average. */
const CHAIN_BITS = 9;
const HASH_BYTES = 4;

const bucketKey = (slice: number, part: number): string => `i${packUint16(slice)}${packUint16(part)}`;

export class UrlIndex {
  private readonly slices: number;
  /** How many hashes a slice spans. */
  private readonly sliceWidth: number;
  private readonly recent: RecentHashes;
  /** How many URLs are too old to be in the log. Only these need a bucket to be read. */
  private beforeLog = 0;
  /** By slice. */
  private readonly filters: (SliceFilter | undefined)[];

  constructor(
    private readonly db: Database,
    private readonly shape = FORMAT_SHAPE,
  ) {
    this.slices = 1 << shape.sliceBits;
    this.sliceWidth = 1 << (32 - shape.sliceBits);
    this.filters = Array.from({ length: this.slices });
    this.recent = new RecentHashes(this.slices * shape.chunkHashes, shape.sliceBits + CHAIN_BITS);
  }

  /** Brings the index up to `count`, the number of URLs that are committed. Call it before `find` or `append`. */
  catchUp(count: number): void {
    assert(count >= this.recent.last, 'the index is newer than the transaction that reads it');
    const { chunkHashes } = this.shape;
    this.beforeLog = Math.max(Math.floor(count / chunkHashes) - this.slices + 1, 0) * chunkHashes;
    let copied = Math.max(this.recent.last, this.beforeLog);
    while (copied < count) {
      const chunk = this.read(this.chunkKey(copied));
      const start = copied % chunkHashes;
      const end = Math.min(chunkHashes, start + count - copied);
      for (let n = start; n < end; n++) this.recent.add(chunk.readUInt32LE(n * HASH_BYTES), ++copied);
    }
  }

  /** Offers `confirm` each number that has this hash, and returns its first answer. */
  find<Found>(hash: number, confirm: (number: number) => Found | undefined): Found | undefined {
    const inLog = this.recent.find(hash, this.beforeLog, confirm);
    if (inLog !== undefined || !this.mayBeOld(hash)) return inLog;
    for (const number of this.oldNumbersOf(hash)) {
      const found = confirm(number);
      if (found !== undefined) return found;
    }
    return undefined;
  }

  /** For each hash, the first number that `find` would offer, or 0 if it has none. This is quicker for many hashes. */
  firstNumbers(hashes: Uint32Array): Uint32Array {
    const numbers = this.recent.newestWith(hashes, this.beforeLog);
    if (this.beforeLog === 0) return numbers;
    const mayBeOld = [];
    for (let n = 0; n < hashes.length; n++) if (numbers[n] === 0 && this.mayBeOld(hashes[n]!)) mayBeOld.push(n);
    // In this order, neighbouring reads share their way through the file's tree.
    for (const n of mayBeOld.sort((a, b) => hashes[a]! - hashes[b]!))
      numbers[n] = this.oldNumbersOf(hashes[n]!)[0] ?? 0;
    return numbers;
  }

  /** Adds the hashes of a transaction's new URLs, in the order of their numbers. Call it once, as the transaction ends. */
  append(hashes: readonly number[]): void {
    const { chunkHashes } = this.shape;
    const committed = this.recent.last;
    // By slice, the new URLs that this call will itself sweep into buckets.
    const newPairs = new Map<number, Pair[]>();
    for (let logged = 0; logged < hashes.length;) {
      const count = committed + logged;
      const batch = hashes.slice(logged, logged + chunkHashes - (count % chunkHashes));
      this.appendToChunk(count, batch);
      for (const hash of batch) {
        const slice = this.sliceOf(hash);
        const number = committed + ++logged;
        if (number > this.sweptUpTo(slice, committed + hashes.length)) continue;
        if (!newPairs.has(slice)) newPairs.set(slice, []);
        newPairs.get(slice)!.push({ hash, number });
      }
      if ((committed + logged) % chunkHashes === 0) this.sweep(committed + logged, newPairs);
    }
  }

  /** False if no URL that is too old for the log has this hash. */
  private mayBeOld(hash: number): boolean {
    if (this.beforeLog === 0) return false;
    const filter = this.filters[this.sliceOf(hash)];
    return !filter || filter.covers < this.beforeLog || filter.mayHold(hash);
  }

  /** The URLs that have this hash and are too old for the log. */
  private oldNumbersOf(hash: number): number[] {
    const slice = this.sliceOf(hash);
    const swept = this.sweptUpTo(slice, this.recent.last);
    if (swept === 0) return [];
    const part = Math.floor(((hash & (this.sliceWidth - 1)) * this.partsAt(swept)) / this.sliceWidth);
    return numbersInBucket(this.read(bucketKey(slice, part)), hash).filter((number) => number <= this.beforeLog);
  }

  /** `count` hashes come before these, which all fit the same chunk. */
  private appendToChunk(count: number, hashes: number[]): void {
    const key = this.chunkKey(count);
    const start = (count % this.shape.chunkHashes) * HASH_BYTES;
    const chunk = Buffer.allocUnsafe(start + hashes.length * HASH_BYTES);
    if (start > 0) this.read(key).copy(chunk, 0, 0, start);
    hashes.forEach((hash, n) => chunk.writeUInt32LE(hash, start + n * HASH_BYTES));
    this.db.putBytes(key, chunk);
  }

  /** Sweeps the slice whose turn comes at `count` URLs, and takes its pairs out of `newPairs`. */
  private sweep(count: number, newPairs: Map<number, Pair[]>): void {
    const slice = (count / this.shape.chunkHashes - 1) % this.slices;
    const lowest = slice * this.sliceWidth;
    const swept = this.sweptUpTo(slice, count - 1);
    const old = Array.from({ length: this.partsAt(swept) }, (_, part) =>
      Buffer.from(this.read(bucketKey(slice, part))),
    );
    const committedPairs = this.recent.pairsBetween(lowest, lowest + this.sliceWidth - 1, swept);
    const merged = withPairs(Buffer.concat(old), committedPairs.concat(newPairs.get(slice) ?? []));
    newPairs.delete(slice);
    // It answers only for committed URLs, so it stays true if this transaction fails.
    this.filters[slice] = new SliceFilter(merged, this.recent.last);
    const parts = this.partsAt(count);
    const startOf = (part: number): number => offsetOf(merged, lowest + Math.ceil((part * this.sliceWidth) / parts));
    for (let part = 0; part < parts; part++) {
      this.db.putBytes(bucketKey(slice, part), merged.subarray(startOf(part), startOf(part + 1)));
    }
  }

  private sliceOf(hash: number): number {
    return hash >>> (32 - this.shape.sliceBits);
  }

  /** In a job of `count` URLs, the slice's buckets hold the URLs up to this number. It is 0 before the first sweep. */
  private sweptUpTo(slice: number, count: number): number {
    const sweeps = Math.floor(count / this.shape.chunkHashes);
    if (sweeps <= slice) return 0;
    const sweepsSince = (sweeps - slice - 1) % this.slices;
    return (sweeps - sweepsSince) * this.shape.chunkHashes;
  }

  /** How many buckets a slice has, if it was swept at `count` URLs. They share its hashes equally. */
  private partsAt(count: number): number {
    return Math.ceil(count / this.slices / this.shape.bucketPairs);
  }

  /** The chunk of the hash that has `count` others before it. */
  private chunkKey(count: number): string {
    return `j${packUint16(Math.floor(count / this.shape.chunkHashes) % this.slices)}`;
  }

  private read(key: string): Buffer {
    const bytes = this.db.peekBytes(key);
    if (!bytes) throw damagedStore(this.db.path, 'has lost a part of its index');
    return bytes;
  }
}
