// A job kept in its own directory: records in pages.jsonl, all else in LMDB. Any number of processes may read and edit it.
import { dirname } from 'node:path';
import type { AsideReason, Candidate, Target } from '../../policy/candidate.js';
import type { PageNotes, PageRecord } from '../../record.js';
import { assertFree, stillHolds } from '../holder.js';
import type { Lease } from '../lease.js';
import { type QueueInfo, describeQueue } from '../queue.js';
import { withBlock, withoutBlock } from '../rules/blocks.js';
import { addSeeds, removePendingUrls, requeueUrls, unblockUrls } from '../rules/edits.js';
import { asSeed } from '../rules/merge.js';
import { publicState } from '../rules/url-table.js';
import { unpackShown } from '../shown.js';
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
import { MAX_HOSTS_LISTED, type Summary, publicTotals, stateOf } from '../summary.js';
import type { Database } from './database.js';
import { EmbeddedLease } from './embedded-lease.js';
import { emptyJob } from './empty-job.js';
import {
  DUE_PREFIX_BYTES,
  cookiesKey,
  problemKey,
  seedRuleKey,
  packNumber,
  past,
  queueKey,
  queueRange,
  table,
  unpackNumber,
} from './keys.js';
import { findAgain, lostBehind } from './lost-urls.js';
import { unpackQueue } from './queue-row.js';
import type { RecordFile } from './record-file.js';
import { readRow } from './row-blocks.js';
import { BLOCKS, SAVED, asPending, readBlocks, readHead, readQueue, readTotals, readVia } from './tables.js';
import { Transaction } from './transaction.js';
import { listedIn, numbersIn } from './url-lists.js';
import { NO_RECORD, candidateOf, isLost, keyOf, targetOfRow } from './url-row.js';
import { UrlRows } from './url-rows.js';
import { EmbeddedUrlTable } from './url-table.js';

const SEEDS_IN_BATCH = 5000;
const SHOWN_IN_BATCH = 100;

export class EmbeddedStore implements Store {
  private isClosed = false;
  private stopsAtFirstLease: number | undefined;

  constructor(
    private readonly database: Database,
    private readonly file: RecordFile,
    private readonly afterClose?: () => Promise<void>,
  ) {}

  /** The database as of now. */
  private get db(): Database {
    this.database.refresh();
    return this.database;
  }

  async saved(): Promise<SavedJob | undefined> {
    return this.db.getJson<SavedJob>(SAVED);
  }

  lease(settle: (saved: SavedJob | undefined) => SavedJob): Promise<Lease> {
    this.stopsAtFirstLease ??= readHead(this.db).stops;
    return EmbeddedLease.take(this.db, this.file, settle, this.stopsAtFirstLease);
  }

  async summary(): Promise<Summary> {
    const { db } = this;
    const { holder, seedsUnread } = readHead(db);
    const totals = readTotals(db);
    const slowed = [...db.keys(table('w'), MAX_HOSTS_LISTED)].map((key) => key.slice(1));
    return {
      state: stateOf(stillHolds(holder, dirname(this.file.path)), totals.pending, seedsUnread),
      ...publicTotals(totals),
      parked: [...db.keys(table('p'), MAX_HOSTS_LISTED)].map((key) => key.slice(DUE_PREFIX_BYTES)).sort(),
      slowedHosts: slowed.map((host) => ({ host, delayMs: readQueue(db, host).status.delayMs })),
      ...(seedsUnread && { seedsUnread }),
    };
  }

  async *records({ notes, from, start = 0 }: RecordOptions = {}): AsyncGenerator<StoredRecord[]> {
    const end = readHead(this.db).recordsBytes;
    for await (const lines of this.file.lines(Number(from ?? start), end)) {
      const { db } = this;
      const range = { start: `o${packNumber(lines[0]!.offset)}`, end: `o${packNumber(lines.at(-1)!.offset + 1)}` };
      // A record replaced after this reading began stays in it, since its replacement lies past `end`.
      const replaced = from === undefined ? db.entries(range).filter(({ value }) => (value as number) < end) : [];
      const dropped = new Set(replaced.map(({ key }) => unpackNumber(key, 1)));
      yield lines
        .filter(({ offset }) => !dropped.has(offset))
        .map(({ offset: position, json }) =>
          notes ? { json, position, notes: db.getJson<PageNotes>(`n${packNumber(position)}`) } : { json, position },
        );
    }
  }

  async recent(limit: number): Promise<PageRecord[]> {
    return this.file.lastRecords(readHead(this.db).recordsBytes, limit);
  }

  async problems({ after, limit }: { after?: Target; limit: number }): Promise<Target[]> {
    const { db } = this;
    const range = past(table('b'), after && problemKey(after.queue, keyOf(after)));
    return db.entries(range, limit).map(({ value }) => targetOfRow(readRow(db, value as number)));
  }

  async lookUp(targets: readonly Target[], { notes }: { notes?: boolean } = {}): Promise<(UrlState | undefined)[]> {
    const { db } = this;
    const rows = new UrlRows(db, readHead(db));
    return targets.map((target) => {
      const row = rows.find(target);
      if (!row) return undefined;
      const { role, depth, recordAt } = row;
      const hasRecord = recordAt !== NO_RECORD;
      const state = publicState(row.state, hasRecord);
      if (!state) return undefined;
      return {
        state,
        aside: state === 'aside' ? candidateOf(row).aside : undefined,
        role,
        depth,
        via: readVia(db, row.via),
        pending: state === 'pending' ? asPending(row) : undefined,
        record: hasRecord ? this.file.recordAt(recordAt) : undefined,
        notes: notes && hasRecord ? db.getJson<PageNotes>(`n${packNumber(recordAt)}`) : undefined,
      };
    });
  }

  async queues({ after, limit }: { after?: string; limit: number }): Promise<QueueInfo[]> {
    const now = Date.now();
    return this.db.entries(past(table('h'), after && `h${after}`), limit).map(({ key, value }) => {
      const { status, pending, spent } = unpackQueue(value);
      return describeQueue(key.slice(1), status, pending, spent, now);
    });
  }

  async queue(name: string): Promise<QueueInfo | undefined> {
    const { db } = this;
    if (db.get(`h${name}`) === undefined) return undefined;
    const { status, pending, spent } = readQueue(db, name);
    return describeQueue(name, status, pending, spent, Date.now());
  }

  async pending({ queue, aside, after, limit }: Parameters<Store['pending']>[0]): Promise<PendingUrl[]> {
    const { db } = this;
    const letter = aside ? 't' : 'q';
    const cursor = after && queueKey(after.queue, Buffer.from(after.key, 'hex').toString('latin1'), letter);
    const urls = listedIn(db, queue === undefined ? table(letter) : queueRange(queue, letter), cursor);
    return numbersIn(urls, limit).map((number) => asPending(readRow(db, number)));
  }

  async hasSeedRules(rules: readonly string[]): Promise<boolean[]> {
    return rules.map((rule) => this.database.get(seedRuleKey(rule)) !== undefined);
  }

  async *seeds(): AsyncGenerator<Candidate[]> {
    let after: string | undefined;
    for (;;) {
      const { db } = this;
      const entries = db.entries(past(table('s'), after), SEEDS_IN_BATCH);
      if (entries.length === 0) return;
      after = entries.at(-1)!.key;
      const seeds = entries
        .map(({ value }) => readRow(db, value as number))
        .filter(({ state, recordAt }) => state !== 'deleted' || recordAt !== NO_RECORD);
      if (seeds.length > 0) yield seeds.map((row) => asSeed(candidateOf(row)));
    }
  }

  async cookies(sites: readonly string[]): Promise<(string | undefined)[]> {
    const { db } = this;
    return sites.map((site) => db.get(cookiesKey(site)) as string | undefined);
  }

  async *shown(): AsyncGenerator<number[]> {
    let entries = this.db.entries(table('l'), SHOWN_IN_BATCH);
    while (entries.length > 0) {
      for (const { value } of entries) yield unpackShown(value as Buffer);
      entries = this.db.entries(past(table('l'), entries.at(-1)!.key), SHOWN_IN_BATCH);
    }
  }

  async blocks(): Promise<Block[]> {
    return readBlocks(this.db);
  }

  async archives(): Promise<ArchiveFile[]> {
    return this.db.entries(table('a')).map(({ value }) => {
      const [file, committedBytes] = value as [string, number];
      return { file, committedBytes };
    });
  }

  add(seeds: Seeds): Promise<AddOutcome[]> {
    return this.edit((transaction) => {
      transaction.head.seedsUnread = seeds.unread ?? transaction.head.seedsUnread;
      return addSeeds(new EmbeddedUrlTable(transaction, this.file), seeds);
    });
  }

  remove(targets: readonly Target[], aside?: AsideReason): Promise<number> {
    return this.edit((transaction) => removePendingUrls(new EmbeddedUrlTable(transaction, this.file), targets, aside));
  }

  block(block: Block): Promise<void> {
    return this.edit(({ db }) => db.put(BLOCKS, JSON.stringify(withBlock(readBlocks(db), block))));
  }

  unblock(block: Block): Promise<number | undefined> {
    return this.edit((transaction) => {
      const blocks = readBlocks(transaction.db);
      const others = withoutBlock(blocks, block);
      if (others.length === blocks.length) return undefined;
      transaction.db.put(BLOCKS, JSON.stringify(others));
      const urls = new EmbeddedUrlTable(transaction, this.file);
      const deleted = urls.deleted();
      const queued = unblockUrls(
        urls,
        block,
        deleted.filter((row) => !isLost(row)),
      );
      return queued + findAgain(transaction.db, urls, lostBehind(block, urls, deleted));
    });
  }

  requeue(targets: readonly Target[], which: Requeue = {}): Promise<number> {
    return this.edit((transaction) => {
      const queued = requeueUrls(new EmbeddedUrlTable(transaction, this.file), targets, which);
      for (const entry of queued) {
        const queue = transaction.queue(entry.queue);
        if (queue.status.hold === 'retired') queue.status = { ...queue.status, hold: null };
      }
      return queued.length;
    });
  }

  startOver(saved: SavedJob, seeds: Pick<Seeds, 'seeds' | 'seedRules'>): Promise<boolean> {
    return this.edit((transaction) => {
      assertFree(transaction.head.holder, dirname(this.file.path));
      if (transaction.totals.fetched > 0) return false;
      emptyJob(transaction, saved);
      addSeeds(new EmbeddedUrlTable(transaction, this.file), { ...seeds, move: false });
      return true;
    });
  }

  askToStop(): Promise<void> {
    return Transaction.run(this.database, ({ head }) => {
      head.stops++;
    });
  }

  async close(): Promise<void> {
    if (this.isClosed) return;
    this.isClosed = true;
    this.file.close();
    await this.database.close();
    await this.afterClose?.();
  }

  private edit<Value>(change: (transaction: Transaction) => Value): Promise<Value> {
    return Transaction.run(this.database, (transaction) => {
      this.file.assertInPlace();
      transaction.head.generation++;
      return change(transaction);
    });
  }
}
