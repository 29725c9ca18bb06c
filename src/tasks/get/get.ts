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

/** A page with no more Markdown than this, which refreshes to another, is only a notice that the page has moved. */
const MAX_NOTICE_LENGTH = 400;
const MAX_REFRESHES = 5;
/** A refresh is followed whatever the selector, and this one holds no link. */
const ONLY_REFRESHES = 'html > head > title';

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
  return { ...defaults, ...given, markdown: true, meta: true, delay: 0, scope: 'any', follow: [ONLY_REFRESHES] };
}

function faultOf({ error, redirect, status }: PageRecord): string | undefined {
  if (error) return error.message;
  if (redirect !== undefined) return `It redirects to ${redirect}, which loops back or cannot be followed.`;
  return isSuccess(status) ? undefined : `It answered ${`${status} ${STATUS_CODES[status!] ?? ''}`.trim()}.`;
}

/** The requests come one after another, so the latest record is where the redirects end. */
async function pageIn(job: JobHandle, { summary }: RunEnd): Promise<Omit<GotPage, 'source'>> {
  for await (const { url } of job.frontier.list({ limit: 1 }))
    throw new NoPage(`Could not get ${url}. ${(await job.why(url)).reason}`);
  const [record] = await job.recent(1);
  const fault = faultOf(record!);
  if (fault !== undefined) throw new NoPage(`Could not get ${record!.url}. ${fault}`, record);
  const rows: Row[] = [];
  for await (const batch of new Rows([[structuredClone(record!)]])) rows.push(...batch);
  const gaps = (await job.readGaps(summary)).lines([], { cures: false });
  return { record: record!, rows, warnings: gaps.filter((line) => !line.includes(ONLY_REFRESHES)) };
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
    // A refresh's target is one link further, so a deeper run fetches it, under the rules for any link.
    for (let maxDepth = 0, cutBefore = 0; ; maxDepth++) {
      let job: JobHandle;
      let page: Omit<GotPage, 'source'>;
      const { summary } = await runCrawl(
        { dir, given: { ...given, maxDepth }, seeds: [[task.url]], hooks },
        {
          signal: watcher.signal,
          onStarted: (run) => void (job = run.job),
          async onEnded(end) {
            if (watcher.signal?.aborted) throw new StoppedEarly();
            page = await pageIn(job, end);
          },
        },
      );
      const cut = summary.skipped.depth ?? 0;
      const hasMoved = cut > cutBefore && (page!.record.markdown?.length ?? 0) <= MAX_NOTICE_LENGTH;
      if (!hasMoved || maxDepth === MAX_REFRESHES) return { ...page!, source };
      cutBefore = cut;
    }
  } finally {
    remove();
  }
}
