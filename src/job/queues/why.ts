// What became of one URL, and how the crawl came to it.
import { counted, formatCount } from '../../base/units.js';
import { type AsideReason, type Target, targetOf, targetOfRecord } from '../../policy/candidate.js';
import type { PageRecord } from '../../record.js';
import type { PendingUrl, UrlState } from '../../store/store.js';
import type { OpenedJob } from '../opened-job.js';
import { nonGetRecords } from '../records.js';
import { pendingUrls, typedUrlIn } from './frontier.js';
import { blockOn, whyUnseen } from './why-unseen.js';

const MAX_CHAIN = 10_000;
const MAX_COUNTED_AHEAD = 50_000;
/** A POST cannot be looked up by its URL alone. The search for one ends after this, however large the job is. */
const SEARCH_MS = 200;

const SET_ASIDE: Record<AsideReason, string> = {
  endless:
    'only pages with nothing new lead to it, and many URLs like it showed nothing new. Resume with --exhaustive to fetch them all.',
  nofollow: 'only pages that say nofollow lead to it. Resume with --ignore-nofollow to follow their links.',
  unsafe: 'a request for it might change something on the site, since the crawl has a session.',
};

/** What became of one URL. */
export interface Explanation {
  url: string;
  /** `cut` is beyond the depth limit. `rejected` would be refused if a page linked to it; `unseen` would not. */
  state: PageRecord['outcome'] | 'pending' | 'aside' | 'deleted' | 'cut' | 'rejected' | 'unseen';
  /** The state in words, with the rule, the error or the position in the queue. */
  reason: string;
  /** The links that lead to it, from a seed down to the URL itself. Empty if the crawl has not come to it. */
  chain: string[];
  record?: PageRecord;
}

/** The state of a request to the target's URL that is no GET. */
async function stateOfPost(job: OpenedJob, target: Target, giveUpAt: number): Promise<UrlState | undefined> {
  const { ignoreParam } = job.settings;
  const isSameUrl = ({ url }: { url: string }): boolean => targetOf(url, ignoreParam).id === target.id;
  for await (const records of nonGetRecords(job)) {
    const record = records.find(isSameUrl);
    if (record) return (await job.store.lookUp([targetOfRecord(record, ignoreParam)]))[0];
    if (performance.now() > giveUpAt) break;
  }
  for await (const urls of pendingUrls(job, { queue: target.url })) {
    const pending = urls.find((each) => each.request && isSameUrl(each));
    if (pending) return (await job.store.lookUp([pending]))[0];
    if (performance.now() > giveUpAt) break;
  }
  return undefined;
}

async function chainTo(job: OpenedJob, url: string, state: UrlState, giveUpAt: number): Promise<string[]> {
  const { ignoreParam } = job.settings;
  const chain = new Set([url]);
  for (let { via } = state; via !== undefined && !chain.has(via) && chain.size < MAX_CHAIN;) {
    chain.add(via);
    const target = targetOf(via, ignoreParam);
    const [page, sitemap] = await job.store.lookUp([target, targetOf(via, ignoreParam, 'sitemap')]);
    via = (page ?? sitemap ?? (await stateOfPost(job, target, giveUpAt)))?.via;
  }
  return [...chain].reverse();
}

async function describePosition(job: OpenedJob, { queue, key, priority }: PendingUrl): Promise<string> {
  let ahead = 0;
  for await (const urls of pendingUrls(job, { queue, limit: MAX_COUNTED_AHEAD })) {
    ahead += urls.filter((url) => url.key < key).length;
    if (urls.at(-1)!.key >= key) break;
  }
  const info = await job.store.queue(queue);
  const behind =
    ahead === 0 ? 'next' : `behind ${ahead === MAX_COUNTED_AHEAD ? 'at least ' : ''}${counted(ahead, 'other')}`;
  const queueState = info
    ? ` The queue holds ${formatCount(info.pending)} and is ${info.state}${info.reason ? ` (${info.reason})` : ''}.`
    : '';
  return `It is ${behind} in the queue of ${queue}, with priority ${priority}.${queueState}`;
}

function describeRecord({ status, error, redirect, attempts, fetchedAt, durationMs, contentType }: PageRecord): string {
  const tries = attempts > 1 ? `, after ${attempts} tries` : '';
  if (error) return `${error.message} (${error.code}, at ${fetchedAt}${tries})`;
  const answer = `It answered ${status}${contentType ? ` (${contentType})` : ''} in ${durationMs} ms at ${fetchedAt}${tries}`;
  return redirect ? `${answer}, and redirects to ${redirect}` : `${answer}.`;
}

async function whySeen(
  job: OpenedJob,
  target: Target,
  { state, aside, record, pending, depth }: UrlState,
): Promise<Pick<Explanation, 'state' | 'reason'>> {
  const method = record?.method ?? pending?.request?.method ?? 'GET';
  const kind = method === 'GET' ? '' : `The job has this URL as a ${method}. `;
  if (pending) return { state: 'pending', reason: kind + (await describePosition(job, pending)) };
  if (record) return { state: record.outcome, reason: kind + describeRecord(record) };
  if (aside)
    return {
      state: 'aside',
      reason: `It is set aside as ${aside}: ${SET_ASIDE[aside]} "dragline frontier add" would queue this one.`,
    };
  const block = await blockOn(job, target);
  if (state === 'cut')
    return {
      state,
      reason: `It is at depth ${depth}, past --max-depth ${job.settings.maxDepth}${block ? `, and ${block}.` : '. Resume with a higher one to fetch it.'}`,
    };
  const cause = block ?? 'frontier rm took it from its queue';
  return {
    state: 'deleted',
    reason: `It will not be fetched: ${cause}. "dragline frontier ${block ? 'unblock' : 'add'}" would queue it again.`,
  };
}

export async function explain(job: OpenedJob, text: string | URL): Promise<Explanation> {
  const target = targetOf(await typedUrlIn(job, text), job.settings.ignoreParam);
  const giveUpAt = performance.now() + SEARCH_MS;
  const state = (await job.store.lookUp([target]))[0] ?? (await stateOfPost(job, target, giveUpAt));
  if (!state) return { url: target.url, ...(await whyUnseen(job, target)), chain: [] };
  const url = state.record?.url ?? state.pending?.url ?? target.url;
  return {
    url,
    ...(await whySeen(job, target, state)),
    chain: await chainTo(job, url, state, giveUpAt),
    ...(state.record && { record: state.record }),
  };
}
