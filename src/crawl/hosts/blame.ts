// The one test of whose fault a refusal is: ask again for the latest page that worked. If that is refused too, the host is
// parked or the crawler logs in again, and no URL is recorded with the refusal. If it works, the refusal is the URL's own.
//
// A refused URL waits for the test uncommitted, while its host's queue goes on, so that one test serves a run of them.
import { abortable } from '../../base/abortable.js';
import type { Clock } from '../../base/clock.js';
import type { Frontier } from '../../frontier/frontier.js';
import { freeBodies } from '../../load/answer.js';
import type { Request } from '../../load/requester.js';
import type { Session } from '../../load/session/login-session.js';
import { isGatewayError } from '../../policy/retry.js';
import { LOGGED_OUT, NO_SESSION, isDenial } from '../../policy/verdict.js';
import type { QueuedUrl } from '../../store/lease.js';
import { type Outages, isSessionSign } from './outages.js';
import type { TimedAnswer, Traffic } from './traffic.js';
import { type Watch, type Witness, folderOf, isRefused, mayBeOutage, mayPass, showsForm } from './watch.js';

/** How many refusals wait for one test: at first, and once a test has shown that the same run is the pages' own. */
const FIRST_BATCH = 8;
const MAX_BATCH = 100;
/** Over all hosts. */
const MAX_WAITING = 2000;
const LOOK_AGAIN_MS = 250;
const MAX_SAMPLES = 3;
/** A run of failures that is this long, and is not all one URL's, suggests that the whole host is failing. */
const WIDESPREAD = { requests: 4, urls: 2 };
/** After a log-in that opened nothing, so many answers pass before the next that no test calls for. */
const ANSWERS_BETWEEN_GUESSES = 100;

interface Suspect {
  url: QueuedUrl;
  request: Request;
  tried: TimedAnswer;
  endedAt: number;
  /** It may have met a wall or an outage that has since ended. */
  isUnconfirmed: boolean;
  settle(isOwn: boolean): void;
  fail(error: unknown): void;
}

interface Waiting {
  suspects: Suspect[];
  wake?: () => void;
}

const statusOf = ({ answer }: TimedAnswer): number => (answer.kind === 'response' ? answer.status : 0);

const isClosed = ({ tried }: Suspect): boolean => tried.verdict === LOGGED_OUT || isDenial(statusOf(tried));

/** The first of each few kinds, and the last of all. */
function samplesOf(suspects: Suspect[]): Suspect[] {
  const kinds = suspects.map(({ url, tried }) => `${statusOf(tried)} ${folderOf(url.url)}`);
  const firsts = suspects.filter((_, n) => kinds.indexOf(kinds[n]!) === n);
  return [...new Set([...firsts.slice(0, MAX_SAMPLES), ...suspects.slice(-1)])];
}

export class Blame {
  private readonly waiting = new Map<Watch, Waiting>();
  private readonly batchSizes = new WeakMap<Watch, number>();
  private waitingCount = 0;
  private answersUntilGuess = 0;

  constructor(
    private readonly frontier: Pick<Frontier, 'park' | 'share'>,
    private readonly traffic: Pick<Traffic, 'probe' | 'whileProbing'>,
    private readonly outages: Pick<Outages, 'faultOfPages' | 'parkIfSilent'>,
    private readonly session: Session | undefined,
    private readonly clock: Clock,
    private readonly signal: AbortSignal,
  ) {}

  /** How many visits are waiting for a test. */
  get visitsWaiting(): number {
    return this.waitingCount;
  }

  /** For each answer, once the watch has noted it. */
  note(watch: Watch, tried: TimedAnswer): void {
    this.answersUntilGuess--;
    if (!isRefused(tried)) {
      this.batchSizes.delete(watch);
      if (tried.session !== undefined) this.session?.noteUse();
    }
    this.waiting.get(watch)?.wake?.();
  }

  /** Whether the test must not wait for a URL's last try. */
  isUrgent(watch: Watch): boolean {
    return watch.pressure >= this.batchSizeOf(watch) || watch.queue.pace.isOverdue(this.clock.now());
  }

  /** Returns the URL's own answer, which may be a newer one. If it has none and so stays pending, this frees the bodies. */
  async ownAnswer(
    watch: Watch,
    attempt: Pick<Suspect, 'url' | 'request' | 'tried'>,
    isLastTry: boolean,
  ): Promise<TimedAnswer | undefined> {
    const { url, tried } = attempt;
    const wasDownThroughout =
      url.tries > 0 && watch.hasRefusedAllTries(url) && (isGatewayError(statusOf(tried)) || watch.hasRun(WIDESPREAD));
    const isUnconfirmed = mayPass(tried) ? isLastTry && wasDownThroughout : isDenial(statusOf(tried));
    let suspect!: Suspect;
    let isOwn = false;
    this.waitingCount++;
    try {
      isOwn = await new Promise<boolean>((settle, fail) => {
        suspect = { ...attempt, endedAt: this.clock.now(), isUnconfirmed, settle, fail };
        this.add(watch, suspect);
      });
      return isOwn ? suspect.tried : undefined;
    } finally {
      this.waitingCount--;
      if (!isOwn) freeBodies(suspect.tried.answer);
    }
  }

  private batchSizeOf(watch: Watch): number {
    return this.batchSizes.get(watch) ?? FIRST_BATCH;
  }

  private add(watch: Watch, suspect: Suspect): void {
    const waiting = this.waiting.get(watch);
    if (!waiting) return void this.settleAll(watch, { suspects: [suspect] });
    waiting.suspects.push(suspect);
    waiting.wake?.();
  }

  private async settleAll(watch: Watch, waiting: Waiting): Promise<void> {
    this.waiting.set(watch, waiting);
    const { suspects } = waiting;
    try {
      while (suspects.length > 0) {
        while (!this.isTimeToTest(watch, suspects)) await this.nextAnswer(waiting);
        const batch = [...suspects];
        const own = new Set(await this.traffic.whileProbing(watch.queue, () => this.ownAmong(watch, batch)));
        for (const suspect of suspects.splice(0, batch.length)) suspect.settle(own.has(suspect));
      }
    } catch (error) {
      for (const suspect of suspects) suspect.fail(error);
    } finally {
      this.waiting.delete(watch);
    }
  }

  private async nextAnswer(waiting: Waiting): Promise<void> {
    let cancel: (() => void) | undefined;
    const woken = new Promise<void>((wake) => {
      waiting.wake = wake;
      cancel = this.clock.after(LOOK_AGAIN_MS, wake);
    });
    await abortable(woken, this.signal).finally(cancel);
  }

  private isTimeToTest(watch: Watch, suspects: Suspect[]): boolean {
    const { queue } = watch;
    const now = this.clock.now();
    if (suspects.length >= this.batchSizeOf(watch) || this.waitingCount > MAX_WAITING) return true;
    if (this.isUrgent(watch) || this.isVouchedFor(watch, suspects)) return true;
    return queue.inFlight === 0 && queue.startsAt(now, this.frontier.share()) > Math.max(now, queue.pace.startsAt);
  }

  /** A page that has worked since is as good as the test, except for a session: the page may be open to strangers. */
  private isVouchedFor(watch: Watch, suspects: Suspect[]): boolean {
    return watch.hasWorkedAfter(suspects.at(-1)!.endedAt) && !suspects.some(({ tried }) => isSessionSign(tried));
  }

  /** The suspects whose answers are their own. The others go back to the queue. */
  private async ownAmong(watch: Watch, batch: Suspect[]): Promise<Suspect[]> {
    const { queue } = watch;
    const { session } = this;
    const number = session?.number ?? 0;
    const suspects = batch.filter(({ tried }) => !isSessionSign(tried) || tried.session === number);
    if (queue.pace.isDown || suspects.length === 0) return [];
    const signs = suspects.filter(({ tried }) => isSessionSign(tried));
    const { url, tried } = (signs.find(isClosed) ?? signs[0] ?? suspects.at(-1))!;
    const witnesses = watch.witnesses(url, signs.length > 0);

    // robots.txt shows a silence more cheaply than a page does, but a gateway may serve it from its cache.
    const isLoneSilence = suspects.every((one) => one.tried.answer.kind === 'failure') && !watch.hasRun(WIDESPREAD);
    if (this.isVouchedFor(watch, suspects)) this.noteWell(watch);
    else if (witnesses.length === 0 || isLoneSilence) await this.judgeWithoutPage(watch, suspects);
    else if (!(await this.passesTest(watch, witnesses))) return [];
    if (queue.pace.isDown) return [];

    // The pages that were tested may all be open to strangers, so now and then a new session is tried all the same.
    const closed = session?.mayRenew && this.answersUntilGuess <= 0 ? signs.filter(isClosed) : [];
    if (closed.length > 0) await session!.renew(number);
    const samples = samplesOf(suspects.filter((one) => one.isUnconfirmed || closed.includes(one)));
    for (const sample of samples) if (await this.opensNow(watch, sample)) return [sample];
    if (closed.length > 0) this.answersUntilGuess = ANSWERS_BETWEEN_GUESSES;
    // The session may have ended, or a wall gone up, between the test and the samples.
    const needsSecondTest = signs.length > 0 && samples.length > 0 && witnesses.length > 0;
    if (needsSecondTest && !(await this.passesTest(watch, witnesses.slice(0, 1)))) return [];
    for (const suspect of suspects) if (showsForm(suspect.tried)) watch.noteOwnForm();
    if (tried.session !== undefined && witnesses.length > 0) session?.noteUse();
    return suspects;
  }

  /** If a page that has worked is now refused, this parks the host or logs in again. */
  private async passesTest(watch: Watch, witnesses: Witness[]): Promise<boolean> {
    const { session } = this;
    const number = session?.number ?? 0;
    const fault = await this.outages.faultOfPages(watch.queue, witnesses);
    if (!fault) this.noteWell(watch);
    else if (fault.isOfSession && session?.mayRenew) await session.renew(number);
    else this.frontier.park(watch.queue, fault.cause);
    return !fault;
  }

  private noteWell(watch: Watch): void {
    if (watch.hasRun({ requests: FIRST_BATCH, urls: 1 })) this.batchSizes.set(watch, MAX_BATCH);
    watch.endRun();
    watch.queue.pace.noteUp();
  }

  /** Where no page has worked yet, only a few answers cannot be the URL's own. */
  private async judgeWithoutPage(watch: Watch, suspects: Suspect[]): Promise<void> {
    const { queue, origin } = watch;
    const { tried } = suspects.at(-1)!;
    if (statusOf(tried) === 429 && this.isUrgent(watch)) this.frontier.park(queue, 'it answers only 429');
    else if (!this.session && tried.verdict === LOGGED_OUT)
      this.frontier.park(
        queue,
        'the session has ended. Continue with new --cookies or --header, or narrow --logged-out',
      );
    else if (mayBeOutage(tried.answer)) await this.outages.parkIfSilent(queue, origin, tried);
    if (!queue.pace.isDown && this.isUrgent(watch)) this.batchSizes.set(watch, watch.pressure + MAX_BATCH);
    for (const suspect of suspects) {
      const { verdict } = suspect.tried;
      if (verdict.kind === 'refusal' && verdict.sign === 'log-in page' && suspect.url.trail?.seed)
        suspect.tried = { ...suspect.tried, verdict: NO_SESSION };
    }
  }

  /** Requests the suspect's URL again, and keeps the answer if it is the page. */
  private async opensNow(watch: Watch, suspect: Suspect): Promise<boolean> {
    const again = await this.traffic.probe(watch.queue, suspect.request, 'inside');
    const { answer, verdict } = again;
    const opens =
      answer.kind === 'response' && (verdict.kind === 'page' || ('sign' in verdict && verdict.sign === 'form'));
    freeBodies(opens ? suspect.tried.answer : answer);
    if (!opens) return false;
    suspect.tried = again;
    watch.note(suspect.url, again, false);
    this.note(watch, again);
    return true;
  }
}
