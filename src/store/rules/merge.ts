// What a known URL's candidate becomes when another link leads to it. Roles and the mark of a seed only ever grow, so
// the outcome does not depend on the order of the links.
import { type Candidate, PRIORITIES, type Role, type Trail } from '../../policy/candidate.js';
import type { PageRecord } from '../../record.js';
import type { StoredCandidate } from '../lease.js';
import { compareLink } from './aside.js';

/** A sitemap has an identity of its own, so it never meets another role. */
const ROLE_RANKS: Record<Role, number> = { outside: 0, check: 1, asset: 2, page: 3, sitemap: 3 };

const outranks = (role: Role, other: Role): boolean => ROLE_RANKS[role] > ROLE_RANKS[other];

type Roles = Pick<StoredCandidate, 'role' | 'alsoAs'>;

/** A page that may not be queued as one is still fetched in any lower role that was asked for. */
function mergeRoles(known: Roles, role: Role, mayBePage: boolean): Roles {
  const asked = [known.role, known.alsoAs, role];
  const lower = (['asset', 'check'] as const).find((one) => asked.includes(one));
  if (!asked.includes('page')) return { role: lower ?? known.role, alsoAs: undefined };
  if (lower && !mayBePage) return { role: lower, alsoAs: 'page' };
  return { role: 'page', alsoAs: lower === 'asset' ? lower : undefined };
}

const frameDepth = (trail: Trail | undefined): number => trail?.frame ?? Infinity;

/** The first context counts. A link that asks for the URL again brings the redirects that led back to it. */
function mergeTrails(known: Trail | undefined, link: Candidate, role: Role): Trail | undefined {
  const seed = known?.seed ?? link.trail?.seed;
  const context = known?.context ?? link.trail?.context;
  // Having been loaded exempts an asset from robots.txt, but never a page.
  const loaded = role === 'asset' ? (known?.loaded ?? link.trail?.loaded) : undefined;
  const frame = frameDepth(link.trail) < frameDepth(known) ? link.trail!.frame : known?.frame;
  const base = link.again ? link.trail : known;
  if (seed === base?.seed && context === base?.context && loaded === base?.loaded && frame === base?.frame) return base;
  return { ...base, seed, context, loaded, frame };
}

/** Returns `known` itself if the link adds nothing to it. */
export function merge(known: StoredCandidate, link: Candidate, mayBePage: boolean): StoredCandidate {
  const comparison = compareLink(link, known);
  // A link that is set aside asks for nothing, so it must not raise the role in which a better one has the URL fetched.
  if (link.aside && comparison > 0) return known;
  const best = comparison < 0 ? link : known;
  const isOverruled = comparison < 0 && known.aside !== undefined && known.aside !== 'endless';
  const isSooner = PRIORITIES.indexOf(link.priority) < PRIORITIES.indexOf(known.priority);
  const roles = mergeRoles(isOverruled ? { role: link.role } : known, link.role, mayBePage);
  const merged = {
    ...roles,
    url: link.again ? link.url : known.url,
    // The method and the body are part of the identity, so this can only add a GET's headers.
    request: known.request ?? link.request,
    priority: isSooner ? link.priority : known.priority,
    aside: best.aside,
    doubt: best.doubt,
    trail: mergeTrails(known.trail, link, roles.role),
  };
  const fields = Object.keys(merged) as (keyof typeof merged)[];
  return fields.every((field) => merged[field] === known[field]) ? known : { ...known, ...merged };
}

const isAsset = ({ role, alsoAs }: Roles): boolean => role === 'asset' || alsoAs === 'asset';

/** Whether a URL that got this record when it was fetched as `earlier` could get further as `candidate`. */
export function getsFurther(
  candidate: StoredCandidate,
  earlier: StoredCandidate,
  recordOf: () => PageRecord | undefined,
): boolean {
  if (outranks(candidate.role, earlier.role)) return true;
  const gains = (mark: 'seed' | 'loaded'): boolean => candidate.trail?.[mark] === true && !earlier.trail?.[mark];
  if (gains('loaded') && recordOf()?.error?.code === 'robots') return true;
  if (candidate.role === 'asset' && frameDepth(candidate.trail) < frameDepth(earlier.trail)) {
    const { contentType, redirect } = recordOf() ?? {};
    if (redirect !== undefined || contentType?.includes('html')) return true;
  }
  // A seed's redirect and an asset's are followed out of the scope, where a plain page's is not.
  return (gains('seed') || (isAsset(candidate) && !isAsset(earlier))) && recordOf()?.redirect !== undefined;
}

/** A stored seed as it was given, without what its crawl has added to it. */
export function asSeed({ url, id, queue, request, trail }: StoredCandidate): Candidate {
  const context = trail?.context;
  const seedTrail: Trail = { seed: true, ...(context !== undefined && { context }) };
  return { url, id, queue, ...(request && { request }), role: 'page', priority: 'normal', trail: seedTrail };
}
