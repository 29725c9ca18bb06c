// All that a running page can do to the outside world. The crawl provides it, and so applies its own rules.
import type { Socket } from 'node:net';
import type { StoredCookie } from '../fetch/cookies/cookies-file.js';
import type { Headers } from '../fetch/exchange.js';

export interface PageRequest {
  url: string;
  method: string;
  headers: [name: string, value: string][];
  payload: Buffer | undefined;
  /** `code` is scripts and styles; `media` is images, fonts, sound and video. */
  kind: 'code' | 'media' | 'other';
}

export interface PageReply {
  status: number;
  headers: Headers;
  /** After decompression. */
  body: Buffer;
}

export interface PageNetwork {
  /** One request; Chromium follows a redirect by asking again. Nothing if it failed or was refused. */
  fetch(request: PageRequest): Promise<PageReply | undefined>;
  tunnel(url: URL): Promise<Socket>;
  /** The cookies of a URL's host, on any path. */
  cookiesOf(url: string): Promise<StoredCookie[]>;
  /** `line` is as in `Set-Cookie`. */
  storeCookie(url: string, line: string): void;
}
