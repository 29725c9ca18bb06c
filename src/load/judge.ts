// Gets an answer together with its verdict. Looking at a body never changes what the request's caller gets back.
import type { BodyUse, FetchResult, Response, ResponseHead } from '../fetch/exchange.js';
import { BOT_CHECK_BYTES, mayBeBotCheck } from '../policy/bot-checks.js';
import { type SessionSigns, THE_PAGE, type Verdict, isHtml, verdictOn } from '../policy/verdict.js';
import { redirectIn } from './answer.js';
import type { Request } from './requester.js';

/** A log-in page is small, so no more than this of a body is searched. */
const SESSION_BYTES = 2 * 1024 * 1024;
/** A body that only the verdict wants must not hold up a link check for long. */
const EXTRA_BODY_MS = 5000;

export interface Judged {
  result: FetchResult;
  /** `THE_PAGE` if there was no response. */
  verdict: Verdict;
  /** The number of the session, if the request carried a secret. */
  session?: number | undefined;
}

export interface Signs extends SessionSigns {
  /** Whether `--logged-out` is looked for in such a body. */
  searches(head: ResponseHead): boolean;
}

function isEvidence(head: ResponseHead, session: Signs | undefined): boolean {
  if (session?.searches(head)) return true;
  return mayBeBotCheck(head.status) && isHtml(head.headers);
}

function withoutBody(response: Response, wanted: 'skip' | 'count'): Response {
  response.body?.free();
  return { ...response, body: undefined, ...(wanted === 'skip' && { bytes: 0, digest: undefined }) };
}

export async function sendAndJudge(
  request: Request,
  send: (request: Request) => Promise<FetchResult>,
  session?: Signs,
): Promise<Judged> {
  const { url } = request;
  let unwanted: 'skip' | 'count' | undefined;
  const bodyUse = (head: ResponseHead): BodyUse => {
    const wanted = request.bodyUse(head);
    unwanted = (wanted === 'skip' || wanted === 'count') && isEvidence(head, session) ? wanted : undefined;
    if (unwanted === undefined) return wanted;
    if (unwanted === 'count') return 'keep';
    return { prefixBytes: session ? SESSION_BYTES : BOT_CHECK_BYTES, withinMs: EXTRA_BODY_MS };
  };
  const result = await send({ ...request, bodyUse });
  if (result.kind !== 'response') return { result, verdict: THE_PAGE };
  const kept = result.body && isEvidence(result, session) ? result.body : undefined;
  const body = kept?.inMemory ?? (session && (await kept?.read())?.subarray(0, SESSION_BYTES));
  const evidence = { url, status: result.status, headers: result.headers, body, target: redirectIn(result, url) };
  const verdict = verdictOn(evidence, session);
  return { result: unwanted ? withoutBody(result, unwanted) : result, verdict };
}
