// What the exports that write bodies as files have in common: which responses there are, and copying one out.
import { DiskMap } from '../../../base/disk-map.js';
import { usageError } from '../../../base/errors.js';
import { mediaTypeOf } from '../../../page/media-type.js';
import { resolveLocation } from '../../../page/resolve.js';
import { rendersAnyPage } from '../../../options/settings.js';
import { identityOf, pathOf, withoutRoute } from '../../../policy/identity.js';
import { isRedirect } from '../../../policy/retry.js';
import { type PageRecord, isSuccess } from '../../../record.js';
import { httpHeader, statusOf } from '../../../warc/reader.js';
import type { ArchivedBodies } from '../../archive/archived-bodies.js';
import { exchangesIn } from '../../archive/archived-exchanges.js';
import type { OpenedJob } from '../../opened-job.js';
import type { StagedOutput } from '../staged-output.js';
import { readCopies } from '../../inheritance/copies.js';

const MAX_UNSTREAMED_BYTES = 4_000_000;
const PARTIAL_CONTENT = 206;
const NO_BODY = new Set([204, 205]);

/** The part of a record that these exports use. */
export type ArchivedResponse = Pick<
  PageRecord,
  | 'url'
  | 'via'
  | 'role'
  | 'method'
  | 'status'
  | 'redirect'
  | 'contentType'
  | 'charset'
  | 'bytes'
  | 'digest'
  | 'warc'
  | 'renderedWarc'
> & {
  /** True for a 2xx whose body was read to its end. */
  hasBody: boolean;
  /** An earlier record has the same URL but for its `#/` route, so the server sent both the same file. */
  isAnotherRoute?: true;
};

export function assertArchived({ settings, label }: OpenedJob): void {
  if (!settings.warc) throw usageError(`${label} kept no archive. Crawl again with --fresh and --warc.`);
}

const isWholeSuccess = (status: number): boolean =>
  isSuccess(status) && status !== PARTIAL_CONTENT && !NO_BODY.has(status);

function responseOf(record: PageRecord): ArchivedResponse {
  const { url, via, role, method, status, redirect, contentType, charset, bytes, digest, warc, renderedWarc } = record;
  const hasBody = isWholeSuccess(status!) && digest !== undefined;
  return { url, via, role, method, status, redirect, contentType, charset, bytes, digest, warc, renderedWarc, hasBody };
}

/** The first answer to each GET that a rendered page made, unless `listed` has its identity. */
async function* pagesOwnRequests(job: OpenedJob, listed: DiskMap<true>): AsyncGenerator<ArchivedResponse> {
  for await (const { url, method, head, location } of exchangesIn(job)) {
    if (method !== 'GET' || head.fields['warc-type'] !== 'response' || pathOf(url) === '/robots.txt') continue;
    const status = statusOf(head);
    const hasBody = isWholeSuccess(status) && !('warc-truncated' in head.fields);
    const redirect = isRedirect(status) ? resolveLocation(httpHeader(head, 'location') ?? '', url) : undefined;
    if (!hasBody && redirect === undefined) continue;
    if (!listed.add(identityOf(url, job.settings.ignoreParam), true)) continue;
    const contentType = mediaTypeOf(httpHeader(head, 'content-type'));
    yield { url, status, redirect, contentType, warc: location, hasBody };
  }
}

/** Yields each URL's latest record or inherited copy, and then what rendered pages asked for that has no record. */
export async function* archivedResponses(job: OpenedJob, bodies: ArchivedBodies): AsyncGenerator<ArchivedResponse> {
  const { ignoreParam } = job.settings;
  const hasRendered = rendersAnyPage(job.settings) || 'rendered' in (await job.store.summary()).counts;
  const listed = hasRendered ? new DiskMap<true>() : undefined;
  try {
    for await (const batch of readCopies(job)) {
      for (const record of batch) {
        if (!bodies.holds(record)) continue;
        const response = responseOf(record);
        const isOnlyChecked = record.role === 'check' && !response.hasBody;
        const isListable = listed && record.method === undefined && !isOnlyChecked;
        if (isListable && !listed.add(identityOf(withoutRoute(record.url), ignoreParam), true))
          response.isAnotherRoute = true;
        yield response;
      }
    }
    if (listed) yield* pagesOwnRequests(job, listed);
  } finally {
    listed?.close();
  }
}

/** Writes the body unchanged. */
export async function copyBody(
  bodies: ArchivedBodies,
  response: ArchivedResponse,
  staged: StagedOutput,
  name: string,
): Promise<void> {
  if ((response.bytes ?? Infinity) <= MAX_UNSTREAMED_BYTES) {
    const { body } = await bodies.read(response);
    staged.add(name, body);
    return;
  }
  const write = staged.begin(name);
  for await (const piece of bodies.pieces(response)) await write(piece);
}
