// Format 3 saves which defaults and which versions of its fields a job began with.
//
// To change what is stored, add a statement to `TABLES` or a step to the list. All run in one transaction, in which a
// value that has just been added to an enum cannot be used yet.
import { savedInFormat3, totalsInFormat3 } from '../../rules/format-3.js';
import type { SavedJob } from '../../store.js';
import type { StoredTotals } from '../../summary.js';
import type { Sql } from '../connection.js';
import { countSharedFlaws } from './count-flaws.js';
import { rekeyUrls } from './rekey.js';

/** Every edit and commit reads the renamed column, so a process of format 2 that is still connected can change nothing. */
const TABLES = `
  alter table dragline.jobs rename last_edits to latest_edits`;

/** The index cannot name the new value, so it holds the URLs that are `outside` too. Those are few. */
const ASIDE = `
  alter type dragline.url_state add value 'aside';
  create index urls_aside on dragline.urls (job, host, rank, ordinal) where state > 'cut'`;

const SHOWN = `
  create table dragline.shown (
    job integer not null,
    worker integer not null,
    ends bigint not null,
    hashes bytea not null,
    primary key (job, worker, ends)
  )`;

/** Rewrites a column of JSON in each row that has a value. */
async function rewrite<Value>(sql: Sql, table: string, column: string, change: (old: Value) => unknown): Promise<void> {
  const query = `select id, ${column} as json from dragline.${table} where ${column} is not null`;
  for (const { id, json } of await sql<{ id: number; json: string }>(query)) {
    const changed = JSON.stringify(change(JSON.parse(json) as Value));
    await sql(`update dragline.${table} set ${column} = $2 where id = $1`, [id, changed]);
  }
}

export const FORMAT_3: ((sql: Sql) => Promise<unknown>)[] = [
  (sql) => sql(TABLES),
  (sql) => sql(ASIDE),
  (sql) => sql(SHOWN),
  rekeyUrls,
  (sql) => rewrite<SavedJob>(sql, 'jobs', 'saved', savedInFormat3),
  (sql) => rewrite<StoredTotals>(sql, 'jobs', 'totals', totalsInFormat3),
  (sql) => rewrite<StoredTotals>(sql, 'workers', 'totals', totalsInFormat3),
  countSharedFlaws,
];
