// A URL that is set aside is known and counted, but in no queue. It stays so until a better link leads to it, or the user
// asks for it. A URL stands as well as the best link to it does, so the outcome does not depend on the order of the links.
// Only of two doubtful links does the first count.
import type { AsideReason, Candidate } from '../../policy/candidate.js';
import type { StoredCandidate } from '../lease.js';

/** URLs that are set aside are kept in the totals' `counts`, under this and their reason. */
export const ASIDE_PREFIX = 'aside ';

/** The count of the requests for doubtful URLs that showed nothing new. It shares the prefix, but is no reason. */
export const WASTED = `${ASIDE_PREFIX}wasted`;

export const countAside = (counts: Record<string, number>, reason: AsideReason): number =>
  counts[ASIDE_PREFIX + reason] ?? 0;

/** A doubtful link is no better than those that led to an `endless` URL before. */
const WEAKNESS: Record<AsideReason, number> = { endless: 1, nofollow: 2, unsafe: 3 };

const weaknessOf = ({ aside, doubt }: Candidate): number => (aside ? WEAKNESS[aside] : doubt ? 1 : 0);

/** Below 0 if the link is better than all those before it, above 0 if it is worse. One that is out of scope is the worst. */
export function compareLink(link: Candidate, known: StoredCandidate): number {
  const byScope = Number(link.role === 'outside') - Number(known.role === 'outside');
  return byScope || weaknessOf(link) - weaknessOf(known);
}

export const asSure = (candidate: StoredCandidate): StoredCandidate =>
  weaknessOf(candidate) === 0 ? candidate : { ...candidate, aside: undefined, doubt: undefined };
