// What a record's answer tells of its page.
import { ASIDE_REASONS } from '../../policy/candidate.js';
import type { PageRecord } from '../../record.js';
import { countAside } from '../../store/rules/aside.js';
import type { Summary } from '../../store/summary.js';

type Answer = Pick<PageRecord, 'outcome' | 'status' | 'rendered'>;

/** The record does not tell whether the page is there. Of all errors, only 404 and 410 say that it is not. */
export const isUndecided = ({ outcome, status = 0 }: Answer): boolean =>
  outcome !== 'fetched' || (status >= 400 && status !== 404 && status !== 410);

/** The record is of a page or a redirect. An app's route on a static host is a page, though it comes with a 404. */
export const wasThere = ({ outcome, status = 0, rendered }: Answer): boolean =>
  outcome === 'fetched' && (status < 400 || rendered === true);

/** By its totals alone, a crawl has decided every URL that it met. */
export const metNoTrouble = ({ state, statuses, problems, blocked, skipped, counts }: Summary): boolean =>
  state === 'finished' &&
  problems + blocked + (skipped.sitemap ?? 0) === 0 &&
  ASIDE_REASONS.every((reason) => countAside(counts, reason) === 0) &&
  !Object.keys(statuses).some((status) => isUndecided({ outcome: 'fetched', status: Number(status) }));

/** A rendered page is compared as its scripts left it. Where only one of the two says what that was, their words must tell. */
export function haveSameBody(a: PageRecord, b: PageRecord): boolean {
  if (a.renderedDigest !== undefined && b.renderedDigest !== undefined) return a.renderedDigest === b.renderedDigest;
  if (a.digest !== b.digest) return false;
  if (a.renderedDigest === b.renderedDigest) return true;
  return (['title', 'text', 'markdown'] as const).every(
    (field) => a[field] === undefined || b[field] === undefined || a[field] === b[field],
  );
}
