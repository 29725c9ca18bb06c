// Records as rows. None is ever deleted: one that a retry replaces is marked.
//
// A worker's commits come one at a time and its record ids only rise. So the workers' last ids, read together, say which
// records existed at that moment, and a slow reader needs no open transaction.
import type { PageNotes, PageRecord } from '../../record.js';
import type { StoredRecord } from '../store.js';
import type { Sql } from './connection.js';
import type { PostgresDatabase } from './database.js';

const BATCH_ROWS = 1000;
const BATCH_CHARACTERS = 4_000_000;
const AS_COMMITTED = 'coalesce(verbatim, record::text) as json';

export interface NewRecord {
  id: number;
  host: string;
  record: PageRecord;
  notes: PageNotes | undefined;
  replaces: number | null;
}

/** PostgreSQL's JSON functions refuse a whole document for one NUL or lone surrogate, which JSON.stringify escapes. */
const queryable = (json: string): string =>
  json.includes('\\u') ? json.replace(/\\(?:u0000|ud[89a-f]..|(.))/g, (all, other) => (other ? all : '\ufffd')) : json;

export async function writeRecords(sql: Sql, job: number, worker: number, records: NewRecord[]): Promise<void> {
  if (records.length === 0) return;
  const exact = records.map(({ record }) => JSON.stringify(record));
  const clean = exact.map(queryable);
  const notes = records.map((record) => record.notes && JSON.stringify(record.notes));
  const inserting = sql(
    `insert into dragline.records (job, worker, id, host, size, verbatim, notes, record)
     select $1, $2, * from rows from (unnest($3::bigint[]), unnest($4::text[]), unnest($5::integer[]),
       unnest($6::text[]), unnest($7::text[]), json_array_elements($8))`,
    [
      job,
      worker,
      records.map(({ id }) => id),
      records.map(({ host }) => host),
      exact.map((json, n) => json.length + (notes[n]?.length ?? 0)),
      exact.map((json, n) => (json === clean[n] ? null : json)),
      notes,
      `[${clean.join(',')}]`,
    ],
  );
  const again = records.filter(({ replaces }) => replaces !== null);
  const marking =
    again.length > 0 &&
    sql(
      `update dragline.records set replaced_by_worker = $2, replaced_by = ($4::bigint[])[array_position($3, id)]
       where job = $1 and id = any($3::bigint[])`,
      [job, worker, again.map(({ replaces }) => replaces), again.map(({ id }) => id)],
    );
  await Promise.all([inserting, marking]);
}

const parseNotes = (notes: string | null): PageNotes | undefined =>
  notes === null ? undefined : (JSON.parse(notes) as PageNotes);

/** In the order of `ids`. */
export async function recordsWithIds(
  sql: Sql,
  job: number,
  ids: number[],
  withNotes = false,
): Promise<{ record: PageRecord; notes: PageNotes | undefined }[]> {
  if (ids.length === 0) return [];
  const rows = await sql<{ json: string; notes: string | null }>(
    `select found.* from unnest($2::bigint[]) wanted (id),
     lateral (select ${AS_COMMITTED}, case when $3 then notes end as notes from dragline.records r
              where r.job = $1 and r.id = wanted.id limit 1) found`,
    [job, ids, withNotes],
  );
  return rows.map(({ json, notes }) => ({ record: JSON.parse(json) as PageRecord, notes: parseNotes(notes) }));
}

export async function recentRecords(db: PostgresDatabase, job: number, limit: number): Promise<PageRecord[]> {
  const text = `select ${AS_COMMITTED} from dragline.records where job = $1 order by id desc limit $2`;
  return (await db.query<{ json: string }>(text, [job, limit])).map(({ json }) => JSON.parse(json) as PageRecord);
}

interface Streamed {
  id: number;
  worker: number;
  replacedBy: number | null;
  replacedByWorker: number;
  json: string;
  notes: string | null;
}

/** Each URL's latest record from the id `start` on or, with `own`, all of one worker's past an id. */
export async function* streamRecords(
  db: PostgresDatabase,
  job: number,
  withNotes: boolean,
  start: number,
  own?: { token: string | undefined; after: number },
): AsyncGenerator<StoredRecord[]> {
  const workers = await db.query<{ id: number; token: string; last: number }>(
    'select id, token, last_record as last from dragline.workers where job = $1',
    [job],
  );
  const chosen = workers.filter(({ token }) => !own || token === own.token);
  const lastOf = new Map(chosen.map(({ id, last }) => [id, last]));
  const existed = (id: number | null, worker: number): boolean => id !== null && id <= (lastOf.get(worker) ?? 0);
  const end = Math.max(0, ...lastOf.values());
  for (let after = own?.after ?? Math.max(0, start - 1); after < end;) {
    const rows = await db.query<Streamed>(
      `select id, worker, replaced_by as "replacedBy", replaced_by_worker as "replacedByWorker", ${AS_COMMITTED},
         case when $4 then notes end as notes
       from (select *, sum(size) over (order by id rows unbounded preceding) - size as before from dragline.records
             where job = $1 and id > $2 and id <= $3 and ($5::integer is null or worker = $5)
             order by id limit ${BATCH_ROWS}) batch
       where before < ${BATCH_CHARACTERS}`,
      [job, after, end, withNotes, own && chosen[0]!.id],
    );
    after = rows.at(-1)?.id ?? end;
    const batch = rows
      .filter((row) => existed(row.id, row.worker) && (own || !existed(row.replacedBy, row.replacedByWorker)))
      .map(({ json, id: position, notes }) =>
        withNotes ? { json, position, notes: parseNotes(notes) } : { json, position },
      );
    if (batch.length > 0) yield batch;
  }
}
