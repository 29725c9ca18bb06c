// Each site's cookies, as text that only the crawler reads. It is stored as JSON, since text cannot hold a NUL.
import type { Sql } from './connection.js';

export async function readCookies(sql: Sql, job: number, sites: readonly string[]): Promise<(string | undefined)[]> {
  const rows = await sql<{ site: string; cookies: string }>(
    'select site, cookies from dragline.cookies where job = $1 and site = any($2)',
    [job, sites],
  );
  const bySite = new Map(rows.map(({ site, cookies }) => [site, JSON.parse(cookies) as string]));
  return sites.map((site) => bySite.get(site) || undefined);
}

/** A site that has lost its cookies keeps an empty row, so that one statement locks all the rows in order. */
export async function writeCookies(sql: Sql, job: number, cookies: Map<string, string>): Promise<void> {
  if (cookies.size === 0) return;
  const sites = [...cookies.keys()].sort();
  await sql(
    `insert into dragline.cookies (job, site, cookies) select $1, * from unnest($2::text[], $3::text[])
     on conflict (job, site) do update set cookies = excluded.cookies`,
    [job, sites, sites.map((site) => JSON.stringify(cookies.get(site)))],
  );
}
