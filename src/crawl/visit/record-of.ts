// What a record is made of.
import type { Response } from '../../fetch/exchange.js';
import { mediaTypeOf } from '../../page/media-type.js';
import { type Failure, isBlocking } from '../../policy/failure.js';
import { type PageRecord, isSuccess } from '../../record.js';
import type { QueuedUrl } from '../../store/lease.js';
import { type Content, withTruncated } from './content.js';
import type { Handled } from './hooks/handler.js';

const MAX_MESSAGE_LENGTH = 2000;

/** The try at a URL that gives its record. */
export interface LastTry {
  url: QueuedUrl;
  startedAt: number;
  endedAt: number;
  attempts: number;
  passwordForm?: true;
}

interface RecordParts {
  response?: Response;
  content?: Content;
  handled?: Handled;
  /** Its `status` is that of the answer which kept this URL from being requested. */
  failure?: Failure & { status?: number };
}

export function recordOf(lastTry: LastTry, { response, content, handled, failure }: RecordParts): PageRecord {
  const { url, startedAt, endedAt, attempts } = lastTry;
  // Of a checked link only as much is read as the check needs, so its size would depend on the timing.
  const whole = response?.digest !== undefined && url.role !== 'check' ? response : undefined;
  const record: PageRecord = {
    url: url.url,
    depth: url.depth,
    via: url.via,
    outcome: outcomeOf(failure),
    status: response?.status ?? failure?.status,
    contentType: response && mediaTypeOf(response.headers['content-type']),
    charset: undefined,
    bytes: whole?.bytes,
    title: undefined,
    fetchedAt: new Date(startedAt).toISOString(),
    durationMs: endedAt - startedAt,
    attempts,
  };
  if (url.request && url.request.method !== 'GET') {
    record.method = url.request.method;
    record.requestBody = url.request.body;
  }
  if (url.role === 'asset' || url.role === 'check') record.role = url.role;
  if (lastTry.passwordForm && url.role === 'page') record.passwordForm = true;
  if (whole) record.digest = whole.digest;
  if (response && isSuccess(response.status)) {
    record.etag = response.headers.etag;
    record.lastModified = response.headers['last-modified'];
    if (response.headers['vary'] !== undefined) record.vary = variedBy(response.headers['vary']);
  }
  if (content?.redirect) record.redirect = content.redirect.to;
  if (response?.ruleLine) record.ruleLine = response.ruleLine;
  Object.assign(record, content?.fields);
  // Selectors are for pages. Some sites answer for a missing image with a page, whose rows would then come twice.
  if (url.role === 'asset' && record.data !== undefined) delete record.data;
  if (handled?.data !== undefined) record.data = handled.data;
  if (handled?.usedCutPart) record.truncated = withTruncated(record, ['data']).truncated;
  if (failure) record.error = { code: failure.code, message: failure.message.slice(0, MAX_MESSAGE_LENGTH) };
  return record;
}

function outcomeOf(failure: Failure | undefined): PageRecord['outcome'] {
  if (!failure) return 'fetched';
  return isBlocking(failure.code) ? 'blocked' : 'failed';
}

/** The coding is left out, since a body is compared after decompression. */
function variedBy(vary: string): string[] | undefined {
  const names = vary
    .toLowerCase()
    .match(/[^,\s]+/g)
    ?.filter((name) => name !== 'accept-encoding');
  return names?.length ? names : undefined;
}
