// Polls the job once a second, whether or not a browser is watching, so that a tab that opens late has the whole
// timeline.
import { EventEmitter, once } from 'node:events';
import { messageOf } from '../base/errors.js';
import type { JobHandle } from '../job/job.js';
import type { ChangeCounts } from '../job/listings/change-list.js';
import type { Limits } from '../job/queues/frontier-limits.js';
import type { Block } from '../store/store.js';
import { type Summary, recordCount } from '../store/summary.js';
import { type LastLists, readLastLists, readSlowerLists } from './last-lists.js';
import { readPast } from './past.js';
import { RoundChanges } from './round-changes.js';
import { type Standing, StandingReader } from './standing.js';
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
export interface Overview extends Omit<Standing, 'limits'> {
  /** Changes when another job or round takes this one's place. */
  shownAt: number;
  label: string;
  summary: Omit<Summary, 'parked' | 'slowedHosts'>;
  blocks: Block[];
  /** Present if the job is compared with an earlier one. The counts are absent until its run has ended. */
  changes?: { counts?: ChangeCounts };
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
  /** How many browser tabs are watching. With none that is visible, little but what the timeline needs is read. */
  readonly tabs = { visible: 0, hidden: 0 };
  readonly job: JobHandle;
  readonly round: RoundChanges;
  private readonly shownAt = Date.now();
  private readonly reader: StandingReader;
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private readonly timeline = new Timeline();
  private past = { rebuilt: 0, leftOut: 0 };
  private recent: { pages: number; lengthMs: number; limitedBy: string | undefined }[] = [];
  private seen!: { summary: Summary; at: number };
  private standing!: Standing;
  private blocks: Block[] = [];
  private lastLists: LastLists | undefined;
  private trouble: string | undefined;
  private timer: NodeJS.Timeout | undefined;
  private isEnding = false;
  private isClosed = false;

  private constructor(readonly watched: WatchedJob) {
    this.job = watched.job;
    this.round = new RoundChanges(watched.job);
    this.reader = new StandingReader(watched.job);
  }

  static async start(watched: WatchedJob): Promise<Monitor> {
    const monitor = new Monitor(watched);
    await monitor.begin(await watched.job.steps.totals());
    monitor.schedule();
    return monitor;
  }

  get state(): Summary['state'] {
    return this.seen.summary.state;
  }

  get overview(): Overview {
    const { job, watched, shownAt, blocks, recent, past, trouble, lastLists } = this;
    const { limits, ...standing } = this.standing;
    const { parked, slowedHosts, ...summary } = this.seen.summary;
    const sum = (name: 'pages' | 'lengthMs'): number => recent.reduce((total, poll) => total + poll[name], 0);
    const patterns = new Set([...job.settings.find, ...Object.keys(summary.matches)]);
    return {
      ...standing,
      shownAt,
      label: job.label,
      summary,
      blocks,
      changes: job.settings.since === undefined ? undefined : { counts: this.round.counts },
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
    if (this.tabs.visible + this.tabs.hidden === 0) return;
    this.isEnding = true;
    this.standing = await this.reader.read(last);
    const lists = await readLastLists(this.job);
    this.lastLists = lists;
    if (!this.isClosed) await this.round.follow(last);
    for await (const more of readSlowerLists(this)) {
      if (this.isClosed) return;
      Object.assign(lists, more);
    }
  }

  /** `last` is the final summary of a crawl in this process. */
  close(last?: Summary): Promise<void> {
    if (last) this.note(last, undefined);
    // If there was no time to read the ending, this gap would say for good that the crawl is still running.
    if (last && !this.lastLists) this.standing.gaps = this.standing.gaps.filter(({ kind }) => kind !== 'pending');
    this.isClosed = true;
    clearTimeout(this.timer);
    this.changes.emit('change');
    return this.round.close();
  }

  private async begin(summary: Summary): Promise<void> {
    this.standing = await this.reader.read(summary);
    this.blocks = await this.job.frontier.blocks();
    const { slices, records } = await readPast(this.job, summary.pending);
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
    const summary = await job.steps.totals();
    const isWatched = this.tabs.visible > 0;
    const standing = await this.reader.read(summary);
    const blocks = await job.frontier.blocks();
    const isAsked = summary.state === 'running' && isWatched;
    const limitedBy = isAsked ? (holdingBack?.() ?? (await job.steps.limitInQueues())) : undefined;
    if (this.isClosed || this.isEnding) return;
    this.standing = standing;
    this.blocks = blocks;
    this.note(summary, limitedBy);
    if (isWatched) await this.round.follow(summary);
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
