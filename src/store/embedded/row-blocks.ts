// How rows are stored: eight to a value, since it is the number of calls of LMDB that costs, and not their size.
//
// A block is its rows one after another. A row is a header of fixed size and then its key, so a change never moves it.
import type { Role } from '../../policy/candidate.js';
import { hostOf } from '../../policy/identity.js';
import type { EntryState } from '../rules/url-table.js';
import { type Database, damagedStore } from './database.js';
import { blockKey, extrasKey } from './keys.js';
import type { UrlRow } from './url-row.js';

export const ROWS_IN_BLOCK = 8;
/** Where each field of the header begins. All are little-endian. */
const AT = { keyBytes: 0, state: 2, role: 3, flags: 4, rank: 5, depth: 7, via: 11, ordinal: 17, recordAt: 23 };
const HEADER_BYTES = 29;
const IS_PROBLEM = 1;
const IS_SEED = 2;
const HAS_EXTRAS = 4;
const HAS_SEED_EXTRAS = 8;
/** The extras of a plain seed. A job may have millions of those, so a flag stands for them. */
const SEED_EXTRAS = JSON.stringify({ trail: { seed: true } });
// A row stores positions in these lists, so add only at their ends.
const STATES: EntryState[] = ['pending', 'done', 'deleted', 'cut', 'outside', 'aside'];
const ROLES: Role[] = ['page', 'asset', 'check', 'sitemap', 'outside'];

/** A key has at most some 500 characters, so any block fits. */
const scratch = Buffer.allocUnsafeSlow(16 * 1024);
/** Its setters are several times as quick as those of a buffer. */
const fields = new DataView(scratch.buffer);

const blockOf = (number: number): number => Math.floor((number - 1) / ROWS_IN_BLOCK);

function readBlock(db: Database, number: number): Buffer {
  const block = db.peekBytes(blockKey(blockOf(number)));
  if (!block) throw damagedStore(db.path, 'has lost some URLs');
  return block;
}

/** Where in its block a row begins. */
function startOf(block: Buffer, number: number): number {
  let start = 0;
  for (let before = (number - 1) % ROWS_IN_BLOCK; before > 0; before--) {
    start += HEADER_BYTES + block.readUInt16LE(start + AT.keyBytes);
  }
  return start;
}

function readExtras(db: Database, number: number, flags: number): string | undefined {
  if (flags & HAS_EXTRAS) return db.get(extrasKey(number)) as string;
  return flags & HAS_SEED_EXTRAS ? SEED_EXTRAS : undefined;
}

function extrasFlagOf({ extras }: UrlRow): number {
  if (extras === undefined) return 0;
  return extras === SEED_EXTRAS ? HAS_SEED_EXTRAS : HAS_EXTRAS;
}

/** `readIntLE` gives a floating-point number however small it is, which V8 would then keep in a box in every row. */
function int48At(block: Buffer, at: number): number {
  const low = block.readInt32LE(at);
  return block.readInt16LE(at + 4) === low >> 31 ? low : block.readIntLE(at, 6);
}

function uint48At(block: Buffer, at: number): number {
  const signed = int48At(block, at);
  return signed < 0 ? signed + 2 ** 48 : signed;
}

export const readRow = (db: Database, number: number): UrlRow => rowIn(db, readBlock(db, number), number);

/** Neighbours in `numbers` that share a block cost one read. */
export function readRows(db: Database, numbers: readonly number[]): UrlRow[] {
  let block: Buffer | undefined;
  return numbers.map((number, n) => {
    if (!block || blockOf(number) !== blockOf(numbers[n - 1]!)) block = readBlock(db, number);
    const row = rowIn(db, block, number);
    if (row.extras !== undefined) block = undefined;
    return row;
  });
}

/** Reading a row's extras overwrites `block`. */
function rowIn(db: Database, block: Buffer, number: number): UrlRow {
  const start = startOf(block, number);
  const keyAt = start + HEADER_BYTES;
  const key = block.toString('utf8', keyAt, keyAt + block.readUInt16LE(start + AT.keyBytes));
  const flags = block[start + AT.flags]!;
  return {
    number,
    key,
    queue: hostOf(key),
    state: STATES[block[start + AT.state]!]!,
    role: ROLES[block[start + AT.role]!]!,
    isProblem: (flags & IS_PROBLEM) !== 0,
    isSeed: (flags & IS_SEED) !== 0,
    depth: block.readUInt32LE(start + AT.depth),
    via: int48At(block, start + AT.via),
    rank: block.readUInt16LE(start + AT.rank),
    ordinal: uint48At(block, start + AT.ordinal),
    recordAt: int48At(block, start + AT.recordAt),
    extras: readExtras(db, number, flags),
  };
}

function setInt48(at: number, value: number): void {
  fields.setUint32(at, value, true);
  fields.setUint16(at + 4, Math.floor(value / 2 ** 32), true);
}

function writeHeader(row: UrlRow, start: number): void {
  scratch[start + AT.state] = STATES.indexOf(row.state);
  scratch[start + AT.role] = ROLES.indexOf(row.role);
  scratch[start + AT.flags] = (row.isProblem ? IS_PROBLEM : 0) | (row.isSeed ? IS_SEED : 0) | extrasFlagOf(row);
  fields.setUint16(start + AT.rank, row.rank, true);
  fields.setUint32(start + AT.depth, row.depth, true);
  setInt48(start + AT.via, row.via);
  setInt48(start + AT.ordinal, row.ordinal);
  setInt48(start + AT.recordAt, row.recordAt);
}

/** Neighbours in `rows` that share a block cost one read and one write. */
export function rewriteRows(db: Database, rows: readonly UrlRow[]): void {
  let length = 0;
  rows.forEach((row, n) => {
    const block = blockOf(row.number);
    if (n === 0 || blockOf(rows[n - 1]!.number) !== block) length = readBlock(db, row.number).copy(scratch);
    rewriteInScratch(db, row);
    if (n + 1 === rows.length || blockOf(rows[n + 1]!.number) !== block)
      db.putBytes(blockKey(block), scratch.subarray(0, length));
  });
}

function rewriteInScratch(db: Database, row: UrlRow): void {
  const start = startOf(scratch, row.number);
  const oldExtras = scratch[start + AT.flags]! & HAS_EXTRAS ? db.get(extrasKey(row.number)) : undefined;
  writeHeader(row, start);
  const extras = extrasFlagOf(row) === HAS_EXTRAS ? row.extras : undefined;
  if (extras === oldExtras) return;
  if (extras === undefined) db.remove(extrasKey(row.number));
  else db.put(extrasKey(row.number), extras);
}

/** The rows' numbers go on from that of the last stored row, or are those of one whole block. */
export function appendRows(db: Database, rows: readonly UrlRow[]): void {
  const [first, last] = [rows[0], rows.at(-1)];
  if (!first) return;
  let end = (first.number - 1) % ROWS_IN_BLOCK === 0 ? 0 : readBlock(db, first.number).copy(scratch);
  for (const row of rows) {
    const keyBytes = scratch.write(row.key, end + HEADER_BYTES);
    fields.setUint16(end + AT.keyBytes, keyBytes, true);
    writeHeader(row, end);
    end += HEADER_BYTES + keyBytes;
    if (extrasFlagOf(row) === HAS_EXTRAS) db.put(extrasKey(row.number), row.extras);
    if (row.number % ROWS_IN_BLOCK !== 0 && row !== last) continue;
    db.putBytes(blockKey(blockOf(row.number)), scratch.subarray(0, end));
    end = 0;
  }
}
