// The URLs that are set aside: what they look like, and queueing them after all.
import type { Settings } from '../../options/settings.js';
import { type Unsafe, unsafeUrl } from '../../policy/actions.js';
import type { AsideReason } from '../../policy/candidate.js';
import { familyOf } from '../../policy/family.js';
import { countAside } from '../../store/rules/aside.js';
import type { Store } from '../../store/store.js';
import type { OpenedJob } from '../opened-job.js';
import { matcher, pendingUrls } from './frontier.js';

/** At this many, the smaller half of the families is forgotten. */
const MAX_FAMILIES = 20_000;

/** URLs of one host that look alike, and are set aside for one reason. */
export interface AsideFamily {
  reason: AsideReason;
  host: string;
  /** The start of their paths and the keys of their queries, such as `/harbour/diff/…?id=`. */
  family: string;
  count: number;
  example: string;
}

const largestFirst = (a: AsideFamily, b: AsideFamily): number => b.count - a.count;

/** The families among the first `limit` URLs that are set aside, the largest first. */
export async function asideFamilies(job: Pick<OpenedJob, 'store'>, limit?: number): Promise<AsideFamily[]> {
  let families = new Map<string, AsideFamily>();
  for await (const urls of pendingUrls(job, { aside: true, limit })) {
    for (const { url, id, queue: host, aside } of urls) {
      const family = familyOf(id).name;
      const key = `${aside} ${host}${family}`;
      if (!families.has(key)) families.set(key, { reason: aside!, host, family, count: 0, example: url });
      families.get(key)!.count++;
    }
    if (families.size < MAX_FAMILIES) continue;
    families = new Map([...families].sort(([, a], [, b]) => largestFirst(a, b)).slice(0, MAX_FAMILIES / 2));
  }
  return [...families.values()].sort(largestFirst);
}

/** Queues those that match, whatever their reason. They do not become seeds. */
export async function addAside(job: OpenedJob, { match }: { match?: string }): Promise<{ queued: number }> {
  // A program that forgets the pattern must not fetch every unsafe link.
  matcher(match ?? '');
  let queued = 0;
  for await (const urls of pendingUrls(job, { aside: true, match }))
    queued += await job.store.requeue(urls, { aside: true });
  return { queued };
}

/** Queues what earlier runs set aside for a reason that this run's options lift. After a stop, the next run does the rest. */
export async function queueWanted(store: Store, settings: Settings, stop: AbortSignal): Promise<void> {
  const isLifted = { endless: settings.exhaustive, nofollow: settings.ignoreNofollow, unsafe: false };
  if (!isLifted.endless && !isLifted.nofollow) return;
  const { counts } = await store.summary();
  if (!(['endless', 'nofollow'] as const).some((reason) => isLifted[reason] && countAside(counts, reason) > 0)) return;
  let queued = 0;
  for await (const urls of pendingUrls({ store }, { aside: true })) {
    // A job with nothing pending would pass for finished.
    if (stop.aborted && queued > 0) return;
    // The job may have had no session when it met them, so that nobody asked whether they are safe.
    const wanted = urls.filter(({ url, aside }) => isLifted[aside!] && !(settings.loggedIn && unsafeUrl(url)));
    if (wanted.length > 0) queued += await store.requeue(wanted, { aside: true });
  }
}

/** For a job that queued its links with no session, or before they were judged. Seeds, at depth 0, are the user's own choice. */
export async function setAsideUnsafe(store: Store): Promise<void> {
  for await (const urls of pendingUrls({ store }, {})) {
    const marked = (unsafe: Unsafe): typeof urls =>
      urls.filter(({ url, depth, request }) => depth > 0 && !request && unsafeUrl(url, true) === unsafe);
    const [skipped, aside] = [marked('skipped'), marked('aside')];
    if (skipped.length > 0) await store.remove(skipped);
    if (aside.length > 0) await store.remove(aside, 'unsafe');
  }
}
