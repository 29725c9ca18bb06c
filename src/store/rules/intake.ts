// How URLs enter the seen set, and how a shorter path reaches all that lies behind a page. Both stores decide here.
//
// With a depth limit, every URL's depth is the least over the links committed so far, whatever their order. So the
// pages queued are exactly those within the limit.
import { usageError } from '../../errors.js';
import type { Candidate } from '../../policy/candidate.js';
import { MAX_HOST_LENGTH } from '../../policy/traps.js';
import { blockFor } from './blocks.js';
import { improved } from './improved.js';
import type { AddOutcome, Block, UrlState } from '../store.js';
import { type Totals, addCount } from '../summary.js';
import { urlKey } from './url-key.js';

type Standing = Pick<UrlState, 'state' | 'depth'>;

/** The `urlKey`s that a page leads to. */
export type Edges = [url: string, sameDepth: string[], deeper: string[]];

/** A store's URLs within one transaction, by `urlKey`. An entry that was changed is saved, enqueued or cut. */
export interface SeenSet<Entry extends Standing> {
  readonly maxDepth: number;
  readonly blocks: readonly Block[];
  readonly totals: Totals;
  read(key: string): Entry | undefined;
  /** An entry that is nowhere yet, in the state `cut`. */
  create(candidate: Candidate): Entry;
  setPath(entry: Entry, depth: number, via: string | undefined): void;
  save(key: string, entry: Entry): void;
  /** Queues a URL behind its equals, taking it from its old place if it has one. */
  enqueue(key: string, entry: Entry, candidate: Candidate): void;
  /** A pending URL as it waits. */
  waiting(queue: string, entry: Entry): Candidate;
  cut(key: string, entry: Entry, candidate: Candidate): void;
  takeCut(key: string, entry: Entry): Candidate;
  edgesOf(key: string): Edges | undefined;
  keepEdges(key: string, edges: Edges): void;
}

export class Intake<Entry extends Standing> {
  constructor(private readonly seen: SeenSet<Entry>) {}

  admit(candidate: Candidate, depth: number, via: string): void {
    const { seen } = this;
    const key = urlKey(candidate);
    let entry = seen.read(key);
    if (!entry) {
      entry = seen.create(candidate);
      seen.setPath(entry, depth, via);
      this.place(key, entry, candidate);
    } else {
      if (depth < entry.depth) this.lower(key, entry, depth, via);
      this.meetAgain(key, entry, candidate);
    }
    if (entry.state === 'cut') addCount(seen.totals.skipped, 'depth', 1);
  }

  /** Admits the links of the page at `url`, whose key and depth are given. */
  follow(key: string, url: string, depth: number, links: readonly Candidate[]): void {
    for (const link of links) this.admit(link, link.sameDepth ? depth : depth + 1, url);
    if (this.seen.maxDepth === Infinity || links.length === 0) return;
    const edges: Edges = [url, [], []];
    for (const link of links) edges[link.sameDepth ? 1 : 2].push(urlKey(link));
    this.seen.keepEdges(key, edges);
  }

  addSeed(seed: Candidate, move: boolean): AddOutcome {
    const { seen } = this;
    if (seed.queue.length > MAX_HOST_LENGTH) {
      throw usageError(
        `"${seed.url.slice(0, 60)}…" is not a URL: a host name has at most ${MAX_HOST_LENGTH} characters.`,
      );
    }
    const key = urlKey(seed);
    const entry = seen.read(key);
    if (!entry || entry.state === 'cut') {
      if (entry) seen.takeCut(key, entry);
      const added = entry ?? seen.create(seed);
      seen.setPath(added, 0, undefined);
      seen.enqueue(key, added, seed);
      return 'added';
    }
    if (!move && entry.depth > 0) this.lower(key, entry, 0, undefined);
    if (entry.state === 'done') return 'fetched';
    if (!move) return entry.state === 'pending' ? 'pending' : 'deleted';
    const known = entry.state === 'pending' ? seen.waiting(seed.queue, entry) : seed;
    seen.enqueue(key, entry, { ...known, role: 'page', priority: seed.priority });
    return 'moved';
  }

  /** Queues cut URLs that the depth limit now lets in. */
  queueCut(keys: readonly string[]): void {
    for (const key of keys) {
      const entry = this.seen.read(key)!;
      this.place(key, entry, this.seen.takeCut(key, entry));
    }
  }

  private meetAgain(key: string, entry: Entry, candidate: Candidate): void {
    const { seen } = this;
    if (entry.state === 'pending') {
      const isOrdinary = candidate.role === 'check' || (candidate.priority === 'normal' && !candidate.trail);
      // Most links lead to pages that wait already, and those are not read back.
      if (isOrdinary && candidate.role !== 'asset') return;
      const better = improved(seen.waiting(candidate.queue, entry), candidate);
      if (better) seen.enqueue(key, entry, better);
    } else if (entry.state === 'cut' && candidate.role !== 'page') {
      seen.takeCut(key, entry);
      this.place(key, entry, candidate);
    } else if (entry.state === 'done' && candidate.again) seen.enqueue(key, entry, candidate);
  }

  /** For a URL that is in no queue and not among the cut ones. */
  private place(key: string, entry: Entry, candidate: Candidate): void {
    const { seen } = this;
    if (candidate.role === 'page' && entry.depth > seen.maxDepth) seen.cut(key, entry, candidate);
    else if (seen.blocks.length > 0 && blockFor(seen.blocks, candidate)) {
      entry.state = 'deleted';
      seen.save(key, entry);
      addCount(seen.totals.skipped, 'block', 1);
    } else seen.enqueue(key, entry, candidate);
  }

  private lower(start: string, first: Entry, depth: number, via: string | undefined): void {
    const { seen } = this;
    const steps = [{ key: start, depth, via }];
    for (const step of steps) {
      const entry = step.key === start ? first : seen.read(step.key);
      if (!entry || step.depth >= entry.depth) continue;
      const cut = entry.state === 'cut' ? seen.takeCut(step.key, entry) : undefined;
      seen.setPath(entry, step.depth, step.via);
      if (cut) this.place(step.key, entry, cut);
      else seen.save(step.key, entry);
      const edges = cut || seen.maxDepth === Infinity ? undefined : seen.edgesOf(step.key);
      if (!edges) continue;
      const [url, sameDepth, deeper] = edges;
      for (const key of sameDepth) steps.push({ key, depth: step.depth, via: url });
      for (const key of deeper) steps.push({ key, depth: step.depth + 1, via: url });
    }
  }
}
