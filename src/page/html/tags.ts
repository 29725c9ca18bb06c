// What the scanner knows of each HTML element, and a trie that finds it from a name's bytes without making a string.

export interface Tag {
  /** Empty for an element that needs no special treatment. */
  readonly name: string;
  /** Below `TAG_COUNT`. The headings share one, since any of their end tags closes any of them. */
  readonly id: number;
  /** A reader sees a gap on either side of it. */
  readonly block: boolean;
  readonly void: boolean;
  /** Set where the content is not markup (HTML §13.2.6.2, §13.2.6.4.7). Only `rcdata` has character references. */
  readonly content: 'rcdata' | 'rawtext' | 'script' | 'plaintext' | undefined;
  /** Its start tag ends `svg` and `math` (HTML §13.2.6.5). */
  readonly endsForeign: boolean;
  /** Its start tag can hold a link, or change how the page is read. */
  readonly notable: boolean;
}

const names = (list: string): Set<string> => new Set(list.split(/\s+/));

const BLOCK = names(`address article aside blockquote br button caption center dd details dialog dir div dl dt fieldset
  figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr iframe legend li listing main menu nav ol optgroup
  option p plaintext pre search section select summary table tbody td textarea tfoot th thead title tr ul xmp`);
const VOID = names(
  'area base basefont bgsound br col embed frame hr image img input keygen link meta param source track wbr',
);
const ENDS_FOREIGN =
  names(`b big blockquote body br center code dd div dl dt em embed h1 h2 h3 h4 h5 h6 head hr i img li
  listing menu meta nobr ol p pre ruby s small span strike strong sub sup table tt u ul var`);
const NOTABLE = names('a area base frame link math meta svg template');
const OTHERS = names('audio font html label noscript object time video');
const CONTENT = new Map<string, Tag['content']>([
  ['title', 'rcdata'],
  ['textarea', 'rcdata'],
  ['style', 'rawtext'],
  ['xmp', 'rawtext'],
  ['iframe', 'rawtext'],
  ['noembed', 'rawtext'],
  ['noframes', 'rawtext'],
  ['script', 'script'],
  ['plaintext', 'plaintext'],
]);

const NAMES = [...new Set(['', ...BLOCK, ...VOID, ...ENDS_FOREIGN, ...NOTABLE, ...OTHERS, ...CONTENT.keys()])];
export const TAG_COUNT = NAMES.length;

const TAGS = NAMES.map((name, index): Tag => ({
  name,
  id: /^h\d$/.test(name) ? NAMES.indexOf('h1') : index,
  block: BLOCK.has(name),
  void: VOID.has(name),
  content: CONTENT.get(name),
  endsForeign: ENDS_FOREIGN.has(name),
  notable: NOTABLE.has(name) || CONTENT.has(name),
}));

export const NOTABLE_BESIDES_LINKS = TAGS.filter((tag) => tag.notable && tag.name !== 'a').map((tag) => tag.name);
export const UNKNOWN_TAG = TAGS[0]!;

const ALPHABET = 'abcdefghijklmnopqrstuvwxyz123456';
export const TRIE_WIDTH = ALPHABET.length + 1;
/** The column of a byte that ends a name. */
export const NAME_END = TRIE_WIDTH;
export const TRIE_ROOT = 1;

/** Each byte's column in the trie; 0 for one that is in no known name. */
export const COLUMN = new Uint8Array(256);
for (let index = 0; index < ALPHABET.length; index++) {
  COLUMN[ALPHABET.charCodeAt(index)] = index + 1;
  COLUMN[ALPHABET.toUpperCase().charCodeAt(index)] = index + 1;
}
for (const byte of Buffer.from('\t\n\f\r />')) COLUMN[byte] = NAME_END;

/** The next state is at `state * TRIE_WIDTH + column`. State 0 is that of every unknown name, and leads only to itself. */
export const TRIE = new Uint16Array((NAMES.join('').length + 2) * TRIE_WIDTH);
export const TAG_AT_STATE: Tag[] = [UNKNOWN_TAG, UNKNOWN_TAG];
for (const tag of TAGS) {
  let state = TRIE_ROOT;
  for (let index = 0; index < tag.name.length; index++) {
    const cell = state * TRIE_WIDTH + COLUMN[tag.name.charCodeAt(index)]!;
    if (TRIE[cell] === 0) {
      TRIE[cell] = TAG_AT_STATE.length;
      TAG_AT_STATE.push(UNKNOWN_TAG);
    }
    state = TRIE[cell]!;
  }
  TAG_AT_STATE[state] = tag;
}

export const isBlock = (name: string): boolean => BLOCK.has(name);
