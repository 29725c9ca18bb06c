// Answers a request from bytes that are at hand, exactly as the fetcher would have if they had come over the network.
import { BodyReader, type ReadBody } from './body/body-reader.js';
import { Spool } from './body/spool.js';
import type { FetchRequest, FetchResult, FetchSettings } from './exchange.js';
import { FetchError } from './fetch-error.js';
import { responseOf } from './http/response.js';
import { defaultFields, outgoingRequest } from './message/request-head.js';
import { parseHead, type ReceivedHead } from './message/response-head.js';

export interface StoredResponse {
  /** In HTTP/1 form, as latin1. */
  httpHead: string;
  /** Unchunked, but still in its content coding. */
  payload: Buffer;
}

type Settings = Pick<FetchSettings, 'userAgent' | 'maxBytes' | 'spoolDir'>;

type Request = Omit<FetchRequest, 'allowPrivate'>;

const NO_FLOW = { pause() {}, resume() {} };

function readBody(head: ReceivedHead, payload: Buffer, request: Request, settings: Settings): Promise<ReadBody> {
  return new Promise((onBody, onBodyError) => {
    const { spoolDir } = settings;
    const { keepWire = false, maxBytes = settings.maxBytes } = request;
    const use = request.bodyUse(head);
    if (use === 'skip') {
      const wireBody = keepWire ? new Spool(spoolDir).finish() : undefined;
      return onBody({ bytes: 0, isWhole: false, digest: undefined, body: undefined, wireBody });
    }
    const reader = new BodyReader(head, { use, maxBytes, keepWire, spoolDir }, NO_FLOW, { onBody, onBodyError });
    if (payload.length > 0) reader.write(payload);
    reader.end();
  });
}

/** Rejects only when a body cannot be written to disk. */
export async function answerFrom(stored: StoredResponse, request: Request, settings: Settings): Promise<FetchResult> {
  try {
    const outgoing = outgoingRequest(request, defaultFields(settings.userAgent), undefined);
    const head = parseHead(stored.httpHead, outgoing.method);
    return responseOf(outgoing, head, await readBody(head, stored.payload, request, settings), undefined);
  } catch (error) {
    if (error instanceof FetchError) return { kind: 'failure', code: error.code, message: error.message };
    throw error;
  }
}
