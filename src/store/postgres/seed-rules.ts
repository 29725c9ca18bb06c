// A job's seed rules, and the URLs that await one.
//
// A rule is added only under the job's exclusive lock. So a commit either sees the rule, or has noted its URLs as
// awaiting the rule before they are looked for.
import { setTimeout as sleep } from 'node:timers/promises';
import { bounded } from '../rules/url-key.js';
import type { Sql } from './connection.js';
import type { PostgresDatabase } from './database.js';
import { keyColumns, keyFrom } from './url-rows.js';

const MAX_HELD_WHOLE = 10_000;
const LOOK_UP_EVERY_MS = 100;

/** Those of `rules` that the job has, or all that it has. Both are in their `bounded` form. */
async function readBounded(sql: Sql, job: number, rules: string[] | null): Promise<Set<string>> {
  const rows = await sql<{ rule: string }>(
    'select rule from dragline.seed_rules where job = $1 and ($2::text[] is null or rule = any($2))',
    [job, rules],
  );
  return new Set(rows.map(({ rule }) => rule));
}

export async function readSeedRules(sql: Sql, job: number, rules: string[]): Promise<boolean[]> {
  const keys = rules.map(bounded);
  const held = await readBounded(sql, job, keys);
  return keys.map((key) => held.has(key));
}

/** For each rule, the keys of the URLs that await it. */
export async function readAwaiting(sql: Sql, job: number, rules: string[]): Promise<(string[] | undefined)[]> {
  const rows = await sql<{ rule: string; host: string; key: string }>(
    'select rule, host, key from dragline.awaiting where job = $1 and rule = any($2)',
    [job, rules.map(bounded)],
  );
  const keys = new Map<string, string[]>();
  for (const row of rows) {
    if (!keys.has(row.rule)) keys.set(row.rule, []);
    keys.get(row.rule)!.push(keyFrom(row));
  }
  return rules.map((rule) => keys.get(bounded(rule)));
}

export async function writeAwaiting(sql: Sql, job: number, awaiting: { rule: string; key: string }[]): Promise<void> {
  if (awaiting.length === 0) return;
  await sql(
    `insert into dragline.awaiting (job, rule, host, key)
     select $1, * from unnest($2::text[], $3::text[], $4::text[]) given (rule, host, key)
     order by rule collate "C", host collate "C", key collate "C" on conflict do nothing`,
    [job, awaiting.map(({ rule }) => bounded(rule)), ...keyColumns(awaiting.map(({ key }) => key))],
  );
}

/** A commit raises the job's generation here, as its worker's own edit. An edit (`worker` 0) does that itself. */
export async function writeNewSeedRules(sql: Sql, job: number, worker: number, rules: Set<string>): Promise<void> {
  if (rules.size === 0) return;
  await sql(
    `with added as (insert into dragline.seed_rules select $1, unnest($3::text[])),
     taken as (delete from dragline.awaiting where job = $1 and rule = any($3)),
     own as (update dragline.workers set own_edits = own_edits + 1 where id = $2)
     update dragline.jobs set seed_rules = seed_rules + cardinality($3), generation = generation + ($2 <> 0)::integer
     where id = $1`,
    [job, worker, [...rules].map(bounded)],
  );
}

/** A crawler asks about every outside host that it meets, so a few rules are held whole, and many are looked up in batches. */
export class SeedRuleCache {
  /** How many the job had when a lease last looked. Rules are only added, so that number is their version. */
  private count: number | undefined;
  private whole: Promise<Set<string>> | undefined;
  private batch: { asked: Set<string>; known: Promise<Set<string>> } | undefined;
  private lookedUpAt = 0;

  constructor(
    private readonly db: PostgresDatabase,
    private readonly job: number,
  ) {}

  /** Without a count, nothing is taken from memory until there is one. */
  sync(count: number | undefined): void {
    if (count !== this.count) this.whole = undefined;
    this.count = count;
  }

  async hasSeedRules(rules: readonly string[]): Promise<boolean[]> {
    if (rules.length === 0) return [];
    const keys = rules.map(bounded);
    for (;;) {
      const { count } = this;
      const known = await this.covering(keys);
      // If rules were added during the look-up, its "no" may be stale, and the crawler would cache it.
      if (count === this.count || this.count === undefined) return keys.map((key) => known.has(key));
    }
  }

  private covering(keys: string[]): Promise<Set<string>> {
    if (this.count === undefined) return this.read(keys);
    if (this.count <= MAX_HELD_WHOLE) return (this.whole ??= this.read(null));
    this.batch ??= { asked: new Set(), known: this.readBatch() };
    for (const key of keys) this.batch.asked.add(key);
    return this.batch.known;
  }

  private async readBatch(): Promise<Set<string>> {
    await sleep(Math.max(0, this.lookedUpAt + LOOK_UP_EVERY_MS - performance.now()));
    const { asked } = this.batch!;
    this.batch = undefined;
    this.lookedUpAt = performance.now();
    return this.read([...asked]);
  }

  private read(keys: string[] | null): Promise<Set<string>> {
    return this.db.send((sql) => readBounded(sql, this.job, keys));
  }
}
