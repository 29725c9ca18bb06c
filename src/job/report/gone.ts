// Finds the URLs that worked in the earlier job and are gone from this one. A URL that this job may still reach is
// never called gone.
import { DraglineError } from '../../errors.js';
import type { PageRecord } from '../../record.js';
import { targetOf } from '../../policy/candidate.js';
import { compileRules, judge } from '../../policy/verdict.js';
import type { Summary } from '../../store/summary.js';
import { type OpenedJob, findEarlierJob, openJobAt } from '../opened-job.js';
import type { Listing } from './listing.js';
import { type DeadEnd, type Route, deadEndOf, follow, hopOf, isBroken, lookUpEach } from './route.js';

export interface Gone extends DeadEnd {
  /** `unlinked`: the crawl finished without meeting a link that it would follow there. */
  reason: 'broken' | 'unlinked';
  /** The title that the page had in the earlier job. */
  title?: string;
}

export interface Comparison {
  earlierJob: string;
  /** How many of the earlier job's URLs this one did not request: it is unfinished, has a narrower scope, or was blocked. */
  undecided: number;
  /** Why the earlier job could not be read. Nothing is then known to be gone. */
  problem?: string;
}

export async function findGone(
  job: OpenedJob,
  earlierJob: string,
  { state, skipped }: Summary,
  gone: Listing<Gone>,
): Promise<Comparison> {
  let earlier: OpenedJob;
  try {
    earlier = await openJobAt({ dir: findEarlierJob(earlierJob, job.dir) ?? earlierJob });
  } catch (error) {
    if (!(error instanceof DraglineError)) throw error;
    return { earlierJob, undecided: 0, problem: error.kind === 'usage' ? 'It is no longer there.' : error.message };
  }
  const wasThere = (record: PageRecord): boolean =>
    record.outcome === 'fetched' &&
    !isBroken(record) &&
    (record.role === undefined || (record.role === 'asset' && job.settings.assets));

  const { settings } = job;
  const rules = compileRules(settings);
  // Sitemaps lead to pages that no link does, and a file on the site's own host may have been found only as an asset.
  const hasSeenAll = state === 'finished' && (!earlier.settings.sitemaps || (settings.sitemaps && !skipped.sitemap));
  const lacksAssets = earlier.settings.assets && !settings.assets;
  const wouldBeRequested = ({ url, depth, role, contentType = '' }: PageRecord): boolean =>
    (!lacksAssets || contentType.includes('html')) &&
    depth <= settings.maxDepth + (role === 'asset' ? 1 : 0) &&
    judge(targetOf(url, settings.ignoreParam), role === 'asset' ? 'asset' : 'link', true, rules).admit;

  let undecided = 0;
  try {
    for await (const batch of earlier.store.records()) {
      const records = batch.map(({ json }) => JSON.parse(json) as PageRecord).filter(wasThere);
      const routes = await lookUpEach(
        job,
        records.map(({ url }) => url),
        ({ record }): Route | undefined =>
          record && record.outcome !== 'blocked' ? { hops: [hopOf(record)] } : undefined,
      );
      await follow(
        job,
        [...routes.values()].filter((route) => route !== undefined),
      );
      for (const record of records) {
        const { url, title, redirect } = record;
        const route = routes.get(url);
        const end = route && deadEndOf(route);
        // A redirect that still leads where it did has not gone, even if its target has.
        if (end && (redirect === undefined || redirect !== route.hops[0]!.redirect))
          gone.add(url, { ...end, url, reason: 'broken', title });
        else if (!routes.has(url) && hasSeenAll && wouldBeRequested(record))
          gone.add(url, { url, reason: 'unlinked', title });
        else if (!route) undecided++;
      }
    }
  } finally {
    await earlier.store.close();
  }
  return { earlierJob, undecided };
}
