// Starts whatever can start. `dispatch` runs after every change, so no slot waits on a timer unless a delay says so.
import type { Fetcher } from '../../fetch/fetcher.js';
import { Frontier } from '../../frontier/frontier.js';
import type { HostQueue } from '../../frontier/host-queue.js';
import { originOf } from '../../policy/identity.js';
import type { Passwords } from '../../policy/secrets.js';
import type { Lease } from '../../store/lease.js';
import type { Store } from '../../store/store.js';
import { Admission } from '../visit/admission.js';
import type { Archive } from './archive.js';
import { Batch } from './batch.js';
import type { Equipment } from '../equipment.js';
import { Facts } from '../hosts/seed-rules.js';
import type { RecordStream } from './record-stream.js';
import { Gate, refusalOf } from '../hosts/gate.js';
import { Outcomes } from '../visit/outcome.js';
import { Requester } from '../hosts/requester.js';
import type { RobotsErrand } from '../hosts/robots-file.js';
import { Traffic } from '../hosts/traffic.js';
import { Visitor } from '../visit/visit.js';
import { Witnesses } from '../hosts/network-check.js';

/** URLs that are turned away need no slot, so something else must bound how many are in hand. */
const MAX_VISITS_WITHOUT_SLOT = 500;

/** What is fetched while the store does not answer may have to be fetched again. */
const MAX_STORE_WAIT_MS = 900;

export interface EngineParts {
  equipment: Equipment;
  store: Store;
  lease: Lease;
  feed: RecordStream;
  passwords: Passwords;
  /** A host's cookies go with it to the next worker. Not in a job with secrets, which cookies may stand for. */
  handsOnCookies: boolean;
  archive: Archive | undefined;
  Sitemaps: typeof import('../visit/sitemaps.js').Sitemaps | undefined;
}

export class Engine {
  /** Called after each dispatch. */
  onChange: () => void = () => {};
  /** Called with an error that the crawl cannot go on from. */
  onError: (error: unknown) => void = () => {};
  readonly frontier: Frontier;
  readonly batch = new Batch();
  readonly facts: Facts;
  readonly admission: Admission;
  readonly requester: Requester;
  readonly traffic: Traffic;
  readonly outcomes: Outcomes;
  /** Visits that have begun and not ended. */
  visits = 0;
  /** Records that are being committed. */
  committing = 0;
  /** Since when the commit loop has been waiting for the store. */
  storeAskedAt = Infinity;
  readonly fetcher: Fetcher;
  private readonly gate: Gate;
  private readonly visitor: Visitor;
  private isDispatching = false;
  private timer: NodeJS.Timeout | undefined;
  private timerAt = Infinity;

  constructor(private readonly parts: EngineParts) {
    const { equipment, store, passwords, archive, Sitemaps } = parts;
    const { settings } = equipment;
    const { batch } = this;
    this.fetcher = equipment.newFetcher();
    this.frontier = new Frontier(settings);
    this.facts = new Facts(store);
    const admission = (this.admission = new Admission(settings, equipment.rules, this.facts));
    const requester = (this.requester = new Requester(this.fetcher, this.facts, settings, passwords));
    const traffic = (this.traffic = new Traffic(this.frontier, batch, requester, () => this.dispatch()));
    const outcomes = (this.outcomes = new Outcomes(equipment, admission));
    const errand: RobotsErrand = {
      traffic,
      agent: settings.robotsAgent,
      archive: archive && (async (...exchange) => batch.add({ exchange: await archive.pack(...exchange) })),
    };
    const gate = (this.gate = new Gate(settings, errand, new Witnesses(traffic, this.frontier, requester, store)));
    const sitemaps = Sitemaps && new Sitemaps(admission, outcomes, batch);
    this.visitor = new Visitor({ equipment, requester, traffic, gate, admission, outcomes, batch, sitemaps, archive });
  }

  /** Slots stand free, and only the lack of a due host keeps them so. */
  get hasIdleSlots(): boolean {
    return this.obstacle() === undefined && !this.frontier.isShortOfPlaces;
  }

  dispatch(): void {
    if (this.isDispatching || this.batch.isShut) return;
    this.isDispatching = true;
    const now = Date.now();
    for (let queue; this.obstacle(now) === undefined && (queue = this.frontier.next(now));) this.start(queue, now);
    this.isDispatching = false;
    const dueAt = this.frontier.nextDue?.heapKey ?? Infinity;
    if (dueAt > now && dueAt < this.timerAt) this.wakeAt(dueAt, now);
    this.onChange();
  }

  /** Aborts every request. Results that are in the batch already can still be committed. */
  stop(): void {
    this.batch.isShut = true;
    clearTimeout(this.timer);
    this.fetcher.close();
  }

  /** What keeps the crawl from going faster, for people. */
  holdingBack(): string | undefined {
    const obstacle = this.obstacle();
    if (obstacle !== undefined) return obstacle;
    const { nextDue, queues } = this.frontier;
    if (nextDue) {
      const { pace, name, heapKey } = nextDue;
      return `${pace.dueAt < heapKey ? 'a wait to retry' : pace.reason} on ${name}${pace.fault ? ` (${pace.fault})` : ''}`;
    }
    for (const queue of queues.values()) {
      if (queue.errands > 0) return `robots.txt on ${queue.name}`;
      if (queue.inFlight >= queue.pace.limits.perHost) return `--per-host on ${queue.name}`;
    }
    return undefined;
  }

  /** The one check for back-pressure. */
  private obstacle(now = Date.now()): string | undefined {
    const { equipment, feed, lease } = this.parts;
    const { busy, inFlight } = this.traffic;
    // A page on its way through another thread lends its slot, unless a handler is waiting to take the page on.
    const lent = equipment.hooks.onPage || this.batch.fillsQuickly ? 0 : equipment.reader.passingThrough;
    if (busy - lent >= equipment.settings.concurrency) return inFlight * 2 < busy ? 'handling pages' : '--concurrency';
    if (equipment.rendering?.isBehind) return 'rendering';
    if (now > lease.heldUntil || now - this.storeAskedAt > MAX_STORE_WAIT_MS) return 'the store';
    if (this.batch.isFull || this.visits - busy >= MAX_VISITS_WITHOUT_SLOT) return 'the store';
    return feed.isBehind(this.visits + this.batch.size + this.committing) ? 'the reader of the output' : undefined;
  }

  private start(queue: HostQueue, now: number): void {
    const { frontier, traffic, visitor } = this;
    const turn = queue.turns.shift();
    if (turn) {
      traffic.start(queue, now);
      return turn.begin();
    }
    const url = frontier.peek(queue, now);
    const origin = originOf(url.url);
    const standing = this.gate.standingFor(queue, url, origin, now);
    if (!standing) return void this.gate.learn(queue, origin).catch(this.failed);

    const ticket = frontier.take(queue, now);
    const refusal = refusalOf(standing, url.url);
    if ('rules' in standing) queue.pace.crawlDelayMs = standing.rules.crawlDelayMs;
    if (refusal) frontier.schedule(queue, now);
    else traffic.start(queue, now);
    this.visits++;
    (refusal ? visitor.turnAway(ticket, standing, refusal) : visitor.visit(ticket, standing)).then(
      this.visited,
      this.failed,
    );
  }

  private readonly visited = (): void => {
    this.visits--;
    this.dispatch();
  };

  private readonly failed = (error: unknown): void => this.onError(error);

  private wakeAt(time: number, now: number): void {
    clearTimeout(this.timer);
    this.timerAt = time;
    this.timer = setTimeout(() => {
      this.timerAt = Infinity;
      this.dispatch();
    }, time - now);
  }
}
