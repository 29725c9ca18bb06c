// What the crawl did not look at, so that nobody reads "no broken links" as "every link works".
import { counted, formatCount } from '../../units.js';
import type { Report } from './report.js';

const SKIPPED_AS: Record<string, string> = {
  depth: 'past --max-depth',
  trap: 'that look like traps',
  pattern: 'by --include or --exclude',
  block: 'by frontier rm --block',
  nofollow: 'on nofollow pages',
  shouldFollow: 'by shouldFollow',
};

export function caveatsOf({ summary: { state, pending, skipped }, job: { settings } }: Report): string[] {
  const caveats = [];
  if (state !== 'finished') {
    const progress = state === 'running' ? 'is still running' : 'has not finished';
    caveats.push(`The crawl ${progress}: ${counted(pending, 'pending URL is', 'pending URLs are')} not checked yet.`);
  }
  if (!settings.checkLinks) {
    const outside = skipped.scope ? ` and ${counted(skipped.scope, 'link')} out of scope` : '';
    caveats.push(`Anchors${outside} were not checked. A crawl with --check-links checks them.`);
  }
  const others = Object.entries(SKIPPED_AS).flatMap(([reason, words]) =>
    skipped[reason] ? [`${formatCount(skipped[reason])} ${words}`] : [],
  );
  if (others.length > 0) caveats.push(`Links that were skipped, not checked: ${others.join(', ')}.`);
  return caveats;
}
