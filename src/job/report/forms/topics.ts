// The report in words. Every form for people shows these topics, so they all say the same things.
import { STATUS_CODES } from 'node:http';
import { basename } from 'node:path';
import { counted, formatBytes, formatCount, formatDuration } from '../../../base/units.js';
import { keepsNotes } from '../../../options/settings.js';
import { isSuccess } from '../../../record.js';
import { roundOf } from '../../../store/rounds.js';
import type { DeadEnd } from '../../redirect-chain.js';
import type { Measured } from '../findings/figures.js';
import type { Redirect, Referrer } from '../findings/link-findings.js';
import type { Entry, Listing } from '../findings/listing.js';
import { SEO_KINDS, type SeoKind } from '../findings/seo.js';
import type { Site } from '../findings/site.js';
import type { Report } from '../report.js';
import type { Detail, Finding } from './outline.js';

export interface FullFinding {
  finding: Finding;
  /** Every detail, in batches. */
  details: () => AsyncIterable<Detail[]>;
}

/** One kind of finding. */
export interface Topic {
  id: string;
  title: string;
  /** `seo` is one kind of the audit. A ranking is a fixed number of URLs, so its total tells nothing. */
  kind: 'fault' | 'warning' | 'seo' | 'information' | 'ranking';
  /** What its details are, as in "and 3 more pages". Default: `line`. */
  detailName?: string;
  remarks?: string[];
  /** Findings that crowd one folder may be shown as one row. */
  isFolded?: true;
  /** There may be more findings than the job can show, as when the crawl is unfinished. */
  isPartial?: boolean;
  /** It is quicker without `everyDetail`, but then `details` gives only the first few. */
  findings(everyDetail: boolean): AsyncIterable<FullFinding> | Iterable<FullFinding>;
}

/** `own` are details that come before those of the entry's members. */
type Description = Pick<Finding, 'url' | 'tag' | 'note'> & { own?: Detail[] };

/** Turns a listing into findings. `describe` words an entry, and `detailOf` words each of its members. */
function findingsIn<Head, Member>(
  listing: Listing<Head, Member>,
  describe: (entry: Entry<Head, Member>) => Description,
  detailOf?: (member: Member, url: string) => Detail,
): Topic['findings'] {
  return async function* (everyDetail) {
    for await (const entry of listing.entries(everyDetail)) {
      const { url, tag, note, own = [] } = describe(entry);
      const detailsOf = (members: Member[]): Detail[] => members.map((member) => detailOf!(member, url));
      const details = [...own, ...detailsOf(entry.first)];
      yield {
        finding: { url, tag, note, weight: entry.count, details, detailCount: own.length + entry.count },
        async *details() {
          if (own.length > 0) yield own;
          for await (const members of entry.members()) yield detailsOf(members);
        },
      };
    }
  };
}

const tagOf = ({ status, error }: Omit<DeadEnd, 'url'>): string => error?.code ?? String(status);

const joined = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(', ');

/** Words a page that links to `url`: each link's line and text, and how the page wrote it. */
const referrerIn =
  (site: Site) =>
  ({ page, links }: Referrer, url: string): Detail => {
    const linesByWording = new Map<string, Set<number>>();
    for (const { href = url, written, text, line } of links) {
      const spelling = written ?? site.show(href);
      const isTheUrl = spelling === url || spelling === site.show(url);
      const wording = [text && text !== spelling && `“${text}”`, !isTheUrl && `as ${spelling}`]
        .filter(Boolean)
        .join(' ');
      const lines = linesByWording.get(wording) ?? new Set();
      linesByWording.set(wording, line === undefined ? lines : lines.add(line));
    }
    const notes = [...linesByWording].map(([wording, lines]) =>
      lines.size === 0 ? wording : `${lines.size > 1 ? 'lines' : 'line'} ${[...lines].join(', ')} ${wording}`.trimEnd(),
    );
    return { lead: 'on', url: page, note: joined(...notes), links };
  };

const causeOf = ({ status, error }: DeadEnd): string | false | undefined =>
  error?.message ?? (status !== 404 && STATUS_CODES[status!]);

function brokenLinks({ links, job, summary, site }: Report): Topic {
  const onlyFirst = 'Each shows only the page on which it was first found. Crawl with --check-links for all of them.';
  return {
    id: 'broken',
    title: 'Broken links',
    kind: 'fault',
    detailName: 'page',
    remarks: keepsNotes(job.settings) || links.broken.isEmpty ? [] : [onlyFirst],
    isPartial: summary.state !== 'finished',
    isFolded: true,
    findings: findingsIn(
      links.broken,
      ({ head, count }) => ({
        url: head.url,
        tag: tagOf(head),
        note: joined(count === 0 && !site.folder && 'a seed', causeOf(head)),
      }),
      referrerIn(site),
    ),
  };
}

const missingAnchors = ({ anchors, summary, site }: Report): Topic => ({
  id: 'anchors',
  title: 'Missing anchors',
  isPartial: summary.state !== 'finished',
  kind: 'fault',
  detailName: 'page',
  isFolded: true,
  findings: findingsIn(
    anchors.listing,
    ({ head }) => ({ url: `${head.url}#${head.fragment}`, tag: '' }),
    referrerIn(site),
  ),
});

const unverified = ({ links, site }: Report): Topic => ({
  id: 'unverified',
  title: 'Unverified links',
  kind: 'warning',
  detailName: 'page',
  remarks: ['These sites turn robots away. The links may well work in a browser.'],
  isFolded: true,
  findings: findingsIn(
    links.unverified,
    ({ head }) => ({ url: head.url, tag: String(head.status), note: head.error?.message }),
    referrerIn(site),
  ),
});

const blocked = ({ links, site }: Report): Topic => ({
  id: 'blocked',
  title: 'Blocked, so not checked',
  kind: 'warning',
  detailName: 'page',
  remarks: ['These were not requested, and may or may not work.'],
  isFolded: true,
  findings: findingsIn(
    links.blocked,
    ({ head }) => ({ url: head.url, tag: tagOf(head), note: head.error?.message }),
    referrerIn(site),
  ),
});

function steps({ hops, end }: Redirect): Detail[] {
  const noteOn = (hop: DeadEnd): string =>
    hop.status === undefined && !hop.error ? (end === 'loop' ? 'again: a loop' : 'not checked') : tagOf(hop);
  return hops.map((hop) => ({ lead: '→', url: hop.url, note: noteOn(hop) }));
}

const redirects = ({ links, site }: Report): Topic => ({
  id: 'redirects',
  title: 'Redirects',
  kind: 'warning',
  detailName: 'page',
  findings: findingsIn(
    links.redirects,
    ({ head }) => ({
      url: head.url,
      tag: String(head.status),
      note:
        joined(
          isSuccess(head.status) && 'by the page itself',
          head.ruleLine !== undefined && `by line ${head.ruleLine} of _redirects`,
          head.hops.length > 1 && `a chain of ${head.hops.length}`,
        ) || undefined,
      own: steps(head),
    }),
    referrerIn(site),
  ),
});

/** A topic for each kind that was found, or one that says that none was. */
function audit({ seo, summary, site }: Report): Topic[] {
  if (!seo) return [];
  const kinds = (Object.keys(SEO_KINDS) as SeoKind[]).filter((kind) => !seo.listings[kind].isEmpty);
  const topics = kinds.map((kind): Topic => ({
    id: kind,
    title: SEO_KINDS[kind].title,
    kind: 'seo',
    remarks: [SEO_KINDS[kind].why],
    findings: findingsIn(
      seo.listings[kind],
      ({ head }) => ({ url: head.url, tag: '', note: head.detail }),
      referrerIn(site),
    ),
    detailName: 'page',
  }));
  if (topics.length > 0) return topics;
  const isPartial = summary.state !== 'finished' || seo.canonicalElsewhere > 0;
  return [{ id: 'seo', title: 'SEO findings', kind: 'seo', isPartial, findings: () => [] }];
}

const quoted = (title: string | undefined): string | undefined => title && `“${title}”`;

function changes({ changes: listing, comparison }: Report): Topic {
  const counts = (['new', 'changed', 'unchanged'] as const).map(
    (change) => `${formatCount(comparison![change])} ${change}`,
  );
  const { earlierJob } = comparison!;
  const against = roundOf(earlierJob) > 1 ? `round ${basename(earlierJob)}` : basename(earlierJob);
  return {
    id: 'changed',
    title: 'New or changed since the earlier job',
    kind: 'information',
    remarks: [`Against ${against}: ${counts.join(', ')}.`],
    findings: findingsIn(listing, ({ head }) => ({ url: head.url, tag: head.change, note: quoted(head.title) })),
  };
}

function gone({ gone: listing, comparison, summary }: Report): Topic {
  const { undecided, problem } = comparison!;
  const remarks = [];
  if (problem) remarks.push(`That job cannot be read, so what has gone is not known. ${problem}`);
  const cause =
    summary.state === 'finished' ? 'this job did not look for or could not request' : 'have not been reached yet';
  if (undecided > 0)
    remarks.push(`Of that job's URLs, those that ${cause} may have gone too: ${formatCount(undecided)}.`);
  return {
    id: 'gone',
    title: 'Gone since the earlier job',
    kind: 'fault',
    remarks,
    isPartial: problem !== undefined || undecided > 0,
    isFolded: true,
    findings: findingsIn(listing, ({ head }) => ({
      url: head.url,
      tag: head.reason === 'broken' ? tagOf(head) : 'unlinked',
      note: quoted(head.title),
    })),
  };
}

const duplicates = (report: Report): Topic => ({
  id: 'duplicates',
  title: 'Sets of duplicate pages',
  kind: 'warning',
  detailName: 'page',
  async *findings(everyDetail) {
    for await (const entry of report.duplicates.entries(everyDetail)) {
      const { url, title, bytes } = entry.first[0]!;
      const others = (copies: { url: string }[]): Detail[] =>
        copies.filter((copy) => copy.url !== url).map((copy) => ({ lead: '=', url: copy.url, links: [] }));
      const { count } = entry;
      const note = joined(quoted(title), formatBytes(bytes!));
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
  findings: findingsIn(listing, ({ head: { url, count, truncated, snippets = [] } }) => ({
    url,
    tag: formatCount(count) + (truncated?.includes('matches') ? '+' : ''),
    own: snippets.map((note) => ({ note })),
  })),
});

const ranking = (id: string, title: string, pages: Measured[], tag: (page: Measured) => string): Topic => ({
  id,
  title,
  kind: 'ranking',
  findings: () =>
    pages.map((page) => ({
      finding: { url: page.url, tag: tag(page), weight: 0, details: [], detailCount: 0 },
      async *details() {},
    })),
});

/** Returns a topic for everything that the job's options looked for, even if nothing was found. */
export function topicsOf(report: Report): Topic[] {
  const { job, figures, links, site } = report;
  const isRecrawl = report.comparison !== undefined;
  return [
    brokenLinks(report),
    job.settings.checkLinks && missingAnchors(report),
    isRecrawl && gone(report),
    isRecrawl && changes(report),
    !links.unverified.isEmpty && unverified(report),
    !links.blocked.isEmpty && blocked(report),
    redirects(report),
    ...audit(report),
    duplicates(report),
    job.settings.find.length > 0 && matches(report),
    figures.slowest.length > 0 &&
      !site.folder &&
      ranking('slowest', 'Slowest', figures.slowest, ({ durationMs }) => formatDuration(durationMs)),
    figures.largest.length > 0 && ranking('largest', 'Largest', figures.largest, ({ bytes }) => formatBytes(bytes!)),
  ].filter((topic) => topic !== false);
}
