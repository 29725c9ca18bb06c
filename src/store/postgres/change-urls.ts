// Read, decide, write. Reading takes no locks, so links to URLs that are known, which are most, hold nobody up.
//
// A row that another commit changed in between is not written but locked. It is read again, the draft is made again,
// and the difference is written. A second draft never takes back a change: beside it run only commits without a depth
// limit, and all that those can alter for another row is to lower the depth of the page that links to it.
import type { Edges } from '../rules/intake.js';
import type { Sql } from './connection.js';
import { Draft, Known, type Snapshot } from './draft.js';
import type { JobRow } from './job-row.js';
import { readRecords } from './records.js';
import { type UrlRow, keyColumns, readUrls, writeUrls } from './url-rows.js';

async function readEdges(sql: Sql, job: number, keys: string[]): Promise<(Edges | undefined)[]> {
  const rows = await sql<{ edges: string | null }>(
    `select (select edges from dragline.edges e where e.job = $1 and e.host = wanted.host and e.key = wanted.key)
     from unnest($2::text[], $3::text[]) wanted (host, key)`,
    [job, ...keyColumns(keys)],
  );
  return rows.map(({ edges }) => (edges === null ? undefined : (JSON.parse(edges) as Edges)));
}

async function writeEdges(sql: Sql, job: number, edges: Map<string, Edges>): Promise<void> {
  if (edges.size === 0) return;
  await sql(
    `insert into dragline.edges (job, host, key, edges) select $1, * from unnest($2::text[], $3::text[], $4::text[])
     on conflict (job, host, key) do update set edges = excluded.edges`,
    [job, ...keyColumns([...edges.keys()]), [...edges.values()].map((list) => JSON.stringify(list))],
  );
}

/** The rows that this transaction has yet to write as they are now. */
function unwritten(changed: Map<string, UrlRow>, written: Map<string, UrlRow>): [string, UrlRow][] {
  return [...changed].filter(([key, row]) => {
    const earlier = written.get(key);
    if (!earlier) return true;
    row.version = earlier.version;
    if (JSON.stringify(row) === JSON.stringify(earlier)) return false;
    row.version++;
    return true;
  });
}

/** `decide` may run several times, and may count on having the rows of `keys`. The caller writes the draft's queues. */
export async function changeUrls<Value>(
  sql: Sql,
  job: JobRow,
  keys: Iterable<string>,
  decide: (draft: Draft) => Value,
): Promise<{ draft: Draft; value: Value }> {
  const snapshot: Snapshot = { urls: new Known(), edges: new Known(), records: new Known() };
  const { urls, edges, records } = snapshot;
  const written = new Map<string, UrlRow>();
  for (const key of keys) urls.get(key);
  for (;;) {
    await Promise.all([
      urls.fill((wanted) => readUrls(sql, job.id, wanted)),
      edges.fill((wanted) => readEdges(sql, job.id, wanted)),
      records.fill(async (ids) => (await readRecords(sql, job.id, ids)).map(({ record }) => record)),
    ]);
    const draft = new Draft(snapshot, job);
    const value = decide(draft);
    if (urls.isShort || edges.isShort || records.isShort) continue;

    const rows = unwritten(draft.changed, written);
    const [lost] = await Promise.all([writeUrls(sql, job.id, rows), writeEdges(sql, job.id, draft.edges)]);
    if (lost.length === 0) return { draft, value };
    for (const [key, row] of rows) written.set(key, row);
    for (const key of lost) {
      written.delete(key);
      urls.rows.delete(key);
      urls.get(key);
    }
  }
}
