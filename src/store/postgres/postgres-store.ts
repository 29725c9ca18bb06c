// A job that workers share in a PostgreSQL database. Every statement names the job, so jobs never see one another.
import type { AsideReason, Candidate, Target } from '../../policy/candidate.js';
import type { PageRecord } from '../../record.js';
import type { Lease } from '../lease.js';
import { type QueueInfo, describeQueue } from '../queue.js';
import { urlKey } from '../rules/url-key.js';
import { publicState } from '../rules/url-table.js';
import type {
  AddOutcome,
  ArchiveFile,
  Block,
  PendingUrl,
  RecordOptions,
  Requeue,
  SavedJob,
  Seeds,
  Store,
  StoredRecord,
  UrlState,
} from '../store.js';
import type { Summary } from '../summary.js';
import { readCookies } from './cookies.js';
import type { PostgresDatabase } from './database.js';
import { addBlock, addSeedRows, liftBlock, removeUrlRows, requeueUrlRows } from './edits.js';
import { editJob, readJob, readStops } from './job-row.js';
import { PostgresLease } from './postgres-lease.js';
import { QUEUE_COLUMNS, type QueueColumns, statusFrom } from './queue-rows.js';
import { readSummary } from './read-summary.js';
import { recordsWithIds, recentRecords, streamRecords } from './records.js';
import { SeedRuleCache } from './seed-rules.js';
import { streamSeeds } from './seeds.js';
import { streamShown } from './shown.js';
import { URL_COLUMNS, type UrlColumns, pendingUrlOf, keyColumns, parseSortKey, readUrls, urlFrom } from './url-rows.js';
import { wipeAndSeed } from './wipe.js';
import type { WorkerDirectory } from './workers.js';

export class PostgresStore implements Store {
  private readonly seedRules: SeedRuleCache;
  private lastLease: PostgresLease | undefined;
  private stopsAtFirstLease: number | undefined;

  constructor(
    private readonly db: PostgresDatabase,
    private readonly job: number,
    private directory: WorkerDirectory | undefined,
    /** Makes the directory one of the job's workers, if it is not yet. */
    private readonly enrol: () => Promise<WorkerDirectory>,
  ) {
    this.seedRules = new SeedRuleCache(db, job);
  }

  async saved(): Promise<SavedJob | undefined> {
    return (await this.db.send((sql) => readJob(sql, this.job))).saved;
  }

  async lease(settle: (saved: SavedJob | undefined) => SavedJob): Promise<Lease> {
    const isReturning = this.lastLease !== undefined;
    if (!isReturning) this.directory = await this.enrol();
    const earlierStops = (this.stopsAtFirstLease ??= await readStops(this.db, this.job));
    const directory = { ...this.directory!, isReturning, earlierStops };
    this.lastLease = await PostgresLease.take(this.db, this.job, this.seedRules, directory, settle);
    return this.lastLease;
  }

  summary(): Promise<Summary> {
    return readSummary(this.db, this.job, this.directory?.dir);
  }

  records({ notes = false, from, start = 0 }: RecordOptions = {}): AsyncIterable<StoredRecord[]> {
    const own = from === undefined ? undefined : { token: this.directory?.token, after: Number(from) };
    return streamRecords(this.db, this.job, notes, start, own);
  }

  recent(limit: number): Promise<PageRecord[]> {
    return recentRecords(this.db, this.job, limit);
  }

  async problems({ after, limit }: { after?: Target; limit: number }): Promise<Target[]> {
    const [[host = ''], [key = '']] = keyColumns(after ? [urlKey(after)] : []);
    const rows = await this.db.query<UrlColumns>(
      `select ${URL_COLUMNS} from dragline.urls u
       where job = $1 and problem and (job, host, key) > ($1, $2, $3) order by host, key limit $4`,
      [this.job, host, key, limit],
    );
    return rows
      .map((row) => urlFrom(row).candidate)
      .map(({ url, id, queue, request }) => ({ url, id, queue, ...(request && { request }) }));
  }

  lookUp(targets: readonly Target[], { notes }: { notes?: boolean } = {}): Promise<(UrlState | undefined)[]> {
    return this.db.transaction(async ({ sql }) => {
      const rows = await readUrls(sql, this.job, targets.map(urlKey));
      const ids = rows.flatMap((row) => row?.record ?? []);
      const records = new Map((await recordsWithIds(sql, this.job, ids, notes)).map((record, n) => [ids[n], record]));
      return rows.map((row) => {
        const state = row && publicState(row.state, row.record !== null);
        if (!row || !state) return undefined;
        const { role, depth, via, record } = row;
        const pending = state === 'pending' ? pendingUrlOf(row) : undefined;
        const aside = state === 'aside' ? row.candidate.aside : undefined;
        return { state, aside, role, depth, via, pending, ...(record !== null && records.get(record)) };
      });
    });
  }

  queues({ after = '', limit }: { after?: string; limit: number }): Promise<QueueInfo[]> {
    return this.readQueues('>', after, limit);
  }

  async queue(name: string): Promise<QueueInfo | undefined> {
    return (await this.readQueues('=', name, 1))[0];
  }

  async pending({ queue, aside, after, limit }: Parameters<Store['pending']>[0]): Promise<PendingUrl[]> {
    if (queue !== undefined && after && after.queue > queue) return [];
    const from = after && after.queue >= (queue ?? '') ? after : undefined;
    const [rank, ordinal] = from ? parseSortKey(from.key) : [0, 0];
    // The index of the URLs that are set aside has the first of these conditions.
    const state = aside ? `state > 'cut' and state = 'aside'` : `state = 'pending'`;
    const range =
      queue === undefined
        ? '(job, host, rank, ordinal) > ($1, $2, $3::integer, $4)'
        : 'host = $2 and (rank, ordinal) > ($3::integer, $4)';
    const rows = await this.db.query<UrlColumns>(
      `select ${URL_COLUMNS} from dragline.urls u
       where job = $1 and ${state} and ${range} order by host, rank, ordinal limit $5`,
      [this.job, queue ?? from?.queue ?? '', rank, ordinal, limit],
    );
    return rows.map((row) => pendingUrlOf(urlFrom(row)));
  }

  hasSeedRules(rules: readonly string[]): Promise<boolean[]> {
    return this.seedRules.hasSeedRules(rules);
  }

  seeds(): AsyncIterable<Candidate[]> {
    return streamSeeds(this.db, this.job);
  }

  async cookies(sites: readonly string[]): Promise<(string | undefined)[]> {
    return sites.length === 0 ? [] : this.db.send((sql) => readCookies(sql, this.job, sites));
  }

  shown(): AsyncIterable<number[]> {
    return streamShown(this.db, this.job);
  }

  async blocks(): Promise<Block[]> {
    return (await this.db.send((sql) => readJob(sql, this.job))).blocks;
  }

  async archives(): Promise<ArchiveFile[]> {
    const rows = await this.db.query<{ file: string; committedBytes: number; token: string; name: string }>(
      `select file, committed_bytes as "committedBytes", token, name
       from dragline.archives a join dragline.workers w on w.id = a.worker where a.job = $1 order by number`,
      [this.job],
    );
    return rows.map(({ token, name, ...archive }) =>
      token === this.directory?.token ? archive : { ...archive, heldBy: name },
    );
  }

  async add(seeds: Seeds): Promise<AddOutcome[]> {
    const outcomes = await editJob(this.db, this.job, (sql, job) => addSeedRows(sql, job, seeds));
    this.seedRules.sync(undefined);
    if (seeds.unread !== undefined) await this.lastLease?.seedsAdded(seeds.unread);
    return outcomes;
  }

  remove(targets: readonly Target[], aside?: AsideReason): Promise<number> {
    return removeUrlRows(this.db, this.job, targets, aside);
  }

  block(block: Block): Promise<void> {
    return addBlock(this.db, this.job, block);
  }

  unblock(block: Block): Promise<number | undefined> {
    return liftBlock(this.db, this.job, block);
  }

  requeue(targets: readonly Target[], which: Requeue = {}): Promise<number> {
    return requeueUrlRows(this.db, this.job, targets, which);
  }

  startOver(saved: SavedJob, seeds: Pick<Seeds, 'seeds' | 'seedRules'>): Promise<boolean> {
    return wipeAndSeed(this.db, this.job, this.directory?.dir, saved, seeds);
  }

  async askToStop(): Promise<void> {
    await this.db.query('update dragline.jobs set stops = stops + 1 where id = $1', [this.job]);
  }

  async close(): Promise<void> {
    this.db.close();
  }

  private async readQueues(comparison: '>' | '=', name: string, limit: number): Promise<QueueInfo[]> {
    const rows = await this.db.query<QueueColumns>(
      `select ${QUEUE_COLUMNS} from dragline.queues where job = $1 and host ${comparison} $2 order by host limit $3`,
      [this.job, name, limit],
    );
    const now = Date.now();
    return rows.map((row) => describeQueue(row.host, statusFrom(row), row.pending, row.spent, now));
  }
}
