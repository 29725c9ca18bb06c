// The names that a job uses in its directory. Whatever else is there is the user's.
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

/** What moves into `rounds/` when the next round begins. The names of a store's lock and copies start with its own. */
export const belongsToRound = (name: string): boolean =>
  [RECORDS_FILE, WARC_FOLDER, SCREENSHOTS_FOLDER, ...Object.values(INHERITED)].includes(name) ||
  [STORE_FILE, FORMAT_1_STORE_FILE].some((store) => name.startsWith(store));

/** What no export may overwrite. Some file systems ignore case. */
export const isJobsOwn = (name: string): boolean =>
  [JOB_FILE, ROUNDS_FOLDER, SEARCH_INDEX_FOLDER].includes(name.toLowerCase()) || belongsToRound(name.toLowerCase());
