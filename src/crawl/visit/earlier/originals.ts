// The earlier job's responses that this job's revisit records refer to.
import { DraglineError } from '../../../base/errors.js';
import type { Response } from '../../../fetch/exchange.js';
import type { ArchiveChain } from '../../../job/archive/archive-chain.js';
import { MAX_JOBS_BACK } from '../../../job/rounds.js';
import { withoutRoute } from '../../../policy/identity.js';
import { type PageRecord, isSuccess } from '../../../record.js';
import type { Original } from '../../../warc/format.js';
import { type WarcHead, httpHeader } from '../../../warc/reader.js';

/** The archive's readers take these from the original, so a response that differs in one is stored whole. */
const HEADERS_READ = ['content-type', 'content-encoding', 'content-disposition', 'refresh', 'x-robots-tag'];

/** Returns undefined if the body can no longer be had, or is too far back, so that it is archived again. */
export async function originalHeadOf(archives: ArchiveChain, record: PageRecord): Promise<WarcHead | undefined> {
  if (!record.warc) return undefined;
  try {
    const { read, jobsBack } = await archives.findResponse(record);
    return jobsBack < MAX_JOBS_BACK ? read : undefined;
  } catch (error) {
    if (error instanceof DraglineError) return undefined;
    throw error;
  }
}

export const asOriginal = ({ fields }: WarcHead, isNotModified: boolean): Original => ({
  date: fields['warc-date']!,
  url: fields['warc-target-uri'],
  recordId: fields['warc-record-id'],
  payloadDigest: fields['warc-payload-digest'],
  isNotModified,
});

/** Returns the original if the server has sent the earlier record's body again. A revisit is found by its URL alone. */
export async function originalOfRepeat(
  archives: ArchiveChain,
  { headers }: Response,
  { url, method, status, digest, bytes }: PageRecord,
  before: PageRecord,
): Promise<Original | undefined> {
  if (method !== undefined || url !== withoutRoute(url) || !isSuccess(status) || !bytes) return undefined;
  if (status !== before.status || digest !== before.digest) return undefined;
  const head = await originalHeadOf(archives, before);
  const isSame = head && HEADERS_READ.every((name) => httpHeader(head, name) === headers[name]);
  return isSame ? asOriginal(head, false) : undefined;
}
