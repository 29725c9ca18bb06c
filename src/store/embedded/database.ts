// The only file that speaks to LMDB: gets, ranges, and write transactions that are durable when they resolve.
import { accessSync, closeSync, constants, existsSync, fstatSync, openSync, statSync, statfsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import type { RootDatabase, RootDatabaseOptionsWithPath } from 'lmdb';
import { DraglineError, diskError, messageOf, usageError } from '../../errors.js';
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
      return at + target.write(key, at, 'latin1');
    },
    readKey: (source: Buffer, start: number, end: number): string => source.toString('latin1', start, end),
  },
};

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

function identify(path: string): string | undefined {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  return stats && `${stats.dev}:${stats.ino}`;
}

/** A process opens each file once. A second handle would deadlock, waiting for a write lock that its own thread holds. */
const opened = new Map<string | undefined, Database>();

export class Database {
  private users = 1;
  private readonly identity: string | undefined;
  /** Kept open to notice when the file is deleted. A path would also fail when the job is only moved. */
  private readonly fd: number;

  private constructor(
    readonly path: string,
    private readonly lmdb: RootDatabase<unknown, string>,
    private readonly readOnly: boolean,
  ) {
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
    // The CommonJS build is one file, and loads in half the time.
    const { open } = createRequire(import.meta.url)('lmdb') as typeof import('lmdb');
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

  get(key: string): unknown {
    try {
      return this.lmdb.get(key);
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
    return range.start < range.end ? this.lmdb.getKeys({ ...range, limit }) : [];
  }

  entries(range: Range, limit?: number): { key: string; value: unknown }[] {
    return range.start < range.end ? [...this.lmdb.getRange({ ...range, limit })] : [];
  }

  /** `put` and `remove` may be called only inside `write`. */
  put(key: string, value: unknown): void {
    this.lmdb.putSync(key, value);
  }

  remove(key: string): void {
    this.lmdb.removeSync(key);
  }

  /** Keeps all of what `change` does or, if it throws, none. Pages are written and synced off the main thread. */
  async write<Value>(change: () => Value): Promise<Value> {
    this.assertThere();
    if (this.readOnly) throw diskError(this.path, { code: 'EACCES' });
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

  async close(): Promise<void> {
    if (--this.users > 0) return;
    opened.delete(this.identity);
    closeSync(this.fd);
    await this.lmdb.close();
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
