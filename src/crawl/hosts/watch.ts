// What one origin has answered lately: the pages that worked, and the run of refusals since.
import type { HostQueue } from '../../frontier/host-queue.js';
import { type Answer, isTransient } from '../../load/answer.js';
import { unsafeUrl } from '../../policy/actions.js';
import type { Failure } from '../../policy/failure.js';
import { originOf, pathOf } from '../../policy/identity.js';
import { isGatewayError, isNetworkError } from '../../policy/retry.js';
import { isHtml } from '../../policy/verdict.js';
import { isSuccess } from '../../record.js';
import type { QueuedUrl } from '../../store/lease.js';
import type { TimedAnswer } from './traffic.js';

const MAX_URLS_IN_RUN = 1000;
const MAX_FOLDERS = 100;
/** A site that shows members a password form on so many pages in a row has one in its margin. */
const USUAL_FORMS = 3;

/** A captive portal shows itself as a bad certificate, so that too may be an outage. */
export const isSilence = ({ code }: Failure): boolean => isNetworkError(code) || code === 'tls';

export const mayBeOutage = (answer: Answer): boolean =>
  answer.kind === 'failure' ? isSilence(answer) : isGatewayError(answer.status);

/** Whether another try might end differently. */
export const mayPass = ({ answer, verdict }: TimedAnswer): boolean =>
  isTransient(answer) || (verdict.kind === 'stand-in' && verdict.code === 'challenge');

export const isRefused = ({ answer, verdict }: TimedAnswer): boolean =>
  answer.kind === 'failure' ? isSilence(answer) : verdict.kind !== 'page';

export const showsForm = ({ verdict }: TimedAnswer): boolean => verdict.kind === 'refusal' && !!verdict.passwordForm;

/** A site's rules of access mostly go by the first folder of a path. */
export const folderOf = (url: string): string => /^\/[^/?]*\//.exec(pathOf(url))?.[0] ?? '/';

/** A page to request again. One that is only the way to a refused URL is not `known` to have worked. */
export interface Witness {
  url: string;
  isKnown: boolean;
}

export class Watch {
  /** When the request for the latest page that worked began. */
  private pageAskedAt = 0;
  private page: string | undefined;
  private hasHtmlPage = false;
  /** In a session: the latest page that worked in each folder. */
  private readonly pagesByFolder = new Map<string, string>();
  private refusals = 0;
  private refusalsAtMaxDelay = 0;
  /** The URLs of the run, and whether it holds their first try. */
  private readonly refused = new Map<string, boolean>();
  private formsInRow = 0;

  constructor(
    readonly queue: HostQueue,
    readonly origin: string,
  ) {
    if (queue.lastPage !== undefined && originOf(queue.lastPage) === origin) this.page = queue.lastPage;
  }

  /** Refusals in a row that a longer delay can no longer answer. */
  get pressure(): number {
    return this.refusalsAtMaxDelay;
  }

  /** Whether the run of refusals has at least so many requests, for so many URLs. */
  hasRun(least: { requests: number; urls: number }): boolean {
    return this.refusals >= least.requests && this.refused.size >= least.urls;
  }

  /** Whether the origin has refused everything since the URL's first try. */
  hasRefusedAllTries({ id }: QueuedUrl): boolean {
    return this.refused.get(id) === true;
  }

  hasWorkedAfter(time: number): boolean {
    return this.pageAskedAt > time;
  }

  /** Whether the answer could be the host's doing, and not the URL's. */
  isSuspect(tried: TimedAnswer): boolean {
    const { verdict } = tried;
    const isUsualForm = verdict.kind === 'refusal' && verdict.sign === 'form' && this.formsInRow >= USUAL_FORMS;
    return isRefused(tried) && !isUsualForm;
  }

  note(url: QueuedUrl, tried: TimedAnswer, wasAtMaxDelay: boolean): void {
    const { answer, startedAt, session } = tried;
    if (this.isSuspect(tried)) {
      this.refusals++;
      if (wasAtMaxDelay && mayPass(tried)) this.refusalsAtMaxDelay++;
      if (this.refused.size < MAX_URLS_IN_RUN && !this.refused.has(url.id)) this.refused.set(url.id, url.tries === 0);
      return;
    }
    this.endRun();
    if (answer.kind === 'failure') return;
    this.queue.pace.noteUp();
    const hasWorked = isSuccess(answer.status) || answer.status === 304;
    if (!hasWorked || url.role !== 'page' || url.request || tried.verdict.passwordForm) return;
    // The user asked for such a URL once, and a test would repeat what it does.
    if (session !== undefined && unsafeUrl(url.url)) return;
    // A server in front of the site may go on serving files while the site is closed.
    if (isHtml(answer.headers)) this.hasHtmlPage = true;
    else if (this.hasHtmlPage) return;
    this.formsInRow = 0;
    this.pageAskedAt = Math.max(this.pageAskedAt, startedAt);
    this.page = url.url;
    this.queue.notePage(url.url);
    if (session === undefined) return;
    if (this.pagesByFolder.size >= MAX_FOLDERS) this.pagesByFolder.clear();
    this.pagesByFolder.set(folderOf(url.url), url.url);
  }

  noteOwnForm(): void {
    this.formsInRow++;
  }

  endRun(): void {
    this.refusals = 0;
    this.refusalsAtMaxDelay = 0;
    if (this.refused.size > 0) this.refused.clear();
  }

  /**
   * The latest page that worked, or else the one that links to `url`. The latest may be open to strangers too, so a session
   * is also tested on the page that is nearest to `url`.
   */
  witnesses(url: QueuedUrl, isInSession: boolean): Witness[] {
    const { via, trail } = url;
    const isLinked = via !== undefined && !trail?.redirects && originOf(via) === this.origin && !unsafeUrl(via);
    const neighbour = this.pagesByFolder.get(folderOf(url.url));
    const pages = [this.page, neighbour === this.page ? undefined : neighbour];
    const known = pages.flatMap((page) => (page === undefined ? [] : [{ url: page, isKnown: true }]));
    const all = isLinked && !pages.includes(via) ? [...known, { url: via, isKnown: false }] : known;
    return all.slice(0, isInSession ? 2 : 1);
  }
}
