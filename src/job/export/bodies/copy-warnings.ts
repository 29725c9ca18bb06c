// What a copy of a site lacks beyond the job's gaps, so that nobody takes an incomplete one for whole.
import { counted } from '../../../base/units.js';
import { actsAsUser } from '../../../options/saved.js';
import { isProblem } from '../../../record.js';
import type { OpenedJob } from '../../opened-job.js';
import { readCopies } from '../../inheritance/copies.js';

/** The site itself has nothing at a URL that answers 404 or 410, so the copy lacks nothing there. */
const isRefusal = (status: number): boolean => status >= 400 && status < 500 && status !== 404 && status !== 410;

export async function warningsOfRefusals(job: OpenedJob): Promise<string[]> {
  if (!Object.keys((await job.store.summary()).statuses).some((status) => isRefusal(Number(status)))) return [];
  let count = 0;
  let example: string | undefined;
  for await (const batch of readCopies(job)) {
    for (const record of batch) {
      const { url, role, outcome, status = 0 } = record;
      if (role === 'check' || outcome !== 'fetched' || isProblem(record) || !isRefusal(status)) continue;
      count++;
      example ??= `${url}, which answered ${status}`;
    }
  }
  return count === 0 ? [] : [`The export lacks ${counted(count, 'URL')} that the site refused, such as ${example}.`];
}

export function warningsOfAssets({ settings, label }: OpenedJob): string[] {
  if (settings.assets) return [];
  return [
    `${label} was crawled without --assets, so the copy lacks its pages' images, styles or scripts. Crawl again with --fresh and --assets.`,
  ];
}

/** A copy is made to be passed on. */
export async function warningsOfSession({ store, settings }: OpenedJob): Promise<string[]> {
  if (!settings.loggedIn && !actsAsUser(settings, (await store.saved())?.secrets ?? [])) return [];
  return ['The copy holds pages as a logged-in user saw them. Share it only with those who may see them.'];
}
