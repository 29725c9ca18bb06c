// Format 1 decided when it fetched an asset or a checked link whether to read it as a page too. Format 2 goes by the
// stored role, so a migration must make that decision, or the links of such a page would be lost.
import type { Settings } from '../../options/settings.js';
import type { Target } from '../../policy/candidate.js';
import { compilePattern } from '../../policy/pattern.js';
import { scopesHolding } from '../../policy/scope.js';

/** For a URL, the seed rules of which any one makes a link to it a page, or `always`. */
export function pageRulesFor({ scope, include }: Settings): (target: Target) => string[] | 'always' {
  const patterns = include.map((source) => compilePattern(source, '--include'));
  return (target) => {
    if (patterns.length > 0 && !patterns.some((pattern) => pattern.test(target.url))) return [];
    return scope === 'any' ? 'always' : scopesHolding(target, scope);
  };
}
