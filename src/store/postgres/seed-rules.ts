// A job's facts. A crawler asks about every outside host that it meets, so asking must not cost a statement each.
import { setTimeout as sleep } from 'node:timers/promises';
import { bounded } from '../rules/url-key.js';
import type { Sql } from './connection.js';
import type { Database } from './database.js';

const MAX_HELD_WHOLE = 10_000;
const LOOK_UP_EVERY_MS = 100;

/** Says whether any was new. Then the job's generation is raised too, unless it is an edit (`worker` 0) that does that. */
export async function writeFacts(sql: Sql, job: number, worker: number, facts: readonly string[]): Promise<boolean> {
  if (facts.length === 0) return false;
  const rows = await sql(
    `with added as (insert into dragline.facts select $1, unnest($3::text[]) on conflict do nothing returning 1),
     own as (update dragline.workers set own_edits = own_edits + 1 where id = $2 and exists (select from added))
     update dragline.jobs set facts = facts + (select count(*) from added), generation = generation + ($2 <> 0)::integer
     where id = $1 and exists (select from added) returning 1`,
    [job, worker, facts.map(bounded).sort()],
  );
  return rows.length > 0;
}

export class Facts {
  /** How many the job had when a lease last looked. Facts are only added, so that number is their version. */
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

  async hasSeedRules(facts: readonly string[]): Promise<boolean[]> {
    if (facts.length === 0) return [];
    const keys = facts.map(bounded);
    for (;;) {
      const { count } = this;
      const known = await this.covering(keys);
      // A "no" from before the news of more facts would be cached after it.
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
