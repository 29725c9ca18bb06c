// A round in which only parked hosts are left is continued if one of them is back. The only way to know is to run it, so the
// watcher hears of that run only once it has got further.
import { setTimeout as sleep } from 'node:timers/promises';
import type { GivenSeed } from '../crawl/seeds.js';
import type { Summary } from '../store/summary.js';
import { type CrawlTask, type RunEnd, type StartedRun, type Watcher, runCrawl } from './crawl.js';

const POLL_MS = 200;

/** What the new round is to be run with. */
interface StillDown {
  task: CrawlTask;
  watcher: Watcher;
}

const answered = (summary: Summary): number => {
  const { 401: unauthorized = 0, 403: forbidden = 0 } = summary.statuses;
  return summary.fetched + summary.failed - summary.problems - unauthorized - forbidden;
};

export async function tryParkedHosts(task: CrawlTask, watcher: Watcher): Promise<RunEnd | StillDown> {
  const beganAt = Date.now();
  // Seeds can be read only once, and the new round needs their passwords too.
  const seedsRead: (readonly GivenSeed[])[] = [];
  async function* seeds(): AsyncGenerator<readonly GivenSeed[]> {
    for await (const batch of task.seeds) {
      seedsRead.push(batch);
      yield batch;
    }
  }
  let run: StartedRun;
  let answeredBefore = 0;
  let watching: Promise<void> | undefined;
  let told: Promise<void> | undefined;
  let hasEnded = false;
  const tell = (): Promise<void> => (told ??= Promise.resolve(watcher.onStarted?.(run)));

  async function tellOnceFurther(): Promise<void> {
    for (;;) {
      await sleep(POLL_MS);
      const summary = hasEnded ? undefined : await run.summary();
      if (!summary) return;
      if (answered(summary) > answeredBefore) return tell();
    }
  }

  const end = await runCrawl(
    { ...task, seeds: seeds() },
    {
      ...watcher,
      async onStarted(started) {
        run = started;
        answeredBefore = answered((await run.summary())!);
        watching = tellOnceFurther();
        // Its failure is heard when the run ends.
        watching.catch(() => {});
      },
      async onEnded(ended) {
        hasEnded = true;
        await watching;
        const isStopped = ended.cause === 'stopped' || ended.cause === 'time';
        if (!told && !isStopped && answered(ended.summary) <= answeredBefore) return;
        await tell();
        await watcher.onEnded?.(ended);
      },
    },
  );
  if (told) return end;
  const { maxTime } = task.given;
  const timeLeft = maxTime !== undefined && { maxTime: Math.max(1, maxTime - (Date.now() - beganAt)) };
  return {
    task: { ...task, seeds: seedsRead, given: { ...task.given, ...timeLeft } },
    watcher: { ...watcher, onAccepted: undefined },
  };
}
