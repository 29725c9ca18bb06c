// The skimmer's inner loop. It is AssemblyScript, which the build compiles to WebAssembly; ../skimmer.ts calls it.
//
// It looks at a block of bytes at a time. It never guesses: it stops before any tag that it might read
// differently from the tokenizer (HTML §13.2.5), which then reads that tag.

export { FINGERPRINT, KEY, fingerprint, setPage } from './fingerprint';

export const WINDOW_BYTES: usize = 128 * 1024;
/** Reads may run this far past the bytes that count. */
const PADDING: usize = 64;
/** A block's bytes each have a bit of one 64-bit number, which leaves room for a carry. */
const BLOCK_BYTES = 48;
const WHOLE_BLOCK: u64 = (u64(1) << BLOCK_BYTES) - 1;
const STOP_SLOTS: usize = 256;
export const MAX_STOP_LISTS: usize = 4;
const MET_BITS = 12;
const MIXER: u64 = 0x9e3779b97f4a7c15;

/** The part of the page that is being skimmed. */
export const WINDOW: usize = memory.data(i32(WINDOW_BYTES + PADDING), 16);
/** The references that have been found in the window, each after a NUL and before one. */
const FOUND: usize = memory.data(i32(WINDOW_BYTES + PADDING), 16);
/** By a reference's hash, where in `FOUND` it may stand already. The bytes there are compared, so stale slots do no harm. */
const MET: usize = memory.data(4 << MET_BITS, 4);
/** Hash tables of the names to stop at. */
const STOP_LISTS: usize = memory.data(i32(MAX_STOP_LISTS * STOP_SLOTS * 8), 8);

const BANG: u8 = 0x21;
const DOUBLE_QUOTE: u8 = 0x22;
const HASH: u8 = 0x23;
const AMPERSAND: u8 = 0x26;
const SINGLE_QUOTE: u8 = 0x27;
const SLASH: u8 = 0x2f;
const LESS_THAN: u8 = 0x3c;
const EQUALS: u8 = 0x3d;
const GREATER_THAN: u8 = 0x3e;
/** Names as `nameAt` gives them. */
const NAME_A: u64 = 0x61;
const NAME_HREF: u64 = 0x66657268;

let foundEnd: usize = 0;

// These are no arrow functions, which the compiler would not inline.
function isLetter(byte: u32): bool {
  return (byte | 0x20) - 0x61 < 26;
}

function isSpace(byte: u32): bool {
  return byte === 0x20 || (byte - 0x09 < 5 && byte !== 0x0b);
}

function endsName(byte: u32): bool {
  return isSpace(byte) || byte === SLASH || byte === GREATER_THAN;
}

/** A bit for each of sixteen bytes, set where it is `byte`. */
function bitsOf(bytes: v128, byte: u8): u32 {
  return i8x16.bitmask(i8x16.eq(bytes, i8x16.splat(byte)));
}

/** The same for white space, control characters and all that is not ASCII. */
function unprintableBits(bytes: v128): u32 {
  return i8x16.bitmask(i8x16.lt_s(bytes, i8x16.splat(BANG)));
}

/** The byte must be there. */
function find(byte: u8, from: usize): usize {
  let at = from;
  while (bitsOf(v128.load(at), byte) === 0) at += 16;
  return at + ctz(bitsOf(v128.load(at), byte));
}

/** Up to eight printable bytes as one number, with the letters in lower case. */
function nameAt(start: usize, length: usize): u64 {
  return (load<u64>(start) | 0x2020202020202020) & (u64.MAX_VALUE >> (64 - 8 * min<u64>(length, 8)));
}

/** The slot that holds the name, or else the free one where it belongs. */
function slotOf(list: usize, name: u64): usize {
  const table = STOP_LISTS + list * STOP_SLOTS * 8;
  let slot = usize((name * MIXER) >> 56);
  while (load<u64>(table + slot * 8) !== 0 && load<u64>(table + slot * 8) !== name) slot = (slot + 1) % STOP_SLOTS;
  return table + slot * 8;
}

/** Whether the reference that was just put at `foundEnd`, with its two NULs, stands earlier too. */
function wasFound(length: usize): bool {
  let hash: u64 = 0;
  for (let n: usize = 0; n < length; n += 8) hash = (hash ^ load<u64>(foundEnd + 1 + n)) * MIXER;
  const slot = MET + 4 * usize(hash >> (64 - MET_BITS));
  const earlier = load<usize>(slot);
  if (earlier !== 0 && earlier + length < foundEnd && memory.compare(earlier, foundEnd, length + 2) === 0) return true;
  store<usize>(slot, foundEnd);
  return false;
}

/** Adds a reference, without its fragment unless that may be a route. Returns false if it needs decoding or trimming. */
function addReference(start: usize, end: usize): bool {
  let hash = end;
  for (let at = start; at < end; at += 16) {
    const bytes = v128.load(at);
    const inside = (1 << u32(min<usize>(end - at, 16))) - 1;
    if ((unprintableBits(bytes) | bitsOf(bytes, AMPERSAND)) & inside) return false;
    const hashes = bitsOf(bytes, HASH) & inside;
    if (hashes !== 0 && hash === end) hash = at + ctz(hashes);
    v128.store(foundEnd + 1 + (at - start), bytes);
  }
  const mayBeRoute = load<u8>(hash + 1) === SLASH || load<u8>(hash + 1) === BANG;
  const length = (mayBeRoute ? end : hash) - start;
  store<u64>(foundEnd + 1 + length, 0);
  if (!wasFound(length)) foundEnd += length + 1;
  return true;
}

/** Reads an `a` tag as far as its first `href`. Returns false unless each attribute is plainly `name=value`. */
function readLink(nameEnd: usize, tagEnd: usize): bool {
  let at = nameEnd;
  while (at < tagEnd) {
    while (isSpace(load<u8>(at))) at++;
    if (at === tagEnd) break;
    const name = at;
    while (load<u8>(at) > 0x20 && load<u8>(at) !== EQUALS && !endsName(load<u8>(at))) at++;
    if (at === name || load<u8>(at) !== EQUALS) return false;
    const isHref = at - name === 4 && nameAt(name, 4) === NAME_HREF;
    const quote = load<u8>(++at);
    if (isSpace(quote)) return false;
    const isQuoted = quote === DOUBLE_QUOTE || quote === SINGLE_QUOTE;
    const value = at + usize(isQuoted);
    if (isQuoted) at = find(quote, value);
    else while (at < tagEnd && !isSpace(load<u8>(at))) at++;
    if (isHref) return addReference(value, at);
    at += usize(isQuoted);
  }
  return true;
}

/** Call it when the caller has put `length` bytes into the window. */
export function begin(length: usize): void {
  // Every skim ends at these at the latest, since the second is a doubt.
  memory.fill(WINDOW + length, LESS_THAN, 2);
  foundEnd = FOUND;
}

/** The NUL after the last reference that has been found. */
export function endOfFound(): usize {
  return foundEnd;
}

/** Adds the name at the start of the window to a list. That of an end tag begins with its slash. */
export function addStop(list: usize, length: usize): void {
  const name = nameAt(WINDOW, length);
  store<u64>(slotOf(list, name), name);
}

/** For a tag that is known to end at the next `>`. Returns false if the tokenizer has to read it. */
function pass(tag: usize, stopList: usize, findsLinks: bool): bool {
  const start = tag + 1;
  const isEndTag = u32(load<u8>(start) === SLASH);
  if (!isLetter(load<u8>(start + isEndTag))) return false;
  const bytes = v128.load(start);
  const nameEnds = unprintableBits(bytes) | bitsOf(bytes, GREATER_THAN) | (bitsOf(bytes, SLASH) & ~isEndTag);
  const name = nameAt(start, ctz(nameEnds));
  if (load<u64>(slotOf(stopList, name)) !== 0) return false;
  if (!findsLinks || name !== NAME_A) return true;
  return endsName(load<u8>(start + 1)) && readLink(start + 1, find(GREATER_THAN, start));
}

/** A bit for each byte of the block at `at`, set where it is `byte`. */
function maskOf(at: usize, byte: u8): u64 {
  const low = bitsOf(v128.load(at), byte) | (bitsOf(v128.load(at, 16), byte) << 16);
  return u64(low) | (u64(bitsOf(v128.load(at, 32), byte)) << 32);
}

function unprintableMask(at: usize): u64 {
  const low = unprintableBits(v128.load(at)) | (unprintableBits(v128.load(at, 16)) << 16);
  return u64(low) | (u64(unprintableBits(v128.load(at, 32))) << 32);
}

/**
 * Runs from each of `starts` to the next of `ends`, all in one addition: its carry clears the bits on the way and sets
 * that of the end. `starts` are among `ends`. A run that leaves the block goes on in the next, which is given this result.
 */
function run(starts: u64, ends: u64, blockBefore: u64): u64 {
  return (~ends & WHOLE_BLOCK) + (starts << 1) + (blockBefore >> BLOCK_BYTES);
}

/**
 * Returns the offset in the window of the first `<` that it did not pass, or the window's length.
 *
 * It takes each `<` to start a tag, and the next `>` to end it. That is in doubt if another `<` comes first, if a quoted
 * value may still be open there, or if a space follows an `=`. A tag is passed once the next is reached with no doubt.
 */
export function skim(from: usize, stopList: usize, findsLinks: bool): usize {
  let tag: usize = 0;
  let tags: u64 = 0;
  let doubleQuoted: u64 = 0;
  let singleQuoted: u64 = 0;
  let doubts: u64 = 0;
  for (let block = WINDOW + from; doubts === 0; block += BLOCK_BYTES) {
    const opens = maskOf(block, LESS_THAN);
    const closes = maskOf(block, GREATER_THAN);
    const doubles = maskOf(block, DOUBLE_QUOTE);
    const singles = maskOf(block, SINGLE_QUOTE);
    tags = run(opens, opens | closes, tags);
    const values = maskOf(block - 1, EQUALS) & ~(tags | opens | closes);
    doubleQuoted = run(values & doubles, doubles | closes, doubleQuoted);
    singleQuoted = run(values & singles, singles | closes, singleQuoted);
    doubts = (tags & opens) | ((doubleQuoted | singleQuoted) & closes) | (values & unprintableMask(block));
    for (let sure = opens & (doubts - 1) & ~doubts; sure !== 0; sure &= sure - 1) {
      if (tag !== 0 && !pass(tag, stopList, findsLinks)) return tag - WINDOW;
      tag = block + usize(ctz(sure));
    }
  }
  return tag - WINDOW;
}
