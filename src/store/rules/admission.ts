// How a URL becomes known, and how a shorter path reaches all that lies behind a page.
//
// Under a depth limit, every URL's depth is the least over the links committed so far, whatever their order. So the
// pages that are queued are exactly those within the limit.
import type { Candidate } from '../../policy/candidate.js';
import { addCount } from '../summary.js';
import { blockFor } from './blocks.js';
import { improved } from './improved.js';
import { move } from './move.js';
import type { Outlinks, UrlEntry, UrlTable, Via } from './url-table.js';

export class Admission<Entry extends UrlEntry> {
  constructor(private readonly table: UrlTable<Entry>) {}

  admit(candidate: Candidate, depth: number, via: Via<Entry>): Entry {
    const { table } = this;
    let entry = table.find(candidate);
    if (entry) {
      if (depth < entry.depth) this.lowerDepth(entry, depth, via);
      this.meetAgain(entry, candidate);
    } else {
      entry = table.create(candidate, depth, via);
      this.enqueueOrCut(entry, candidate);
    }
    if (entry.state === 'cut') addCount(table.totals.skipped, 'depth', 1);
    return entry;
  }

  admitLinks(page: Entry, links: readonly Candidate[]): void {
    const { depth } = page;
    const outlinks: Outlinks<Entry> = { sameDepth: [], deeper: [] };
    for (const link of links) {
      if (link.sameDepth) outlinks.sameDepth.push(this.admit(link, depth, page));
      else outlinks.deeper.push(this.admit(link, depth + 1, page));
    }
    if (this.table.maxDepth < Infinity && links.length > 0) this.table.setOutlinks(page, outlinks);
  }

  /** Lowers a URL's depth and, under a depth limit, that of every URL which is now nearer by way of it. */
  lowerDepth(start: Entry, startDepth: number, startVia: Via<Entry>): void {
    const { table } = this;
    // The loop also visits the steps that it adds.
    const steps = [{ entry: start, depth: startDepth, via: startVia }];
    for (const { entry, depth, via } of steps) {
      if (depth >= entry.depth) continue;
      table.setPath(entry, depth, via);
      if (entry.state === 'cut') {
        this.enqueueOrCut(entry, table.candidateOf(entry));
        continue;
      }
      const outlinks = table.maxDepth < Infinity ? table.outlinksOf(entry) : undefined;
      if (!outlinks) continue;
      for (const next of outlinks.sameDepth) steps.push({ entry: next, depth, via: entry });
      for (const next of outlinks.deeper) steps.push({ entry: next, depth: depth + 1, via: entry });
    }
  }

  /** Queues a URL, unless it is a page beyond the depth limit or a block matches it. */
  enqueueOrCut(entry: Entry, candidate: Candidate): void {
    const { table } = this;
    if (candidate.role === 'page' && entry.depth > table.maxDepth) move(table, entry, 'cut', candidate);
    else if (table.blocks.length > 0 && blockFor(table.blocks, candidate)) {
      move(table, entry, 'deleted', candidate);
      addCount(table.totals.skipped, 'block', 1);
    } else move(table, entry, 'pending', candidate);
  }

  private meetAgain(entry: Entry, candidate: Candidate): void {
    const { table } = this;
    if (entry.state === 'pending') {
      const isOrdinary = candidate.role === 'check' || (candidate.priority === 'normal' && !candidate.trail);
      // Most links lead to pages that are queued already, and those are not read back.
      if (isOrdinary && candidate.role !== 'asset') return;
      const better = improved(table.candidateOf(entry), candidate);
      if (better) move(table, entry, 'pending', better);
    } else if (entry.state === 'cut' && candidate.role !== 'page') this.enqueueOrCut(entry, candidate);
    else if (entry.state === 'done' && candidate.again) move(table, entry, 'pending', candidate);
  }
}
