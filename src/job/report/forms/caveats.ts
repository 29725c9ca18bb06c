// What the crawl did not look at, so that nobody reads "no broken links" as "every link works".
import { counted, formatCount } from '../../../base/units.js';
import { pathOf } from '../../../policy/identity.js';
import { Gaps } from '../../gaps/gaps.js';
import type { Site } from '../findings/site.js';
import type { Report } from '../report.js';

const SKIPPED_AS: Record<string, string> = {
  depth: 'past --max-depth',
  trap: 'that look like traps',
  pattern: 'by --include or --exclude',
  ignored: 'by --ignore',
  block: 'by frontier rm --block',
  nofollow: 'on nofollow pages',
  unsafe: 'that could log out or change something',
  shouldFollow: 'by shouldFollow',
};

/** A folder that is served under a path does not hold the rest of its own host either. */
function notRequested(count: number, { folder }: Site): string {
  if (count === 0) return 'No link led elsewhere, so --offline left nothing out.';
  const links =
    folder && pathOf(folder.baseUrl) !== '/'
      ? `${counted(count, 'link')} to anything but ${folder.baseUrl} ${count === 1 ? 'was' : 'were'}`
      : counted(count, 'link to another host was', 'links to other hosts were');
  return `${links} not checked, because of --offline.`;
}

/** The kinds of finding that the job's options did not look for. */
function notLookedFor({
  job: { settings },
  summary: { skipped },
  knowsOrphans,
  seo,
  site,
}: Report): (string | false)[] {
  const outside = skipped.scope ? ` and ${counted(skipped.scope, 'link')} out of scope` : '';
  return [
    !settings.checkLinks && `Anchors${outside} were not checked. A crawl with --check-links checks them.`,
    !settings.assets && 'Images, scripts and styles were not checked. A crawl with --assets checks them.',
    !settings.meta &&
      !site.folder &&
      'Titles, descriptions and canonical links were not audited. A crawl with --meta audits them.',
    settings.meta &&
      settings.sitemaps &&
      !knowsOrphans &&
      'Orphan pages were not looked for, which needs the links of every page.',
    settings.check?.onlyHosts !== undefined && notRequested(skipped.offline ?? 0, site),
    !!seo?.canonicalElsewhere &&
      `${counted(seo.canonicalElsewhere, 'page was', 'pages were')} not audited, having a canonical URL on another host.${site.folder ? ' If the folder will be served there, give that as --base-url.' : ''}`,
    (settings.follow === false || settings.follow.length > 0) && 'Only the links that --follow selects were checked.',
  ];
}

/** The URLs that the crawl met but could not check. */
async function notChecked(
  { summary: { skipped }, figures, links, site }: Report,
  gaps: Gaps,
): Promise<(string | false)[]> {
  const reasons = Object.entries(SKIPPED_AS).flatMap(([reason, words]) =>
    skipped[reason] ? [`${formatCount(skipped[reason])} ${words}`] : [],
  );
  const blocked =
    (await links.blocked.count()) - (gaps.summary.gaps.find(({ kind }) => kind === 'blocked')?.count ?? 0);
  const unverified = await links.unverified.count();
  const { tooLarge } = figures;
  return [
    !!skipped.cached &&
      `${counted(skipped.cached, 'outside link')} worked in the last day, by --cache, and so ${skipped.cached === 1 ? 'was' : 'were'} not requested.`,
    reasons.length > 0 && `Links that were skipped, not checked: ${reasons.join(', ')}.`,
    blocked > 0 && `${counted(blocked, 'outside link was', 'outside links were')} blocked, and so not checked.`,
    unverified > 0 && `${counted(unverified, 'link')} could not be verified, because the site turns robots away.`,
    tooLarge.count > 0 &&
      `${counted(tooLarge.count, 'URL is', 'URLs are')} larger than --max-size, so no link in there was checked (${site.show(tooLarge.example!)}).`,
  ];
}

export async function caveatsOf(report: Report): Promise<string[]> {
  const { figures, summary, site } = report;
  const nothing = site.folder
    ? 'The folder holds no HTML or Markdown file that could be read.'
    : 'No page could be read.';
  const gaps = await Gaps.of(report.job, summary);
  return [
    ...(site.folder?.remarks ?? []),
    // A check keeps no job that a command could mend, unless it was given a directory.
    ...gaps.lines(['text', 'data'], { cures: report.job.settings.check === undefined }),
    figures.pages === 0 && summary.state === 'finished' && `${nothing} So nothing was checked.`,
    ...notLookedFor(report),
    ...(await notChecked(report, gaps)),
  ].filter((caveat) => typeof caveat === 'string');
}
