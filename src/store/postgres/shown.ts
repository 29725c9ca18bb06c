// Each worker's log of the hashes that its pages showed. `ends` counts the worker's hashes up to the end of a row.
import { MAX_SHOWN, packShown, unpackShown } from '../shown.js';
import type { Sql } from './connection.js';
import type { PostgresDatabase } from './database.js';
import type { LeaseId } from './workers.js';

const ROWS_AT_ONCE = 500;

export async function writeShown(sql: Sql, { job, worker }: LeaseId, hashes: readonly number[]): Promise<void> {
  if (hashes.length === 0) return;
  await sql(
    `with added as (
       insert into dragline.shown (job, worker, ends, hashes)
       select $1, $2, coalesce(max(ends), 0) + $3, decode($4, 'base64') from dragline.shown where job = $1 and worker = $2
       returning ends)
     delete from dragline.shown where job = $1 and worker = $2 and ends <= (select ends from added) - ${MAX_SHOWN}`,
    [job, worker, hashes.length, packShown(hashes).toString('base64')],
  );
}

export async function* streamShown(db: PostgresDatabase, job: number): AsyncGenerator<number[]> {
  for (let after = { worker: 0, ends: 0 }; ;) {
    const rows = await db.query<typeof after & { hashes: string }>(
      `select worker, ends, encode(hashes, 'base64') as hashes from dragline.shown
       where job = $1 and (job, worker, ends) > ($1, $2, $3) order by worker, ends limit ${ROWS_AT_ONCE}`,
      [job, after.worker, after.ends],
    );
    for (const { hashes } of rows) yield unpackShown(Buffer.from(hashes, 'base64'));
    if (rows.length < ROWS_AT_ONCE) return;
    after = rows.at(-1)!;
  }
}
