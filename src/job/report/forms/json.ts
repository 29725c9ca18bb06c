// Streams the whole report as one JSON object, with a line for each finding. Nothing is left out or grouped.
import { keepsNotes } from '../../../options/settings.js';
import { type JobSummary, summaryOf } from '../../gaps/gaps.js';
import type { Gone } from '../../changes/fates.js';
import type { OpenedJob } from '../../opened-job.js';
import type { DeadEnd } from '../../redirect-chain.js';
import type { Figures } from '../findings/figures.js';
import type { Comparison } from '../findings/changes.js';
import type { Redirect, Referrer, SourceLink } from '../findings/link-findings.js';
import type { Entry, Listing } from '../findings/listing.js';
import type { MissingAnchor } from '../findings/missing-anchors.js';
import type { SeoFinding } from '../findings/seo.js';
import type { Site } from '../findings/site.js';
import { type ReportOptions, parseReportOptions } from '../options.js';
import { type ChangedPage, type Match, Report } from '../report.js';
import { caveatsOf } from './caveats.js';

/** The pages that link to a finding's URL, and each such link. */
interface Linked {
  from: string[];
  links: (SourceLink & {
    from: string;
    /** In a checked folder: the path of `from`, from the working directory. */ file?: string;
  })[];
}

type ReportFigures = Pick<
  Figures,
  'records' | 'pages' | 'bytes' | 'lastFetchedAt' | 'statuses' | 'depths' | 'responseTimes' | 'slowest' | 'largest'
>;

interface Overview extends ReportFigures {
  job: string;
  summary: JobSummary;
  /** What the crawl looked for. */
  checked: Record<'everyHolder' | 'outsideLinks' | 'anchors' | 'assets' | 'seo', boolean>;
  /** What it did not check, in sentences. */
  warnings: string[];
  since?: Comparison;
}

/** The report, as `dragline report --json` prints it. */
export interface SiteReport extends Overview {
  broken: (DeadEnd & Linked)[];
  missingAnchors: (MissingAnchor & Linked)[];
  /** Outside links that turn robots away. */
  unverified: (DeadEnd & Linked)[];
  blocked: (DeadEnd & Linked & { via?: string })[];
  redirects: (Redirect & Linked)[];
  /** Only a soft 404 has `from` and `links`. */
  seo: (SeoFinding & Partial<Linked>)[];
  gone: Gone[];
  changed: ChangedPage[];
  duplicates: { title?: string; bytes: number; urls: string[] }[];
  matches: Match[];
}

/** For each array field of a finding, the elements that one member adds to it. */
type Fields<Member> = Record<string, (member: Member) => unknown[]>;

const linkedIn = (site: Site): Fields<Referrer> => ({
  from: ({ page }) => [page],
  // At least one element, because a comma is written before every batch but the first.
  links: ({ page, links }) =>
    (links.length > 0 ? links : [{}]).map((link) => ({ from: page, file: site.fileOf(page), ...link })),
});

class JsonWriter {
  constructor(private readonly site: Site) {}

  /** A folder's URLs become its files' names. */
  stringify(value: unknown): string {
    const { site } = this;
    if (!site.folder) return JSON.stringify(value);
    return JSON.stringify(value, (_, field: unknown) => (typeof field === 'string' ? site.nameOf(field) : field));
  }

  async *list<Head, Member>(
    name: keyof SiteReport,
    listings: Listing<Head, Member>[],
    fields: Fields<Member> | ((head: Head) => Fields<Member>) = {},
    headOf = ({ head }: Entry<Head, Member>): unknown => head,
  ): AsyncGenerator<string> {
    yield `,\n"${name}":[`;
    let separator = '\n';
    for (const listing of listings) {
      for await (const entry of listing.entries()) {
        yield separator + this.stringify(headOf(entry)).slice(0, -1);
        separator = ',\n';
        const own = typeof fields === 'function' ? fields(entry.head) : fields;
        for (const [field, valuesOf] of Object.entries(own)) yield* this.array(field, entry, valuesOf);
        yield '}';
      }
    }
    yield ']';
  }

  private async *array<Member>(
    field: string,
    { members }: Entry<unknown, Member>,
    valuesOf: (member: Member) => unknown[],
  ): AsyncGenerator<string> {
    yield `,"${field}":[`;
    let comma = '';
    for await (const batch of members()) {
      yield comma + this.stringify(batch.flatMap(valuesOf)).slice(1, -1);
      comma = ',';
    }
    yield ']';
  }
}

async function overviewOf(report: Report): Promise<Overview> {
  const { job, summary, figures, comparison } = report;
  const { records, pages, bytes, lastFetchedAt, statuses, depths, responseTimes, slowest, largest } = figures;
  const { checkLinks, assets, meta, check } = job.settings;
  return {
    job: job.label,
    summary: await summaryOf(job, summary),
    checked: {
      everyHolder: keepsNotes(job.settings),
      outsideLinks: checkLinks && check?.onlyHosts === undefined,
      anchors: checkLinks,
      assets,
      seo: meta,
    },
    warnings: await caveatsOf(report),
    since: comparison,
    records,
    pages,
    bytes,
    lastFetchedAt,
    statuses,
    depths,
    responseTimes,
    slowest,
    largest,
  };
}

export async function* reportJson(report: Report): AsyncGenerator<string> {
  const { links } = report;
  const json = new JsonWriter(report.site);
  const linked = linkedIn(report.site);
  yield json.stringify(await overviewOf(report)).slice(0, -1);
  yield* json.list('broken', [links.broken], linked);
  yield* json.list('missingAnchors', [report.anchors.listing], linked);
  yield* json.list('unverified', [links.unverified], linked);
  yield* json.list('blocked', [links.blocked], linked);
  yield* json.list('redirects', [links.redirects], linked);
  yield* json.list('seo', Object.values(report.seo?.listings ?? {}), ({ kind }) => (kind === 'soft-404' ? linked : {}));
  yield* json.list('gone', [report.gone]);
  yield* json.list('changed', [report.changes]);
  yield* json.list('duplicates', [report.duplicates], { urls: ({ url }) => [url] }, ({ first: [copy] }) => ({
    title: copy!.title,
    bytes: copy!.bytes,
  }));
  yield* json.list('matches', [report.matches]);
  yield '}\n';
}

/** The whole report in memory. */
export async function reportObject(report: Report): Promise<SiteReport> {
  let text = '';
  for await (const piece of reportJson(report)) text += piece;
  return JSON.parse(text) as SiteReport;
}

export async function readReport(job: OpenedJob, options: ReportOptions = {}): Promise<SiteReport> {
  const report = await Report.of(job, parseReportOptions(options));
  try {
    return await reportObject(report);
  } finally {
    report.close();
  }
}
