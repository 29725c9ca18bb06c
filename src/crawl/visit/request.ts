// The request for a queued URL, which also says how much of the body is worth downloading.
import type { BodyUse, ResponseHead } from '../../fetch/exchange.js';
import { outsideBodyUse } from '../../load/outside-page.js';
import type { Request } from '../../load/requester.js';
import { withoutRoute } from '../../policy/identity.js';
import { refererOf } from '../../policy/request.js';
import { isHtml } from '../../policy/verdict.js';
import { isSuccess } from '../../record.js';
import type { QueuedUrl } from '../../store/lease.js';
import type { Recollection } from './earlier/earlier-job.js';

export interface BodyNeeds {
  /** Whether anything reads a 2xx body of this Content-Type. */
  isRead(contentType: string | undefined, url: string): boolean;
  archives: boolean;
  /** A 404 may be an app's shell. */
  renders: boolean;
}

/** A browser says which page needs an asset, and some servers insist on that. */
function refererFor({ url, role, trail, via }: QueuedUrl): [string, string][] {
  const page = trail?.referrer ?? via;
  const referer = role === 'asset' && page !== undefined ? refererOf(page, url) : undefined;
  return referer === undefined ? [] : [['Referer', referer]];
}

export function requestFor(queued: QueuedUrl, earlier: Recollection | undefined, needs: BodyNeeds): Request {
  const { role, request } = queued;
  const url = withoutRoute(queued.url);
  const bodyUse = (head: ResponseHead): BodyUse => {
    if (role === 'check') return outsideBodyUse(head);
    if (head.status === 404) return needs.renders && role === 'page' && isHtml(head.headers) ? 'keep' : 'count';
    return isSuccess(head.status) && needs.isRead(head.headers['content-type'], url) ? 'keep-undigested' : 'count';
  };
  const headers = [...refererFor(queued), ...(request?.headers ?? []), ...(earlier?.conditions ?? [])];
  return {
    url,
    method: request?.method,
    payload: request?.body === undefined ? undefined : Buffer.from(request.body),
    headers: headers.length > 0 ? headers : undefined,
    bodyUse,
    keepWire: needs.archives,
  };
}
