// Polls the job once a second, whether or not a browser is watching, so that a tab that opens late has the whole
// timeline.
import { EventEmitter, once } from 'node:events';
import { messageOf } from '../base/errors.js';
import type { Gaps, JobSummary } from '../job/gaps/gaps.js';
import type { JobHandle } from '../job/job.js';
import type { Limits } from '../job/queues/frontier-limits.js';
import { type Summary, recordCount } from '../store/summary.js';
import { type LastLists, readLastLists } from './last-lists.js';
import { readPast } from './past.js';
import { type Slice, Timeline, countsBy, countsOf, totalOf } from './timeline.js';

const EVERY_MS = 1000;
/**
 * The rate is averaged over this many polls. The cause of waiting is kept as long, or it would flicker with each delay.
 */
const RECENT_POLLS = 5;

export interface WatchedJob {
  job: JobHandle;
  /** A command on this job, as the user would type it. */
  command: (name: string) => string;
  /** Says what limits the crawl. Present only when the crawl runs in this process. */
  holdingBack?: () => string | undefined;
}

/** What the page is sent every second. */
export interface Overview {
  label: string;
  summary: Omit<JobSummary, 'parked' | 'slowedHosts'>;
  /** A sentence for each gap, with its cure. */
  gapLines: string[];
  parkedHosts: number;
  slowedHosts: number;
  matches: [pattern: string, count: number][];
  /** The limits that have stopped the job. */
  limits: Limits['reached'];
  pagesPerSecond: number;
  limitedBy: string | undefined;
  slices: Slice[];
  /** How many records the timeline's first part was rebuilt from, and how many older ones it leaves out. */
  past: { rebuilt: number; leftOut: number };
  commands: Record<'resume' | 'ui', string>;
  /** Why the store cannot be read. The other fields are then as they were last seen. */
  trouble?: string;
  /** Only in the last overview of a dashboard that closes with its crawl. */
  lastLists?: LastLists;
}

export const resumeCommand = ({ command }: WatchedJob, { flags }: Limits): string =>
  [command('resume'), ...flags].join(' ');

export class Monitor {
  /** How many browser tabs are watching. With none, only what the timeline needs is read. */
  viewers = 0;
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private readonly timeline = new Timeline();
  private past = { rebuilt: 0, leftOut: 0 };
  private recent: { pages: number; lengthMs: number; limitedBy: string | undefined }[] = [];
  private seen!: { summary: Summary; at: number };
  private gaps!: Gaps;
  private limits: Limits = { reached: [], flags: [] };
  private lastLists: LastLists | undefined;
  private trouble: string | undefined;
  private timer: NodeJS.Timeout | undefined;
  private isClosed = false;

  private constructor(private readonly watched: WatchedJob) {}

  static async start(watched: WatchedJob): Promise<Monitor> {
    const monitor = new Monitor(watched);
    await monitor.begin(await watched.job.readGaps());
    monitor.schedule();
    return monitor;
  }

  get overview(): Overview {
    const { watched, recent, past, limits, trouble, lastLists } = this;
    const { job } = watched;
    const { parked, slowedHosts, ...summary } = this.gaps.summary;
    const sum = (name: 'pages' | 'lengthMs'): number => recent.reduce((total, poll) => total + poll[name], 0);
    const patterns = new Set([...job.settings.find, ...Object.keys(summary.matches)]);
    return {
      label: job.label,
      summary,
      gapLines: this.gaps.lines(),
      parkedHosts: parked.length,
      slowedHosts: slowedHosts.length,
      matches: [...patterns].map((name) => [name, Object.hasOwn(summary.matches, name) ? summary.matches[name]! : 0]),
      limits: limits.reached,
      pagesPerSecond: (sum('pages') * 1000) / Math.max(sum('lengthMs'), 1),
      limitedBy: recent.findLast(({ limitedBy }) => limitedBy !== undefined)?.limitedBy,
      slices: this.timeline.slices,
      past,
      commands: { resume: resumeCommand(watched, limits), ui: watched.command('ui') },
      trouble,
      lastLists,
    };
  }

  /** Resolves at the next overview, and says whether more will follow. */
  async changed(): Promise<boolean> {
    if (!this.isClosed) await once(this.changes, 'change');
    return !this.isClosed;
  }

  /** Reads what an open page needs to go on showing a crawl that has ended with `last`. */
  async readEnding(last: Summary): Promise<void> {
    if (this.viewers === 0) return;
    const gaps = await this.watched.job.readGaps(last);
    this.limits = await this.watched.job.limits(last);
    this.lastLists = await readLastLists(this.watched.job);
    this.gaps = gaps;
  }

  /** `last` is the final summary of a crawl in this process. */
  close(last?: Summary): void {
    if (last) this.note(last, undefined);
    this.isClosed = true;
    clearTimeout(this.timer);
    this.changes.emit('change');
  }

  private async begin(gaps: Gaps): Promise<void> {
    const { summary } = gaps;
    this.gaps = gaps;
    const { slices, records } = await readPast(this.watched.job, summary.pending);
    this.limits = await this.watched.job.limits(summary);
    for (const slice of slices) this.timeline.add(slice);
    this.past = { rebuilt: records, leftOut: Math.max(0, recordCount(summary) - records) };
    this.seen = { summary, at: Date.now() };
  }

  private schedule(): void {
    this.timer = setTimeout(() => {
      void this.poll()
        .then(() => undefined, messageOf)
        .then((trouble) => {
          if (this.isClosed) return;
          this.trouble = trouble;
          this.changes.emit('change');
          this.schedule();
        });
    }, EVERY_MS);
  }

  private async poll(): Promise<void> {
    const { job, holdingBack } = this.watched;
    const gaps = await job.readGaps();
    const { summary } = gaps;
    const limits = await job.limits(summary);
    const isAsked = summary.state === 'running' && this.viewers > 0;
    const limitedBy = isAsked ? (holdingBack?.() ?? (await job.steps.limitInQueues())) : undefined;
    if (this.isClosed || this.lastLists) return;
    this.gaps = gaps;
    this.limits = limits;
    this.note(summary, limitedBy);
  }

  private note(summary: Summary, limitedBy: string | undefined): void {
    const [before, after] = [countsOf(this.seen.summary), countsOf(summary)];
    // A count can fall, because a retried page moves from one kind to another.
    const added = countsBy((kind) => Math.max(0, after[kind] - before[kind]));
    const at = Date.now();
    const pages = totalOf(added);
    const isRunning = summary.state === 'running';
    const lengthMs = Math.max(at - this.seen.at, 1);
    if (isRunning || pages > 0) this.timeline.add({ at, lengthMs, added, pending: summary.pending });
    this.recent = isRunning ? [...this.recent, { pages, lengthMs, limitedBy }].slice(-RECENT_POLLS) : [];
    this.seen = { summary, at };
  }
}
