// The jobs under the server's root, and the crawls that it is running. An agent knows a job by its name, never by a path.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, usageError } from '../base/errors.js';
import type { Gap } from '../job/gaps/gaps.js';
import { JobHandle, isJobDirectory } from '../job/job.js';
import type { Settings } from '../options/settings.js';
import { type PageRecord, isSuccess } from '../record.js';
import { recordCount } from '../store/summary.js';
import { StoppedEarly, runCrawl } from '../tasks/crawl.js';
import { refusalForAgent, urlFromAgent } from './guard.js';

export const DEFAULT_MAX_PAGES = 500;
export const PATIENCE_SECONDS = 20;
const MAX_RUNNING = 4;
const MAX_LISTED = 50;
const JOB_NAME = /^\w[\w.-]*$/;

export type CrawlCall = { url: string } & Partial<Pick<Settings, 'maxPages' | 'maxDepth' | 'scope'>>;

export interface JobStatus {
  job: string;
  /** Its first seed. */
  url?: string | undefined;
  state: 'running' | 'stopped' | 'finished';
  fetched: number;
  pending: number;
  gaps: Gap[];
  /** The gaps in words, and what to do next. */
  notes: string[];
}

interface Running {
  limits: string;
  stopping: AbortController;
  /** Never rejects. */
  ended: Promise<void>;
}

/** The hash keeps it apart from a job that the user began for the same site, with other options. */
function nameFor(url: string, scope: string): string {
  const { hostname, pathname, href } = new URL(url);
  const words = (hostname + pathname).replace(/[^\w.]+/g, '-').slice(0, 60);
  return `${words.replace(/^\W+|\W+$/g, '') || 'site'}-${createHash('sha1').update(`${scope} ${href}`).digest('hex').slice(0, 6)}`;
}

async function refusalIn(job: JobHandle): Promise<PageRecord | undefined> {
  let last: PageRecord | undefined;
  for await (const record of job.records()) {
    if (record.outcome === 'fetched' && isSuccess(record.status)) return undefined;
    last = record;
  }
  return last;
}

/**
 * An agent has no other way to try again what failed, so the problem pages are queued. A job whose seed was refused, as
 * with a 403 or a 404, has no page to lose and starts afresh.
 */
async function prepareToGoOn(job: JobHandle): Promise<{ saved?: Settings; fresh?: boolean }> {
  await job.retry();
  const { state } = await job.summary();
  const fresh = state === 'finished' && job.settings.since === undefined && (await refusalIn(job)) !== undefined;
  return fresh ? { fresh } : { saved: job.settings };
}

export class Jobs {
  private readonly running = new Map<string, Running>();
  /** Why a job's latest run could not go on. */
  private readonly failures = new Map<string, string>();

  constructor(
    private readonly root: string,
    private readonly allowPrivate: boolean,
  ) {}

  async use<Result>(name: string, read: (job: JobHandle) => Promise<Result>): Promise<Result> {
    if (!this.has(name))
      throw usageError(
        'There is no job of that name. Give the "job" that crawl returned, or call status to list the jobs.',
      );
    const job = await JobHandle.open({ dir: join(this.root, name) });
    return read(job).finally(() => job.close());
  }

  /** Aborting `signal` stops the crawl, which keeps what it has. */
  async crawl(call: CrawlCall, signal: AbortSignal): Promise<JobStatus> {
    const url = urlFromAgent(call.url);
    const name = nameFor(url, call.scope ?? 'host');
    const limits = `${call.maxPages} ${call.maxDepth}`;
    const earlier = this.running.get(name);
    if (earlier && earlier.limits !== limits) earlier.stopping.abort();
    if (earlier?.stopping.signal.aborted) await earlier.ended;
    signal.throwIfAborted();
    const { stopping, ended } = this.running.get(name) ?? this.start(name, { ...call, url }, limits);
    const stop = (): void => stopping.abort();
    signal.addEventListener('abort', stop);
    await Promise.race([ended, sleep(PATIENCE_SECONDS * 1000, undefined, { ref: false })]);
    signal.removeEventListener('abort', stop);
    signal.throwIfAborted();
    if (this.failures.has(name)) throw usageError(this.failures.get(name)!);
    return this.use(name, async (job) => {
      const refusal = this.running.has(name) ? undefined : await refusalIn(job);
      if (refusal) throw usageError(refusalForAgent(refusal));
      return this.statusOf(name, job);
    });
  }

  /** A job that cannot be opened is named in `notes`. */
  async list(): Promise<{ jobs: JobStatus[]; notes: string[] }> {
    const names = existsSync(this.root) ? readdirSync(this.root).filter((name) => this.has(name)) : [];
    const jobs: JobStatus[] = [];
    const notes = names.length > MAX_LISTED ? [`These are the first ${MAX_LISTED} of ${names.length} jobs.`] : [];
    for (const name of names.slice(0, MAX_LISTED)) {
      try {
        jobs.push(await this.use(name, (job) => this.statusOf(name, job)));
      } catch (error) {
        notes.push(`The job ${name} cannot be read: ${messageOf(error)}`);
      }
    }
    return { jobs, notes };
  }

  async statusOf(name: string, job: JobHandle): Promise<JobStatus> {
    const found = await job.readGaps();
    const { summary } = found;
    const { fetched, pending, gaps } = summary;
    const state = this.running.has(name) ? 'running' : summary.state;
    const notes = found.lines(['data'], { cures: false });
    if (this.failures.has(name)) notes.push(`Its crawl could not go on: ${this.failures.get(name)}`);
    if (state === 'running')
      notes.push('The crawl is going on. search already works on what it has; status tells when it ends.');
    else if (state === 'stopped' && recordCount(summary) >= job.settings.maxPages)
      notes.push(
        `It stopped at its limit of ${job.settings.maxPages} pages. For more, call crawl again with a higher maxPages.`,
      );
    else if (state === 'stopped' || summary.problems > 0) notes.push('To go on, repeat the call of crawl.');
    return { job: name, url: (await job.saved())?.firstSeed ?? undefined, state, fetched, pending, gaps, notes };
  }

  /** Stops every crawl. */
  async close(): Promise<void> {
    const all = [...this.running.values()];
    for (const { stopping } of all) stopping.abort();
    await Promise.all(all.map(({ ended }) => ended));
  }

  private has(name: string): boolean {
    return JOB_NAME.test(name) && isJobDirectory(join(this.root, name));
  }

  private start(name: string, call: CrawlCall, limits: string): Running {
    if (this.running.size >= MAX_RUNNING)
      throw usageError(`${MAX_RUNNING} crawls are running already. Wait until status shows that one has ended.`);
    const stopping = new AbortController();
    this.failures.delete(name);
    const ended = this.run(name, call, stopping.signal)
      .catch((error: unknown) => {
        if (!(error instanceof StoppedEarly)) this.failures.set(name, messageOf(error));
      })
      .finally(() => this.running.delete(name));
    this.running.set(name, { limits, stopping, ended });
    return this.running.get(name)!;
  }

  private async run(
    name: string,
    { url, maxPages, maxDepth = Infinity, scope = 'host' }: CrawlCall,
    signal: AbortSignal,
  ): Promise<void> {
    const { saved, fresh } = this.has(name) ? await this.use(name, prepareToGoOn) : {};
    const given: Partial<Settings> = {
      markdown: true,
      privateForAgent: this.allowPrivate,
      scope,
      maxPages: maxPages ?? Math.max(DEFAULT_MAX_PAGES, saved?.maxPages ?? 0),
      // A job's depth can only rise.
      maxDepth: Math.max(maxDepth, saved?.maxDepth ?? 0),
    };
    const dir = join(this.root, name);
    await runCrawl({ dir, given, fresh, seeds: [[url]], hooks: {}, refusesHooks: true }, { signal });
  }
}
