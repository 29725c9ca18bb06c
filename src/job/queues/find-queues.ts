// Finding the queues that matter among very many. Empty ones are skipped. Parked and slowed ones are taken from the
// summary's lists, unless there are more than those lists hold.
import { usageError } from '../../base/errors.js';
import type { OpenedJob } from '../opened-job.js';
import type { QueueInfo } from '../../store/queue.js';
import type { Store } from '../../store/store.js';
import { MAX_HOSTS_LISTED } from '../../store/summary.js';
import { nextBusyQueue } from './frontier.js';
import { type ScanStep, type Source, scan } from './scan.js';

const QUEUE_FILTERS = ['all', 'pending', 'waiting', 'slowed', 'parked', 'retired'] as const;
export type QueueFilter = (typeof QUEUE_FILTERS)[number];

export interface QueueSearch {
  /** A `QueueFilter`. */
  filter: string;
  /** Any part of a host name, or a URL on that host. */
  name?: string;
  after?: string;
  limit: number;
}

/** A crawl with more busy queues than this is not held back by any one of them. */
const FEW_QUEUES = 200;

const cursorOf = ({ queue }: QueueInfo): string => queue;

const everyQueue = (store: Store): Source<QueueInfo> => ({
  cursorOf,
  read: (after, limit) => store.queues({ after, limit }),
});

/** Each batch begins at a queue that holds URLs. */
const fromBusyQueues = (store: Store): Source<QueueInfo> => ({
  cursorOf,
  async read(after, limit) {
    const first = await nextBusyQueue(store, after);
    return first ? [first, ...(await store.queues({ after: first.queue, limit: limit - 1 }))] : [];
  },
});

const namedQueues = (store: Store, names: string[]): Source<QueueInfo> => ({
  cursorOf,
  async read(after = '', limit) {
    const queues = [];
    for (const name of names.filter((other) => other > after).slice(0, limit)) queues.push((await store.queue(name))!);
    return queues;
  },
});

async function listedHosts(store: Store, filter: QueueFilter): Promise<string[] | undefined> {
  if (filter !== 'parked' && filter !== 'slowed') return undefined;
  const { parked, slowedHosts } = await store.summary();
  const names = filter === 'parked' ? parked : slowedHosts.map(({ host }) => host);
  return names.length < MAX_HOSTS_LISTED ? names.sort() : undefined;
}

function passes({ settings }: OpenedJob, filter: QueueFilter, { queue, state, delayMs }: QueueInfo): boolean {
  if (filter === 'all') return true;
  if (filter === 'pending') return state !== 'empty';
  if (filter !== 'slowed') return state === filter;
  return state !== 'parked' && delayMs > (settings.hosts[queue]?.delay ?? settings.delay);
}

export async function listQueues(job: OpenedJob, search: QueueSearch): Promise<ScanStep<QueueInfo>> {
  const { store } = job;
  const { name, after, limit } = search;
  const filter = QUEUE_FILTERS.find((known) => known === search.filter);
  if (!filter) throw usageError(`"filter" needs one of ${QUEUE_FILTERS.join(', ')}.`);
  if (after !== undefined && !/^[!-~]{1,255}$/.test(after)) throw usageError('That is not a cursor of the queues.');
  const part = (name ?? '')
    .trim()
    .toLowerCase()
    .replace(/^https?:\/\/|(?::\d*)?(?:[/?#].*)?$/g, '');
  const isNamed = (host: string): boolean => host.includes(part);
  const listed = await listedHosts(store, filter);
  if (listed) return scan(namedQueues(store, listed.filter(isNamed)), { after, limit, keep: undefined });
  const source = filter === 'all' || filter === 'slowed' ? everyQueue(store) : fromBusyQueues(store);
  return scan(source, { after, limit, keep: (queue) => isNamed(queue.queue) && passes(job, filter, queue) });
}

/** Says what limits a crawl, going by its queues alone, which are all that another process can see. */
export async function limitInQueues(job: OpenedJob): Promise<string | undefined> {
  const { rows, next } = await listQueues(job, { filter: 'pending', limit: FEW_QUEUES });
  const waiting = rows.filter(({ state }) => state === 'waiting');
  if (next !== undefined || waiting.length < rows.filter(({ state }) => state === 'ready').length) return undefined;
  const [first] = waiting.sort((a, b) => a.nextFetchAt!.localeCompare(b.nextFetchAt!));
  return first && `${first.reason} on ${first.queue}`;
}
