// Jobs put straight into a real store, for readers that need more records than a test can crawl.
import { jobToSave, settingsFor } from '../../src/options/saved.ts';
import { targetOf } from '../../src/policy/candidate.ts';
import { emptyGroup } from '../../src/store/lease.ts';
import { openerFor } from '../../src/store/open.ts';
import { jobPath } from '../support/scratch.ts';

const FETCHED = { depth: 0, outcome: 'fetched', status: 200, fetchedAt: '2026-01-01T00:00:00.000Z', attempts: 1 };

export async function storedJob(records, settings = {}) {
  const dir = jobPath();
  const store = await (await openerFor({ dir })).create();
  const lease = await store.lease(() =>
    jobToSave(settingsFor(settings, undefined), [], records[0]?.url ?? null, false),
  );
  const seeds = records.map(({ url }) => ({ ...targetOf(url, []), role: 'page', priority: 'normal' }));
  await store.add({ seeds, seedRules: [], move: false, unread: false });
  const results = records.map((record, n) => ({ target: seeds[n], record: { ...FETCHED, ...record }, links: [] }));
  await lease.commit({ ...emptyGroup(), results }, 0);
  await lease.release();
  await store.close();
  return dir;
}
