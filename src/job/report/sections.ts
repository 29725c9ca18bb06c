// The report in words. The terminal and the HTML file both show these sections, so they say the same things.
import { STATUS_CODES } from 'node:http';
import { basename } from 'node:path';
import { hostOf } from '../../policy/identity.js';
import { keepsNotes } from '../../policy/settings.js';
import { counted, formatBytes, formatCount, formatDuration } from '../../units.js';
import type { Referrer } from './broken-links.js';
import type { Measured } from './figures.js';
import type { Entry, Listing } from './listing.js';
import { type Detail, type Finding, type Folder, Outline, type Row } from './outline.js';
import type { Chain, Report } from './report.js';
import type { DeadEnd } from './route.js';

export interface FullFinding {
  finding: Finding;
  /** Every detail, in batches. */
  details: () => AsyncIterable<Detail[]>;
}

/** A section before its findings have been counted and outlined. */
interface Topic {
  id: string;
  title: string;
  /** A ranking is a fixed number of URLs, so its total tells nothing. */
  kind: 'fault' | 'warning' | 'information' | 'ranking';
  /** What its details are, as in "and 3 more pages". */
  detailName: string;
  remarks: string[];
  /** Findings that crowd one folder may be shown as one row. */
  isFolded?: true;
  /** There may be more findings than the job can show, as when the crawl is unfinished. */
  isPartial?: boolean;
  /** It is quicker without `everyDetail`, but then `details` gives only the first few. */
  findings(everyDetail: boolean): AsyncIterable<FullFinding> | Iterable<FullFinding>;
}

export type Section = Topic & { total: number; rows: Row[] };

/** Turns a listing into findings. `describe` words an entry, and `detailOf` words each of its members. */
function findingsIn<Head, Member>(
  listing: Listing<Head, Member>,
  describe: (entry: Entry<Head, Member>) => Pick<Finding, 'url' | 'tag' | 'note'> & { own?: Detail[] },
  detailOf?: (member: Member, head: Head) => Detail,
): Topic['findings'] {
  return async function* (everyDetail) {
    for await (const entry of listing.entries(everyDetail)) {
      const { url, tag, note, own } = describe(entry);
      const detailsOf = (members: Member[]): Detail[] => members.map((member) => detailOf!(member, entry.head));
      const details = own ?? detailsOf(entry.first);
      const detailCount = own?.length ?? entry.count;
      yield {
        finding: { url, tag, note, weight: entry.count, details, detailCount },
        async *details() {
          if (own) yield own;
          else for await (const members of entry.members()) yield detailsOf(members);
        },
      };
    }
  };
}

const tagOf = ({ status, error }: Omit<DeadEnd, 'url'>): string => error?.code ?? String(status);

const joined = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(', ');

const foundOn = (via: string | undefined): Detail[] => (via === undefined ? [] : [{ lead: 'on', url: via }]);

function referrerDetail({ page, links }: Referrer, url: string): Detail {
  const notes = links.map(({ href, text }) =>
    [text !== href && text && `“${text}”`, href !== url && `as ${href}`].filter(Boolean),
  );
  return { lead: 'on', url: page, note: joined(...new Set(notes.map((parts) => parts.join(' ')))) };
}

function brokenLinks({ broken, job, summary }: Report): Topic {
  const onlyFirst = 'Each shows only the page on which it was first found. Crawl with --check-links for all of them.';
  return {
    id: 'broken',
    title: 'Broken links',
    kind: 'fault',
    detailName: 'page',
    remarks: keepsNotes(job.settings) || broken.listing.isEmpty ? [] : [onlyFirst],
    isPartial: summary.state !== 'finished',
    isFolded: true,
    findings: findingsIn(
      broken.listing,
      ({ head, count }) => ({
        url: head.url,
        tag: tagOf(head),
        note: joined(
          count === 0 && 'a seed',
          head.error?.message ?? (head.status !== 404 && STATUS_CODES[head.status!]),
        ),
      }),
      (referrer, { url }) => referrerDetail(referrer, url),
    ),
  };
}

const missingAnchors = ({ anchors, summary }: Report): Topic => ({
  id: 'anchors',
  title: 'Missing anchors',
  isPartial: summary.state !== 'finished',
  kind: 'fault',
  detailName: 'page',
  remarks: [],
  isFolded: true,
  findings: findingsIn(
    anchors.listing,
    ({ head }) => ({ url: `${head.url}#${head.fragment}`, tag: '' }),
    (page) => ({ lead: 'on', url: page }),
  ),
});

const blocked = (report: Report): Topic => ({
  id: 'blocked',
  title: 'Blocked, so not checked',
  kind: 'warning',
  detailName: 'page',
  remarks: ['These were not requested, and may or may not work.'],
  isFolded: true,
  findings: findingsIn(report.blocked, ({ head }) => ({ url: head.url, tag: tagOf(head), own: foundOn(head.via) })),
});

function steps({ hops, end, via }: Chain): Detail[] {
  const noteOn = (hop: DeadEnd): string =>
    hop.status === undefined && !hop.error ? (end === 'loop' ? 'again: a loop' : 'not checked') : tagOf(hop);
  return [...hops.map((hop) => ({ lead: '→', url: hop.url, note: noteOn(hop) })), ...foundOn(via)];
}

const redirects = (report: Report): Topic => ({
  id: 'redirects',
  title: 'Redirects',
  kind: 'warning',
  detailName: 'line',
  remarks: [],
  findings: findingsIn(report.redirects, ({ head }) => ({
    url: head.url,
    tag: String(head.status),
    note: head.hops.length > 1 ? `a chain of ${head.hops.length}` : undefined,
    own: steps(head),
  })),
});

function gone({ gone: listing, comparison, figures: { changes }, summary }: Report): Topic {
  const { earlierJob, undecided, problem } = comparison!;
  const counts = Object.entries(changes).map(([change, count]) => `${formatCount(count)} ${change}`);
  const remarks = [`Against ${basename(earlierJob)}: ${counts.join(', ')}.`];
  if (problem) remarks.push(`That job cannot be read, so what has gone is not known. ${problem}`);
  const cause =
    summary.state === 'finished' ? 'this job did not look for or could not request' : 'have not been reached yet';
  if (undecided > 0)
    remarks.push(`Of that job's URLs, those that ${cause} may have gone too: ${formatCount(undecided)}.`);
  return {
    id: 'gone',
    title: 'Gone since the earlier job',
    kind: 'fault',
    detailName: 'line',
    remarks,
    isPartial: problem !== undefined || undecided > 0,
    isFolded: true,
    findings: findingsIn(listing, ({ head }) => ({
      url: head.url,
      tag: head.reason === 'broken' ? tagOf(head) : 'unlinked',
      note: head.title && `“${head.title}”`,
      own: [],
    })),
  };
}

const duplicates = (report: Report): Topic => ({
  id: 'duplicates',
  title: 'Sets of duplicate pages',
  kind: 'warning',
  detailName: 'page',
  remarks: [],
  async *findings(everyDetail) {
    for await (const entry of report.duplicates.entries(everyDetail)) {
      const { url, title, bytes } = entry.first[0]!;
      const others = (copies: { url: string }[]): Detail[] =>
        copies.filter((copy) => copy.url !== url).map((copy) => ({ lead: '=', url: copy.url }));
      const { count } = entry;
      const note = joined(title && `“${title}”`, formatBytes(bytes!));
      const tag = `${formatCount(count)}×`;
      yield {
        finding: { url, tag, note, weight: count, details: others(entry.first), detailCount: count - 1 },
        async *details() {
          for await (const copies of entry.members()) yield others(copies);
        },
      };
    }
  },
});

const matches = ({ matches: listing, summary }: Report): Topic => ({
  id: 'matches',
  title: 'Pages with matches',
  kind: 'information',
  detailName: 'snippet',
  remarks: Object.entries(summary.matches).map(
    ([pattern, count]) => `“${pattern}”: ${counted(count, 'match', 'matches')} in all.`,
  ),
  findings: findingsIn(listing, ({ head: { url, count, matchesCut, snippets = [] } }) => ({
    url,
    tag: formatCount(count) + (matchesCut ? '+' : ''),
    own: snippets.map((note) => ({ note })),
  })),
});

const ranking = (id: string, title: string, pages: Measured[], tag: (page: Measured) => string): Topic => ({
  id,
  title,
  kind: 'ranking',
  detailName: 'line',
  remarks: [],
  findings: () =>
    pages.map((page) => ({
      finding: { url: page.url, tag: tag(page), weight: 0, details: [], detailCount: 0 },
      async *details() {},
    })),
});

export const totalOf = ({ total, isPartial }: Section): string =>
  total > 0 ? formatCount(total) : isPartial ? 'none known' : 'none';

/** Such as `423 under`, the folder, and `all 404`. */
export function folderCaption({ prefix, count, tags }: Folder): Required<Detail> {
  const note = tags.length === 1 ? tags[0] && `all ${tags[0]}` : tags.join(', ');
  if (prefix.endsWith('#')) return { lead: `${formatCount(count)} in`, url: prefix.slice(0, -1), note: '' };
  return { lead: `${formatCount(count)} under`, url: prefix, note: note ?? '' };
}

const siteOf = (url: string): string => hostOf(url).replace(/^www\./, '');

/** The site's own faults come first: they are few among the dead links to other sites, and its owner can mend them. */
async function outlined(topic: Topic, home: string | undefined): Promise<Section> {
  const folding = topic.isFolded && home !== undefined ? { home } : undefined;
  const site = folding && siteOf(folding.home);
  const [here, elsewhere] = [new Outline(folding), new Outline(folding)];
  for await (const { finding } of topic.findings(false))
    (site === undefined || siteOf(finding.url) === site ? here : elsewhere).add(finding);
  const [own, other] = [here.finish(), elsewhere.finish()];
  const split =
    other.total > 0 ? [`${formatCount(own.total)} at ${site}, ${formatCount(other.total)} at other hosts.`] : [];
  const remarks = [...split, ...topic.remarks];
  return { ...topic, remarks, total: own.total + other.total, rows: [...own.rows, ...other.rows] };
}

/** Returns a section for everything that the job's options looked for, even if nothing was found. */
export async function sectionsOf(report: Report): Promise<Section[]> {
  const { job, figures } = report;
  const topics = [
    brokenLinks(report),
    job.settings.checkLinks && missingAnchors(report),
    report.comparison !== undefined && gone(report),
    !report.blocked.isEmpty && blocked(report),
    redirects(report),
    duplicates(report),
    job.settings.find.length > 0 && matches(report),
    figures.slowest.length > 0 &&
      ranking('slowest', 'Slowest', figures.slowest, ({ durationMs }) => formatDuration(durationMs)),
    figures.largest.length > 0 && ranking('largest', 'Largest', figures.largest, ({ bytes }) => formatBytes(bytes!)),
  ];
  const home = figures.home ?? job.firstSeed;
  const sections = [];
  for (const topic of topics) if (topic) sections.push(await outlined(topic, home));
  return sections;
}
