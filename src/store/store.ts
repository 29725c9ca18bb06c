// What every store offers. Each call works on a batch, so that a round trip to a server costs nothing per URL.
//
// The invariant: a URL leaves its queue only in the commit that records its result and admits its links.
import type { SavedJob } from '../options/saved.js';
import type { AsideReason, Candidate, Role, Target } from '../policy/candidate.js';
import type { PageNotes, PageRecord } from '../record.js';
import type { ArchiveFile, Lease } from './lease.js';
import type { PendingUrl, QueueInfo } from './queue.js';
import type { Summary } from './summary.js';

export type { ArchiveFile, PendingUrl, SavedJob };

export interface StoredRecord {
  /** A `PageRecord` on one line, without the line's end. */
  json: string;
  /** Rises from each record to the next. */
  position: number;
  notes?: PageNotes;
}

export interface RecordOptions {
  notes?: boolean;
  from?: string;
  start?: number;
}

/** What the store knows of a URL that it has seen. `cut` is beyond the depth limit. */
export interface UrlState {
  state: 'pending' | 'done' | 'deleted' | 'cut' | 'aside';
  /** Why it is set aside, while it is. */
  aside?: AsideReason;
  /** The role in which it was, or will be, fetched. */
  role: Role;
  depth: number;
  via?: string;
  /** Its position in its queue, while it is pending. */
  pending?: PendingUrl;
  /** The latest; a URL that was queued again has one while it is pending. */
  record?: PageRecord;
  notes?: PageNotes;
}

/** URLs that match are not queued, except as seeds. They stay known, as `deleted`. */
export interface Block {
  pattern: string;
  queue?: string;
}

export interface Seeds {
  seeds: Candidate[];
  /** Added in the same transaction. */
  seedRules: string[];
  /**
   * A seed that has been neither queued nor fetched as a page is queued at depth 0 either way. With `move`, one that is
   * pending or deleted is queued at the given priority and keeps its depth, and one that is done is left alone. Without
   * `move`, all three only drop to depth 0.
   */
  move: boolean;
  /** Admits them as links at depth 1 that no page holds, and does not keep them as the job's seeds. */
  asLinks?: true;
  /** Whether more batches of a run's seeds follow: the summary's `seedsUnread`, which a new job starts with. */
  unread?: boolean;
}

/** Which of some URLs to queue again. By default, those that are problems. */
export interface Requeue {
  /** Those that have a record and are not pending. */
  all?: boolean;
  /** Those that are set aside. */
  aside?: boolean;
}

export type AddOutcome = 'added' | 'moved' | 'pending' | 'deleted' | 'fetched';

export interface Store {
  /** Absent until the first lease. */
  saved(): Promise<SavedJob | undefined>;
  /**
   * Becomes the job's crawler, or one of them. `settle` is given what was saved and returns what to save, under the
   * job's lock; if it throws, nothing changes. Parked queues wake, as do retired ones if the budgets moved, and URLs
   * that were cut are queued if the depth limit now lets them in.
   */
  lease(settle: (saved: SavedJob | undefined) => SavedJob): Promise<Lease>;

  summary(): Promise<Summary>;
  /**
   * Each URL's latest record, in commit order, as of the call. With `from`, a lease's `mark`, it is instead every record
   * that this directory's crawler has committed since. With `start`, a record's `position`, it begins there.
   */
  records(options?: RecordOptions): AsyncIterable<StoredRecord[]>;
  /** Newest first. */
  recent(limit: number): Promise<PageRecord[]>;
  /** The URLs whose latest record is a problem and which are not pending, in a fixed order. The summary counts them. */
  problems(page: { after?: Target; limit: number }): Promise<Target[]>;
  lookUp(targets: readonly Target[], options?: { notes?: boolean }): Promise<(UrlState | undefined)[]>;
  /** By name, compared as bytes, from the first name past `after`. */
  queues(page: { after?: string; limit: number }): Promise<QueueInfo[]>;
  queue(name: string): Promise<QueueInfo | undefined>;
  /** By queue and key, from the first URL past `after`. With `queue`, never a URL of another. With `aside`, those that are set aside instead. */
  pending(page: {
    queue?: string;
    aside?: boolean;
    after?: { queue: string; key: string };
    limit: number;
  }): Promise<PendingUrl[]>;
  /** Seed rules say what is in scope, and which hosts the seeds name. They are a set of strings that only grows. */
  hasSeedRules(rules: readonly string[]): Promise<boolean[]>;
  /** The URLs that were given to `add`, in order, each with its request and context. One that was removed unfetched is left out. */
  seeds(): AsyncIterable<Candidate[]>;
  /** What groups have stored for each of these sites. */
  cookies(sites: readonly string[]): Promise<(string | undefined)[]>;
  /** The latest of the hashes that groups have given as `shown`, oldest first. */
  shown(): AsyncIterable<number[]>;
  blocks(): Promise<Block[]>;
  /** In the order they were begun. */
  archives(): Promise<ArchiveFile[]>;

  // Edits. Each is one durable transaction, of which a running crawler hears as `edited`.
  add(seeds: Seeds): Promise<AddOutcome[]>;
  /** Takes those that are pending out of their queues, and counts them. They stay seen, or with `aside` are set aside. */
  remove(targets: readonly Target[], aside?: AsideReason): Promise<number>;
  block(block: Block): Promise<void>;
  /**
   * Lifts a block, and queues the deleted URLs that it matched and no other block does. Returns how many those are, or
   * undefined if the job has no such block.
   */
  unblock(block: Block): Promise<number | undefined>;
  /**
   * Queues those of the targets that `options` names, and counts them. They keep their request and context, and get no
   * tries. Those that have a record get priority `soon`. A retired queue wakes for them.
   */
  requeue(targets: readonly Target[], options?: Requeue): Promise<number>;
  /**
   * Starts a job that has no `fetched` record again, with these options, seeds and seed rules in place of all that it
   * held. Only its blocks and archives stay. Returns false, having changed nothing, if it has such a record. Throws
   * `busy` if it is being crawled, so call it before `lease`.
   */
  startOver(saved: SavedJob, seeds: Pick<Seeds, 'seeds' | 'seedRules'>): Promise<boolean>;

  /** Every crawler that is running hears of it as `askedToStop`. One that begins later does not. */
  askToStop(): Promise<void>;

  close(): Promise<void>;
}

/** Opening a job of an older format migrates it, which takes a while if the job is large. */
export interface MigrationWatcher {
  /**
   * Stops a migration between two of its steps, or a wait for a database that takes no writes. Opening then rejects with
   * the signal's reason, and the job is as it was.
   */
  signal?: AbortSignal;
  /** Called after each step, with the fraction that is done. */
  onMigration?(fraction: number): void;
}

/** How to get at one job, which need not exist yet. */
export interface StoreOpener {
  /** Creates nothing. */
  open(): Promise<Store | undefined>;
  /** Opens the job, after creating whatever it lacks. */
  create(): Promise<Store>;
  /**
   * Deletes what the store holds of the job, even a damaged one, unless it is being crawled. If there is one to delete,
   * `mayRefuse` runs first, and can keep it by throwing. `also` runs next, under the lock.
   */
  wipe(also: () => Promise<void>, mayRefuse?: () => Promise<void>): Promise<void>;
}
