// `check --cache`: the outside links that worked in the last day, which are not requested again. Only what worked is
// kept, with the page's anchors, so the cache can spare a request but never hide a fault that a check has seen.
import { readFileSync } from 'node:fs';
import { codeOf, fileProblem, usageError } from '../base/errors.js';
import type { Link } from '../page/reading.js';
import type { CacheChoice } from '../policy/check.js';
import { type PageRecord, isSuccess } from '../record.js';
import { StagedOutput } from './export/staged-output.js';
import type { OpenedJob } from './opened-job.js';
import { readRecords } from './records.js';
import { type RedirectChain, chainsFrom } from './redirect-chain.js';
import { resolvesOutside } from './report/findings/missing-anchors.js';
import { Site } from './report/findings/site.js';

/** The first line. Each later one is an entry, as JSON. */
const HEADER = '{"dragline":"link cache 1"}';
const LASTS_MS = 24 * 3_600_000;

interface CachedLink {
  url: string;
  /** When it was requested, in ISO 8601. */
  at: string;
  redirects?: true;
  /** Absent if they are not known. */
  anchors?: string[];
}

/** A file that is not there yet is an empty cache. Any other file that is no cache is a usage error. */
export function cacheLines(path: string): string[] {
  let text = '';
  try {
    text = readFileSync(path, 'utf8');
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw usageError(`--cache: cannot read ${path}: ${fileProblem(error)}.`);
  }
  const [header, ...lines] = text.trim().split(/\r?\n/);
  if (header === '' || header === HEADER) return lines;
  throw usageError(`--cache: ${path} is not a cache that Dragline wrote, and would be replaced. Choose another file.`);
}

/** A line that is damaged or too old only costs a request. */
function freshEntry(line: string, now: number): CachedLink | undefined {
  try {
    const entry = JSON.parse(line) as CachedLink;
    const ageMs = now - Date.parse(entry.at);
    return ageMs >= 0 && ageMs < LASTS_MS && Array.isArray(entry.anchors ?? []) ? entry : undefined;
  } catch {
    return undefined;
  }
}

function entryOf(
  { url, fetchedAt }: PageRecord,
  { hops, anchors, setsFragment }: RedirectChain,
): CachedLink | undefined {
  const { outcome, status, redirect, challenge, role, contentType } = hops.at(-1)!;
  if (outcome !== 'fetched' || !isSuccess(status) || redirect !== undefined || challenge) return undefined;
  // The site's own pages are checked every time, and so are the files that a style sheet or a script loads.
  if (!role || (role === 'asset' && /css|script/.test(contentType ?? ''))) return undefined;
  return { url, at: fetchedAt, redirects: hops.length > 1 || undefined, anchors: setsFragment ? undefined : anchors };
}

export class LinkCache {
  private readonly entries = new Map<string, CachedLink>();

  constructor(private readonly choice: CacheChoice) {
    const now = Date.now();
    for (const entry of cacheLines(choice.path).map((line) => freshEntry(line, now)))
      if (entry) this.entries.set(entry.url, entry);
  }

  /** Whether the link worked, and its page had every anchor that it names. */
  covers({ url, fragments = [] }: Link): boolean {
    const entry = this.entries.get(url);
    if (!entry || (entry.redirects && this.choice.failsOnRedirects)) return false;
    const anchors = entry.anchors && fragments.length > 0 ? new Set(entry.anchors) : undefined;
    return !anchors || fragments.every((fragment) => resolvesOutside(fragment, anchors));
  }

  /** Takes in what the job found. An entry that was only used keeps its time, so that it runs out. */
  async update(job: OpenedJob): Promise<void> {
    const site = new Site(job);
    const isOutside = ({ url, role }: PageRecord): boolean =>
      !site.isInFolder(url) && (role === 'check' || (role === 'asset' && !site.isOwn(url)));
    for await (const batch of readRecords(job)) {
      const records = batch.filter(isOutside);
      const chains = await chainsFrom(
        job,
        records.map(({ url }) => url),
        true,
      );
      for (const record of records) {
        const chain = chains.get(record.url);
        const entry = chain && !chain.hops.some(({ url }) => site.isInFolder(url)) && entryOf(record, chain);
        if (entry) this.entries.set(record.url, entry);
        else this.entries.delete(record.url);
      }
    }
    const staged = new StagedOutput(this.choice.path, 'file');
    try {
      const write = staged.begin(staged.name);
      await write(`${HEADER}\n`);
      for (const entry of this.entries.values()) await write(`${JSON.stringify(entry)}\n`);
      staged.publish();
    } finally {
      staged.discard();
    }
  }
}
