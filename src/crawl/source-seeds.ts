// Queues the pages that a source names itself. Every run does so, since the source may have gained some.
//
// The user did not name them one by one, so they are queued as links are: `--exclude` and `--ignore` apply, one that
// redirects to another site does not bring that site into scope, and the report can tell which a sitemap lists.
import type { Inventory } from '../load/sources/source.js';
import { type Candidate, targetOf } from '../policy/candidate.js';
import { judge } from '../policy/ruling.js';
import type { Store } from '../store/store.js';
import type { Resources } from './resources.js';

const BATCH = 10_000;

/** Counts the pages that were new. A stop leaves the rest unread, which the job remembers. */
export async function storeInventory(
  inventory: Inventory,
  store: Store,
  { settings: { ignoreParam }, rules }: Resources,
  stop: AbortSignal,
): Promise<number> {
  const { seedRules } = inventory;
  const batch: Candidate[] = [];
  let added = 0;
  async function storeBatch(unread: boolean): Promise<void> {
    const outcomes = await store.add({ seeds: batch.splice(0), seedRules, move: false, asLinks: true, unread });
    added += outcomes.filter((outcome) => outcome === 'added').length;
  }
  for (const url of inventory.pages()) {
    const target = targetOf(url, ignoreParam);
    if (judge(target, 'link', true, rules).admit) batch.push({ ...target, role: 'page', priority: 'normal' });
    if (batch.length < BATCH) continue;
    await storeBatch(true);
    if (stop.aborted) return added;
  }
  await storeBatch(false);
  return added;
}
