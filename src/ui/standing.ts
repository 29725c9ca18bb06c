// What the overview says beyond the totals. For a job at rest this looks at samples of its URLs and records, so it is
// read again only when the totals have changed, or after a while.
import type { GapKind } from '../job/gaps/gaps.js';
import type { JobHandle } from '../job/job.js';
import type { Limits } from '../job/queues/frontier-limits.js';
import type { Summary } from '../store/summary.js';

const KEPT_MS = 3000;
/** A reading is kept at least this many times as long as it took. */
const KEPT_TIMES_COST = 50;
const PARKED_NAMED = 3;
const RECORDS_SAMPLED = 12;

export interface Standing {
  /** One for each cause. */
  gaps: { kind: GapKind; count: number; missing: string; cure: string }[];
  /** How many pages the job has only as an earlier round had them. */
  inherited: number;
  limits: Limits;
  /** The first few parked hosts. */
  parked: { host: string; reason: string }[];
  hasRows: boolean;
}

/** Changes with every commit or edit. */
export const versionOf = ({ state, fetched, failed, blocked, pending, problems, retries, counts }: Summary): string =>
  JSON.stringify([state, fetched, failed, blocked, pending, problems, retries, counts]);

export class StandingReader {
  private kept: { standing: Standing; version: string; until: number } | undefined;

  constructor(private readonly job: JobHandle) {}

  async read(summary: Summary): Promise<Standing> {
    const { job, kept } = this;
    const version = versionOf(summary);
    const beganAt = performance.now();
    if (kept?.version === version && beganAt < kept.until) return kept.standing;
    const { lacks, inherited } = await job.readGaps(summary);
    const parked = [];
    for (const host of summary.parked.slice(0, PARKED_NAMED))
      parked.push({ host, reason: (await job.queue(host))?.reason ?? '' });
    const standing = {
      gaps: lacks.map(({ kind, count, missing, cure }) => ({ kind, count, missing, cure })),
      inherited,
      limits: await job.limits(summary),
      parked,
      hasRows: kept?.standing.hasRows || (await this.hasRows()),
    };
    const now = performance.now();
    this.kept = { standing, version, until: now + Math.max(KEPT_MS, (now - beganAt) * KEPT_TIMES_COST) };
    return standing;
  }

  /** Only records show whether a program's `onPage` returns rows. */
  private async hasRows(): Promise<boolean> {
    const { select, table } = this.job.settings;
    if (table !== undefined || Object.keys(select).length > 0) return true;
    return (await this.job.recent(RECORDS_SAMPLED)).some(({ data }) => data !== undefined);
  }
}
