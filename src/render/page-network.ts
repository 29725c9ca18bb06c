// A rendered page's only way to the outside world. The crawl implements it, so the crawl's rules apply to the page.
import type { Socket } from 'node:net';
import type { StoredCookie } from '../fetch/cookies/cookies-file.js';
import type { CookieMode, Headers } from '../fetch/exchange.js';

export interface BrowserRequest {
  url: string;
  method: string;
  headers: [name: string, value: string][];
  payload: Buffer | undefined;
  /** `code` is scripts and styles; `media` is what no text depends on: images, fonts, sound, video, a router's prefetches. */
  kind: 'code' | 'media' | 'other';
  /** Set if the page may be built from the reply. It is not for a style, a beacon, a prefetch or an event stream. */
  builds: 'script' | 'data' | undefined;
  /** A frame or a window of another site made it. */
  isForeign?: boolean;
  cookies?: CookieMode;
}

export interface PageReply {
  status: number;
  headers: Headers;
  /** After decompression. */
  body: Buffer;
}

export interface PageNetwork {
  /** For how long the page's requests have waited for their host's pace. That time is not the page's. */
  readonly heldMs: number;
  /** The URL of a script or of data that the page has asked its own site for, and is still waiting for. */
  readonly awaited: string | undefined;
  /** Returns undefined if the request failed or was refused. Chromium follows a redirect by calling this again. */
  fetch(request: BrowserRequest): Promise<PageReply | undefined>;
  tunnel(url: URL): Promise<Socket>;
  /** The cookies of a URL's host, on any path. */
  cookiesOf(url: string): Promise<StoredCookie[]>;
  /** `line` is as in `Set-Cookie`. */
  storeCookie(url: string, line: string): void;
}
