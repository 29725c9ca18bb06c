// What the gaps say of the URLs that are set aside: how many they are, why, and what most of them look like.
import { counted, formatCount } from '../../base/units.js';
import type { AsideReason } from '../../policy/candidate.js';
import { WASTED, countAside } from '../../store/rules/aside.js';
import type { Summary } from '../../store/summary.js';
import type { OpenedJob } from '../opened-job.js';
import { type AsideFamily, asideFamilies } from '../queues/aside.js';

/** Families are looked for among this many URLs, so that a summary is quick on a job of any size. */
const URLS_SAMPLED = 20_000;
const FAMILIES_NAMED = 3;

/** The three reasons share one look at the URLs. */
const samples = new WeakMap<Summary, Promise<AsideFamily[]>>();

function causeOf(reason: AsideReason, { counts }: Summary, count: number): string {
  const them = count === 1 ? 'it' : 'them';
  if (reason === 'nofollow') return `only pages that say nofollow lead to ${them}`;
  if (reason === 'unsafe') return `to request ${them} with a session might change something`;
  return `${formatCount(counts[WASTED] ?? 0)} like ${them} showed nothing new`;
}

function namesOf(families: AsideFamily[], total: number): string {
  const named = families.slice(0, FAMILIES_NAMED);
  const isSample = families.reduce((sum, { count }) => sum + count, 0) < total;
  const hasOneHost = families.every(({ host }) => host === named[0]!.host);
  const names = named.map(
    ({ host, family, count }) =>
      `${hasOneHost ? '' : host}${family} (${isSample ? 'at least ' : ''}${formatCount(count)})`,
  );
  return names.join(', ') + (isSample || families.length > named.length ? ' and others' : '');
}

export async function asideFor(
  reason: AsideReason,
  job: OpenedJob,
  summary: Summary,
): Promise<{ count: number; example: string | undefined; missing: string }> {
  const count = countAside(summary.counts, reason);
  // A running job is polled.
  if (count > 0 && summary.state !== 'running' && !samples.has(summary))
    samples.set(summary, asideFamilies(job, URLS_SAMPLED));
  const families = ((await samples.get(summary)) ?? []).filter((family) => family.reason === reason);
  const example = families[0]?.example;
  const looks = count === 1 ? example : `${namesOf(families, count)}, such as ${example}`;
  const missing = `${counted(count, 'URL was', 'URLs were')} set aside, since ${causeOf(reason, summary, count)}`;
  return { count, example, missing: example === undefined ? missing : `${missing}: ${looks}` };
}
