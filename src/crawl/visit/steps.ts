// Puts together the steps of a visit that a crawl's options call for.
import type { Clock } from '../../base/clock.js';
import { isJsonType } from '../../job/changes/json.js';
import type { Render } from '../../load/rendering/rendering.js';
import { type Settings, keepsContent } from '../../options/settings.js';
import type { ReadingThreads } from '../../page/threads/reading-threads.js';
import type { Store } from '../../store/store.js';
import type { Pack } from '../../warc/pack.js';
import type { Hosts } from '../hosts/hosts.js';
import { ContentReader, type Read } from './content.js';
import type { EarlierJob } from './earlier/earlier-job.js';
import { FetchStep } from './fetch-step.js';
import { Handler } from './hooks/handler.js';
import type { Page } from './hooks/page.js';
import { TimeSlices } from './hooks/time-slices.js';
import { LinkFollower, type ShouldFollow } from './links/link-follower.js';
import type { LinkJudge } from './links/link-judge.js';
import { Redirects } from './links/redirects.js';
import { NoveltyMeter } from './novelty.js';
import type { BodyNeeds } from './request.js';
import type { Outbox } from './result.js';
import type { VisitSteps } from './visit.js';

/** A body this large may take long to read on this thread. */
const SLOW_BODY_BYTES = 300_000;

interface StepsRequest {
  settings: Settings;
  hooks: { onPage?: (page: Page) => unknown; shouldFollow?: ShouldFollow };
  hosts: Hosts;
  judge: LinkJudge;
  store: Pick<Store, 'lookUp' | 'shown'>;
  reader: ReadingThreads;
  earlier: EarlierJob | undefined;
  render: Render | undefined;
  hasLoaded: ((url: string) => boolean) | undefined;
  pack: Pack | undefined;
  outbox: Outbox;
  clock: Clock;
  signal: AbortSignal;
}

export async function createSteps(request: StepsRequest): Promise<VisitSteps> {
  const { settings, hooks, hosts, judge, reader, earlier, pack, clock, signal } = request;
  const slices = new TimeSlices(signal);
  const handler = hooks.onPage && new Handler(hooks.onPage, reader.onDemand!, slices, clock, signal);
  const comparesJson = keepsContent(settings) || settings.compare === 'content';
  const needs: BodyNeeds = {
    // A handler is shown every 2xx body, whatever its type.
    isRead: (type, url) => handler !== undefined || reader.needsBody(type, url) || (comparesJson && isJsonType(type)),
    archives: settings.warc,
    renders: settings.render !== false,
  };
  const fetch = new FetchStep(hosts, settings);
  const { folder, cache } = settings.check ?? {};
  const strays =
    folder && new (await import('../../load/sources/stray-links.js')).StrayLinks(folder, settings.allowPrivate);
  const cached = cache && new (await import('../../job/link-cache.js')).LinkCache(cache);
  const readWhole: Read = (source) =>
    source.body.length < SLOW_BODY_BYTES ? reader.read(source) : slices.run(() => reader.read(source));
  const read: Read = strays ? async (source) => strays.takeFrom(await readWhole(source), source.url) : readWhole;
  const content = new ContentReader(settings, read, request.render, handler !== undefined);
  const redirects = new Redirects(judge, request.store, settings.ignoreParam, settings.loggedIn);
  const links = new LinkFollower(
    judge,
    redirects,
    settings,
    hooks.shouldFollow,
    request.hasLoaded,
    slices,
    signal,
    cached,
  );
  const sitemaps = settings.sitemaps
    ? new (await import('./sitemaps.js')).Sitemaps(fetch, judge, links, request.outbox, settings.loggedIn, pack)
    : undefined;
  // An archive, a folder and a list of seeds have an end, so their pages need not be read for novelty.
  const endsByItself = settings.from !== undefined || settings.check?.folder !== undefined || settings.maxDepth === 0;
  const mayBeEndless = !settings.exhaustive && !endsByItself;
  const novelty = mayBeEndless ? await NoveltyMeter.open(request.store) : undefined;
  return { earlier, novelty, store: request.store, needs, fetch, content, handler, links, pack, sitemaps };
}
