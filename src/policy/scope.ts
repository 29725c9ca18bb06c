// Seed rules: strings such as `scope example.com` and `named localhost`, in a set that the store keeps. Each seed adds a
// few, and a link is in scope if the set holds one of the rules that would cover it. So half a million seeds cost no
// more per link than one.
import { lazy } from '../base/lazy.js';
import type { Candidate, Priority, Target } from './candidate.js';
import { hostOf, identityOf, pathOf, portOf } from './identity.js';

export type Scope = 'host' | 'domain' | 'prefix' | 'any';

const tldts = lazy<typeof import('tldts')>('tldts');

/** `a.github.io` and `b.github.io` have different owners, so private suffixes count. An address is its own domain. */
export function registrableDomain(host: string): string {
  return tldts().getDomain(host, { allowPrivateDomains: true, extractHostname: false }) ?? host;
}

const withoutWww = (host: string): string => (host.startsWith('www.') ? host.slice(4) : host);

const pathWithoutQuery = (url: string): string => pathOf(url).split(/[?#]/, 1)[0]!;

/** From `/` down to the URL's own. */
function directoriesOf(id: string): string[] {
  const path = pathWithoutQuery(id);
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1));
}

/**
 * The directory that a seed stands for after its redirects. A site that sends `/docs/` to `/docs`, `/en/docs` or `/intro.html`
 * has not made the directory above them what the user asked for.
 */
function prefixAfter([seed, ...hops]: readonly string[]): string {
  let host = withoutWww(hostOf(seed!));
  let prefix = directoriesOf(seed!).at(-1)!;
  for (const url of hops) {
    const path = pathWithoutQuery(url);
    const directory = directoriesOf(url).at(-1)!;
    const isAbove = withoutWww(hostOf(url)) === host && prefix !== directory && prefix.startsWith(directory);
    if (path === directory) prefix = isAbove ? prefix : directory;
    else prefix = isAbove || prefix.endsWith(`/${path.slice(directory.length)}/`) ? `${path}/` : directory;
    host = withoutWww(hostOf(url));
  }
  return prefix;
}

/** The rules that bring a seed's surroundings into scope. `redirects` are the URLs that led to it from the one that was given. */
export function scopeOfSeed({ id, queue }: Target, scope: Scope, redirects: readonly string[] = []): string[] {
  if (scope === 'any') return [];
  if (scope === 'domain') return [`scope ${registrableDomain(queue)}`];
  const directory = scope === 'prefix' ? prefixAfter([...redirects.map((url) => identityOf(url, [])), id]) : '';
  return [...new Set(['', portOf(id)])].map((port) => `scope ${withoutWww(queue)}${port}${directory}`);
}

/** Most links are to the same site as the one before, and a rule that is a new string costs more to look up. */
let lastSite = { queue: '', port: '', rules: [''] };

const rulesUnder = (siteRule: string, id: string): string[] =>
  directoriesOf(id).map((directory) => siteRule + directory);

/** The rules that would cover a URL. Any one of them puts it in scope. */
export function scopesHolding({ id, queue }: Target, scope: Exclude<Scope, 'any'>): string[] {
  if (scope === 'domain') return [`scope ${registrableDomain(queue)}`];
  const port = portOf(id, queue);
  if (queue !== lastSite.queue || port !== lastSite.port)
    lastSite = { queue, port, rules: [`scope ${withoutWww(queue)}${port}`] };
  return scope === 'host' ? lastSite.rules : rulesUnder(lastSite.rules[0]!, id);
}

/** The user named this host, so it may be a private one. */
export const namedRule = (host: string): string => `named ${host}`;

/** The user's headers and passwords may go to this host by this scheme, and if that is http then by https too. */
export const trustedRule = (host: string, scheme: 'http' | 'https'): string => `trusted ${scheme} ${host}`;

export const schemeOf = (url: string): 'http' | 'https' => (url.startsWith('https:') ? 'https' : 'http');

export const seedCandidate = (target: Target, priority: Priority): Candidate => ({
  ...target,
  role: 'page',
  priority,
  trail: { seed: true },
});

export function rulesOfSeeds(seeds: readonly Target[], scope: Scope, { trusted }: { trusted: boolean }): string[] {
  const rules = new Set<string>();
  for (const seed of seeds) {
    for (const rule of scopeOfSeed(seed, scope)) rules.add(rule);
    rules.add(namedRule(seed.queue));
    if (trusted) rules.add(trustedRule(hostOf(seed.url), schemeOf(seed.url)));
  }
  return [...rules];
}
