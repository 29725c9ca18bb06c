// Whether a page got what it is built from: the scripts and data of its own site. What third parties do never makes a
// page incomplete.
import { hostOf } from '../../policy/identity.js';
import { registrableDomain } from '../../policy/scope.js';
import { isDenial } from '../../policy/verdict.js';
import type { BrowserRequest } from '../../render/page-network.js';

/** A page that asks for one path more often than this is polling, and is not waiting to be built. */
const MAX_ASKS_OF_A_PATH = 10;

const isSameSite = (a: string, b: string): boolean =>
  hostOf(a) === hostOf(b) || registrableDomain(hostOf(a)) === registrableDomain(hostOf(b));

const keyOf = ({ method, url, payload }: BrowserRequest): string =>
  `${method} ${url} ${payload?.toString('latin1', 0, 2000) ?? ''}`;

export class OwnRequests {
  private readonly asksByPath = new Map<string, number>();
  /** Those that are open. The value is false for a poll. */
  private readonly open = new Map<BrowserRequest, boolean>();
  /** For each request, what went wrong, or undefined once it has been answered. A page may try again by itself. */
  private readonly faults = new Map<string, string | undefined>();
  /** The requests for data whose latest answer was a 401 or a 403, for people. */
  private readonly denials = new Map<string, string>();
  private askedForData = false;
  private refused: string | undefined;

  constructor(private readonly pageUrl: string) {}

  get awaited(): string | undefined {
    return [...this.open].find(([, isAwaited]) => isAwaited)?.[0].url;
  }

  /** The first transient fault that the page did not get over, for people. */
  get fault(): string | undefined {
    return [...this.faults.values()].find((fault) => fault !== undefined);
  }

  /** The first of its scripts that the site refused, for people. Only a page that stays empty lacks it. */
  get refusedScript(): string | undefined {
    return this.refused;
  }

  /** The first of its data that the site denied it, for people. */
  get deniedData(): string | undefined {
    return [...this.denials.values()][0];
  }

  get hasAskedForData(): boolean {
    return this.askedForData;
  }

  /** Returns false if the page is only polling. */
  begin(request: BrowserRequest): boolean {
    const path = request.url.split('?', 1)[0]!;
    const asks = (this.asksByPath.get(path) ?? 0) + 1;
    this.asksByPath.set(path, asks);
    if (request.builds && isSameSite(request.url, this.pageUrl)) {
      this.open.set(request, asks <= MAX_ASKS_OF_A_PATH);
      this.askedForData ||= request.builds === 'data';
    }
    return asks <= MAX_ASKS_OF_A_PATH;
  }

  noteStatus(request: BrowserRequest, status: number): void {
    const { url, builds } = request;
    if (!builds || !isSameSite(url, this.pageUrl)) return;
    const answer = `${url} (status ${status})`;
    if (builds === 'script' && status >= 400) this.refused ??= answer;
    else if (isDenial(status)) this.denials.set(keyOf(request), answer);
    else this.denials.delete(keyOf(request));
  }

  /** For a request whose end says nothing of the page. */
  drop(request: BrowserRequest): void {
    this.open.delete(request);
  }

  end(request: BrowserRequest, fault: string | undefined): void {
    if (!this.open.delete(request)) return;
    const key = keyOf(request);
    if (fault === undefined) this.faults.set(key, undefined);
    else if (!this.faults.has(key)) this.faults.set(key, `${request.url} (${fault.replace(/\.$/, '')})`);
  }
}
