// One URL's row: all that the store knows of it but its record.
import { type Role, type Target, rankOf, rankingOf } from '../../policy/candidate.js';
import type { StoredCandidate } from '../lease.js';
import { bounded, withHost, withoutHost } from '../rules/url-key.js';
import type { EntryState } from '../rules/url-table.js';

/** `bounded` changes no text of up to this length. */
const NEVER_SHORTENED = 200;

export const NO_RECORD = -1;

export interface UrlRow {
  readonly number: number;
  /** See `keyOf`. */
  readonly key: string;
  readonly queue: string;
  state: EntryState;
  role: Role;
  isProblem: boolean;
  isSeed: boolean;
  depth: number;
  /** Above zero, the number of a URL. Below zero, minus a serial of the `v` table. Zero for none. */
  via: number;
  /** With `ordinal`, its sort key while it is pending or set aside. */
  rank: number;
  ordinal: number;
  /** The offset of its latest record in pages.jsonl. */
  recordAt: number;
  /** `Extras` as JSON. Most URLs have none. */
  extras: string | undefined;
}

/** `id` is kept only if it differs from the key, and `url` only if it differs from `id`. */
type Extras = Partial<Pick<StoredCandidate, 'url' | 'id' | 'alsoAs' | 'trail' | 'request'> & Tries>;

interface Tries {
  tries: number;
  retryAt: number;
}

export const newRow = (number: number, key: string, queue: string): UrlRow => ({
  number,
  key,
  queue,
  state: 'deleted',
  role: 'page',
  isProblem: false,
  isSeed: false,
  depth: 0,
  via: 0,
  rank: 0,
  ordinal: 0,
  recordAt: NO_RECORD,
  extras: undefined,
});

/** What makes two URLs the same row: the identity, with the end of a long one replaced by a digest. */
export const keyOf = ({ id, queue }: Target): string =>
  id.length <= NEVER_SHORTENED ? id : withHost(bounded(withoutHost(id, queue)), queue);

const extrasOf = (row: UrlRow): Extras => (row.extras === undefined ? {} : (JSON.parse(row.extras) as Extras));

export function setCandidate(row: UrlRow, candidate: StoredCandidate): void {
  const { url, id, alsoAs, trail, request } = candidate;
  row.role = candidate.role;
  row.rank = rankOf(candidate);
  if (id === row.key && url === id && !alsoAs && !trail && !request) row.extras = undefined;
  else {
    const extras: Extras = { ...(url !== id && { url }), ...(id !== row.key && { id }), alsoAs, trail, request };
    row.extras = JSON.stringify(extras);
  }
}

export function setTries(row: UrlRow, tries: Tries): void {
  row.extras = JSON.stringify({ ...extrasOf(row), ...tries });
}

export function triesOf(row: UrlRow): Tries {
  const { tries = 0, retryAt = 0 } = extrasOf(row);
  return { tries, retryAt };
}

export function candidateOf(row: UrlRow): StoredCandidate {
  const { id = row.key, url = id, alsoAs, trail, request } = extrasOf(row);
  const { priority, aside, doubt } = rankingOf(row.rank);
  return { url, id, queue: row.queue, role: row.role, alsoAs, priority, aside, doubt, trail, request };
}

export function targetOfRow(row: UrlRow): Target {
  const { url, id, queue, request } = candidateOf(row);
  return { url, id, queue, ...(request && { request }) };
}

/** The row has its key in place of its URL. See lost-urls.ts. */
export const isLost = (row: UrlRow): boolean => row.key.length > NEVER_SHORTENED && keyOf(candidateOf(row)) !== row.key;
