// Hashes a reference together with as much of its page's URL as it depends on. So two references have the same hash only
// if they resolve to the same URL. See ../../known-links.ts.
import { sipHash } from './siphash';

const SLASH: u8 = 0x2f;
const COLON: u8 = 0x3a;
const HASH: u8 = 0x23;
const QUESTION_MARK: u8 = 0x3f;
const SLOT_BITS = 18;
const CHECK_BITS = 46;
/** `http://` and `https://`, as little-endian numbers. */
const HTTP: u64 = 0x2f2f3a70747468;
const HTTPS: u64 = 0x2f2f3a7370747468;

/** The caller puts the secret key here. */
export const KEY: usize = memory.data(16, 8);
/** The slot and the check that `fingerprint` has worked out, as two floating-point numbers. */
export const FINGERPRINT: usize = memory.data(16, 8);

let originHash: u64 = 0;
let directoryHash: u64 = 0;

/** The page's URL is at `url`, and its origin and its directory are the first bytes of that. */
export function setPage(url: usize, originLength: usize, directoryLength: usize): void {
  originHash = sipHash(load<u64>(KEY), load<u64>(KEY, 8), url, originLength);
  directoryHash = sipHash(load<u64>(KEY), load<u64>(KEY, 8), url, directoryLength);
}

/** For a reference of printable ASCII with a NUL after it. Returns false if it may lead to the page's own path. */
export function fingerprint(start: usize, length: usize): bool {
  const head = load<u64>(start);
  const first = u8(head);
  if (length === 0 || first === QUESTION_MARK || first === HASH) return false;
  const isRooted = first === SLASH || head === HTTPS || (head << 8) >> 8 === HTTP;
  // After the page's own scheme, as in `http:?page=2`, a reference is still relative.
  if (!isRooted && (load<u8>(start, 4) === COLON || load<u8>(start, 5) === COLON)) return false;
  const hash = sipHash(load<u64>(KEY), load<u64>(KEY, 8) ^ (isRooted ? originHash : directoryHash), start, length);
  store<f64>(FINGERPRINT, f64(hash & ((1 << SLOT_BITS) - 1)));
  store<f64>(FINGERPRINT, f64(hash >> (64 - CHECK_BITS)), 8);
  return true;
}
