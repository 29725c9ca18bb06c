// Gives each URL whose identity changed in format 3 its new key, in every table that names it.
import { MAY_CHANGE_ID, idInFormat3 } from '../../rules/format-3.js';
import { urlKey, withHost } from '../../rules/url-key.js';
import type { Sql } from '../connection.js';
import type { Edges } from '../edges.js';
import { type UrlColumns, keyColumns, keyFrom } from '../url-rows.js';

type Named<Columns> = Columns & { job: number; host: string; key: string };

/** A URL whose new key another row has already stays as it is, so the job keeps both records. */
export async function rekeyUrls(sql: Sql): Promise<void> {
  const newKeys = new Map<string, string>();
  const urls = 'select job, host, key, url, rare from dragline.urls where key ~ $1 or url ~ $1';
  for (const row of await sql<Named<Pick<UrlColumns, 'url' | 'rare'>>>(urls, [MAY_CHANGE_ID.source])) {
    const { job, host, key } = row;
    const url = row.url ?? withHost(key, host);
    const { id: oldId = url, ...rare } = JSON.parse(row.rare ?? '{}') as { id?: string };
    const id = idInFormat3(oldId);
    if (id === oldId) continue;
    const newKey = urlKey({ id, queue: host });
    const keys = [job, host, key, keyColumns([newKey])[1][0]];
    const moved = await sql(
      `update dragline.urls set key = $4, url = $5, rare = $6 where (job, host, key) = ($1, $2, $3)
         and not exists (select from dragline.urls where (job, host, key) = ($1, $2, $4)) returning 1`,
      [...keys, url, JSON.stringify({ id, ...rare })],
    );
    if (moved.length === 0) continue;
    newKeys.set(`${job} ${keyFrom(row)}`, newKey);
    for (const table of ['seeds', 'awaiting', 'edges'])
      await sql(`update dragline.${table} set key = $4 where (job, host, key) = ($1, $2, $3)`, keys);
  }
  if (newKeys.size === 0) return;

  // A long key ends in a digest, which may hide what has changed.
  const lists = `select job, host, key, edges from dragline.edges where edges ~ $1 or edges ~ '[^"]{240}'`;
  for (const { job, host, key, edges } of await sql<Named<{ edges: string }>>(lists, [MAY_CHANGE_ID.source])) {
    const [url, ...links] = JSON.parse(edges) as Edges;
    const changed = JSON.stringify([
      url,
      ...links.map((keys) => keys.map((old) => newKeys.get(`${job} ${old}`) ?? old)),
    ]);
    await sql('update dragline.edges set edges = $4 where (job, host, key) = ($1, $2, $3)', [job, host, key, changed]);
  }
}
