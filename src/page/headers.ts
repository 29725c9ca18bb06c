// What a response's headers say about it, whatever its body is: robots rules, a canonical URL, translations, a refresh.
import { refreshTarget, robotsRules } from './directives.js';
import type { PageSource, Reading } from './reading.js';
import { escapeHighBytes, resolveUrl } from './resolve.js';

type Head = Pick<PageSource, 'url' | 'headers'>;

/** One value of a `Link` header: its target, and its parameters up to a comma that is not in quotes (RFC 8288 §3). */
const LINK_VALUE = /<([^<>]*)>((?:[^,"<]|"[^"]*")*)/g;
const LINK_PARAMETER = /;\s*([\w*-]+)\s*=\s*(?:"([^"]*)"|([^;\s]*))/g;

interface HeaderLink {
  url: string;
  rels: string[];
  hreflang: string | undefined;
}

function headerLinks({ url: base, headers }: Head): HeaderLink[] {
  const links: HeaderLink[] = [];
  for (const [, target, rest] of headers.link?.matchAll(LINK_VALUE) ?? []) {
    const parameters = new Map<string, string>();
    for (const [, name, quoted, bare] of rest!.matchAll(LINK_PARAMETER)) {
      if (!parameters.has(name!.toLowerCase())) parameters.set(name!.toLowerCase(), quoted ?? bare!);
    }
    const url = resolveUrl(escapeHighBytes(target!), base);
    // With an `anchor`, the link is about some other resource.
    if (url === undefined || parameters.has('anchor')) continue;
    links.push({
      url,
      rels: parameters.get('rel')?.toLowerCase().split(/\s+/) ?? [],
      hreflang: parameters.get('hreflang'),
    });
  }
  return links;
}

/** The `canonical` and `noindex` of a response whose body is not read. */
export function indexingOf(head: Head, robotsAgent: string): Pick<Reading, 'canonical' | 'noindex'> {
  const canonical = headerLinks(head).find(({ rels }) => rels.includes('canonical'))?.url;
  return { ...(canonical && { canonical }), ...(headerRules(head, robotsAgent).noindex && { noindex: true }) };
}

function headerRules({ headers }: Head, robotsAgent: string): { nofollow: boolean; noindex: boolean } {
  const rules = headers['x-robots-tag']?.split('\n').map((line) => robotsRules(line, robotsAgent)) ?? [];
  return { nofollow: rules.some(({ nofollow }) => nofollow), noindex: rules.some(({ noindex }) => noindex) };
}

/** Where the page and its headers both name a canonical URL, the page's stands. */
export function addHeaders(reading: Reading, head: Head, robotsAgent: string): void {
  const { headers } = head;
  if (headers['x-robots-tag'] !== undefined) {
    const { nofollow, noindex } = headerRules(head, robotsAgent);
    if (nofollow) reading.nofollow = true;
    if (noindex) reading.noindex = true;
  }
  if (headers.link !== undefined) {
    for (const { url, rels, hreflang } of headerLinks(head)) {
      if (rels.includes('canonical')) reading.canonical ??= url;
      if (rels.includes('alternate') && hreflang && reading.meta) addAlternate(reading.meta, hreflang, url);
    }
  }
  if (headers.refresh !== undefined && reading.kind !== 'other') addRefresh(reading, headers.refresh, head.url);
}

function addAlternate(meta: NonNullable<Reading['meta']>, hreflang: string, url: string): void {
  meta.alternates ??= [];
  if (!meta.alternates.some((known) => known.hreflang === hreflang && known.url === url))
    meta.alternates.push({ hreflang, url });
}

/** A browser reads the header before any `base` element, so its target is resolved against the page's own URL. */
function addRefresh(reading: Reading, header: string, pageUrl: string): void {
  const target = refreshTarget(header);
  const url = target && resolveUrl(escapeHighBytes(target), pageUrl);
  if (!url) return;
  reading.refresh = url;
  const { links } = reading;
  const known = links.findIndex((link) => link.url === url && !link.asset);
  if (known < 0) links.unshift({ url });
  // A refresh is a kind of redirect, so it needs no `follow` selector.
  else if (links[known]!.unselected) links[known] = { ...links[known]!, unselected: undefined };
}
