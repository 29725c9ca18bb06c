// A job kept in its own directory: records in pages.jsonl, all else in LMDB. Any number of processes may read and edit it.
import { dirname } from 'node:path';
import type { PageNotes, PageRecord } from '../../record.js';
import type { Target } from '../../policy/candidate.js';
import { withBlock } from '../rules/blocks.js';
import { stillHolds } from '../holder.js';
import { addSeeds, removeUrls, requeueUrls } from '../rules/edits.js';
import type { Lease } from '../lease.js';
import { type QueueInfo, describeQueue } from '../queue.js';
import type {
  AddOutcome,
  ArchiveFile,
  Block,
  PendingUrl,
  SavedJob,
  Seeds,
  Store,
  StoredRecord,
  UrlState,
} from '../store.js';
import { MAX_HOSTS_LISTED, type Summary, stateOf } from '../summary.js';
import { hostInKey, urlKey } from '../rules/url-key.js';
import type { Database } from './database.js';
import { EmbeddedLease } from './embedded-lease.js';
import { DUE_PREFIX_BYTES, seedRuleKey, packNumber, past, queueKey, queueRange, table, unpackNumber } from './keys.js';
import type { RecordFile } from './record-file.js';
import { unpackQueue, unpackWaiting } from './rows.js';
import {
  BLOCKS,
  SAVED,
  asPending,
  keyInQueue,
  readBlocks,
  readHead,
  readQueue,
  readSeen,
  readTotals,
  readVia,
  readWaiting,
} from './tables.js';
import { Transaction } from './transaction.js';
import { EmbeddedUrlTable } from './url-table.js';

export class EmbeddedStore implements Store {
  private isClosed = false;
  private stopsAtFirstLease: number | undefined;

  constructor(
    private readonly database: Database,
    private readonly file: RecordFile,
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
      ...totals,
      parked: [...db.keys(table('p'), MAX_HOSTS_LISTED)].map((key) => key.slice(DUE_PREFIX_BYTES)).sort(),
      slowedHosts: slowed.map((host) => ({ host, delayMs: readQueue(db, host).status.delayMs })),
      ...(seedsUnread && { seedsUnread }),
    };
  }

  async *records({ notes, from }: { notes?: boolean; from?: string } = {}): AsyncGenerator<StoredRecord[]> {
    const end = readHead(this.db).recordsBytes;
    for await (const lines of this.file.lines(Number(from ?? 0), end)) {
      const { db } = this;
      const range = { start: `o${packNumber(lines[0]!.offset)}`, end: `o${packNumber(lines.at(-1)!.offset + 1)}` };
      // A record replaced after this reading began stays in it, since its replacement lies past `end`.
      const replaced = from === undefined ? db.entries(range).filter(({ value }) => (value as number) < end) : [];
      const dropped = new Set(replaced.map(({ key }) => unpackNumber(key, 1)));
      yield lines
        .filter(({ offset }) => !dropped.has(offset))
        .map(({ offset, json }) =>
          notes ? { json, notes: db.getJson<PageNotes>(`n${packNumber(offset)}`) } : { json },
        );
    }
  }

  async recent(limit: number): Promise<PageRecord[]> {
    return this.file.lastRecords(readHead(this.db).recordsBytes, limit);
  }

  async problems({ after, limit }: { after?: Target; limit: number }): Promise<Target[]> {
    return this.db.entries(past(table('b'), after && `b${urlKey(after)}`), limit).map(({ key, value }) => {
      const { url, id, queue } = unpackWaiting(value, hostInKey(key, 1));
      return { url, id, queue };
    });
  }

  async lookUp(targets: readonly Target[], { notes }: { notes?: boolean } = {}): Promise<(UrlState | undefined)[]> {
    const { db } = this;
    return targets.map((target) => {
      const seen = readSeen(db, urlKey(target));
      if (!seen) return undefined;
      const { state, depth, recordAt } = seen;
      const { queue } = target;
      return {
        state,
        depth,
        via: readVia(db, seen.via),
        pending:
          state === 'pending' ? asPending(readWaiting(db, queue, seen), keyInQueue(queue, seen), depth) : undefined,
        record: recordAt < 0 ? undefined : this.file.recordAt(recordAt),
        notes: notes && recordAt >= 0 ? db.getJson<PageNotes>(`n${packNumber(recordAt)}`) : undefined,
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

  async pending({ queue, after, limit }: Parameters<Store['pending']>[0]): Promise<PendingUrl[]> {
    const { db } = this;
    const cursor = after && queueKey(after.queue, Buffer.from(after.key, 'hex').toString('latin1'));
    return db
      .entries(past(queue === undefined ? table('q') : queueRange(queue), cursor), limit)
      .map(({ key, value }) => {
        const waiting = unpackWaiting(value, hostInKey(key, 1));
        return asPending(waiting, key, readSeen(db, urlKey(waiting))!.depth);
      });
  }

  async hasSeedRules(rules: readonly string[]): Promise<boolean[]> {
    return rules.map((rule) => this.database.get(seedRuleKey(rule)) !== undefined);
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
      for (const rule of seeds.seedRules) transaction.db.put(seedRuleKey(rule), true);
      return addSeeds(new EmbeddedUrlTable(transaction, this.file), seeds);
    });
  }

  remove(targets: readonly Target[]): Promise<number> {
    return this.edit((transaction) => removeUrls(new EmbeddedUrlTable(transaction, this.file), targets));
  }

  block(block: Block): Promise<void> {
    return this.edit(({ db }) => db.put(BLOCKS, JSON.stringify(withBlock(readBlocks(db), block))));
  }

  requeue(targets: readonly Target[]): Promise<number> {
    return this.edit((transaction) => {
      const queued = requeueUrls(new EmbeddedUrlTable(transaction, this.file), targets);
      for (const entry of queued) {
        const queue = transaction.queue(entry.queue);
        if (queue.status.hold === 'retired') queue.status = { ...queue.status, hold: null };
      }
      return queued.length;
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
  }

  private edit<Value>(change: (transaction: Transaction) => Value): Promise<Value> {
    return Transaction.run(this.database, (transaction) => {
      transaction.head.generation++;
      return change(transaction);
    });
  }
}
