// Which faults are transient, and how long to wait before the next try.
import type { ErrorCode } from './failure.js';

const FIRST_WAIT_MS = 1000;
const MAX_WAIT_MS = 300_000;
const MAX_PAUSE_MS = 3_600_000;

/** The longest pause or Crawl-delay that the crawl waits out for a host outside the scope. */
export const MAX_OUTSIDE_WAIT_MS = 60_000;
export const MAX_OUTSIDE_BACKOFF_MS = 5000;

export const isNetworkError = (code: ErrorCode): boolean =>
  code === 'connection' || code === 'timeout' || code === 'dns';

/** A gateway or CDN says that the site behind it does not answer. 520 to 530 are Cloudflare's. */
export const isGatewayError = (status: number): boolean =>
  (status >= 502 && status <= 504) || (status >= 520 && status <= 530);

export const isTransientStatus = (status: number): boolean =>
  status === 408 || status === 429 || status === 500 || isGatewayError(status);

/** The server says that it has too much to do. */
export const isOverloaded = (status: number): boolean => status === 429 || status === 503;

export const isRedirect = (status: number): boolean =>
  (status >= 301 && status <= 303) || status === 307 || status === 308;

export const retryWaitMs = (failedTries: number): number =>
  Math.min(FIRST_WAIT_MS * 2 ** (failedTries - 1), MAX_WAIT_MS);

/** All three forms of RFC 9110 §5.6.7 are in GMT, though asctime's does not say so. */
export const parseHttpDate = (text: string): number =>
  /[a-z]{3}.*\d:\d/i.test(text) ? Date.parse(/(?:GMT|UTC|[+-]\d{4})$/.test(text) ? text : `${text} GMT`) : Number.NaN;

/**
 * The pause that a response asks for (RFC 9110 §10.2.3), up to an hour. A date is taken against the response's own
 * `Date`, so that it does not matter whose clock is wrong.
 */
export function pauseAskedMs(headers: Record<string, string | undefined>, now: number, maxMs = MAX_PAUSE_MS): number {
  const value = headers['retry-after']?.trim();
  if (!value) return 0;
  const seconds = /^(\d+(?:\.\d+)?)(?:\s*,|$)/.exec(value)?.[1];
  const pauseMs =
    seconds === undefined ? parseHttpDate(value) - (parseHttpDate(headers.date ?? '') || now) : Number(seconds) * 1000;
  return pauseMs > 0 ? Math.min(Math.ceil(pauseMs), maxMs) : 0;
}
