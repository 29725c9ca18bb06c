// Format 2 keeps seeds, cookies and the links that await a wider scope, and counts problems, assets and pending seeds.
import { settingsFromJson } from '../../../options/settings.js';
import { pageRulesFor } from '../../rules/format-1-roles.js';
import { merge } from '../../rules/merge.js';
import type { SavedJob } from '../../store.js';
import { noTotals } from '../../summary.js';
import type { Sql } from '../connection.js';
import { readCookies, writeCookies } from '../cookies.js';
import { readSeedRules, writeAwaiting } from '../seed-rules.js';
import { URL_COLUMNS, type UrlColumns, type SqlUrlRow, urlFrom, writeUrls } from '../url-rows.js';

const BATCH = 5000;

/** The renames also make sure that a process of format 1, if it is still connected, can change no URL. */
const TABLES = `
  alter table dragline.facts rename to seed_rules;
  alter table dragline.seed_rules rename fact to rule;
  alter table dragline.jobs rename facts to seed_rules;
  alter table dragline.workers rename witnesses to reachable_origins;
  alter table dragline.urls rename rarities to rare;
  alter table dragline.urls alter url drop not null;
  alter table dragline.jobs add seeds_pending bigint not null default 0;
  alter table dragline.workers add seeds_pending bigint not null default 0;
  alter type dragline.url_state add value 'outside';

  create table dragline.seeds (
    job integer not null,
    number bigint generated always as identity,
    host text collate "C" not null,
    key text collate "C" not null,
    primary key (job, host, key)
  );
  create index seeds_in_order on dragline.seeds (job, number);

  create table dragline.awaiting (
    job integer not null,
    rule text collate "C" not null,
    host text collate "C" not null,
    key text collate "C" not null,
    primary key (job, rule, host, key)
  );

  create table dragline.cookies (
    job integer not null,
    site text collate "C" not null,
    cookies text not null,
    primary key (job, site)
  )`;

const DELETED = `create index urls_deleted on dragline.urls (job, host, key) where state = 'deleted'`;

const SEEDS = `
  insert into dragline.seeds (job, host, key)
  select job, host, key from dragline.urls
  where depth = 0 and via is null and coalesce(rare, '') not like '%"role":"sitemap"%' order by job, ordinal`;

/** A context cannot be mistaken for the mark of a seed, since the quotes inside it are escaped. */
const RECOUNT = `
  select id, totals,
    (select count(*) from dragline.urls where job = j.id and problem) as problems,
    (select count(*) from dragline.urls
     where job = j.id and state = 'pending' and rare like '%"seed":true%') as "seedsPending",
    (select json_object_agg(name, count) from (
       select count(*), case
         when record->>'role' is not null then record->>'role' || 's'
         when record->>'contentType' = 'application/pdf' and record->>'status' like '2__' then 'pdfs' end as name
       from dragline.records where job = j.id and replaced_by is null and record->>'outcome' = 'fetched' group by 2
     ) named where name is not null) as counts
  from dragline.jobs j`;

interface Recount {
  id: number;
  totals: string | null;
  problems: number;
  seedsPending: number;
  counts: Record<string, number> | null;
}

const withFields = (totals: string | null, fields: object): string =>
  JSON.stringify({ ...noTotals(), ...(JSON.parse(totals ?? '{}') as object), ...fields });

/** The totals are the sum of the job's part and each worker's, so the job's part takes the new counts whole. */
async function recount(sql: Sql): Promise<void> {
  const workers = await sql<{ id: number; totals: string }>('select id, totals from dragline.workers');
  for (const { id, totals } of workers) {
    const own = withFields(totals, { problems: 0, seedsPending: 0 });
    await sql('update dragline.workers set totals = $2 where id = $1', [id, own]);
  }
  for (const { id, totals, problems, seedsPending, counts } of await sql<Recount>(RECOUNT)) {
    const own = withFields(totals, { problems, seedsPending, counts: counts ?? {} });
    await sql('update dragline.jobs set totals = $2, seeds_pending = $3 where id = $1', [id, own, seedsPending]);
  }
}

const readJobs = (sql: Sql): Promise<{ id: number; saved: SavedJob }[]> =>
  sql('select id, saved::json from dragline.jobs where saved is not null');

/** The rows of a query whose one parameter is a job. */
async function* inBatches<Row>(sql: Sql, query: string, job: number): AsyncGenerator<Row[]> {
  await sql(`declare old_rows cursor for ${query}`, [job]);
  for (;;) {
    const rows = await sql<Row>(`fetch ${BATCH} from old_rows`);
    if (rows.length === 0) break;
    yield rows;
  }
  await sql('close old_rows');
}

/** An asset or a check that is in scope becomes a page, unless it is done. One that is not waits for the scope to grow. */
async function restoreRolesOf(sql: Sql, job: number, saved: SavedJob, rows: SqlUrlRow[]): Promise<void> {
  const pageRulesOf = pageRulesFor(settingsFromJson(saved.options));
  const rulesOfRows = rows.map(({ candidate }) => pageRulesOf(candidate));
  const asked = [...new Set(rulesOfRows.flatMap((rules) => (rules === 'always' ? [] : rules)))];
  const answers = await readSeedRules(sql, job, asked);
  const held = new Set(asked.filter((_, n) => answers[n]));
  const awaiting: { rule: string; key: string }[] = [];
  const changed: SqlUrlRow[] = [];
  rows.forEach((row, n) => {
    const rules = rulesOfRows[n]!;
    if (rules !== 'always' && !rules.some((rule) => held.has(rule))) {
      awaiting.push(...rules.map((rule) => ({ rule, key: row.key })));
    } else if (row.state !== 'done') {
      const isWithinLimit = row.depth <= (saved.maxDepth ?? Infinity);
      changed.push({ ...row, candidate: merge(row.candidate, { ...row.candidate, role: 'page' }, isWithinLimit) });
    }
  });
  await Promise.all([writeUrls(sql, job, changed), writeAwaiting(sql, job, awaiting)]);
}

async function restoreRoles(sql: Sql): Promise<void> {
  const lowerRoles = `select ${URL_COLUMNS} from dragline.urls u where job = $1 and rare ~ '"role":"(asset|check)"'`;
  for (const { id, saved } of await readJobs(sql)) {
    for await (const rows of inBatches<UrlColumns>(sql, lowerRoles, id)) {
      await restoreRolesOf(sql, id, saved, rows.map(urlFrom));
    }
  }
}

interface Cookie {
  name: string;
  domain: string;
  path: string;
  isHostOnly: boolean;
}

const parseCookies = (json = '[]'): Cookie[] => JSON.parse(json) as Cookie[];

const isSameCookie = (a: Cookie, b: Cookie): boolean =>
  a.name === b.name && a.path === b.path && a.isHostOnly === b.isHostOnly;

/** Of two cookies with the same name, domain and path, the later one is kept. */
async function addCookies(sql: Sql, job: number, cookies: Cookie[]): Promise<void> {
  const domains = [...new Set(cookies.map(({ domain }) => domain))];
  const stored = await readCookies(sql, job, domains);
  const byDomain = new Map(domains.map((domain, n) => [domain, parseCookies(stored[n])]));
  for (const cookie of cookies) {
    const others = byDomain.get(cookie.domain)!.filter((other) => !isSameCookie(other, cookie));
    byDomain.set(cookie.domain, [...others, cookie]);
  }
  await writeCookies(sql, job, new Map([...byDomain].map(([domain, held]) => [domain, JSON.stringify(held)])));
}

/** Format 1 kept a host's cookies in its queue's notes. The host that is due last has the newest copy of a shared one. */
async function moveCookies(sql: Sql): Promise<void> {
  type Notes = [reason: string, answered: string[], cookies?: string];
  const notesOfQueues = 'select notes from dragline.queues where job = $1 and notes is not null order by due_at';
  for (const { id } of await readJobs(sql)) {
    for await (const rows of inBatches<{ notes: string }>(sql, notesOfQueues, id)) {
      const cookies = rows.flatMap(({ notes }) => parseCookies((JSON.parse(notes) as Notes)[2]));
      await addCookies(sql, id, cookies);
    }
  }
}

export const FORMAT_2: ((sql: Sql) => Promise<unknown>)[] = [
  (sql) => sql(TABLES),
  (sql) => sql(DELETED),
  (sql) => sql(SEEDS),
  restoreRoles,
  moveCookies,
  recount,
];
