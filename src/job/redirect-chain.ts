// Where a URL leads once its redirects are followed. Chains advance together, one batch of look-ups for each hop.
import type { MalformedLink } from '../page/reading.js';
import { type Target, targetOfRecord } from '../policy/candidate.js';
import type { Failure } from '../policy/failure.js';
import { requestAfterRedirect } from '../policy/request.js';
import { MAX_REDIRECTS } from '../policy/traps.js';
import type { PageNotes, PageRecord } from '../record.js';
import type { UrlState } from '../store/store.js';
import type { OpenedJob } from './opened-job.js';
import type { RecordKey } from './records.js';

/**
 * These limit the memory of one look-up, since a record can hold a page's text, and its notes hold all of its links.
 */
const URLS_AT_ONCE = 256;
const URLS_WITH_NOTES_AT_ONCE = 64;

/** Causes that no record has, because only the report finds them. */
type ReportErrorCode = NonNullable<MalformedLink['error']>['code'];

/** A URL that does not work, and why. */
export interface DeadEnd {
  url: string;
  status?: number;
  error?: Failure | { code: ReportErrorCode; message: string };
}

export type Hop = DeadEnd &
  Pick<
    PageRecord,
    | 'method'
    | 'requestBody'
    | 'outcome'
    | 'redirect'
    | 'via'
    | 'role'
    | 'challenge'
    | 'noindex'
    | 'ruleLine'
    | 'contentType'
  >;

export interface RedirectChain {
  /** The URL itself, then each that it redirects to, as far as they have records. */
  hops: Hop[];
  /** In a loop, the index of the hop that the last one redirects to. */
  loopsTo?: number;
  /** The anchors of the last hop, if they were asked for and are known. */
  anchors?: PageNotes['anchors'];
  /** With anchors: a redirect on the way has a fragment, so a link's own is never looked for. */
  setsFragment?: true;
}

export const hopOf = ({
  url,
  method,
  requestBody,
  status,
  error,
  outcome,
  redirect,
  via,
  role,
  challenge,
  noindex,
  ruleLine,
  contentType,
}: PageRecord): Hop => ({
  url,
  method,
  requestBody,
  status,
  error,
  outcome,
  redirect,
  via,
  role,
  challenge,
  noindex,
  ruleLine,
  contentType,
});

/** To whoever follows a link, a page that only refreshes is a redirect too. */
export const visitorsHopOf = (record: PageRecord): Hop =>
  record.refreshesTo === undefined ? hopOf(record) : { ...hopOf(record), redirect: record.refreshesTo };

export const isBroken = ({ outcome, status = 0 }: Hop): boolean => outcome === 'failed' || status >= 400;

export const leadsOn = (hop: Hop): boolean => hop.redirect !== undefined && !isBroken(hop);

/** Asks once for each distinct request, and keeps only what `keep` takes from each answer. */
export async function lookUpRequests<Kept>(
  { store, settings }: OpenedJob,
  requests: RecordKey[],
  keep: (state: UrlState) => Kept,
  notes = false,
): Promise<(Kept | undefined)[]> {
  const all = requests.map((request) => targetOfRecord(request, settings.ignoreParam));
  const keyOf = ({ url, id }: Target): string => `${url} ${id}`;
  const distinct = [...new Map(all.map((target) => [keyOf(target), target])).values()];
  const atOnce = notes ? URLS_WITH_NOTES_AT_ONCE : URLS_AT_ONCE;
  const found = new Map<string, Kept>();
  for (let from = 0; from < distinct.length; from += atOnce) {
    const targets = distinct.slice(from, from + atOnce);
    for (const [n, state] of (await store.lookUp(targets, { notes })).entries())
      if (state) found.set(keyOf(targets[n]!), keep(state));
  }
  return all.map((target) => found.get(keyOf(target)));
}

/** The same for GETs, by URL. It leaves out those that the job has not seen. */
export async function lookUpEach<Kept>(
  job: OpenedJob,
  urls: Iterable<string>,
  keep: (state: UrlState) => Kept,
  notes = false,
): Promise<Map<string, Kept>> {
  const requests = [...new Set(urls)].map((url) => ({ url }));
  const kept = await lookUpRequests(job, requests, keep, notes);
  return new Map(requests.flatMap(({ url }, n) => (kept[n] === undefined ? [] : [[url, kept[n]]])));
}

/** A 307 or 308 hands a POST on to its target. */
function nextRequest({ hops }: RedirectChain): RecordKey {
  const { redirect, method, requestBody, status = 303 } = hops.at(-1)!;
  const next = method === undefined ? undefined : requestAfterRedirect({ method, body: requestBody }, status);
  return { url: redirect!, method: next?.method, requestBody: next?.body };
}

/** A refresh drops the link's fragment, so the search for anchors ends at its page. */
const firstStep =
  (withAnchors: boolean) =>
  ({ record, notes }: UrlState): RedirectChain | undefined =>
    record && {
      hops: [(withAnchors ? hopOf : visitorsHopOf)(record)],
      anchors: notes?.anchors,
      setsFragment: notes?.setsFragment,
    };

/** Extends each chain to its end. */
export async function follow(job: OpenedJob, chains: RedirectChain[], withAnchors = false): Promise<void> {
  const isOpen = ({ hops }: RedirectChain): boolean => leadsOn(hops.at(-1)!) && hops.length <= MAX_REDIRECTS;
  for (let open = chains.filter(isOpen); open.length > 0;) {
    const steps = await lookUpRequests(job, open.map(nextRequest), firstStep(withAnchors), withAnchors);
    open = open.filter((chain, n) => {
      const step = steps[n];
      if (!step) return false;
      const hop = step.hops[0]!;
      // A POST that redirects to a GET of its own URL is no loop.
      const earlier = chain.hops.findIndex(({ url, method }) => url === hop.url && method === hop.method);
      if (earlier >= 0) {
        chain.loopsTo = earlier;
        return false;
      }
      chain.hops.push(hop);
      chain.anchors = step.anchors;
      chain.setsFragment ??= step.setsFragment;
      return isOpen(chain);
    });
  }
}

/** The chain of each URL, or undefined for one that has no record. */
export async function chainsFrom(
  job: OpenedJob,
  urls: Iterable<string>,
  withAnchors = false,
): Promise<Map<string, RedirectChain | undefined>> {
  const chains = await lookUpEach(job, urls, firstStep(withAnchors), withAnchors);
  await follow(
    job,
    [...chains.values()].filter((chain) => chain !== undefined),
    withAnchors,
  );
  return chains;
}

const looping = ({ url, status }: Hop, message: string): DeadEnd => ({
  url,
  status,
  error: { code: 'redirect-loop', message },
});

/** Every chain into one loop gives the same dead end: the URL by which the crawl entered it. */
export function deadEndOf({ hops, loopsTo }: RedirectChain): DeadEnd | undefined {
  if (loopsTo !== undefined) {
    const loop = hops.slice(loopsTo).sort((a, b) => (a.url < b.url ? -1 : 1));
    const entrance = loop.find(({ via }) => !loop.some(({ url }) => url === via)) ?? loop[0]!;
    return looping(entrance, 'Its redirects lead back to it.');
  }
  const last = hops.at(-1)!;
  if (isBroken(last)) return { url: last.url, status: last.status, error: last.error };
  if (leadsOn(last) && hops.length > MAX_REDIRECTS)
    return looping(hops[0]!, `It leads to more than ${MAX_REDIRECTS} redirects in a row.`);
  return undefined;
}
