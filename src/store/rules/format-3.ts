// What format 3 changes in the parts of a job that both stores keep alike. Each store's migration calls these.
import { withOldDefaults } from '../../options/old-defaults.js';
import { identityOf } from '../../policy/identity.js';
import type { SavedJob } from '../store.js';
import { type StoredTotals, noStoredTotals } from '../summary.js';

const OF_RESPONSES = 'status contentType bytes digest etag lastModified';
const OF_READINGS =
  'charset title matches snippets data text markdown canonical noindex truncated meta outlinks assets anchors pdf';

/** The rows of `kept.ts` that a release had, each at version 1. Format 1 read pages by other rules, so its readings do not count. */
function versionsIn(format: number): Record<string, number> {
  const names = format === 1 ? OF_RESPONSES : `${OF_RESPONSES} ${OF_READINGS}`;
  return Object.fromEntries(names.split(' ').map((name) => [name, 1]));
}

export function savedInFormat3(saved: SavedJob): SavedJob {
  // Format 1 had no `compare`. Format 2 added it to such a job, together with this mark.
  const { begunInFormat1, ...options } = saved.options;
  const begunIn = begunInFormat1 || !('compare' in options) ? 1 : 2;
  return { ...saved, options: { ...withOldDefaults(options, begunIn), versions: versionsIn(begunIn) } };
}

/** Format 3 evens out `^` and dot segments in a path. PostgreSQL reads this expression too. */
export const MAY_CHANGE_ID = /%5[Ee]|\/\./;

export const idInFormat3 = (id: string): string => (MAY_CHANGE_ID.test(id) ? identityOf(id, []) : id);

/** A total that is new starts at nothing. One that must count what the job already holds needs a step on each store. */
export const totalsInFormat3 = (totals: Partial<StoredTotals>): StoredTotals => ({ ...noStoredTotals(), ...totals });
