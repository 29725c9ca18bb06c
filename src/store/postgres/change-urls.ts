// Changing URLs in three steps: read, decide, write. Reading takes no locks, so links to known URLs, which are most
// links, hold up no other worker.
//
// If another commit has changed a row in between, the write only locks it. The row is then read again, the change set
// is made again, and the difference is written. A second change set never takes back a change of the first: only
// commits without a depth limit run side by side, and those affect another row only by lowering its linking page's depth.
import type { Sql } from './connection.js';
import { ChangeSet, type Edges, RowCache, type Snapshot } from './change-set.js';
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
function unwritten(changed: Set<UrlRow>, written: Map<string, UrlRow>): UrlRow[] {
  return [...changed].filter((row) => {
    const earlier = written.get(row.key);
    if (!earlier) return true;
    row.version = earlier.version;
    if (JSON.stringify(row) === JSON.stringify(earlier)) return false;
    row.version++;
    return true;
  });
}

/** `decide` may run several times, and always has the rows of `keys`. The caller writes the queues and the records. */
export async function changeUrls<Value>(
  sql: Sql,
  job: JobRow,
  keys: Iterable<string>,
  decide: (changes: ChangeSet) => Value,
  recordIds: readonly number[] = [],
): Promise<{ changes: ChangeSet; value: Value }> {
  const snapshot: Snapshot = { urls: new RowCache(), edges: new RowCache(), records: new RowCache() };
  const { urls, edges, records } = snapshot;
  const written = new Map<string, UrlRow>();
  for (const key of keys) urls.get(key);
  for (;;) {
    await Promise.all([
      urls.fill((wanted) => readUrls(sql, job.id, wanted)),
      edges.fill((wanted) => readEdges(sql, job.id, wanted)),
      records.fill(async (ids) => (await readRecords(sql, job.id, ids)).map(({ record }) => record)),
    ]);
    const changes = new ChangeSet(snapshot, job, recordIds);
    const value = decide(changes);
    if (urls.hasUnread || edges.hasUnread || records.hasUnread) continue;

    const rows = unwritten(changes.changed, written);
    const [lost] = await Promise.all([writeUrls(sql, job.id, rows), writeEdges(sql, job.id, changes.edges)]);
    if (lost.length === 0) return { changes, value };
    for (const row of rows) written.set(row.key, row);
    for (const key of lost) {
      written.delete(key);
      urls.rows.delete(key);
      urls.get(key);
    }
  }
}
