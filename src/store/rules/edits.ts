// What the edits of the `Store` interface do to a job's URLs.
import { usageError } from '../../errors.js';
import type { Candidate, Target } from '../../policy/candidate.js';
import { MAX_HOST_LENGTH } from '../../policy/traps.js';
import type { AddOutcome, Seeds } from '../store.js';
import { Admission } from './admission.js';
import { move } from './move.js';
import type { UrlEntry, UrlTable } from './url-table.js';

function addSeed<Entry extends UrlEntry>(table: UrlTable<Entry>, seed: Candidate, mayMove: boolean): AddOutcome {
  if (seed.queue.length > MAX_HOST_LENGTH) {
    throw usageError(
      `"${seed.url.slice(0, 60)}…" is not a URL: a host name has at most ${MAX_HOST_LENGTH} characters.`,
    );
  }
  const entry = table.find(seed);
  if (!entry || entry.state === 'cut') {
    if (entry) table.setPath(entry, 0, undefined);
    move(table, entry ?? table.create(seed, 0, undefined), 'pending', seed);
    return 'added';
  }
  if (!mayMove) new Admission(table).lowerDepth(entry, 0, undefined);
  if (entry.state === 'done') return 'fetched';
  if (!mayMove) return entry.state === 'pending' ? 'pending' : 'deleted';
  const known = entry.state === 'pending' ? table.candidateOf(entry) : seed;
  move(table, entry, 'pending', { ...known, role: 'page', priority: seed.priority });
  return 'moved';
}

export function addSeeds<Entry extends UrlEntry>(table: UrlTable<Entry>, seeds: Seeds): AddOutcome[] {
  return seeds.seeds.map((seed) => addSeed(table, seed, seeds.move));
}

/** Returns how many of the targets were pending. */
export function removeUrls<Entry extends UrlEntry>(table: UrlTable<Entry>, targets: readonly Target[]): number {
  let removed = 0;
  for (const target of targets) {
    const entry = table.find(target);
    if (entry?.state !== 'pending') continue;
    move(table, entry, 'deleted');
    removed++;
  }
  return removed;
}

/** Returns the entries that were queued. The store then wakes those of their queues that are retired. */
export function requeueUrls<Entry extends UrlEntry>(table: UrlTable<Entry>, targets: readonly Target[]): Entry[] {
  const queued: Entry[] = [];
  for (const target of targets) {
    const entry = table.find(target);
    if (!entry || !table.isProblem(entry)) continue;
    move(table, entry, 'pending', { ...table.candidateOf(entry), priority: 'soon' });
    queued.push(entry);
  }
  return queued;
}

/** Queues cut URLs that the depth limit now lets in. */
export function queueCutUrls<Entry extends UrlEntry>(table: UrlTable<Entry>, entries: readonly Entry[]): void {
  const admission = new Admission(table);
  for (const entry of entries) admission.enqueueOrCut(entry, table.candidateOf(entry));
}
