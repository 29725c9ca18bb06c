// A job's seed rules, in the table `facts`. A crawler asks about every outside host that it meets, so a job's rules are
// held in memory if they are few, and otherwise looked up in batches.
import { setTimeout as sleep } from 'node:timers/promises';
import { bounded } from '../rules/url-key.js';
import type { Sql } from './connection.js';
import type { Database } from './database.js';

const MAX_HELD_WHOLE = 10_000;
const LOOK_UP_EVERY_MS = 100;

/** Returns whether any was new. If so, a commit raises the job's generation here; an edit (`worker` 0) does that itself. */
export async function writeSeedRules(
  sql: Sql,
  job: number,
  worker: number,
  rules: readonly string[],
): Promise<boolean> {
  if (rules.length === 0) return false;
  const rows = await sql(
    `with added as (insert into dragline.facts select $1, unnest($3::text[]) on conflict do nothing returning 1),
     own as (update dragline.workers set own_edits = own_edits + 1 where id = $2 and exists (select from added))
     update dragline.jobs set facts = facts + (select count(*) from added), generation = generation + ($2 <> 0)::integer
     where id = $1 and exists (select from added) returning 1`,
    [job, worker, rules.map(bounded).sort()],
  );
  return rows.length > 0;
}

export class SeedRuleCache {
  /** How many the job had when a lease last looked. Rules are only added, so that number is their version. */
  private count: number | undefined;
  private whole: Promise<Set<string>> | undefined;
  private batch: { asked: Set<string>; known: Promise<Set<string>> } | undefined;
  private lookedUpAt = 0;

  constructor(
    private readonly db: Database,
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

  private async read(keys: string[] | null): Promise<Set<string>> {
    const rows = await this.db.query<{ fact: string }>(
      'select fact from dragline.facts where job = $1 and ($2::text[] is null or fact = any($2))',
      [this.job, keys],
    );
    return new Set(rows.map(({ fact }) => fact));
  }
}
