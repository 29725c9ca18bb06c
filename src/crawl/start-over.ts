// A job that holds no fetched page has no result that an option could change the meaning of. So it takes any new
// options, and starts over from its seeds. It also does so if a local server that was down turns out to have no TLS.
import { wantsStartOver } from '../options/saved.js';
import type { Settings } from '../options/settings.js';
import { type Candidate, targetOfRequest } from '../policy/candidate.js';
import { hostOf } from '../policy/identity.js';
import { rulesOfSeeds, schemeOf, trustedRule } from '../policy/scope.js';
import type { SavedJob, Store } from '../store/store.js';
import { recordCount } from '../store/summary.js';

type Respell = (url: string) => string;

async function changesAnySeed(store: Store, respell: Respell): Promise<boolean> {
  for await (const seeds of store.seeds()) if (seeds.some(({ url }) => respell(url) !== url)) return true;
  return false;
}

export async function shouldStartOver(
  store: Store,
  saved: SavedJob,
  given: Partial<Settings>,
  toHttp?: Respell,
): Promise<boolean> {
  const summary = await store.summary();
  if (summary.fetched > 0 || summary.state === 'running') return false;
  if (toHttp && (await changesAnySeed(store, toHttp))) return true;
  // Workers of a shared job differ in their own options, which is no reason to start over.
  return wantsStartOver(given, saved, recordCount(summary) > 0 && summary.workers === undefined);
}

/** Gives each seed the identity and the scope that the new settings call for. */
export async function startOver(
  store: Store,
  job: SavedJob,
  { ignoreParam, scope }: Settings,
  toHttp: Respell = (url) => url,
): Promise<void> {
  const seeds: Candidate[] = [];
  const rules = new Set<string>();
  for await (const stored of store.seeds()) {
    const batch = stored.map((seed) => ({ ...seed, ...targetOfRequest(toHttp(seed.url), seed.request, ignoreParam) }));
    for (const seed of batch) seeds.push(seed);
    for (const rule of rulesOfSeeds(batch, scope, { trusted: false })) rules.add(rule);
    // A seed that came by `frontier add` must not gain the job's secrets.
    const trust = batch.map(({ url }) => trustedRule(hostOf(url), schemeOf(url)));
    const wasTrusted = await store.hasSeedRules(trust);
    for (const [n, rule] of trust.entries()) if (wasTrusted[n]) rules.add(rule);
  }
  // If another crawler has fetched a page meanwhile, nothing changes, and taking the lease refuses the new options.
  await store.startOver(
    { ...job, firstSeed: job.firstSeed && toHttp(job.firstSeed) },
    { seeds, seedRules: [...rules] },
  );
}
