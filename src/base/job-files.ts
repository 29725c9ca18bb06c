// The names that a job uses in its directory. Whatever else is there is the user's: see `own-files.ts`.
export const JOB_FILE = 'job.json';
export const ROUNDS_FOLDER = 'rounds';
export const RECORDS_FILE = 'pages.jsonl';
export const WARC_FOLDER = 'warc';
export const SCREENSHOTS_FOLDER = 'screenshots';
/** It stays when a round ends, since most pages of the next one are the same. */
export const SEARCH_INDEX_FOLDER = 'search-index';
/** It has had this name since format 2. */
export const STORE_FILE = 'store-2.mdb';
export const FORMAT_1_STORE_FILE = 'store.mdb';
/** What a round holds of earlier ones: last good copies, WARC records, and the index of those. */
export const INHERITED = { copies: 'inherited.jsonl', bodies: 'inherited.warc.gz', index: 'inherited.index' };

/** Is there from a round's beginning until a run has ended it, and has deleted the old rounds. */
export const ROUND_UNDER_WAY = '.round-under-way';
/** The lists of what `export --format files` has written. They outlast rounds and `--fresh`, as those files do. */
export const EXPORT_LISTS_FOLDER = '.export-lists';

/** Captures the series, which tells one worker's files from another's. */
export const WARC_NAME = /^dragline-(\d{14}-[\da-f]{8})-\d{5,}\.warc\.gz$/;
/** Captures the start of the picture's digest. One that is being written has none, and nor has one from version 0.1. */
export const SCREENSHOT_NAME = /-[\da-f]{16}([\da-f]{8})?\.png$/;

/** The folders of a round, with the names of its own files in each. */
export const ROUND_FOLDERS = { [WARC_FOLDER]: WARC_NAME, [SCREENSHOTS_FOLDER]: SCREENSHOT_NAME };

/** A store of any format, its lock, or the copy that a migration is writing. */
const STORE_NAME = /^store(?:-2)?\.mdb(?:\.new-[\da-f-]+)?(?:-lock)?$/;

export const isStoreFile = (name: string): boolean => name === RECORDS_FILE || STORE_NAME.test(name);

/** The files that move into `rounds/` when the next round begins, besides those in `ROUND_FOLDERS`. */
export const isRoundFile = (name: string): boolean => isStoreFile(name) || Object.values(INHERITED).includes(name);

const OTHER_NAMES = [
  JOB_FILE,
  ROUNDS_FOLDER,
  SEARCH_INDEX_FOLDER,
  EXPORT_LISTS_FOLDER,
  ROUND_UNDER_WAY,
  ...Object.keys(ROUND_FOLDERS),
];

/** What no export may overwrite. Some file systems ignore case. */
export const isJobsOwn = (name: string): boolean =>
  OTHER_NAMES.includes(name.toLowerCase()) || isRoundFile(name.toLowerCase());

export const SEARCH_MANIFEST = 'segments.manifest';
export const SEARCH_SEGMENT_NAME = /^[\da-f-]{36}\.(?:segment|part)$/;
