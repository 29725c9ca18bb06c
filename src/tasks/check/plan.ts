// Turns what a check was asked for into an ordinary crawl: its seeds and its options.
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { usageError } from '../../base/errors.js';
import { type OpenedJob, openJobAt } from '../../job/opened-job.js';
import { parseOptions } from '../../options/parse.js';
import type { Settings } from '../../options/settings.js';
import { type CheckedFolder, NO_BASE_URL, siteOf } from '../../policy/check.js';
import { crawlableUrl, hostOf } from '../../policy/identity.js';
import { parseSeed } from '../../policy/seed.js';
import type { PageRecord } from '../../record.js';
import { isJobDirectory } from '../../store/job-file.js';
import { openerFor } from '../../store/open.js';

/** The options of a crawl that a check sets itself, or that would keep what a check throws away. */
export const NOT_FOR_CHECKS = [
  'checkLinks',
  'assets',
  'meta',
  'links',
  'text',
  'markdown',
  'content',
  'drop',
  'select',
  'each',
  'warc',
  'screenshot',
  'since',
  'compare',
  'store',
  'name',
] as const;

const LOOPBACK = /^(?:127(?:\.\d+){3}|\[::1\]|(?:.+\.)?localhost)$/;
/** Requests in flight to a folder or to a server on this machine. */
const LOCAL_REQUESTS = 8;
/** Lower than a crawl's, so that outside sites which keep refusing cannot hold a CI job for long. */
export const CHECK_DEFAULTS = { retries: 2, maxDelay: '2s', timeout: '30s' };

export interface CheckRequest {
  /** URLs as they were typed, or one folder. */
  targets: string[];
  given: Partial<Settings>;
  dir?: string;
  fresh?: boolean;
  offline?: boolean;
  baseUrl?: string;
  ignore?: string[];
}

export interface CheckPlan {
  /** Empty for a folder, which names its own. */
  seeds: string[];
  given: Partial<Settings>;
  /** The job that `dir` holds is to be deleted first. */
  fresh: boolean;
  /** What the report calls the site. */
  label: string;
}

function kindOf(path: string): 'folder' | 'file' | undefined {
  try {
    return statSync(path).isDirectory() ? 'folder' : 'file';
  } catch {
    return undefined;
  }
}

function baseUrlOf(text: string | undefined): string {
  if (text === undefined) return NO_BASE_URL;
  const url = crawlableUrl(text);
  if (url === undefined || url.includes('?'))
    throw usageError('--base-url needs the whole address of the folder, such as https://example.com/docs/.');
  return url.endsWith('/') ? url : `${url}/`;
}

function folderOf({ targets, baseUrl }: CheckRequest): CheckedFolder | undefined {
  const path = targets.find((target) => kindOf(target) === 'folder');
  if (path !== undefined && targets.length > 1)
    throw usageError(`${path} is a folder, which has to be checked by itself.`);
  if (path === undefined && baseUrl !== undefined)
    throw usageError('--base-url says where a folder will be served, but what is to be checked is no folder.');
  return path === undefined ? undefined : { path: resolve(path), baseUrl: baseUrlOf(baseUrl) };
}

function urlOf(target: string): string {
  if (kindOf(target) === 'file')
    throw usageError(`${target} is a file. Give the folder that holds the site, or a URL.`);
  const seed = parseSeed(target);
  if ('url' in seed) return seed.url;
  const isMeantAsUrl = target.includes(':') && !/^[a-z]:[/\\]/i.test(target);
  throw usageError(isMeantAsUrl ? seed.problem : `There is no folder "${target}", and that is not a URL either.`);
}

/** A URL that was typed without a scheme may be checked by either, so its label has none. */
const labelOf = (target: string, url: string): string =>
  target.includes('://') ? url : url.replace(/^https?:\/\//, '');

function settingsOf(request: CheckRequest, urls: string[], folder: CheckedFolder | undefined): Partial<Settings> {
  const { given, offline, ignore = [] } = request;
  const unfit = NOT_FOR_CHECKS.find((name) => name in given);
  if (unfit)
    throw usageError(`A check does not take the option "${unfit}". Leave it out, or use a crawl and its report.`);
  const localHosts = urls.map(hostOf).filter((host) => folder || LOOPBACK.test(host));
  const pace = { delay: folder ? 0 : (given.delay ?? 0), perHost: given.perHost ?? LOCAL_REQUESTS };
  return {
    ...parseOptions(CHECK_DEFAULTS, {}, String).settings,
    // A limit of the unfinished check that this one continues must not stop it again.
    maxPages: Infinity,
    budget: Infinity,
    ...given,
    ...(folder && { scope: 'prefix' }),
    hosts: { ...Object.fromEntries(localHosts.map((host) => [host, pace])), ...given.hosts },
    checkLinks: true,
    assets: true,
    meta: true,
    check: { ignore, ...(offline && { onlyHosts: folder ? [] : urls.map(siteOf) }), ...(folder && { folder }) },
  };
}

/** Only the records tell of a handler's `data`, since a job that was begun in format 1 does not name its hooks. */
async function holdsContent({ store, settings }: OpenedJob): Promise<boolean> {
  if (settings.check) return false;
  if (settings.warc || settings.markdown || settings.text || Object.keys(settings.select).length > 0) return true;
  for await (const batch of store.records())
    if (batch.some(({ json }) => (JSON.parse(json) as PageRecord).data !== undefined)) return true;
  return false;
}

/** A run that was killed as it began, or met a full disk, leaves a job's directory with no job in it. */
async function holdsJob(dir: string): Promise<boolean> {
  const store = await (await openerFor({ dir })).open();
  await store?.close();
  return store !== undefined;
}

/** What to do with the job that `dir` holds. Old results must never pass for new ones, nor a crawl's be lost unasked. */
async function fateOfJobIn(dir: string, urls: string[], isFolder: boolean): Promise<'begin again' | 'continue'> {
  const job = await openJobAt({ dir });
  const { store, settings, firstSeed } = job;
  const [{ state }, keepsContent] = await Promise.all([store.summary(), holdsContent(job)]).finally(() =>
    store.close(),
  );
  if (!settings.check && (state !== 'finished' || keepsContent)) {
    const what = keepsContent ? "a crawl that kept its pages' content" : 'an unfinished crawl';
    throw usageError(`${dir} holds ${what}. Choose another --dir, or add --fresh to delete it.`);
  }
  // A folder is quick to read again, and may have been rebuilt.
  if (state === 'finished' || isFolder || settings.check?.folder) return 'begin again';
  if (firstSeed !== undefined && !urls.includes(firstSeed))
    throw usageError(
      `${dir} holds an unfinished check of ${firstSeed}. Choose another --dir, or add --fresh to delete it.`,
    );
  return 'continue';
}

export async function planCheck(request: CheckRequest): Promise<CheckPlan> {
  const { targets } = request;
  if (targets.length === 0) throw usageError('There is nothing to check. Give a URL or a folder.');
  if (request.fresh && request.dir === undefined)
    throw usageError('--fresh does nothing by itself, since a check keeps no job. Add --dir, or leave it out.');
  const folder = folderOf(request);
  const seeds = folder ? [] : targets;
  const urls = folder ? [folder.baseUrl] : seeds.map(urlOf);
  const given = settingsOf(request, urls, folder);
  const hasJob =
    request.dir !== undefined &&
    isJobDirectory(request.dir) &&
    (request.fresh === true || (await holdsJob(request.dir)));
  const isContinued = hasJob && !request.fresh && (await fateOfJobIn(request.dir!, urls, !!folder)) === 'continue';
  const label = folder ? targets[0]! : labelOf(targets[0]!, urls[0]!);
  return { seeds, given, fresh: hasJob && !isContinued, label };
}
