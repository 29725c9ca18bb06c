// The readers, fetchers and browser that a run's options call for. Opening them checks those options, so it comes before
// anything is created on disk.
import { existsSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { usageError } from '../base/errors.js';
import { Fetcher } from '../fetch/fetcher.js';
import { Rendering } from '../load/rendering/rendering.js';
import type { Requester } from '../load/requester.js';
import type { AnswerSource } from '../load/sources/source.js';
import { type Settings, keepsContent, keepsNotes, rendersAnyPage, userAgentOf } from '../options/settings.js';
import type { LoginFunction } from '../options/values.js';
import { readSettingsFor } from '../kept.js';
import { KnownLinks } from '../page/known-links.js';
import { ReadingThreads } from '../page/threads/reading-threads.js';
import { type Rules, compileRules } from '../policy/ruling.js';
import { isJobDirectory } from '../store/job-file.js';
import type { CrawlOptions } from './options.js';
import type { EarlierJob } from './visit/earlier/earlier-job.js';

/** The program's own functions. */
export type Hooks = Pick<CrawlOptions, 'onPage' | 'shouldFollow'> & {
  shouldRender?: (url: URL) => unknown;
  login?: LoginFunction;
};

export interface Resources {
  settings: Settings;
  hooks: Hooks;
  /** The job's directory, which also takes the nameless files of large bodies. */
  dir: string;
  rules: Rules;
  reader: ReadingThreads;
  /** Absent if something wants every link of every page. */
  knownLinks: KnownLinks | undefined;
  earlier: EarlierJob | undefined;
  rendering: Rendering | undefined;
  /** What answers in place of the network. */
  source: AnswerSource | undefined;
  /** What `--fresh` has logged in with, until the first lease takes it over. */
  trial?: { fetcher: Fetcher; requester: Requester } | undefined;
  /** Each lease has a fetcher of its own, since closing one is how its requests are aborted. */
  newFetcher(): Fetcher;
  close(): Promise<void>;
}

const realPath = (path: string): string => (existsSync(path) ? realpathSync(path) : resolve(path));

/** Whether the crawl has no use for a link that has been queued before. */
function onlyQueuesLinks(settings: Settings, hooks: Hooks): boolean {
  const { follow, maxDepth, onePage } = settings;
  // A job that keeps content keeps each page's links too, and a depth limit needs every way to a page.
  const keepsLinks = keepsNotes(settings) || keepsContent(settings) || maxDepth < Infinity;
  // These count each link that they do not follow.
  const choosesLinks = follow === false || follow.length > 0 || onePage;
  return !keepsLinks && !choosesLinks && !hooks.onPage && !hooks.shouldFollow;
}

async function openEarlierJob(
  settings: Settings,
  hooks: Hooks,
  dir: string,
  hasBegun: boolean,
  reader: ReadingThreads,
): Promise<EarlierJob | undefined> {
  if (settings.since === undefined) return undefined;
  if (realPath(settings.since) === realPath(dir))
    throw usageError(`--since names this job itself (${dir}). Give the recrawl a --dir of its own.`);
  const { EarlierJob } = await import('./visit/earlier/earlier-job.js');
  return EarlierJob.open(settings, hasBegun ? dir : undefined, {
    needsAll: hooks.onPage !== undefined || rendersAnyPage(settings),
    hasHandler: hooks.onPage !== undefined,
    isRead: (contentType, url) => reader.needsBody(contentType, url),
  });
}

export async function openResources(
  settings: Settings,
  hooks: Hooks,
  dir: string,
  hasBegun: boolean,
): Promise<Resources> {
  const { idleTimeout, timeout, maxSize, insecure, proxy, cookies } = settings;
  const fetching = {
    userAgent: userAgentOf(settings),
    idleTimeoutMs: idleTimeout,
    timeoutMs: timeout,
    maxBytes: maxSize,
    insecure,
    proxy,
    cookiesFile: cookies,
    secretHeaders: settings.secretHeaders,
    spoolDir: dir,
  };
  const create = (): Fetcher => new Fetcher(fetching);
  if (settings.warc && !isJobDirectory(dir)) await (await import('../warc/writer.js')).assertNoArchives(dir);
  const rules = compileRules(settings);
  if (settings.login !== undefined || settings.loggedOut !== undefined)
    (await import('../load/session/login.js')).assertLoginOptions(settings);
  const { from } = settings;
  const replay =
    from === undefined
      ? undefined
      : await (await import('../load/sources/archive.js')).Replay.open(from, dir, hasBegun, fetching);
  // Its pages are a logged-in user's, and its archive lacks the links that were unsafe.
  if (replay?.hadSecrets) settings.loggedIn = true;
  const knownLinks = onlyQueuesLinks(settings, hooks) ? KnownLinks.create() : undefined;
  const readSettings = readSettingsFor(settings, hooks.onPage !== undefined);
  const reader = await ReadingThreads.create({ ...readSettings, knownLinks: knownLinks?.memory });
  const unused = [create()];
  const rendering = settings.render ? new Rendering(settings, hooks.shouldRender, dir) : undefined;
  const earlier = await openEarlierJob(settings, hooks, dir, hasBegun, reader);
  const checked = settings.check?.folder;
  const folder = checked && new (await import('../load/sources/folder.js')).FolderSource(checked, maxSize);
  return {
    settings,
    hooks,
    dir,
    rules,
    reader,
    knownLinks,
    earlier,
    rendering,
    source: folder ?? replay,
    newFetcher: () => unused.pop() ?? create(),
    async close(this: Resources) {
      this.trial?.fetcher.close();
      reader.close();
      await rendering?.close();
      await earlier?.close();
      await replay?.close();
    },
  };
}
