// LMDB trusts its file: it maps it, and a missing or overwritten page ends the process with a signal. So the file is
// first read the ordinary way. Offsets are those of MDB_page, MDB_meta and MDB_node in LMDB's mdb.c, on 64-bit machines.
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';

const MAGIC = 0xbeefc0de;
const HEADER = { number: 0, flags: 18, pointerBytes: 20, bytes: 24 };
const META = { magic: 24, pageBytes: 48, freeRoot: 88, mainRoot: 136, lastPage: 144, transaction: 152, bytes: 160 };
const NODE_HEADER_BYTES = 8;
const BRANCH = 1;
const LEAF = 2;
const ON_OVERFLOW_PAGES = 1;
const NO_PAGE = 2n ** 64n - 1n;

/** All of a small store and the top of a large one, in a few milliseconds. */
const MAX_PAGES_READ = 2000;

const isReadableHere = !['ia32', 'arm', 's390x'].includes(process.arch);

function readAt(fd: number, into: Buffer, position: number): boolean {
  return readSync(fd, into, 0, into.length, position) === into.length;
}

function newestMeta(fd: number): Buffer | undefined {
  const [first, second] = [Buffer.alloc(META.bytes), Buffer.alloc(META.bytes)];
  if (!readAt(fd, first, 0) || first.readUInt32LE(META.magic) !== MAGIC) return undefined;
  const pageBytes = first.readUInt32LE(META.pageBytes);
  if (pageBytes < 512 || pageBytes > 65_536 || fstatSync(fd).size < 2 * pageBytes) return undefined;
  if (!readAt(fd, second, pageBytes) || second.readUInt32LE(META.magic) !== MAGIC) return undefined;
  return first.readBigUInt64LE(META.transaction) >= second.readBigUInt64LE(META.transaction) ? first : second;
}

function treesAreSound(fd: number, meta: Buffer): boolean {
  const page = Buffer.alloc(meta.readUInt32LE(META.pageBytes));
  const fileBytes = fstatSync(fd).size;
  // A sound file is shorter than its last page when that page is free. Only a walk of every page can tell.
  const mayBeCut = fileBytes < (Number(meta.readBigUInt64LE(META.lastPage)) + 1) * page.length;
  const roots = [META.freeRoot, META.mainRoot].map((at) => meta.readBigUInt64LE(at));
  const numbers = roots.filter((root) => root !== NO_PAGE).map(Number);
  const most = mayBeCut ? fileBytes / page.length : MAX_PAGES_READ;
  for (const number of numbers) {
    if (!readAt(fd, page, number * page.length) || page.readBigUInt64LE(HEADER.number) !== BigInt(number)) return false;
    const flags = page.readUInt16LE(HEADER.flags);
    if (!(flags & (BRANCH | LEAF))) return false;
    for (let at = 0; at < page.readUInt16LE(HEADER.pointerBytes); at += 2) {
      const node = HEADER.bytes + page.readUInt16LE(HEADER.bytes + at);
      const dataAt = node + NODE_HEADER_BYTES + page.readUInt16LE(node + 6);
      if (dataAt > page.length) return false;
      if (flags & BRANCH) {
        if (numbers.length < most) numbers.push(page.readUIntLE(node, 6));
      } else if (page.readUInt16LE(node + 4) & ON_OVERFLOW_PAGES) {
        if (page.readUIntLE(dataAt, 6) * page.length + page.readUInt32LE(node) > fileBytes) return false;
      } else if (dataAt + page.readUInt32LE(node) > page.length) return false;
    }
  }
  return true;
}

function inspect(path: string, isSound: (fd: number, meta: Buffer) => boolean): boolean {
  if (!isReadableHere) return true;
  const fd = openSync(path, 'r');
  try {
    const meta = newestMeta(fd);
    return meta !== undefined && isSound(fd, meta);
  } catch (error) {
    if (error instanceof RangeError) return false;
    throw error;
  } finally {
    closeSync(fd);
  }
}

/** Whether LMDB can open the file at all. */
export const hasSoundHead = (path: string): boolean => inspect(path, () => true);

/** The caller holds a read transaction, so that no writer reuses the pages while they are read. */
export const hasSoundPages = (path: string): boolean => inspect(path, treesAreSound);
