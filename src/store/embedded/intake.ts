// How URLs enter the seen set, and how a shorter path reaches all that lies behind a page.
//
// With a depth limit, every URL's depth is the least over the links committed so far, whatever their order. So the
// pages queued are exactly those within the limit.
import type { Candidate } from '../../policy/candidate.js';
import { blockFor } from '../blocks.js';
import { improved } from '../improved.js';
import type { AddOutcome, Block } from '../store.js';
import { addCount } from '../summary.js';
import { CUT_PREFIX_BYTES, cutKey, hostInKey, packNumber, urlKey } from './keys.js';
import { type EdgesRow, type Seen, packWaiting, unpackWaiting } from './rows.js';
import { readBlocks, readSeen, readWaiting } from './tables.js';
import type { Transaction } from './transaction.js';

const unqueued = (depth: number, via: number): Seen => ({
  state: 'cut',
  depth,
  via,
  rank: 0,
  ordinal: 0,
  recordAt: -1,
});

export class Intake {
  private readonly maxDepth: number;
  private readonly blocks: Block[];
  private readonly vias = new Map<string, number>();

  constructor(private readonly transaction: Transaction) {
    this.maxDepth = transaction.head.maxDepth ?? Infinity;
    this.blocks = readBlocks(transaction.db);
  }

  admit(candidate: Candidate, depth: number, via: string): void {
    const { transaction } = this;
    const url = urlKey(candidate);
    const seen = readSeen(transaction.db, url);
    if (!seen) return this.place(url, unqueued(depth, this.numberOf(via)), candidate);
    if (depth < seen.depth) this.lower(url, seen, depth, via);
    if (seen.state === 'pending') {
      const isOrdinary = candidate.role === 'check' || (candidate.priority === 'normal' && !candidate.trail);
      // Most links lead to pages that wait already, and those are not read back.
      if (isOrdinary && candidate.role !== 'asset') return;
      const better = improved(readWaiting(transaction.db, candidate.queue, seen), candidate);
      if (better) transaction.enqueue(url, seen, better);
    } else if (seen.state === 'cut') {
      if (candidate.role === 'page') return addCount(transaction.totals.skipped, 'depth', 1);
      transaction.db.remove(cutKey(seen.depth, url));
      this.place(url, seen, candidate);
    } else if (seen.state === 'done' && candidate.again) transaction.enqueue(url, seen, candidate);
  }

  addSeed(seed: Candidate, move: boolean): AddOutcome {
    const { transaction } = this;
    const url = urlKey(seed);
    const seen = readSeen(transaction.db, url);
    if (!seen || seen.state === 'cut') {
      if (seen) transaction.db.remove(cutKey(seen.depth, url));
      transaction.enqueue(url, unqueued(0, 0), seed);
      return 'added';
    }
    if (!move && seen.depth > 0) this.lower(url, seen, 0, undefined);
    if (seen.state === 'done') return 'fetched';
    if (!move) return seen.state === 'pending' ? 'pending' : 'deleted';
    const known = seen.state === 'pending' ? readWaiting(transaction.db, seed.queue, seen) : seed;
    transaction.enqueue(url, seen, { ...known, role: 'page', priority: seed.priority });
    return 'moved';
  }

  keepEdges(url: string, pageUrl: string, links: readonly Candidate[]): void {
    if (this.maxDepth === Infinity || links.length === 0) return;
    const edges: EdgesRow = [pageUrl, [], []];
    for (const link of links) edges[link.sameDepth ? 1 : 2].push(urlKey(link));
    this.transaction.db.put(`e${url}`, edges);
  }

  /** Queues up to `limit` of the cut URLs that the depth limit now lets in, and counts them. */
  queueCut(limit: number): number {
    const { db } = this.transaction;
    const within = { start: 'c', end: this.maxDepth === Infinity ? 'd' : cutKey(this.maxDepth + 1, '') };
    const keys = [...db.keys(within, limit)];
    for (const key of keys) {
      const url = key.slice(CUT_PREFIX_BYTES);
      const seen = readSeen(db, url)!;
      this.place(url, seen, this.takeCut(url, seen));
    }
    return keys.length;
  }

  /** For a URL that is in no queue and not in the table of cut ones. */
  private place(url: string, seen: Seen, candidate: Candidate): void {
    const { transaction } = this;
    if (candidate.role === 'page' && seen.depth > this.maxDepth) {
      transaction.db.put(cutKey(seen.depth, url), packWaiting(candidate));
      transaction.putSeen(url, seen);
      addCount(transaction.totals.skipped, 'depth', 1);
    } else if (this.blocks.length > 0 && blockFor(this.blocks, candidate)) {
      seen.state = 'deleted';
      transaction.putSeen(url, seen);
      addCount(transaction.totals.skipped, 'block', 1);
    } else transaction.enqueue(url, seen, candidate);
  }

  private takeCut(url: string, seen: Seen): Candidate {
    const key = cutKey(seen.depth, url);
    const candidate = unpackWaiting(this.transaction.db.get(key), hostInKey(url));
    this.transaction.db.remove(key);
    return candidate;
  }

  private lower(start: string, first: Seen, depth: number, via: string | undefined): void {
    const { transaction } = this;
    const steps = [{ url: start, depth, via }];
    for (const [n, step] of steps.entries()) {
      const seen = n === 0 ? first : readSeen(transaction.db, step.url)!;
      if (step.depth >= seen.depth) continue;
      const cut = seen.state === 'cut' ? this.takeCut(step.url, seen) : undefined;
      seen.depth = step.depth;
      seen.via = step.via === undefined ? 0 : this.numberOf(step.via);
      if (cut) this.place(step.url, seen, cut);
      else transaction.putSeen(step.url, seen);
      const edges =
        this.maxDepth === Infinity ? undefined : (transaction.db.get(`e${step.url}`) as EdgesRow | undefined);
      if (!edges) continue;
      const [pageUrl, sameDepth, deeper] = edges;
      for (const url of sameDepth) steps.push({ url, depth: step.depth, via: pageUrl });
      for (const url of deeper) steps.push({ url, depth: step.depth + 1, via: pageUrl });
    }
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
