// What the edits of the `Store` interface do to a job's URLs.
import { usageError } from '../../base/errors.js';
import type { AsideReason, Candidate, Target } from '../../policy/candidate.js';
import { MAX_HOST_LENGTH } from '../../policy/traps.js';
import { isProblem } from '../../record.js';
import type { AddOutcome, Block, Requeue, Seeds } from '../store.js';
import { Admission } from './admission.js';
import { asSure } from './aside.js';
import { blockFor } from './blocks.js';
import { merge } from './merge.js';
import { markProblem, move } from './move.js';
import type { UrlEntry, UrlTable } from './url-table.js';

function addSeed<Entry extends UrlEntry>(table: UrlTable<Entry>, seed: Candidate, mayMove: boolean): AddOutcome {
  if (seed.queue.length > MAX_HOST_LENGTH) {
    throw usageError(
      `"${seed.url.slice(0, 60)}…" is not a URL: a host name has at most ${MAX_HOST_LENGTH} characters.`,
    );
  }
  const known = table.find(seed);
  const entry = known ?? table.create(seed, 0, undefined);
  // An unsafe link that the user adds is fetched once. As a seed it would be fetched in every round.
  const isUnsafe = mayMove && known?.state === 'aside' && table.candidateOf(known).aside === 'unsafe';
  if (!isUnsafe) table.keepSeed(entry);
  if (known) return addKnownSeed(table, known, seed, mayMove);
  move(table, entry, 'pending', seed);
  return 'added';
}

function addKnownSeed<Entry extends UrlEntry>(
  table: UrlTable<Entry>,
  entry: Entry,
  seed: Candidate,
  mayMove: boolean,
): AddOutcome {
  const { state, role, depth } = entry;
  const known = table.candidateOf(entry);
  const merged = merge(known, seed, true);
  const wasQueuedAsPage = state === 'pending' || state === 'deleted' || (state === 'done' && role === 'page');
  // A link's redirect is not followed out of the scope, so it is asked for again as a seed's.
  const isRedirectOfLink = state === 'done' && !mayMove && depth > 0 && table.recordOf(entry)?.redirect !== undefined;
  if (!wasQueuedAsPage || isRedirectOfLink) {
    move(table, entry, 'pending', { ...merged, url: seed.url, priority: seed.priority });
    new Admission(table).lowerDepth(entry, 0, undefined);
    return 'added';
  }
  if (mayMove) {
    if (state === 'done') return 'fetched';
    move(table, entry, 'pending', { ...merged, priority: seed.priority });
    return 'moved';
  }
  if (state !== 'done' && merged !== known) move(table, entry, state, merged);
  new Admission(table).lowerDepth(entry, 0, undefined);
  return state === 'done' ? 'fetched' : state;
}

function addLink<Entry extends UrlEntry>(table: UrlTable<Entry>, link: Candidate): AddOutcome {
  const isKnown = table.find(link) !== undefined;
  const { state } = new Admission(table).admit(link, 1, undefined);
  if (!isKnown) return 'added';
  return state === 'done' ? 'fetched' : 'pending';
}

export function addSeeds<Entry extends UrlEntry>(table: UrlTable<Entry>, seeds: Seeds): AddOutcome[] {
  const outcomes = seeds.seeds.map((seed) => (seeds.asLinks ? addLink(table, seed) : addSeed(table, seed, seeds.move)));
  new Admission(table).addSeedRules(seeds.seedRules);
  return outcomes;
}

/** Returns how many of the targets were pending. One whose record is a problem counts as a problem once more. */
export function removePendingUrls<Entry extends UrlEntry>(
  table: UrlTable<Entry>,
  targets: readonly Target[],
  aside?: AsideReason,
): number {
  let removed = 0;
  for (const target of targets) {
    const entry = table.find(target);
    if (entry?.state !== 'pending') continue;
    const record = table.recordOf(entry);
    const candidate = table.candidateOf(entry);
    if (aside) move(table, entry, 'aside', { ...candidate, aside, doubt: undefined });
    else move(table, entry, 'deleted', candidate);
    markProblem(table, entry, record !== undefined && isProblem(record));
    removed++;
  }
  return removed;
}

/** Returns the entries that were queued. The store then wakes those of their queues that are retired. */
export function requeueUrls<Entry extends UrlEntry>(
  table: UrlTable<Entry>,
  targets: readonly Target[],
  { all, aside }: Requeue,
): Entry[] {
  const queued: Entry[] = [];
  for (const target of targets) {
    const entry = table.find(target);
    if (!entry || entry.state === 'pending') continue;
    if (aside ? entry.state !== 'aside' : all ? !table.recordOf(entry) : !table.isProblem(entry)) continue;
    const candidate = asSure(table.candidateOf(entry));
    if (aside) new Admission(table).enqueueOrCut(entry, candidate);
    else move(table, entry, 'pending', { ...candidate, priority: 'soon' });
    queued.push(entry);
  }
  return queued.filter(({ state }) => state === 'pending');
}

/** Queues cut URLs that the depth limit now lets in. */
export function queueCutUrls<Entry extends UrlEntry>(table: UrlTable<Entry>, entries: readonly Entry[]): void {
  const admission = new Admission(table);
  for (const entry of entries) admission.queueIfWithinLimit(entry);
}

/** Queues those of the `deleted` URLs that a lifted block matched, and counts them. `table.blocks` no longer has it. */
export function unblockUrls<Entry extends UrlEntry>(
  table: UrlTable<Entry>,
  lifted: Block,
  deleted: Iterable<Entry>,
): number {
  const admission = new Admission(table);
  let queued = 0;
  for (const entry of deleted) {
    const candidate = table.candidateOf(entry);
    if (!blockFor([lifted], candidate) || blockFor(table.blocks, candidate)) continue;
    admission.enqueueOrCut(entry, candidate);
    admission.queueIfWithinLimit(entry);
    if (entry.state === 'pending') queued++;
  }
  return queued;
}
