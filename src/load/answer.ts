// What a request came to, once a stop has been ruled out.
import type { FetchResult, Response } from '../fetch/exchange.js';
import { resolveLocation } from '../page/resolve.js';
import { withoutRoute } from '../policy/identity.js';
import { isNetworkError, isRedirect, isTransientStatus } from '../policy/retry.js';

/** A whole response, or the reason why there was none. */
export type Answer = Exclude<FetchResult, { kind: 'aborted' }>;

/** Whether another try might end differently. */
export const isTransient = (answer: Answer): boolean =>
  answer.kind === 'response' ? isTransientStatus(answer.status) : isNetworkError(answer.code);

/** For people. */
export const faultIn = (answer: Answer): string =>
  answer.kind === 'response' ? `status ${answer.status}` : answer.message;

/** Returns undefined if the response is no redirect, or names no valid target. */
export const redirectIn = ({ status, headers }: Response, url: string): string | undefined =>
  isRedirect(status) && headers.location ? resolveLocation(headers.location, withoutRoute(url)) : undefined;

export function freeBodies(result: FetchResult): void {
  if (result.kind !== 'response') return;
  result.body?.free();
  result.wire?.body.free();
}
