// The only file that speaks to LMDB: gets, ranges, and write transactions that are durable when they resolve.
import { accessSync, closeSync, constants, existsSync, fstatSync, openSync, statSync, statfsSync } from 'node:fs';
import { dirname } from 'node:path';
import type { GetOptions, RootDatabase, RootDatabaseOptionsWithPath } from 'lmdb';
import { DraglineError, diskError, messageOf, usageError } from '../../base/errors.js';
import { lazy } from '../../base/lazy.js';
import { hasSoundHead, hasSoundPages } from './integrity.js';
import type { Range } from './keys.js';

/** LMDB prints to stderr when a write fails, and dies if it is created on a full disk, so it is never let near one. */
const RESERVE_BYTES = 512 * 1024;

const OPTIONS = {
  noSubdir: true,
  // With these two on, a failed commit is an unhandled rejection and `close` never returns.
  eventTurnBatching: false,
  overlappingSync: false,
  keyEncoder: {
    writeKey: (key: string, target: Buffer, at: number): number => {
      if (at + key.length > target.length) throw new RangeError('LMDB retries with a new buffer');
      // Keys are short, so this loop is quicker than a call of `target.write`.
      for (let n = 0; n < key.length; n++) target[at + n] = key.charCodeAt(n);
      return at + key.length;
    },
    readKey: (source: Buffer, start: number, end: number): string => source.toString('latin1', start, end),
  },
};

/** The CommonJS build is one file, and loads in half the time. */
const loadLmdb = lazy<typeof import('lmdb')>('lmdb');

export const damagedStore = (path: string, how = 'is damaged'): DraglineError =>
  new DraglineError(
    'damaged',
    `${path} ${how}. It was left as it is: put back a copy of the job, or start over with --fresh.`,
  );

function freeBytes(dir: string): number {
  try {
    const { bavail, bfree, blocks, bsize } = statfsSync(dir);
    return blocks === 0 ? Infinity : (process.getuid?.() === 0 ? bfree : bavail) * bsize;
  } catch {
    return Infinity;
  }
}

export function assertRoom(dir: string, bytes: number): void {
  if (freeBytes(dir) < bytes + RESERVE_BYTES) throw diskError(dir, { code: 'ENOSPC' });
}

function isWritable(path: string): boolean {
  try {
    accessSync(existsSync(path) ? path : dirname(path), constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** Stays the same while a file is renamed, and differs once another has taken its path. */
export function identify(path: string): string | undefined {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  return stats && `${stats.dev}:${stats.ino}`;
}

/** A process opens each file once. A second handle would deadlock, waiting for a write lock that its own thread holds. */
const opened = new Map<string | undefined, Database>();

export interface KeyValue {
  key: string;
  value: unknown;
}

export class Reader {
  constructor(
    readonly path: string,
    protected readonly lmdb: RootDatabase<unknown, string>,
    private readonly options?: GetOptions,
  ) {}

  get(key: string): unknown {
    try {
      return this.lmdb.get(key, this.options);
    } catch (error) {
      throw damagedStore(this.path, `cannot be read (${messageOf(error)})`);
    }
  }

  getJson<Value>(key: string): Value | undefined {
    const json = this.get(key) as string | undefined;
    return json === undefined ? undefined : (JSON.parse(json) as Value);
  }

  /** Never `await` while iterating: an open iterator keeps LMDB from reusing old pages. */
  keys(range: Range, limit?: number): Iterable<string> {
    return range.start < range.end ? this.lmdb.getKeys({ ...range, ...this.options, limit }) : [];
  }

  /** The same care is needed as with `keys`. */
  scan(range: Range, limit?: number): Iterable<KeyValue> {
    return range.start < range.end ? this.lmdb.getRange({ ...range, ...this.options, limit }) : [];
  }

  entries(range: Range, limit?: number): KeyValue[] {
    return [...this.scan(range, limit)];
  }

  entryCount(): number {
    return (this.lmdb.getStats() as { entryCount: number }).entryCount;
  }
}

export class Database extends Reader {
  private readonly asBinary = loadLmdb().asBinary;
  private users = 1;
  private lastWrite: Promise<unknown> = Promise.resolve();
  private refusal: DraglineError | undefined;
  private readonly identity: string | undefined;
  /** Kept open to notice when the file is deleted. A path would also fail when the job is only moved. */
  private readonly fd: number;

  private constructor(path: string, lmdb: RootDatabase<unknown, string>, readOnly: boolean) {
    super(path, lmdb);
    if (readOnly) this.refusal = diskError(path, { code: 'EACCES' });
    this.identity = identify(path);
    this.fd = openSync(path, 'r');
    opened.set(this.identity, this);
  }

  /** Creates the file if there is none. */
  static async open(path: string): Promise<Database> {
    const shared = opened.get(identify(path));
    if (shared) {
      shared.users++;
      return shared;
    }
    const isNew = !statSync(path, { throwIfNoEntry: false })?.size;
    if (isNew || !existsSync(`${path}-lock`)) assertRoom(dirname(path), 0);
    if (!isNew && !hasSoundHead(path)) throw damagedStore(path);
    const { open } = loadLmdb();
    const readOnly = !isWritable(path);
    let database: Database;
    try {
      database = new Database(path, open({ ...OPTIONS, path, readOnly } as RootDatabaseOptionsWithPath), readOnly);
    } catch (error) {
      throw new DraglineError('disk', `Cannot open ${path}: ${messageOf(error)}.`, { cause: error });
    }
    const reading = database.lmdb.useReadTransaction();
    const isSound = isNew || hasSoundPages(path);
    reading.done();
    if (isSound) return database;
    await database.close();
    throw damagedStore(path);
  }

  /** Lets the reads that follow see what other processes have committed. */
  refresh(): void {
    this.assertThere();
    this.lmdb.resetReadTxn();
  }

  /** A value that `putBytes` wrote. The bytes are lent: the next read of any database overwrites them. */
  peekBytes(key: string): Buffer | undefined {
    try {
      // The buffer is shared by all reads, and only its `length` property is that of this value.
      const shared = this.lmdb.getBinaryFast(key);
      return shared?.subarray(0, shared.length);
    } catch (error) {
      throw damagedStore(this.path, `cannot be read (${messageOf(error)})`);
    }
  }

  /** The database as it is now, however it changes until `done` is called. */
  snapshot(): { reader: Reader; done(): void } {
    this.refresh();
    const transaction = this.lmdb.useReadTransaction();
    return { reader: new Reader(this.path, this.lmdb, { transaction }), done: () => transaction.done() };
  }

  /** `put`, `putBytes` and `remove` may be called only inside `write`. */
  put(key: string, value: unknown): void {
    this.lmdb.putSync(key, value);
  }

  putBytes(key: string, bytes: Buffer): void {
    this.lmdb.putSync(key, this.asBinary(bytes));
  }

  remove(key: string): void {
    this.lmdb.removeSync(key);
  }

  /**
   * Keeps all of what `change` does or, if it throws, none. Pages are written and synced off the main thread.
   *
   * Writes take turns, so `change` only ever sees what is committed. LMDB would put two of them in one commit, and the
   * index could then copy hashes of the first that are lost if that commit fails.
   */
  write<Value>(change: () => Value | Promise<Value>): Promise<Value> {
    const written = this.lastWrite.then(() => this.writeNow(change));
    this.lastWrite = written.catch(() => {});
    return written;
  }

  /** Makes every later write fail with `error`. */
  refuseWrites(error: DraglineError): void {
    this.refusal = error;
  }

  async close(): Promise<void> {
    await this.lastWrite;
    if (--this.users > 0) return;
    opened.delete(this.identity);
    closeSync(this.fd);
    await this.lmdb.close();
  }

  private async writeNow<Value>(change: () => Value | Promise<Value>): Promise<Value> {
    this.assertThere();
    if (this.refusal) throw this.refusal;
    assertRoom(dirname(this.path), 0);
    try {
      // A plain `transaction` keeps the writes of a callback that throws.
      return await this.lmdb.childTransaction(change);
    } catch (error) {
      const { commitError } = error as { commitError?: Promise<never> };
      if (!commitError) throw error;
      const cause = await commitError.catch((reason: unknown) => reason);
      // A write that the full disk cut short is reported as EIO.
      throw diskError(this.path, freeBytes(dirname(this.path)) < RESERVE_BYTES ? { code: 'ENOSPC' } : cause);
    }
  }

  private assertThere(): void {
    if (this.users === 0) throw usageError('This job has been closed. Call openJob again.');
    if (fstatSync(this.fd).nlink > 0) return;
    throw new DraglineError(
      'damaged',
      `The job in ${dirname(this.path)} was deleted or started over while it was open. Open it again.`,
    );
  }
}
