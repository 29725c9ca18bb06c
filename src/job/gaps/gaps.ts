// What a job lacks: as counts for programs, and as sentences for people.
import { counted } from '../../base/units.js';
import { type Parser, Unfit, texts } from '../../options/values.js';
import { ASIDE_PREFIX } from '../../store/rules/aside.js';
import { FLAW_PREFIX } from '../../store/rules/flaws.js';
import type { Summary } from '../../store/summary.js';
import { inheritedTotals } from '../inheritance/inherited-file.js';
import type { OpenedJob } from '../opened-job.js';
import { type GapKind, KINDS, type Lack, type PagePart, behindMissingSeed } from './kinds.js';

export type { GapKind, PagePart };

/** Something that a job lacks, although its user probably wanted it. */
export interface Gap {
  kind: GapKind;
  /** Of URLs, each of which counts in one gap only. For the kind `selector`, of selectors. */
  count: number;
  /** A URL or a selector. */
  example?: string;
}

/** How a job stands, and what it lacks. */
export interface JobSummary extends Summary {
  /** Empty if nothing is lacking. */
  gaps: Gap[];
}

export const GAP_KINDS = Object.keys(KINDS) as GapKind[];

export class Gaps {
  private constructor(
    private readonly stored: Summary,
    readonly lacks: (Lack & { kind: GapKind })[],
    /** How many pages the job has only as an earlier round had them. */
    readonly inherited: number,
  ) {}

  /** A reader calls this before it reads the job, since a running crawl may finish in the meantime. */
  static async of(job: OpenedJob, known?: Summary): Promise<Gaps> {
    const summary = known ?? (await job.store.summary());
    const lacks = [];
    for (const kind of GAP_KINDS) {
      for (const lack of await KINDS[kind](job, summary)) if (lack.count > 0) lacks.push({ ...lack, kind });
    }
    const inherited = (await inheritedTotals(job, summary))?.pages ?? 0;
    if (inherited > 0 && lacks.length === 0)
      lacks.push({ ...behindMissingSeed(inherited), kind: 'undecided' as const });
    return new Gaps(summary, lacks, inherited);
  }

  get summary(): JobSummary {
    const gaps = new Map<GapKind, Gap>();
    for (const { kind, count, example } of this.lacks) {
      const gap = gaps.get(kind) ?? { kind, count: 0 };
      gap.count += count;
      if (example !== undefined) gap.example ??= example;
      gaps.set(kind, gap);
    }
    const counts = Object.entries(this.stored.counts).filter(
      ([name]) => !name.startsWith(FLAW_PREFIX) && !name.startsWith(ASIDE_PREFIX),
    );
    return { ...this.stored, counts: Object.fromEntries(counts), gaps: [...gaps.values()] };
  }

  /**
   * A line for each cause, with its cure. A reader is told of every gap, unless it names the parts of a page that its
   * answer does not use.
   */
  lines(unused: readonly PagePart[] = [], { cures = true } = {}): string[] {
    const lines = this.lacks
      .filter(({ part }) => !part || !unused.includes(part))
      .map(({ missing, cure }) => (cures ? `${missing}. ${cure}` : `${missing}.`));
    if (this.inherited === 0) return lines;
    const pages = counted(this.inherited, 'page');
    // Each round of an endless site stops at other places, which is no fault of the site's.
    const missed = this.lacks.some(({ kind }) => kind === 'endless')
      ? `This round set aside, or did not get to, ${pages} that an earlier one fetched`
      : `${pages} could not be reached this time, and may have changed or gone`;
    return [...lines, `${missed}. The last good copy is kept.`];
  }
}

export const summaryOf = async (job: OpenedJob, known?: Summary): Promise<JobSummary> =>
  (await Gaps.of(job, known)).summary;

/** For `--fail-on`: kinds with commas between them, or `gaps` for all. */
export const gapKinds: Parser<GapKind[]> = (value) => {
  const names = texts(value).flatMap((list) => list.toLowerCase().match(/[^\s,]+/g) ?? []);
  if (names.length === 0 || names.some((name) => name !== 'gaps' && !Object.hasOwn(KINDS, name)))
    throw new Unfit(`gaps, or some of ${GAP_KINDS.join(', ')}`);
  return GAP_KINDS.filter((kind) => names.includes(kind) || names.includes('gaps'));
};
