// How the crawl is doing: one live line on a terminal, and now and then a plain line elsewhere.
import { setTimeout as sleep } from 'node:timers/promises';
import { counted, formatCount } from '../../base/units.js';
import type { JobHandle } from '../../job/job.js';
import { type Summary, recordCount } from '../../store/summary.js';
import { fetchedByRole } from './summary-text.js';
import { coloursFor, isTerminal, plain, tell } from './terminal.js';

const LIVE_EVERY_MS = 250;
const FIRST_PLAIN_MS = 2000;
const PLAIN_EVERY_MS = 10_000;
/** While the store does not answer, the line goes on with its last counts. */
const PATIENCE_MS = 1000;
const RATE_OVER_MS = 5000;
/** Room for the terminal to echo ^C without wrapping the line. */
const ECHO_COLUMNS = 3;
const CLEAR_LINE = '\r\x1b[K';

export class ProgressLine {
  private readonly isLive = isTerminal(process.stderr);
  private samples: { at: number; records: number }[] = [];
  private line = '';
  private timer: NodeJS.Timeout | undefined;
  private isOver = false;

  async start(job: JobHandle, holdingBack: () => string | undefined): Promise<void> {
    let summary = await job.summary();
    let asking: Promise<unknown> | undefined;
    const tick = async (): Promise<void> => {
      asking ??= job
        .summary()
        .then(
          (latest) => (summary = latest),
          () => {},
        )
        .finally(() => (asking = undefined));
      await Promise.race([asking, sleep(PATIENCE_MS, undefined, { ref: false })]);
      if (this.isOver) return;
      this.show(this.describe(summary, holdingBack()));
      this.timer = setTimeout(() => void tick(), this.isLive ? LIVE_EVERY_MS : PLAIN_EVERY_MS);
    };
    this.samples = [{ at: Date.now(), records: recordCount(summary) }];
    this.timer = setTimeout(() => void tick(), this.isLive ? LIVE_EVERY_MS : FIRST_PLAIN_MS);
  }

  /** Keeps the live line below whatever `write` prints. */
  above<Value>(write: () => Value): Value {
    if (this.line === '') return write();
    process.stderr.write(CLEAR_LINE);
    const value = write();
    process.stderr.write(this.line);
    return value;
  }

  stop(): void {
    this.isOver = true;
    clearTimeout(this.timer);
    if (this.line !== '') process.stderr.write(CLEAR_LINE);
    this.line = '';
  }

  private describe(summary: Summary, obstacle: string | undefined): string {
    const now = { at: Date.now(), records: recordCount(summary) };
    const since = this.samples[0]!;
    const rate = ((now.records - since.records) * 1000) / Math.max(now.at - since.at, 1);
    this.samples = [...this.samples.filter(({ at }) => at > now.at - RATE_OVER_MS), now];
    const matches = Object.values(summary.matches);
    const matchCount = matches.reduce((sum, count) => sum + count, 0);
    return [
      fetchedByRole(summary) ?? counted(now.records, 'page'),
      `${rate < 10 ? rate.toFixed(1) : formatCount(rate)}/s`,
      `${formatCount(summary.pending)} pending`,
      counted(summary.problems, 'problem'),
      ...(matches.length > 0 ? [counted(matchCount, 'match', 'matches')] : []),
      ...(obstacle === undefined ? [] : [`limited by ${plain(obstacle)}`]),
    ].join(', ');
  }

  private show(text: string): void {
    if (!this.isLive) return tell(text);
    this.line = coloursFor(process.stderr).cyan(text.slice(0, (process.stderr.columns || 80) - ECHO_COLUMNS));
    process.stderr.write(CLEAR_LINE + this.line);
  }
}
