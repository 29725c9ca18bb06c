// Why the crawl has not come to a URL. A job keeps no list of the links that it skipped, so the rules are asked again,
// and the counts of skipped links say which other causes are possible.
import { counted } from '../../base/units.js';
import { hasAssetExtension } from '../../policy/asset-extension.js';
import type { Target } from '../../policy/candidate.js';
import { compileRules, judge } from '../../policy/ruling.js';
import { scopesHolding } from '../../policy/scope.js';
import { blockFor } from '../../store/rules/blocks.js';
import type { OpenedJob } from '../opened-job.js';

const ADVICE = '"dragline frontier add" would queue it, to be fetched if robots.txt allows.';

/** For each count of skipped links that the rules cannot reproduce, where those links were. */
const SKIPPED_WHERE: Record<string, string> = {
  nofollow: 'on nofollow pages',
  unsafe: 'that could log out or change something',
  shouldFollow: 'that shouldFollow refused',
};

export async function blockOn(job: OpenedJob, target: Target): Promise<string | undefined> {
  const block = blockFor(await job.store.blocks(), target);
  return block && `it matches "${block.pattern}", which frontier rm --block refuses`;
}

async function ruleAgainst(job: OpenedJob, target: Target, foundAs: 'link' | 'asset'): Promise<string | undefined> {
  const { store, settings } = job;
  const inScope =
    settings.scope === 'any' || (await store.hasSeedRules(scopesHolding(target, settings.scope))).includes(true);
  const ruling = judge(target, foundAs, inScope, compileRules(settings));
  return ruling.admit ? blockOn(job, target) : ruling.rule;
}

export async function whyUnseen(
  job: OpenedJob,
  target: Target,
): Promise<{ state: 'rejected' | 'unseen'; reason: string }> {
  const { settings } = job;
  const looksLikeAsset = hasAssetExtension(target.url);
  const needsAssets =
    looksLikeAsset && !settings.assets
      ? ' It looks like an image, a script or a style, and those are fetched only with --assets.'
      : '';
  const rule = await ruleAgainst(job, target, looksLikeAsset && settings.assets ? 'asset' : 'link');
  if (rule !== undefined) return { state: 'rejected', reason: `Links to it are not followed: ${rule}.${needsAssets}` };

  const { skipped } = await job.store.summary();
  const skips = Object.entries(SKIPPED_WHERE).flatMap(([reason, where]) =>
    skipped[reason] ? `${counted(skipped[reason], 'link')} ${where}` : [],
  );
  const sentences = [
    `No rule rejects it, but no link to it has been followed.${needsAssets}`,
    skips.length > 0 && `It may be among those that were skipped: ${skips.join(', and ')}.`,
    (settings.follow === false || settings.follow.length > 0) &&
      'The crawl follows only the links that --follow selects.',
    ADVICE,
  ];
  return { state: 'unseen', reason: sentences.filter(Boolean).join(' ') };
}
