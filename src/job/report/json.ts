// Streams the whole report as one JSON object, with a line for each finding. Nothing is left out or grouped.
import { keepsNotes } from '../../policy/settings.js';
import type { Referrer } from './broken-links.js';
import type { Entry, Listing } from './listing.js';
import type { Report } from './report.js';

/** For each array field of a finding, the elements that one member adds to it. */
type Fields<Member> = Record<string, (member: Member) => unknown[]>;

async function* listOf<Head, Member>(
  name: string,
  listing: Listing<Head, Member>,
  fields: Fields<Member> = {},
  headOf = ({ head }: Entry<Head, Member>): unknown => head,
): AsyncGenerator<string> {
  let text = `,\n"${name}":[`;
  let separator = '\n';
  for await (const entry of listing.entries()) {
    text += separator + JSON.stringify(headOf(entry)).slice(0, -1);
    separator = ',\n';
    for (const [field, valuesOf] of Object.entries(fields)) {
      text += `,"${field}":[`;
      let comma = '';
      for await (const members of entry.members()) {
        yield text + comma + JSON.stringify(members.flatMap(valuesOf)).slice(1, -1);
        text = '';
        comma = ',';
      }
      text += ']';
    }
    yield `${text}}`;
    text = '';
  }
  yield `${text}]`;
}

/** Gives at least one element, because `listOf` writes a comma before every batch but the first. */
const linksOf = ({ page, links }: Referrer): unknown[] =>
  links.length > 0 ? links.map((link) => ({ from: page, ...link })) : [{ from: page }];

export async function* reportJson(report: Report): AsyncGenerator<string> {
  const { job, summary, figures, comparison } = report;
  const { records, bytes, lastFetchedAt, statuses, depths, responseTimes, slowest, largest, changes } = figures;
  yield JSON.stringify({
    job: job.label,
    summary,
    checked: {
      everyHolder: keepsNotes(job.settings),
      outsideLinks: job.settings.checkLinks,
      anchors: job.settings.checkLinks,
    },
    since: comparison && { ...comparison, ...changes },
    records,
    bytes,
    lastFetchedAt,
    statuses,
    depths,
    responseTimes,
    slowest,
    largest,
  }).slice(0, -1);
  yield* listOf('broken', report.broken.listing, { from: ({ page }) => [page], links: linksOf });
  yield* listOf('missingAnchors', report.anchors.listing, { from: (page) => [page] });
  yield* listOf('blocked', report.blocked);
  yield* listOf('redirects', report.redirects);
  yield* listOf('gone', report.gone);
  yield* listOf('duplicates', report.duplicates, { urls: ({ url }) => [url] }, ({ first: [copy] }) => ({
    title: copy!.title,
    bytes: copy!.bytes,
  }));
  yield* listOf('matches', report.matches);
  yield '}\n';
}
