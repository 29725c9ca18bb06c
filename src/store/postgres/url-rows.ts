// The seen set: a row for each URL. Those that are pending form the queues, through a partial index.
import { type Role, rankOf, rankingOf } from '../../policy/candidate.js';
import type { StoredCandidate } from '../lease.js';
import type { PendingUrl } from '../queue.js';
import { hostInKey, withHost } from '../rules/url-key.js';
import type { EntryState } from '../rules/url-table.js';
import type { Sql } from './connection.js';

export interface SqlUrlRow {
  /** Its `urlKey`. */
  key: string;
  queue: string;
  role: Role;
  candidate: StoredCandidate;
  state: EntryState;
  depth: number;
  via: string | undefined;
  tries: number;
  retryAt: number;
  /** Its arrival in its queue; `null` until the database has given it one. */
  ordinal: number | null;
  /** The id of its latest record. */
  record: number | null;
  /** That record is a problem, and the URL has not been queued since. */
  problem: boolean;
  /** 0 for a row that is not stored yet. */
  version: number;
}

/** Fields that few URLs have, stored together as JSON in the column `rare`. */
interface RareFields extends Partial<Pick<StoredCandidate, 'id' | 'request' | 'role' | 'alsoAs' | 'trail'>> {
  tries?: number;
  retryAt?: number;
}

export interface UrlColumns extends Pick<SqlUrlRow, 'state' | 'depth' | 'record' | 'problem' | 'version'> {
  host: string;
  key: string;
  /** Null if the host and the key spell it, as they nearly always do. */
  url: string | null;
  via: string | null;
  rank: number;
  ordinal: number;
  rare: string | null;
}

const VALUE_COLUMNS = 'u.url, u.state, u.depth, u.via, u.rank, u.ordinal, u.rare, u.record, u.problem, u.version';
export const URL_COLUMNS = `u.host, u.key, ${VALUE_COLUMNS}`;

export function urlFrom(columns: UrlColumns): SqlUrlRow {
  const { host, state, depth, via, rank, ordinal, rare, record, problem, version } = columns;
  const url = columns.url ?? withHost(columns.key, host);
  const fields = rare === null ? {} : (JSON.parse(rare) as RareFields);
  const { id = url, request, role = 'page', alsoAs, trail, tries = 0, retryAt = 0 } = fields;
  const { priority, aside, doubt } = rankingOf(rank);
  const candidate = { url, id, queue: host, request, role, alsoAs, priority, aside, doubt, trail };
  const key = keyFrom(columns);
  return {
    key,
    queue: host,
    role,
    candidate,
    state,
    depth,
    via: via ?? undefined,
    tries,
    retryAt,
    ordinal,
    record,
    problem,
    version,
  };
}

function rareFieldsOf({ candidate, tries, retryAt }: SqlUrlRow): string | null {
  const { url, id, request, role, alsoAs, trail } = candidate;
  const fields: RareFields = {
    id: id === url ? undefined : id,
    request,
    role: role === 'page' ? undefined : role,
    alsoAs,
    trail,
    ...(tries > 0 && { tries, retryAt }),
  };
  const json = JSON.stringify(fields);
  return json === '{}' ? null : json;
}

const RANK_DIGITS = 4;
const ORDINAL_DIGITS = 12;

export function pendingUrlOf({ candidate, depth, ordinal }: SqlUrlRow): PendingUrl {
  const { url, id, queue, request, priority, aside } = candidate;
  const key =
    rankOf(candidate).toString(16).padStart(RANK_DIGITS, '0') + ordinal!.toString(16).padStart(ORDINAL_DIGITS, '0');
  return { url, id, queue, ...(request && { request }), priority, aside, depth, key };
}

export const parseSortKey = (key: string): [rank: number, ordinal: number] => [
  Number.parseInt(key.slice(0, RANK_DIGITS), 16),
  Number.parseInt(key.slice(RANK_DIGITS), 16),
];

/** `urlKey`s as the two columns that they are stored in, since text cannot hold the 00 between them. */
export const keyColumns = (keys: readonly string[]): [hosts: string[], rests: string[]] => [
  keys.map((key) => hostInKey(key)),
  keys.map((key) => key.slice(key.indexOf('\0') + 1)),
];

export const keyFrom = ({ host, key }: { host: string; key: string }): string => `${host}\0${key}`;

/** In the order of `keys`. */
export async function readUrls(sql: Sql, job: number, keys: readonly string[]): Promise<(SqlUrlRow | undefined)[]> {
  const rows: (SqlUrlRow | undefined)[] = keys.map(() => undefined);
  if (keys.length === 0) return rows;
  const [hosts, rests] = keyColumns(keys);
  const found = await sql<Omit<UrlColumns, 'host' | 'key'> & { n: number }>(
    `select wanted.n, found.* from unnest($2::text[], $3::text[]) with ordinality wanted (host, key, n),
     lateral (select ${VALUE_COLUMNS} from dragline.urls u
              where u.job = $1 and u.host = wanted.host and u.key = wanted.key limit 1) found`,
    [job, hosts, rests],
  );
  for (const columns of found) {
    const n = columns.n - 1;
    rows[n] = urlFrom(Object.assign(columns, { host: hosts[n]!, key: rests[n]! }));
  }
  return rows;
}

const WRITE = `
  with given as materialized (
    select host, key, url, state, depth, via, rank, coalesce(ordinal, nextval('dragline.ordinals')) as ordinal,
      rare, record, problem, version + 1 as version
    from unnest($2::text[], $3::text[], $4::text[], $5::dragline.url_state[], $6::integer[], $7::text[], $8::smallint[],
      $9::bigint[], $10::text[], $11::bigint[], $12::boolean[], $13::integer[])
      as given (host, key, url, state, depth, via, rank, ordinal, rare, record, problem, version)
  ), written as (
    insert into dragline.urls as u
      (job, host, key, url, state, depth, via, rank, ordinal, rare, record, problem, version)
    select $1, * from given order by host collate "C", key collate "C"
    on conflict (job, host, key) do update
    set url = excluded.url, state = excluded.state, depth = excluded.depth, via = excluded.via, rank = excluded.rank,
      ordinal = excluded.ordinal, rare = excluded.rare, record = excluded.record, problem = excluded.problem,
      version = excluded.version
    where u.version = excluded.version - 1
    returning host, key
  )
  select host, key from (select host collate "C", key collate "C" from given except select host, key from written) lost
  where (select count(*) from written) < $14`;

/**
 * Writes the rows that still have the version that was read, and returns the keys of the others. All of them are locked
 * afterwards, so the others cannot change again. Ordinals are given out in the order of `rows`.
 */
export async function writeUrls(sql: Sql, job: number, rows: readonly SqlUrlRow[]): Promise<string[]> {
  if (rows.length === 0) return [];
  const column = (pick: (row: SqlUrlRow) => unknown): unknown[] => rows.map(pick);
  const [hosts, rests] = keyColumns(rows.map(({ key }) => key));
  const lost = await sql<{ host: string; key: string }>(WRITE, [
    job,
    hosts,
    rests,
    rows.map(({ queue, candidate: { url } }, n) => (url === withHost(rests[n]!, queue) ? null : url)),
    column((row) => row.state),
    column((row) => row.depth),
    column((row) => row.via),
    column((row) => rankOf(row.candidate)),
    column((row) => row.ordinal),
    column(rareFieldsOf),
    column((row) => row.record),
    column((row) => row.problem),
    column((row) => row.version),
    rows.length,
  ]);
  return lost.map(keyFrom);
}
