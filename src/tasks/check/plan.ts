// Turns what a check was asked for into an ordinary crawl: its seeds and its options.
import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { usageError } from '../../base/errors.js';
import { cacheLines } from '../../job/link-cache.js';
import { openJobAt } from '../../job/opened-job.js';
import { type FaultKind, assertWritable } from '../../job/report/options.js';
import { isMarkdownName } from '../../load/sources/repository-host.js';
import { parseOptions } from '../../options/parse.js';
import type { Settings } from '../../options/settings.js';
import { type CacheChoice, type CheckedFolder, isLoopback, siteOf } from '../../policy/check.js';
import { hostOf } from '../../policy/identity.js';
import { parseSeed } from '../../policy/seed.js';
import { isJobDirectory } from '../../store/job-file.js';
import { folderOf } from './folder.js';
import { openerFor } from '../../store/open.js';
import { earlierRounds } from '../../store/rounds.js';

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
  'table',
  'warc',
  'screenshot',
  'since',
  'compare',
  'store',
  'name',
] as const;

/** Requests in flight to a folder or to a server on this machine. */
const LOCAL_REQUESTS = 8;
/** Lower than a crawl's, so that outside sites which keep refusing cannot hold a CI job for long. */
export const CHECK_DEFAULTS = { retries: 2, maxDelay: '2s', timeout: '30s' };

export interface CheckRequest {
  /** URLs as they were typed, or one folder of HTML, or Markdown files and folders. */
  targets: string[];
  given: Partial<Settings>;
  dir?: string;
  fresh?: boolean;
  offline?: boolean;
  baseUrl?: string;
  ignore?: string[];
  cache?: string;
  failOn?: readonly FaultKind[];
  /** The file that the caller will replace with the report in Markdown. */
  markdownReport?: string | undefined;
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

function urlOf(target: string): string {
  const seed = parseSeed(target);
  if (!target.includes('://') && isMarkdownName(target))
    throw usageError(`There is no file "${target}". If you mean a site, write https://${target}.`);
  if ('url' in seed) return seed.url;
  const isMeantAsUrl = target.includes(':') && !/^[a-z]:[/\\]/i.test(target);
  throw usageError(isMeantAsUrl ? seed.problem : `There is no folder "${target}", and that is not a URL either.`);
}

/** A URL that was typed without a scheme may be checked by either, so its label has none. */
const labelOf = (target: string, url: string): string =>
  target.includes('://') ? url : url.replace(/^https?:\/\//, '');

/** A file that is no cache, or cannot be written, is refused before any request. */
function cacheOf({ cache, failOn = [] }: CheckRequest): CacheChoice | undefined {
  if (cache === undefined) return undefined;
  if (cache === '') throw usageError('--cache is empty. Give a path.');
  cacheLines(cache);
  assertWritable(cache);
  return { path: resolve(cache), failsOnRedirects: failOn.includes('redirects') };
}

function settingsOf(request: CheckRequest, urls: string[], folder: CheckedFolder | undefined): Partial<Settings> {
  const { given, offline, ignore = [] } = request;
  const unfit = NOT_FOR_CHECKS.find((name) => name in given);
  if (unfit)
    throw usageError(`A check does not take the option "${unfit}". Leave it out, or use a crawl and its report.`);
  const cache = cacheOf(request);
  const localHosts = urls.map(hostOf).filter((host) => folder || isLoopback(host));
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
    meta: !folder?.sources,
    check: {
      ignore,
      ...(offline && { onlyHosts: folder ? [] : urls.map(siteOf) }),
      ...(folder && { folder }),
      ...(cache && { cache }),
    },
  };
}

/** A run that was killed as it began, or met a full disk, leaves a job's directory with no job in it. */
async function holdsJob(dir: string): Promise<boolean> {
  const store = await (await openerFor({ dir })).open();
  await store?.close();
  return store !== undefined;
}

/** What to do with the job that `dir` holds. Old results must never pass for new ones, nor a crawl's be lost unasked. */
async function fateOfJobIn(dir: string, urls: string[], isFolder: boolean): Promise<'begin again' | 'continue'> {
  const { store, settings, firstSeed } = await openJobAt({ dir });
  const { state } = await store.summary().finally(() => store.close());
  if (!settings.check || earlierRounds(dir).length > 0) {
    const what = settings.check ? 'a check that has earlier rounds' : 'a crawl, which a check would replace';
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

/** `check --markdown README.md docs` reads like a list of what to check, and would cost the user their README. */
function assertIsNoSource(report: string | undefined): void {
  if (report === undefined || !isMarkdownName(report) || !existsSync(report)) return;
  if (/^(?:## Site report: |\s*$)/.test(readFileSync(report, 'utf8'))) return;
  throw usageError(
    `--markdown names the file for the report, and would replace ${report}, which is no report. To check that file, leave out --markdown.`,
  );
}

export async function planCheck(request: CheckRequest): Promise<CheckPlan> {
  const { targets } = request;
  if (targets.length === 0) throw usageError('There is nothing to check. Give a URL, a folder or Markdown files.');
  if (request.fresh && request.dir === undefined)
    throw usageError('--fresh does nothing by itself, since a check keeps no job. Add --dir, or leave it out.');
  const folder = folderOf(targets, { baseUrl: request.baseUrl, allowPrivate: request.given.allowPrivate === true });
  if (folder?.sources) assertIsNoSource(request.markdownReport);
  const seeds = folder ? [] : targets;
  const urls = folder ? [folder.baseUrl] : seeds.map(urlOf);
  const given = settingsOf(request, urls, folder);
  const hasJob =
    request.dir !== undefined &&
    isJobDirectory(request.dir) &&
    (request.fresh === true || (await holdsJob(request.dir)));
  const isContinued = hasJob && !request.fresh && (await fateOfJobIn(request.dir!, urls, !!folder)) === 'continue';
  const named = targets.length > 3 ? `${targets[0]} and ${targets.length - 1} more` : targets.join(', ');
  const label = folder ? named : labelOf(targets[0]!, urls[0]!);
  return { seeds, given, fresh: hasJob && !isContinued, label };
}
