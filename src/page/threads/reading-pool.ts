// The threads for costly reading: trees, regular expressions, PDFs and huge bodies. That work never runs on the main
// thread, which must stay free to hear a stop. A page that passes a limit of time or memory is `unreadable`.
import { availableParallelism } from 'node:os';
import { DraglineError, messageOf } from '../../base/errors.js';
import { BATCH_TASKS, SideThread, type ThreadLimits, type Work } from '../../base/side-thread.js';
import { type PageSource, type ReadSettings, type Reading, unreadableReading } from '../reading.js';
import { readingWork } from './reading-work.js';

const LIMITS: ThreadLimits = { seconds: 60, heapMb: 1024 };
const THREADS = Math.min(availableParallelism(), 4);
/** A thread is given no further page once it has this much to read. */
const SHARE_BYTES = 512 * 1024;

const costlyReading = (settings: ReadSettings, limits: ThreadLimits): Work<PageSource, Reading> => ({
  ...readingWork(settings, 'all'),
  limits: {
    ...limits,
    resultOver: (limit) =>
      unreadableReading(
        `Reading the body took more than ${limit === 'time' ? `${limits.seconds} seconds` : 'the memory that one page may use'}.`,
      ),
  },
  doHere(_, cause) {
    throw new DraglineError(
      'unavailable',
      `A thread that reads pages failed: ${messageOf(cause)}. Nothing is lost. If a bundler built this program, keep dragline out of the bundle.`,
      { cause },
    );
  },
});

export class ReadingPool {
  private readonly threads: SideThread<PageSource, Reading>[];
  /** Pages wait here until a thread is idle, so that they do not queue behind a slow page while another thread is free. */
  private readonly waiting: { source: PageSource; resolve: (reading: Promise<Reading>) => void }[] = [];

  constructor(settings: ReadSettings, limits = LIMITS) {
    this.threads = Array.from({ length: THREADS }, () => new SideThread(costlyReading(settings, limits)));
  }

  read(source: PageSource): Promise<Reading> {
    return new Promise((resolve) => {
      if (this.waiting.push({ source, resolve }) === 1) setImmediate(() => this.deal());
    });
  }

  /** Ends the threads, even in mid-page. Every reading under way is rejected with an `AbortError`. */
  close(): void {
    for (const thread of this.threads) thread.close();
  }

  /** Gives each idle thread its share of the pages that wait. */
  private deal(): void {
    for (const thread of this.threads) {
      if (thread.backlog > 0) continue;
      let share = Math.min(Math.ceil(this.waiting.length / THREADS), BATCH_TASKS);
      for (let bytes = 0; share > 0 && bytes < SHARE_BYTES; share--) {
        const { source, resolve } = this.waiting.shift()!;
        bytes += source.body.length;
        resolve(thread.run(source).finally(() => this.deal()));
      }
    }
  }
}
