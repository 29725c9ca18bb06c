// The path patterns of robots.txt (RFC 9309 §2.2.2, §2.2.3). Patterns and paths are brought to one spelling and then
// compared byte by byte, so it never matters which of the two was escaped.

export interface Rule {
  readonly allow: boolean;
  /** For messages: printable ASCII. */
  readonly written: string;
  /** In the common spelling. Its length is the rule's rank. */
  readonly pattern: string;
  /** The text between wildcards, which must cover the whole path; none for a plain prefix. */
  readonly pieces: readonly string[] | undefined;
}

interface Path {
  readonly plain: string;
  /** With `/` and `:` escaped in the query, for patterns that say where the query starts. */
  readonly escapedQuery: string;
}

/** A string, or an index of one. */
interface Searchable {
  indexOf(piece: string, from: number): number;
  toString(): string;
}

/** Wildcard rules times the path's length. Beyond it an index of the path pays for itself. */
const MAX_PLAIN_SEARCH_STEPS = 100_000;
/** V8's own search skips ahead for a longer piece, and a file has room for fewer of those. */
const MAX_INDEXED_PIECE_LENGTH = 32;

const escapeByte = (char: string): string => `%${char.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`;

/** Unreserved characters are decoded, delimiters stay as they are, and all else is escaped, `*` and `$` included. */
function spell(bytes: string): string {
  return bytes.replace(/%[\da-f]{2}|[^\w.~/?:@!&()+,;=%-]/gi, (found) => {
    if (found.length === 1) return escapeByte(found);
    const char = String.fromCharCode(Number.parseInt(found.slice(1), 16));
    return /[\w.~-]/.test(char) ? char : found.toUpperCase();
  });
}

function escapeQuery(text: string): string {
  const start = text.indexOf('?');
  return start < 0 ? text : text.slice(0, start) + text.slice(start).replace(/[/:]/g, escapeByte);
}

/** A substring would keep the whole file alive. */
const copyOf = (text: string): string => Buffer.from(text, 'latin1').toString('latin1');

/** `bytes` has a character for each byte of the file. */
export function compileRule(bytes: string, allow: boolean): Rule {
  const isAnchored = bytes.endsWith('$');
  const spelt = (isAnchored ? bytes.slice(0, -1) : bytes).split('*').map(spell).join('*');
  const pattern = copyOf(escapeQuery(spelt) + (isAnchored ? '$' : ''));
  const written = pattern === bytes ? pattern : copyOf(bytes.replace(/[^ -~]/g, escapeByte));
  const isPrefix = !isAnchored && !pattern.includes('*');
  const pieces = isPrefix ? undefined : (isAnchored ? pattern.slice(0, -1) : `${pattern}*`).split(/\*+/);
  return { allow, written, pattern, pieces };
}

export function spellPath(pathAndQuery: string): Path {
  const isAscii = !/[^\0-\x7f]/.test(pathAndQuery);
  const plain = spell(isAscii ? pathAndQuery : Buffer.from(pathAndQuery).toString('latin1'));
  return { plain, escapedQuery: escapeQuery(plain) };
}

/** The longer pattern wins, and `Allow` wins a tie. */
export const outranks = (a: Rule, b: Rule): boolean =>
  a.pattern.length === b.pattern.length ? a.allow && !b.allow : a.pattern.length > b.pattern.length;

/** `sorted` is in the order of its patterns, so the last one not above the path is its prefix, or says how much can be. */
export function longestPrefix(sorted: readonly Rule[], path: Path): Rule | undefined {
  let text = path.escapedQuery;
  let end = sorted.length;
  for (;;) {
    for (let start = 0; start < end;) {
      const middle = (start + end) >>> 1;
      if (sorted[middle]!.pattern <= text) start = middle + 1;
      else end = middle;
    }
    if (end === 0) return undefined;
    const rule = sorted[--end]!;
    if (text.startsWith(rule.pattern)) return rule;
    let shared = 0;
    while (text[shared] === rule.pattern[shared]) shared++;
    text = text.slice(0, shared);
  }
}

/** The first rule of `ranked` that matches and outranks `rival`. */
export function firstMatching(ranked: readonly Rule[], path: Path, rival: Rule | undefined): Rule | undefined {
  const isCostly = ranked.length * path.plain.length > MAX_PLAIN_SEARCH_STEPS;
  const [plain, escapedQuery] = [path.plain, path.escapedQuery].map((text) => (isCostly ? indexed(text) : text));
  for (const rule of ranked) {
    if (rival && !outranks(rule, rival)) break;
    if (covers(rule.pieces!, rule.pattern.includes('?') ? escapedQuery! : plain!)) return rule;
  }
  return undefined;
}

/** Taking each piece at its first place leaves the most room for the rest, so no other place need be tried. */
function covers(pieces: readonly string[], searched: Searchable): boolean {
  const text = searched.toString();
  const first = pieces[0]!;
  if (pieces.length === 1) return text === first;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (let n = 1; n < pieces.length - 1; n++) {
    const found = searched.indexOf(pieces[n]!, at);
    if (found < 0) return false;
    at = found + pieces[n]!.length;
  }
  const last = pieces.at(-1)!;
  return text.length - last.length >= at && text.endsWith(last);
}

/** A bit for each place of each ASCII character, so that a search tries 32 places at once. */
function indexed(text: string): Searchable {
  const words = (text.length >> 5) + 2;
  const places = new Int32Array(128 * words);
  for (let at = 0; at < text.length; at++) places[text.charCodeAt(at) * words + (at >> 5)]! |= 1 << (at & 31);
  function indexOf(piece: string, from: number): number {
    if (piece.length > MAX_INDEXED_PIECE_LENGTH) return text.indexOf(piece, from);
    for (let start = from; start + piece.length <= text.length; start += 32) {
      let candidates = -1;
      for (let n = 0; n < piece.length && candidates !== 0; n++) {
        const word = piece.charCodeAt(n) * words + ((start + n) >> 5);
        const shift = (start + n) & 31;
        candidates &= (places[word]! >>> shift) | ((places[word + 1]! << 1) << (31 - shift));
      }
      if (candidates !== 0) return start + 31 - Math.clz32(candidates & -candidates);
    }
    return -1;
  }
  return { indexOf, toString: () => text };
}
