// Answers the requests of a crawl with `--from` out of an earlier job's archive. Nothing here reaches the network.
// The index is made from the WARC files and not from the records, since robots.txt and a script's requests have none.
import { isCutShort } from '../../warc/reader.js';
import { hash } from 'node:crypto';
import { existsSync, realpathSync } from 'node:fs';
import { usageError } from '../../base/errors.js';
import type { FetchResult, FetchSettings } from '../../fetch/exchange.js';
import { answerFrom } from '../../fetch/stored-response.js';
import { ArchiveChain } from '../../job/archive/archive-chain.js';
import { exchangesIn } from '../../job/archive/archived-exchanges.js';
import { heldArchives } from '../../job/archive/held-archives.js';
import { type OpenedJob, findEarlierJob, openJobAt } from '../../job/opened-job.js';
import type { Candidate } from '../../policy/candidate.js';
import { identityOf, pathOf } from '../../policy/identity.js';
import { isSuccess } from '../../record.js';
import type { WarcLocation } from '../../warc/location.js';
import type { Request } from '../requester.js';
import type { AnswerSource } from './source.js';

interface IndexEntry extends WarcLocation {
  archivedAt: number;
  /** The earlier job did not download the whole body, as for a link that it only checked. */
  isTruncated: boolean;
}

const notArchived = (message: string): FetchResult => ({ kind: 'failure', code: 'not-archived', message });

/** A digest, so that an entry's size does not depend on the request's. */
const keyOf = (method: string, url: string, body: Buffer | undefined): string =>
  hash('sha1', `${method} ${url} ${body?.toString('latin1') ?? ''}`, 'base64');

/** The last answer counts, unless it lacks a body that an earlier one has. */
const replaces = (entry: IndexEntry, other: IndexEntry): boolean =>
  entry.isTruncated === other.isTruncated ? entry.archivedAt >= other.archivedAt : other.isTruncated;

/** `ownDir` is given for a job that has begun. Throws a usage error unless there is a job with an archive. */
async function openArchivedJob(from: string, ownDir?: string): Promise<OpenedJob> {
  const dir = findEarlierJob(from, ownDir);
  if (dir === undefined) {
    const cure = ownDir ? `Put it back, or beside ${ownDir}` : 'Name the directory of a crawl that had --warc';
    throw usageError(`--from: there is no job in ${from}. ${cure}.`);
  }
  const job = await openJobAt({ dir });
  if (job.settings.warc) return job;
  await job.store.close();
  throw usageError(`--from: ${from} has no archive to answer from. Crawl the site once with --warc.`);
}

/** The seeds of the job in `from`, each with its request and its context. */
export async function* seedsOfJob(from: string): AsyncGenerator<Candidate[]> {
  const { store } = await openArchivedJob(from);
  try {
    yield* store.seeds();
  } finally {
    await store.close();
  }
}

async function assertArchiveIsHere(job: OpenedJob): Promise<void> {
  const { here, warnings } = await heldArchives(job);
  const missing = here.find(({ path }) => !existsSync(path));
  if (missing) throw usageError(`--from: ${missing.path} is missing. Put it back, or crawl the site again.`);
  if (warnings.length > 0)
    throw usageError(`--from: other workers hold some of that job's WARC files. Copy them all into ${job.dir}/warc.`);
}

export class Replay implements AnswerSource {
  private readonly chain: ArchiveChain;
  private index: Promise<Map<string, IndexEntry>> | undefined;
  private isClosed = false;

  private constructor(
    private readonly job: OpenedJob,
    readonly hadSecrets: boolean,
    private readonly settings: FetchSettings,
  ) {
    this.chain = new ArchiveChain(job);
  }

  /** `dir` is the new job's directory. Throws a usage error if the archive cannot be used. */
  static async open(from: string, dir: string, hasBegun: boolean, settings: FetchSettings): Promise<Replay> {
    if (existsSync(from) && existsSync(dir) && realpathSync(from) === realpathSync(dir))
      throw usageError(`--from names this job itself (${dir}). Give the new job a --dir of its own.`);
    const job = await openArchivedJob(from, hasBegun ? dir : undefined);
    try {
      await assertArchiveIsHere(job);
    } catch (error) {
      await job.store.close();
      throw error;
    }
    return new Replay(job, job.settings.loggedIn || (await job.store.saved())!.secrets.length > 0, settings);
  }

  /** What the archive lacks is not asked of the network either. */
  holds(): boolean {
    return true;
  }

  async fetch(request: Request): Promise<FetchResult> {
    this.index ??= this.readIndex();
    const index = await this.index;
    if (this.isClosed) return { kind: 'aborted' };
    const { url, method = 'GET', payload } = request;
    const entry =
      index.get(keyOf(method, url, payload)) ??
      index.get(keyOf(method, this.identityOf(url), payload)) ??
      // A job with secrets archives a script's POST without its body.
      (this.hadSecrets ? index.get(keyOf(method, url, undefined)) : undefined);
    if (!entry) return notArchived(`The archive of ${this.job.label} has no answer to this request.`);

    let wantsBody = false;
    const bodyUse: Request['bodyUse'] = (head) => {
      const use = request.bodyUse(head);
      wantsBody = typeof use === 'string' && use !== 'skip' && isSuccess(head.status);
      if (!entry.isTruncated) return use;
      // An optional body that was skipped stays skipped, and the start of a long robots.txt is all that anyone reads.
      return typeof use === 'object' && use.withinMs === undefined ? use : 'skip';
    };
    const result = await answerFrom(await this.chain.answerAt(entry), { ...request, bodyUse }, this.settings);
    if (entry.isTruncated && wantsBody)
      return notArchived(`${this.job.label} only checked this URL, so its archive does not have the body.`);
    return result;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.index?.catch(() => {});
    await this.chain.close();
    await this.job.store.close();
  }

  private identityOf(url: string): string {
    return identityOf(url, this.job.settings.ignoreParam);
  }

  private async readIndex(): Promise<Map<string, IndexEntry>> {
    const index = new Map<string, IndexEntry>();
    /** The two jobs may meet one page under different spellings. These entries count only where no exact one does. */
    const respelt = new Map<string, IndexEntry>();
    const add = (entries: typeof index, key: string, entry: IndexEntry): void => {
      const other = entries.get(key);
      if (!other || replaces(entry, other)) entries.set(key, entry);
    };
    for await (const { url, method, requestBody, head, location } of exchangesIn(this.job)) {
      if (this.isClosed) break;
      // A robots.txt that was out of order says nothing about the pages that were archived once it worked.
      if (pathOf(url) === '/robots.txt' && /^\S+ (?:5|429)/.test(head.httpHead)) continue;
      const archivedAt = Date.parse(head.fields['warc-date']!);
      const entry = { ...location, archivedAt, isTruncated: isCutShort(head) };
      add(index, keyOf(method, url, requestBody), entry);
      const identity = this.identityOf(url);
      if (identity !== url) add(respelt, keyOf(method, identity, requestBody), entry);
    }
    for (const [key, entry] of respelt) if (!index.has(key)) index.set(key, entry);
    return index;
  }
}
