// Gets one page: an ordinary crawl that follows only redirects, in a job that is deleted at once.
import { rmSync } from 'node:fs';
import { STATUS_CODES } from 'node:http';
import { DraglineError, usageError } from '../../base/errors.js';
import type { Page } from '../../crawl/visit/hooks/page.js';
import type { JobHandle } from '../../job/job.js';
import { type Row, Rows } from '../../job/rows.js';
import { parseOptions } from '../../options/parse.js';
import type { Settings } from '../../options/settings.js';
import { type PageRecord, isSuccess } from '../../record.js';
import { type CrawlTask, type RunEnd, StoppedEarly, runCrawl } from '../crawl.js';
import { type TemporaryJobWatcher, temporaryJobDir } from '../temporary-job.js';
import { GET_DEFAULTS, NOT_FOR_GET } from './options.js';

/** Where a page only refreshes to another, that one is a link further. */
const MAX_REFRESHES = 5;
const MAX_LOGIN_LENGTH = 1000;

export const UNRENDERED =
  'It is empty without its scripts or data, which did not load. They may be on another site or at a private address.';

export interface GetTask extends Pick<CrawlTask, 'given' | 'hooks'> {
  url: string;
  /** Also give the page's source. */
  keepsSource?: boolean;
}

export interface GotPage {
  record: PageRecord;
  rows: Row[];
  /** Text as its scripts left it, or else the bytes as they came. */
  source: string | Buffer | undefined;
  /** What the page lacks, for people. */
  warnings: string[];
}

/** The answer was not the page. `record` is absent if there was no answer at all. */
export class NoPage extends DraglineError {
  constructor(
    message: string,
    readonly record?: PageRecord,
  ) {
    super('unavailable', message);
  }
}

function settingsOf(given: Partial<Settings>): Partial<Settings> {
  const unfit = NOT_FOR_GET.find((name) => name in given);
  if (unfit) throw usageError(`get does not take the option "${unfit}". Leave it out, or use a crawl.`);
  const defaults = parseOptions(GET_DEFAULTS, {}, String).settings;
  const links = { scope: 'any', ignoreNofollow: true, maxDepth: MAX_REFRESHES } as const;
  return { ...defaults, ...given, ...links, onePage: true, markdown: true, meta: true };
}

/** A page of some length may only have a log-in box beside it, and `/login` may redirect to `/login/`. */
function isLoginWall({ passwordForm, url, via, markdown = '' }: PageRecord): boolean {
  const pathOf = (address: string): string => new URL(address).pathname.replace(/\/$/, '');
  return (
    passwordForm === true && via !== undefined && pathOf(via) !== pathOf(url) && markdown.length <= MAX_LOGIN_LENGTH
  );
}

function faultOf(record: PageRecord, keepsSource: boolean, renders: boolean): string | undefined {
  const { error, refreshesTo, redirect = refreshesTo, status, via } = record;
  if (error) return error.message;
  if (record.unread !== undefined && !record.markdown?.trim() && !keepsSource) return record.unread;
  if (record.unrendered && renders && !keepsSource) return UNRENDERED;
  if (isLoginWall(record)) return `It asks for a password, in place of ${via}. Give --login or --cookies.`;
  if (redirect !== undefined) return `It redirects to ${redirect}, which loops back or cannot be followed.`;
  return isSuccess(status) ? undefined : `It answered ${`${status} ${STATUS_CODES[status!] ?? ''}`.trim()}.`;
}

/** The requests come one after another, so the latest record is where the redirects end. */
async function pageIn(job: JobHandle, { summary }: RunEnd, keepsSource = false): Promise<Omit<GotPage, 'source'>> {
  for await (const { url } of job.frontier.list({ limit: 1 }))
    throw new NoPage(`Could not get ${url}. ${(await job.why(url)).reason}`);
  const [record] = await job.recent(1);
  const fault = faultOf(record!, keepsSource, job.settings.render === true || job.settings.render === 'shells');
  if (fault !== undefined) throw new NoPage(`Could not get ${record!.url}. ${fault}`, record);
  const rows: Row[] = [];
  for await (const batch of new Rows([[structuredClone(record!)]])) rows.push(...batch);
  const warnings = (await job.readGaps(summary)).lines([], { cures: false });
  return { record: record!, rows, warnings };
}

const isText = ({ headers }: Page): boolean => /^text\/|xml\b|json\b|script\b/.test(headers['content-type'] ?? '');

/** Rejects with `NoPage` for anything but the page, and with `StoppedEarly` at a stop. */
export async function runGet(task: GetTask, watcher: TemporaryJobWatcher): Promise<GotPage> {
  const given = settingsOf(task.given);
  let source: GotPage['source'];
  const onPage = (page: Page): void => void (source = isText(page) ? page.html : page.body);
  const hooks = task.keepsSource ? { ...task.hooks, onPage } : task.hooks;
  const dir = temporaryJobDir('get');
  const remove = (): void => rmSync(dir, { recursive: true, force: true });
  try {
    watcher.onTemporaryJob?.(remove);
    let job: JobHandle;
    let page: Omit<GotPage, 'source'>;
    await runCrawl(
      { dir, given, seeds: [[task.url]], hooks },
      {
        signal: watcher.signal,
        onStarted: (run) => void (job = run.job),
        async onEnded(end) {
          if (watcher.signal?.aborted) throw new StoppedEarly();
          page = await pageIn(job, end, task.keepsSource);
        },
      },
    );
    return { ...page!, source };
  } finally {
    remove();
  }
}
