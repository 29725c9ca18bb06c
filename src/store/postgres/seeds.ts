// Which URLs were given as seeds, and in what order. Their requests and contexts are in their own rows.
import type { Candidate } from '../../policy/candidate.js';
import { asSeed } from '../rules/merge.js';
import type { Sql } from './connection.js';
import type { PostgresDatabase } from './database.js';
import { URL_COLUMNS, type UrlColumns, keyColumns, urlFrom } from './url-rows.js';

const BATCH = 5000;

export async function writeSeeds(sql: Sql, job: number, keys: Set<string>): Promise<void> {
  if (keys.size === 0) return;
  await sql(
    'insert into dragline.seeds (job, host, key) select $1, * from unnest($2::text[], $3::text[]) on conflict do nothing',
    [job, ...keyColumns([...keys])],
  );
}

export async function* streamSeeds(db: PostgresDatabase, job: number): AsyncGenerator<Candidate[]> {
  for (let after = 0; ;) {
    const rows = await db.query<UrlColumns & { number: number }>(
      `select s.number, found.* from dragline.seeds s,
       lateral (select ${URL_COLUMNS} from dragline.urls u
                where u.job = $1 and u.host = s.host and u.key = s.key limit 1) found
       where s.job = $1 and s.number > $2 order by s.number limit ${BATCH}`,
      [job, after],
    );
    if (rows.length === 0) return;
    after = rows.at(-1)!.number;
    const kept = rows.filter(({ state, record }) => state !== 'deleted' || record !== null);
    if (kept.length > 0) yield kept.map((row) => asSeed(urlFrom(row).candidate));
  }
}
