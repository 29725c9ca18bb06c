// Keeps a rendered page's own requests to the pace of its host, where they go before the URLs that have yet to start.
// They take no slot of `--concurrency`: the pages that make them hold those, and would wait for each other.
import { sleep } from '../../base/abortable.js';
import type { Clock } from '../../base/clock.js';
import { Semaphore } from '../../base/semaphore.js';
import type { Frontier } from '../../frontier/frontier.js';
import type { HostQueue } from '../../frontier/host-queue.js';
import type { Pace, Turn } from '../../load/rendering/page-requests.js';
import { hostOf } from '../../policy/identity.js';
import { isOverloaded, pauseAskedMs } from '../../policy/retry.js';

const POLL_MS = 4;
/** After this long a request no longer counts towards `--per-host`, or a long poll would keep its page from loading. */
const MAX_COUNTED_MS = 2000;
/** A page does not keep its tab through a longer pause of its host. It is tried again afterwards. */
const MAX_PAUSE_MS = 30_000;

export class PagePace implements Pace {
  private readonly lines = new WeakMap<HostQueue, Semaphore>();
  private waiting = 0;

  /** `onChange` is called whenever something may have become able to start. */
  constructor(
    private readonly frontier: Frontier,
    private readonly clock: Clock,
    private readonly onChange: () => void,
  ) {}

  get isHoldingPages(): boolean {
    return this.waiting > 0;
  }

  async turn(url: string, signal: AbortSignal): Promise<Turn | undefined> {
    // The page's own ticket keeps its queue in memory.
    const queue = this.frontier.queues.get(hostOf(url))!;
    const line = this.lines.get(queue) ?? new Semaphore(1);
    this.lines.set(queue, line);
    this.waiting++;
    try {
      return await this.frontier.whileHeld(queue, async () => {
        await line.take();
        return this.begin(queue, signal).finally(() => line.free());
      });
    } finally {
      this.waiting--;
      this.onChange();
    }
  }

  private async begin(queue: HostQueue, signal: AbortSignal): Promise<Turn | undefined> {
    const { pace } = queue;
    while (!signal.aborted) {
      const now = this.clock.now();
      const waitMs = pace.startsAt - now;
      if (pace.isDown || pace.status.pausedUntil - now > MAX_PAUSE_MS) break;
      if (waitMs <= 0 && queue.inFlight < pace.limits.perHost) return this.start(queue, now, signal);
      await sleep(this.clock, Math.max(waitMs, POLL_MS), signal).catch(() => {});
    }
    return undefined;
  }

  private start(queue: HostQueue, startedAt: number, signal: AbortSignal): Turn {
    const { frontier, clock } = this;
    let isCounted = true;
    const stopCounting = (): void => {
      if (!isCounted) return;
      isCounted = false;
      cancel();
      signal.removeEventListener('abort', stopCounting);
      frontier.requestEnded(queue, clock.now());
      this.onChange();
    };
    frontier.requestStarted(queue, startedAt);
    const cancel = clock.after(MAX_COUNTED_MS, stopCounting);
    signal.addEventListener('abort', stopCounting);
    return {
      end(response) {
        const now = clock.now();
        if (response && isOverloaded(response.status)) {
          queue.pace.refused(startedAt, now);
          queue.pace.pause(now + pauseAskedMs(response.headers, now), now);
          frontier.paceChanged(queue, now);
        } else if (response) queue.pace.succeeded(startedAt);
        stopCounting();
      },
    };
  }
}
