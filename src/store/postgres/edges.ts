// Where each page leads. It is kept only under a depth limit, to pass a lower depth on.
import type { Sql } from './connection.js';
import { keyColumns } from './url-rows.js';

/** A page's URL, and the `urlKey`s that it leads to. Stored as JSON, the same in every format. */
export type Edges = [url: string, sameDepth: string[], deeper: string[]];

export async function readEdges(sql: Sql, job: number, keys: string[]): Promise<(Edges | undefined)[]> {
  const rows = await sql<{ edges: string | null }>(
    `select (select edges from dragline.edges e where e.job = $1 and e.host = wanted.host and e.key = wanted.key)
     from unnest($2::text[], $3::text[]) wanted (host, key)`,
    [job, ...keyColumns(keys)],
  );
  return rows.map(({ edges }) => (edges === null ? undefined : (JSON.parse(edges) as Edges)));
}

export async function writeEdges(sql: Sql, job: number, edges: Map<string, Edges>): Promise<void> {
  if (edges.size === 0) return;
  // As lines the lists need no second round of escaping, which a text array would give them.
  await sql(
    `insert into dragline.edges (job, host, key, edges)
     select $1, * from rows from (unnest($2::text[]), unnest($3::text[]), string_to_table($4, e'\\n'))
     on conflict (job, host, key) do update set edges = excluded.edges`,
    [job, ...keyColumns([...edges.keys()]), [...edges.values()].map((list) => JSON.stringify(list)).join('\n')],
  );
}
