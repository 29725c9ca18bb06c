// Whether a site passes. It never does on a crawl that is unfinished, that read no page, or that did not look for
// what it is to fail on.
import { counted } from '../../base/units.js';
import type { FaultKind } from './options.js';
import type { Report } from './report.js';

async function countSeo({ seo }: Report): Promise<number> {
  let count = 0;
  for (const listing of Object.values(seo?.listings ?? {})) count += await listing.count();
  return count;
}

const KINDS: Record<FaultKind, { name: string; count(report: Report): Promise<number> }> = {
  broken: { name: 'broken link', count: ({ links }) => links.broken.count() },
  anchors: { name: 'missing anchor', count: ({ anchors }) => anchors.listing.count() },
  unverified: { name: 'unverified link', count: ({ links }) => links.unverified.count() },
  // If only a seed redirects, no page has anything to mend.
  redirects: { name: 'redirected link', count: ({ links }) => links.redirects.count(({ count }) => count > 0) },
  seo: { name: 'SEO finding', count: countSeo },
};

/** The option that a crawl needs before it can find a kind. The other kinds are found, at least in part, by any crawl. */
function missingOption({ job: { settings } }: Report, kind: FaultKind): string | undefined {
  if (kind === 'anchors' && !settings.checkLinks) return '--check-links';
  return kind === 'seo' && !settings.meta ? '--meta' : undefined;
}

export interface Verdict {
  /** Why the site fails, such as `3 broken links`. It passes if there is nothing here. */
  failures: string[];
  /** The same as one sentence. */
  sentence: string;
}

export async function verdictOf(report: Report, failOn: readonly FaultKind[]): Promise<Verdict> {
  const { summary, figures } = report;
  const failures = [];
  if (summary.state !== 'finished') failures.push('the crawl did not finish');
  if (figures.pages === 0) failures.push('no page could be checked');
  for (const kind of failOn) {
    const { name } = KINDS[kind];
    const option = missingOption(report, kind);
    if (option !== undefined) failures.push(`a crawl without ${option} cannot show ${name}s`);
    const count = await KINDS[kind].count(report);
    if (count > 0) failures.push(counted(count, name));
  }
  if (failures.length > 0) return { failures, sentence: `Failed: ${failures.join(', ')}.` };
  const absent = failOn.map((kind) => `no ${KINDS[kind].name}s`).join(', ');
  return { failures, sentence: `Passed: ${absent} in ${counted(figures.pages, 'page')}.` };
}
