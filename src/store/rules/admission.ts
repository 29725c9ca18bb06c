// How a URL becomes known, how it gains a role, and how a shorter path reaches all that lies behind a page.
//
// The pages that are queued do not depend on the order of the commits. A URL has the highest role that any link has
// asked for and, under a depth limit, the least depth over all the links committed so far.
import type { Candidate } from '../../policy/candidate.js';
import type { PageRecord } from '../../record.js';
import type { StoredCandidate } from '../lease.js';
import { addCount } from '../summary.js';
import { asSure } from './aside.js';
import { blockFor } from './blocks.js';
import { getsFurther, merge } from './merge.js';
import { move } from './move.js';
import type { StoredOutlinks, UrlEntry, UrlTable, Via } from './url-table.js';

/** Most links are plain ones to known pages, and this spares them a look at the stored candidate. */
function addsNothing(link: Candidate, { role }: UrlEntry): boolean {
  if (link.priority !== 'normal' || link.trail || link.request || link.again) return false;
  return link.role === role || link.role === 'outside' || (link.role === 'check' && role === 'asset');
}

/** A cut URL that is no page has been fetched in its lower role. */
const wasFetched = ({ state, role }: UrlEntry): boolean => state === 'done' || (state === 'cut' && role !== 'page');

export class Admission<Entry extends UrlEntry> {
  constructor(private readonly table: UrlTable<Entry>) {}

  admit(given: Candidate, depth: number, via: Via<Entry>): Entry {
    const { table } = this;
    const hasJoinedScope = given.pageIf?.some((rule) => table.hasSeedRule(rule));
    const link: Candidate = hasJoinedScope ? { ...given, role: 'page' } : given;
    let entry = table.find(link);
    if (entry) {
      if (depth < entry.depth) this.lowerDepth(entry, depth, via);
      if (!addsNothing(link, entry) || !table.isSure(entry)) this.meetAgain(entry, link);
    } else {
      entry = table.create(link, depth, via);
      this.enqueueOrCut(entry, link);
    }
    if (link.pageIf && !hasJoinedScope) for (const rule of link.pageIf) table.awaitSeedRule(entry, rule);
    if (entry.state === 'cut' && link.role === 'page') addCount(table.totals.skipped, 'depth', 1);
    return entry;
  }

  admitLinks(page: Entry, links: readonly Candidate[]): void {
    const { depth } = page;
    const outlinks: StoredOutlinks<Entry> = { sameDepth: [], deeper: [] };
    for (const link of links) {
      if (link.sameDepth) outlinks.sameDepth.push(this.admit(link, depth, page));
      else outlinks.deeper.push(this.admit(link, depth + 1, page));
    }
    if (this.table.maxDepth < Infinity && links.length > 0) this.table.setOutlinks(page, outlinks);
  }

  /** Widens the scope, also for the links that were found before. */
  addSeedRules(rules: readonly string[]): void {
    const { table } = this;
    for (const rule of rules) {
      if (table.addSeedRule(rule)) for (const entry of table.takeAwaiting(rule)) this.meetAsPage(entry);
    }
  }

  /** Lowers a URL's depth and, under a depth limit, that of every URL which is now nearer by way of it. */
  lowerDepth(start: Entry, startDepth: number, startVia: Via<Entry>): void {
    const { table } = this;
    // The loop also visits the steps that it adds.
    const steps = [{ entry: start, depth: startDepth, via: startVia }];
    for (const { entry, depth, via } of steps) {
      if (depth >= entry.depth) continue;
      table.setPath(entry, depth, via);
      this.queueIfWithinLimit(entry);
      const outlinks = table.maxDepth < Infinity ? table.outlinksOf(entry) : undefined;
      if (!outlinks) continue;
      for (const next of outlinks.sameDepth) steps.push({ entry: next, depth, via: entry });
      for (const next of outlinks.deeper) steps.push({ entry: next, depth: depth + 1, via: entry });
    }
  }

  /** Makes a page of a URL that only the depth limit kept from being one, if the limit now lets it in. */
  queueIfWithinLimit(entry: Entry): void {
    const { table } = this;
    if (entry.depth > table.maxDepth) return;
    if (entry.role !== 'page') {
      if (table.candidateOf(entry).alsoAs === 'page') this.meetAsPage(entry);
    } else if (entry.state === 'cut') this.enqueueOrCut(entry, table.candidateOf(entry));
  }

  /** Queues a URL, unless it is outside the scope, is a page beyond the depth limit, matches a block or is set aside. */
  enqueueOrCut(entry: Entry, candidate: StoredCandidate): void {
    const { table } = this;
    if (candidate.role === 'outside') move(table, entry, 'outside', candidate);
    else if (candidate.role === 'page' && entry.depth > table.maxDepth) move(table, entry, 'cut', candidate);
    else if (table.blocks.length > 0 && blockFor(table.blocks, candidate)) {
      move(table, entry, 'deleted', candidate);
      addCount(table.totals.skipped, 'block', 1);
    } else move(table, entry, candidate.aside ? 'aside' : 'pending', candidate);
  }

  /** For a URL that has been fetched as its candidate asks. If it is also a page beyond the limit, it waits as cut. */
  markFetched(entry: Entry, candidate: StoredCandidate, record?: PageRecord): void {
    move(this.table, entry, candidate.alsoAs === 'page' ? 'cut' : 'done', asSure(candidate), record);
    if (entry.state === 'cut') this.queueIfWithinLimit(entry);
  }

  /** Gives a known URL whatever a further link to it adds: a role, a priority, a context, the mark of a seed, or a better standing. */
  meetAgain(entry: Entry, link: Candidate): void {
    const { table } = this;
    const known = table.candidateOf(entry);
    const wasQueuedAsPage = entry.role === 'page' && entry.state !== 'cut';
    const merged = merge(known, link, wasQueuedAsPage || entry.depth <= table.maxDepth);
    if (wasFetched(entry)) return this.meetFetched(entry, link, known, merged);
    if (merged === known) return;
    if (entry.state === 'pending' || entry.state === 'deleted') move(table, entry, entry.state, merged);
    else this.enqueueOrCut(entry, merged);
  }

  private meetAsPage(entry: Entry): void {
    this.meetAgain(entry, { ...this.table.candidateOf(entry), role: 'page' });
  }

  private meetFetched(entry: Entry, link: Candidate, known: StoredCandidate, merged: StoredCandidate): void {
    const { table } = this;
    if (link.again || getsFurther(merged, known, () => table.recordOf(entry))) {
      return this.enqueueOrCut(entry, merged);
    }
    const context = link.trail?.context;
    // A page that is still cut has yet to be read, so its context is not late.
    const isLate = merged.role === 'page' && context !== undefined && context !== known.trail?.context;
    if (isLate) addCount(table.totals.skipped, 'context', 1);
    else if (merged !== known) this.markFetched(entry, merged);
  }
}
