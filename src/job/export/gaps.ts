// Warnings of what a copy of a site lacks, so that nobody takes an incomplete one for whole.
import { counted } from '../../base/units.js';
import { type PageRecord, isSuccess } from '../../record.js';
import type { OpenedJob } from '../opened-job.js';

/** The site itself has nothing at such a URL, so the copy lacks nothing. */
const NOT_THERE = new Set([404, 410]);

/** Why the site has something at the record's URL that the job did not get. Returns undefined if there is no such gap. */
function causeOfGap({ role, outcome, status = 0, error, digest }: PageRecord): string | undefined {
  const wasKept = isSuccess(status) && digest !== undefined;
  if (role === 'check' || wasKept || NOT_THERE.has(status)) return undefined;
  if (outcome !== 'fetched') return error!.message;
  return status >= 400 ? `It answered ${status}.` : undefined;
}

async function urlsNotFetched({ store }: OpenedJob): Promise<string | undefined> {
  let count = 0;
  let example: string | undefined;
  for await (const batch of store.records()) {
    for (const { json } of batch) {
      const record = JSON.parse(json) as PageRecord;
      const cause = causeOfGap(record);
      if (cause === undefined) continue;
      count++;
      example ??= `${record.url}: ${cause}`;
    }
  }
  if (count === 0) return undefined;
  return `The export lacks ${counted(count, 'URL')} that could not be fetched, such as ${example}`;
}

/** Call it before the export reads the job, since a running crawl may finish in the meantime. */
export async function warningsOfGaps(job: OpenedJob): Promise<string[]> {
  const { state, pending } = await job.store.summary();
  const unfinished = `The crawl has not finished, so the export lacks ${counted(pending, 'pending URL')} and whatever only they lead to.`;
  const notFetched = await urlsNotFetched(job);
  return [...(state === 'finished' ? [] : [unfinished]), ...(notFetched === undefined ? [] : [notFetched])];
}

export function warningsOfAssets({ settings, label }: OpenedJob): string[] {
  if (settings.assets) return [];
  return [
    `${label} was crawled without --assets, so the copy lacks its pages' images, styles or scripts. Crawl again with --fresh and --assets.`,
  ];
}
