// What counts as a page's content when two crawls of it are compared, and where a job has kept that content.
import { isDeepStrictEqual } from 'node:util';
import type { Settings } from '../../policy/settings.js';
import { type PageRecord, isProblem } from '../../record.js';
import { ArchivedPages } from '../archive/archived-pages.js';
import type { OpenedJob } from '../opened-job.js';

export type ContentField = 'markdown' | 'text';
export type Selectors = Pick<Settings, 'content' | 'drop'>;

const keeps = (settings: Settings, field: ContentField): boolean => settings[field] || settings.warc;

/** The best field that every one of these jobs kept, or can read from its archive. */
export const comparedBy = (...jobs: Settings[]): ContentField | undefined =>
  (['markdown', 'text'] as const).find((field) => jobs.every((settings) => keeps(settings, field)));

export const haveSameSelectors = (a: Selectors, b: Selectors): boolean =>
  isDeepStrictEqual([new Set(a.content), new Set(a.drop)], [new Set(b.content), new Set(b.drop)]);

/** The record does not tell whether the page is there, or what it holds. A loop of redirects does tell. */
export const isUnreachable = (record: Pick<PageRecord, 'outcome' | 'status'> & { error?: { code: string } }): boolean =>
  record.outcome === 'blocked' || (isProblem(record as PageRecord) && record.error?.code !== 'redirect-loop');

/** The end of a link or an image, as page/markdown writes it. */
const DESTINATION = /\]\((?:\\.|[^\s\\)]){1,10000}\)/g;
/** Parameters that name a session, sign a request or defeat a cache. */
const TOKEN_NAME =
  /^(?:.*(?:token|nonce|csrf|xsrf|sess(?:ion)?_?id|signature)|x-(?:amz|goog)-.*|utm_.*|sectok|tok|session|sesskey|sid|sig|expires|timestamp|ts|cb|ver|_)$/i;

function withoutTokens(destination: string): string {
  const [, path, query = '', fragment = ''] = /^\]\(([^?#]*)(?:\?([^#]*))?(#.*)?\)$/.exec(destination)!;
  const parameters = query.split('&').filter((pair) => pair !== '' && !TOKEN_NAME.test(pair.split('=', 1)[0]!));
  const search = parameters.length > 0 ? `?${parameters.join('&')}` : '';
  // Cloudflare hides each e-mail address in a fragment, with a new key every time.
  const hash = path!.endsWith('/cdn-cgi/l/email-protection') ? '' : fragment;
  return `](${path!.replace(/;jsessionid=[^/]*/i, '')}${search}${hash})`;
}

/** Markdown without the parts of its links that differ with every request. */
export const comparable = (markdown: string): string => markdown.replace(DESTINATION, withoutTokens);

/** One field of a job's pages: from their records if the job kept it there, and otherwise from its archive. */
export class KeptContent {
  private archived: Promise<ArchivedPages> | undefined;
  private readonly isInRecords: boolean;
  /** The selectors that its Markdown is made with, which are the wanted ones only if the archive allows. */
  readonly selectors: Selectors;

  constructor(
    private readonly job: OpenedJob,
    private readonly field: ContentField,
    { content, drop }: Selectors = job.settings,
  ) {
    const { settings } = job;
    const fits = field === 'text' || haveSameSelectors(settings, { content, drop });
    this.isInRecords = settings[field] && (fits || !settings.warc);
    this.selectors = this.isInRecords ? { content: settings.content, drop: settings.drop } : { content, drop };
  }

  /** Returns undefined for a record that has no such content, as of an image or a redirect. */
  async of(record: PageRecord): Promise<string | undefined> {
    if (this.isInRecords) return record[this.field];
    this.archived ??= ArchivedPages.open(this.job, { [this.field]: true, ...this.selectors });
    return (await (await this.archived).read(record))?.[this.field];
  }

  async close(): Promise<void> {
    await (await this.archived?.catch(() => undefined))?.close();
  }
}
