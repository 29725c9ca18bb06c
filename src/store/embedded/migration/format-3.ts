// What format 3 changes in a store of format 2. To change what is stored, add a step to the list.
//
// All the steps run in one transaction, in the store's own file, so a kill leaves all of them done or none. A job of
// format 1 comes here too, just after today's code has counted its totals: so a step sets a total, and never adds to it.
import { savedInFormat3, totalsInFormat3 } from '../../rules/format-3.js';
import type { SavedJob } from '../../store.js';
import { SAVED } from '../tables.js';
import type { Transaction } from '../transaction.js';
import { rekeyUrls } from './rekey.js';
import { unqueueLostUrls } from './unqueue-lost.js';
import { countStoredFlaws } from './count-flaws.js';

/** `dir` is the job's directory. A step only reads it, since the store may be a copy of one on a read-only disk. */
export const FORMAT_3_STEPS: ((transaction: Transaction, dir: string) => void)[] = [
  // It replaces the index, so it comes before any step that uses `transaction.rows`.
  rekeyUrls,
  ({ db }) => db.put(SAVED, JSON.stringify(savedInFormat3(db.getJson<SavedJob>(SAVED)!))),
  ({ totals }) => Object.assign(totals, totalsInFormat3(totals)),
  countStoredFlaws,
  unqueueLostUrls,
  ({ head }) => Object.assign(head, { shown: 0 }),
];
