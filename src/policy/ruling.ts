// Whether a URL is wanted. Every URL but a seed is judged here; depth and blocks are the store's, since they change.
import type { Role, Target } from './candidate.js';
import { type CheckRefusal, type CheckSettings, type CheckedFolder, compileCheck, pathInFolder } from './check.js';
import { type Pattern, compilePattern } from './pattern.js';
import type { Scope } from './scope.js';
import { excessIn, trapIn } from './traps.js';

export type Ruling =
  | { admit: true; role: Role }
  | { admit: false; reason: 'scope' | 'trap' | 'pattern'; rule: string }
  | CheckRefusal;

/** How a URL was come by. Where a seed redirects is as good as a seed. */
export type FoundAs = 'link' | 'asset' | 'sitemap' | 'seed';

export interface Rules {
  include: Pattern[];
  exclude: Pattern[];
  checkLinks: boolean;
  outOfScope: Ruling;
  /** What `dragline check` was told to leave out. */
  check: ((target: Target) => CheckRefusal | undefined) | undefined;
  /** A checked folder is not endless, so no path in it is too deep or repeats too often. */
  folder: CheckedFolder | undefined;
}

/** The options that rules are made from. */
interface RuleSettings {
  include: readonly string[];
  exclude: readonly string[];
  checkLinks: boolean;
  scope: Scope;
  check?: CheckSettings;
}

export const compileRules = ({ include, exclude, checkLinks, scope, check }: RuleSettings): Rules => ({
  include: include.map((source) => compilePattern(source, '--include')),
  exclude: exclude.map((source) => compilePattern(source, '--exclude')),
  checkLinks,
  check: check && compileCheck(check),
  folder: check?.folder,
  outOfScope: { admit: false, reason: 'scope', rule: `it is outside the scope (--scope ${scope})` },
});

const AS: Record<Exclude<Role, 'outside'>, Ruling> = {
  page: { admit: true, role: 'page' },
  asset: { admit: true, role: 'asset' },
  check: { admit: true, role: 'check' },
  sitemap: { admit: true, role: 'sitemap' },
};

function firstMatch(patterns: readonly Pattern[], url: string): Pattern | undefined {
  for (const pattern of patterns) if (pattern.test(url)) return pattern;
  return undefined;
}

/** `--include` chooses pages. It would be useless with `--assets` or `--check-links` if it chose among those too. */
export function judge(target: Target, foundAs: FoundAs, inScope: boolean, rules: Rules): Ruling {
  const refusal = rules.check?.(target);
  if (refusal) return refusal;
  if (foundAs === 'link' && !inScope && !rules.checkLinks) return rules.outOfScope;
  const isFile = rules.folder !== undefined && pathInFolder(target.url, rules.folder) !== undefined;
  const trap = isFile ? excessIn(target) : trapIn(target);
  if (trap !== undefined) return { admit: false, reason: 'trap', rule: `it looks like a trap: ${trap}` };
  if (foundAs === 'seed') return AS.page;
  if (foundAs === 'sitemap') return AS.sitemap;
  const excluding = firstMatch(rules.exclude, target.url);
  if (excluding) return { admit: false, reason: 'pattern', rule: `it matches --exclude ${excluding.source}` };
  if (foundAs === 'asset') return AS.asset;
  if (!inScope) return AS.check;
  if (rules.include.length === 0 || firstMatch(rules.include, target.url)) return AS.page;
  const sources = rules.include.map(({ source }) => `--include ${source}`).join(' or ');
  return { admit: false, reason: 'pattern', rule: `it does not match ${sources}` };
}
