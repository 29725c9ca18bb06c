// The request for a queued URL, which says how much of the body is worth downloading.
import type { BodyUse, ResponseHead } from '../../fetch/exchange.js';
import { isSuccess } from '../../record.js';
import type { QueuedUrl } from '../../store/lease.js';
import type { Request } from '../hosts/requester.js';
import type { Recollection } from './earlier-job.js';

export interface BodyNeeds {
  /** Whether anything reads a 2xx body of this Content-Type. */
  isRead(contentType: string | undefined): boolean;
  archives: boolean;
}

export function requestFor(
  { url, role }: QueuedUrl,
  isPage: boolean,
  earlier: Recollection | undefined,
  needs: BodyNeeds,
): Request {
  const bodyUse = ({ status, headers }: ResponseHead): BodyUse => {
    if (role === 'check' && !isPage) return 'skip';
    return isSuccess(status) && needs.isRead(headers['content-type']) ? 'keep' : 'count';
  };
  return { url, headers: earlier?.conditions, bodyUse, keepWire: needs.archives };
}
