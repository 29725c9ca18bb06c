// The keyspace as the intake sees it.
import type { Candidate } from '../../policy/candidate.js';
import type { Edges, SeenSet } from '../rules/intake.js';
import type { Block } from '../store.js';
import type { Totals } from '../summary.js';
import { hostInKey } from '../rules/url-key.js';
import { CUT_PREFIX_BYTES, MAX_DEPTH, cutKey, packNumber } from './keys.js';
import { type Seen, packWaiting, unpackWaiting } from './rows.js';
import { readBlocks, readSeen, readWaiting } from './tables.js';
import type { Transaction } from './transaction.js';

export class EmbeddedSeenSet implements SeenSet<Seen> {
  readonly maxDepth: number;
  readonly blocks: Block[];
  readonly totals: Totals;
  private readonly vias = new Map<string, number>();

  constructor(private readonly transaction: Transaction) {
    this.maxDepth = transaction.head.maxDepth ?? Infinity;
    this.blocks = readBlocks(transaction.db);
    this.totals = transaction.totals;
  }

  read(key: string): Seen | undefined {
    return readSeen(this.transaction.db, key);
  }

  create(): Seen {
    return { state: 'cut', depth: 0, via: 0, rank: 0, ordinal: 0, recordAt: -1 };
  }

  setPath(seen: Seen, depth: number, via: string | undefined): void {
    seen.depth = depth;
    seen.via = via === undefined ? 0 : this.numberOf(via);
  }

  save(key: string, seen: Seen): void {
    this.transaction.putSeen(key, seen);
  }

  enqueue(key: string, seen: Seen, candidate: Candidate): void {
    this.transaction.enqueue(key, seen, candidate);
  }

  waiting(queue: string, seen: Seen): Candidate {
    return readWaiting(this.transaction.db, queue, seen);
  }

  cut(key: string, seen: Seen, candidate: Candidate): void {
    this.transaction.db.put(cutKey(seen.depth, key), packWaiting(candidate));
    this.save(key, seen);
  }

  takeCut(key: string, { depth }: Seen): Candidate {
    const { db } = this.transaction;
    const candidate = unpackWaiting(db.get(cutKey(depth, key)), hostInKey(key));
    db.remove(cutKey(depth, key));
    return candidate;
  }

  /** Up to `limit` of the cut URLs that are within the depth limit. */
  cutWithin(limit: number): string[] {
    const within = { start: 'c', end: this.maxDepth >= MAX_DEPTH ? 'd' : cutKey(this.maxDepth + 1, '') };
    return [...this.transaction.db.keys(within, limit)].map((key) => key.slice(CUT_PREFIX_BYTES));
  }

  edgesOf(key: string): Edges | undefined {
    return this.transaction.db.get(`e${key}`) as Edges | undefined;
  }

  keepEdges(key: string, edges: Edges): void {
    this.transaction.db.put(`e${key}`, edges);
  }

  /** A page's URL is stored once, however many URLs name it as their `via`. */
  private numberOf(via: string): number {
    let number = this.vias.get(via);
    if (number === undefined) {
      this.vias.set(via, (number = ++this.transaction.head.serial));
      this.transaction.db.put(`v${packNumber(number)}`, via);
    }
    return number;
  }
}
