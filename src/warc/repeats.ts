// Rendered pages ask for the same things again and again. A response that repeats an earlier one is written as a revisit
// record. That is decided as the records are written, so the original is always earlier in the same writer's files, and
// no crash can keep a revisit while it cuts off the original.
import { createHash } from 'node:crypto';
import { BoundedCache } from '../base/bounded-cache.js';
import type { Body } from '../fetch/exchange.js';
import { isRedirect } from '../policy/retry.js';
import { type Original, revisitMember } from './format.js';
import type { WarcLocation } from './location.js';
import type { PackedExchange } from './pack.js';
import { type WarcHead, hasPayload, headOfMember, httpHeader, requestInMember, statusOf } from './reader.js';

const REMEMBERED_RESPONSES = 50_000;
/** A response whose heads are longer than this, compressed, is simply stored again. */
const HEAD_BYTES = 8192;

export interface Repeat {
  /** The gzip member to write in place of the response. */
  revisit?: Buffer;
  /** To be called with the location of a response that is the first of its kind. */
  remember?: (location: WarcLocation) => void;
}

async function startOf(member: Body): Promise<Buffer> {
  if (member.inMemory) return member.inMemory.subarray(0, HEAD_BYTES);
  for await (const piece of member.stream()) return (piece as Buffer).subarray(0, HEAD_BYTES);
  return Buffer.alloc(0);
}

/** A redirect says what matters in its head, and an empty body takes no room. */
const isWorthSharing = (head: WarcHead): boolean =>
  head.fields['warc-type'] === 'response' &&
  head.fields['warc-truncated'] === undefined &&
  !isRedirect(statusOf(head)) &&
  hasPayload(head);

/** Equal for two exchanges if either response can stand for the other. */
function keyOf(requestMember: Uint8Array, head: WarcHead): string {
  const { url, method, body } = requestInMember(requestMember);
  const headers = ['content-type', 'content-encoding', 'content-range'].map((name) => httpHeader(head, name));
  return createHash('sha1')
    .update(JSON.stringify([method, url, statusOf(head), headers, head.fields['warc-payload-digest']]))
    .update(body ?? '')
    .digest('base64');
}

/** Use one only with a single writer, and only until that writer's files are cut back. */
export class Repeats {
  /** As JSON, because the fields are slices that would keep each record's whole head in memory. */
  private readonly originals = new BoundedCache<string>(REMEMBERED_RESPONSES);

  async lookUp({ request, response }: PackedExchange): Promise<Repeat> {
    const head = headOfMember(await startOf(response));
    if (!head || !isWorthSharing(head)) return {};
    const { fields } = head;
    const date = fields['warc-date']!;
    const recordId = fields['warc-record-id']!;
    const key = keyOf(request, head);
    const original = this.originals.get(key);
    if (original === undefined) {
      const payloadDigest = fields['warc-payload-digest'];
      return {
        remember: (location) => this.originals.set(key, JSON.stringify({ date, recordId, payloadDigest, location })),
      };
    }
    const heads = {
      url: fields['warc-target-uri']!,
      date,
      responseHead: Buffer.from(head.httpHead, 'latin1'),
      truncated: false,
      address: fields['warc-ip-address'],
      revisitOf: JSON.parse(original) as Original,
    };
    return { revisit: revisitMember(heads, recordId) };
  }
}
