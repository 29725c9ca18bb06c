// Reading and editing the queues. Every scan goes a page at a time, so it holds no lock and little memory however long
// it is.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { usageError } from '../../base/errors.js';
import { keepsRoutes } from '../../options/settings.js';
import {
  type AsideReason,
  PRIORITIES,
  type Priority,
  type Target,
  costOf,
  targetOf,
  targetOfRecord,
} from '../../policy/candidate.js';
import { unsafeUrl } from '../../policy/actions.js';
import { hostOf } from '../../policy/identity.js';
import { compilePattern } from '../../policy/pattern.js';
import { rulesOfSeeds, seedCandidate, trustedRule } from '../../policy/scope.js';
import { type ParsedSeed, parseSeed, routeOfSeed } from '../../policy/seed.js';
import { KEY_DIGITS, type QueueInfo } from '../../store/queue.js';
import type { AddOutcome, PendingUrl, Store } from '../../store/store.js';
import type { OpenedJob } from '../opened-job.js';
import { readRecords } from '../records.js';

const PAGE = 2000;
const LAST_KEY = 'f'.repeat(KEY_DIGITS);

/** A URL that waits in a queue, or is set aside. */
export interface FrontierEntry {
  url: string;
  /** Why it is set aside, if it is. */
  reason?: AsideReason;
  /** Its host name. */
  queue: string;
  priority: Priority;
  cost: number;
  depth: number;
  /** Give this as `after` to go on from here. */
  cursor: string;
}

export interface ListOptions {
  /** List the URLs that are set aside, instead of the pending ones. */
  aside?: boolean;
  /** Only this host's queue. */
  queue?: string;
  /** Only URLs that match this RE2 pattern. */
  match?: string;
  limit?: number;
  /** The `cursor` of the last entry that was read. */
  after?: string;
}

export interface RemoveOptions {
  /** An RE2 pattern for the whole URL. Only with `queue` may it be left out. */
  match?: string;
  /** Only in this host's queue. */
  queue?: string;
  /** Also refuse matching URLs from now on. */
  block?: boolean;
  /** Only count them. */
  dryRun?: boolean;
}

export interface UnblockOptions {
  /** The block's pattern, as it was given. */
  match: string;
  /** Only the block on this host. */
  queue?: string;
}

export interface RetryOptions {
  /** Only URLs that match this RE2 pattern. */
  match?: string;
  /** With `match`: every URL that has a record, whatever that says, and not only the problem pages. */
  all?: boolean;
}

export interface Addition {
  url: string;
  /**
   * `moved`: it was pending or deleted, and is now queued at the given priority. `fetched`: it has a record, and was
   * left alone.
   */
  outcome: 'added' | 'moved' | 'fetched';
}

function typedSeed(text: string | URL): ParsedSeed {
  const seed = parseSeed(String(text));
  if ('problem' in seed) throw usageError(seed.problem);
  return seed;
}

/**
 * A URL as a user typed it, with its route if the job keeps those. A URL on this machine that has no scheme gets http
 * if the job's seeds there have it.
 */
export async function typedUrlIn({ store, settings }: OpenedJob, text: string | URL): Promise<string> {
  const { url, mayBeHttp } = typedSeed(text);
  const [isHttp] = mayBeHttp ? await store.hasSeedRules([trustedRule(hostOf(url), 'http')]) : [false];
  const route = keepsRoutes(settings) ? routeOfSeed(String(text)) : '';
  return (isHttp ? new URL(url.replace('https', 'http')).href : url) + route;
}

/** Splits a line that holds several URLs. Any other line stays whole, since a URL may have a space or a comma in it. */
export function urlsOnLine(line: string): string[] {
  const parts = line.trim().split(/[,;]?\s+(?=["'<]?https?:\/\/)|[,;](?=https?:\/\/)(?<!\?.*)/i);
  return parts.flatMap((part) => {
    const words = part.split(/[,;]?\s+/);
    return words.every((word) => 'url' in parseSeed(word)) ? words : [part];
  });
}

/** A queue's name is a host name, which people may write as a URL or in capitals. */
export const queueNamed = (text: string | undefined): string | undefined =>
  text === undefined ? undefined : hostOf(typedSeed(text).url);

export function matcher(match: string | undefined): (target: Target) => boolean {
  if (match === undefined) return () => true;
  if (typeof match !== 'string' || match === '')
    throw usageError('--match needs a pattern, as text. "." matches every URL.');
  const pattern = compilePattern(match, '--match');
  return ({ url }) => pattern.test(url);
}

function parseCursor(cursor: string): { queue: string; key: string } {
  const [, queue, key] = new RegExp(`^([!-~]{1,255})/([\\da-f]{${KEY_DIGITS}})$`).exec(cursor) ?? [];
  if (queue && key) return { queue, key };
  throw usageError(`--after: "${cursor}" is not a cursor. Take one from the last entry of an earlier listing.`);
}

export async function* pendingUrls(
  { store }: Pick<OpenedJob, 'store'>,
  options: ListOptions,
): AsyncGenerator<PendingUrl[]> {
  const queue = queueNamed(options.queue);
  const matches = matcher(options.match);
  let after = options.after === undefined ? undefined : parseCursor(options.after);
  let wanted = options.limit ?? Infinity;
  if (!(wanted >= 0)) throw usageError('limit needs a whole number, 0 or more.');
  while (wanted > 0) {
    const limit = options.match === undefined ? Math.min(Math.ceil(wanted), PAGE) : PAGE;
    const page = await store.pending({ queue, aside: options.aside, after, limit });
    const found = page.filter(matches).slice(0, wanted);
    if (found.length > 0) yield found;
    if (page.length < limit) return;
    wanted -= found.length;
    after = page.at(-1);
    // The embedded store answers at once, so without a pause a long scan would freeze a crawl in the same process.
    await nextTurn();
  }
}

export const asEntry = ({ url, aside, queue, priority, depth, key }: PendingUrl): FrontierEntry => ({
  url,
  ...(aside && { reason: aside }),
  queue,
  priority,
  cost: costOf(url),
  depth,
  cursor: `${queue}/${key}`,
});

/** Every page of a listing that goes on from its last item. */
async function* pagesOf<Item>(read: (last?: Item) => Promise<Item[]>): AsyncGenerator<Item[]> {
  for (let page = await read(); page.length > 0; page = await read(page.at(-1))) yield page;
}

export const allQueues = ({ store }: OpenedJob): AsyncGenerator<QueueInfo[]> =>
  pagesOf((last) => store.queues({ after: last?.queue, limit: PAGE }));

/** The first queue past `after` that holds URLs. */
export async function nextBusyQueue(store: Store, after: string | undefined): Promise<QueueInfo | undefined> {
  const [url] = await store.pending({ after: after ? { queue: after, key: LAST_KEY } : undefined, limit: 1 });
  return url && store.queue(url.queue);
}

export async function removeUrls(
  job: OpenedJob,
  { queue, match = queue ? '.' : '', block, dryRun }: RemoveOptions,
): Promise<{ deleted: number }> {
  // Whoever forgets both must not delete everything.
  matcher(match);
  // The block comes first, so that no matching URL can be queued in a part that the scan has passed.
  if (block && !dryRun) await job.store.block({ pattern: match, queue: queueNamed(queue) });
  let deleted = 0;
  for await (const urls of pendingUrls(job, { match, queue }))
    deleted += dryRun ? urls.length : await job.store.remove(urls);
  return { deleted };
}

export async function addUrls(
  job: OpenedJob,
  urls: readonly (string | URL)[],
  priority: Priority = 'normal',
): Promise<Addition[]> {
  if (!PRIORITIES.includes(priority))
    throw usageError(`--priority needs one of ${PRIORITIES.join(', ')}, not "${priority}".`);
  const { store, settings } = job;
  const all: Target[] = [];
  for (const url of urls) all.push(targetOf(await typedUrlIn(job, url), settings.ignoreParam));
  const additions: Addition[] = [];
  for (let at = 0; at < all.length; at += PAGE) {
    const targets = all.slice(at, at + PAGE);
    const seeds = targets.map((target) => seedCandidate(target, priority));
    const outcomes = await store.add({
      seeds,
      seedRules: rulesOfSeeds(targets, settings.scope, { trusted: false }),
      move: true,
    });
    targets.forEach(({ url }, n) => additions.push({ url, outcome: outcomes[n] as AddOutcome & Addition['outcome'] }));
  }
  return additions;
}

export const problemUrls = ({ store }: OpenedJob): AsyncGenerator<Target[]> =>
  pagesOf((after) => store.problems({ after, limit: PAGE }));

export async function* unreadSitemaps(job: OpenedJob): AsyncGenerator<Target> {
  for await (const targets of problemUrls(job))
    yield* targets.filter(({ url, id }) => id === targetOf(url, job.settings.ignoreParam, 'sitemap').id);
}

async function* recordedUrls({ store, settings }: OpenedJob): AsyncGenerator<Target[]> {
  for await (const batch of readRecords({ store }))
    yield batch.map((record) => targetOfRecord(record, settings.ignoreParam));
}

export interface Retried {
  queued: number;
  /** The problems that were left, because to request them with the session might change something. */
  unsafe?: number;
}

/** A problem may date from before the job had a session, so that nobody has asked whether it is safe. Seeds are the user's choice. */
export async function withoutUnsafe({ store, settings }: OpenedJob, targets: Target[]): Promise<Target[]> {
  const suspects = settings.loggedIn ? targets.filter(({ url, request }) => !request && unsafeUrl(url, true)) : [];
  if (suspects.length === 0) return targets;
  const states = await store.lookUp(suspects);
  const unsafe = new Set(suspects.filter((_, n) => states[n]?.depth !== 0));
  return targets.filter((target) => !unsafe.has(target));
}

export async function retryUrls(job: OpenedJob, { match, all = false }: RetryOptions = {}): Promise<Retried> {
  if (all && match === undefined)
    throw usageError('--all needs --match, to say which URLs to fetch again. "." matches every URL.');
  const matches = matcher(match);
  let queued = 0;
  let unsafe = 0;
  for await (const targets of all ? recordedUrls(job) : problemUrls(job)) {
    const matched = targets.filter(matches);
    const chosen = all ? matched : await withoutUnsafe(job, matched);
    unsafe += matched.length - chosen.length;
    if (chosen.length > 0) queued += await job.store.requeue(chosen, { all });
  }
  return unsafe > 0 ? { queued, unsafe } : { queued };
}

/** Lifts a block, and queues again the URLs that it kept out. Without `queue`, it lifts the pattern for every host. */
export async function unblock({ store }: OpenedJob, { match, queue }: UnblockOptions): Promise<{ queued: number }> {
  const host = queueNamed(queue);
  const blocks = await store.blocks();
  const chosen = blocks.filter((block) => block.pattern === match && (host === undefined || block.queue === host));
  if (chosen.length === 0) {
    const known = blocks.map((block) => `"${block.pattern}"${block.queue ? ` on ${block.queue}` : ''}`);
    const others = known.length > 0 ? `The blocks are: ${known.join(', ')}.` : 'The job has none.';
    throw usageError(`There is no block with the pattern "${match}"${host ? ` on ${host}` : ''}. ${others}`);
  }
  let queued = 0;
  for (const block of chosen) queued += (await store.unblock(block)) ?? 0;
  return { queued };
}
