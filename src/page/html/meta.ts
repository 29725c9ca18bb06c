// A page's `meta`, from the tags that the scanner gathered.
import { detach } from '../detach.js';
import type { PageMeta } from '../reading.js';
import type { MetaTags } from './meta-tags.js';
import { tidyText } from './visible-text.js';

/** The names of the `meta` tags that give each field, best first. */
const AUTHOR_TAGS = ['author', 'article:author', 'dc.creator', 'dcterms.creator', 'citation_author'];
const PUBLISHED_TAGS = [
  'article:published_time',
  'datepublished',
  'citation_publication_date',
  'dcterms.issued',
  'dc.date.issued',
  'dc.date',
  'date',
];
const OPEN_GRAPH_URL = /^(?:url|(?:image|video|audio)(?::url|:secure_url)?)$/;
/** Whatever copies or writes a record recurses, so deeper JSON would overflow its stack. */
const MAX_JSON_DEPTH = 100;
/** What pages wrap a script's content in, to hide it from old browsers or from XML parsers. */
const WRAPPER_START = /^(?:\/\/|\/\*)?\s*(?:<!--|<!\[CDATA\[)\s*(?:\*\/)?/;
const WRAPPER_ENDS = ['*/', '-->', ']]>', '//', '/*'];

type JsonObject = Record<string, unknown>;

const isObject = (value: unknown): value is JsonObject => typeof value === 'object' && value !== null;
const tidy = (text: string | undefined): string | undefined => (text && detach(tidyText(text))) || undefined;

function isShallow(value: unknown, room = MAX_JSON_DEPTH): boolean {
  return !isObject(value) || (room > 0 && Object.values(value).every((child) => isShallow(child, room - 1)));
}

function unwrapped(script: string): string {
  let json = script.trim().replace(WRAPPER_START, '');
  for (const end of WRAPPER_ENDS) if (json.endsWith(end)) json = json.slice(0, -end.length).trimEnd();
  return json;
}

/** A script may hold one object or a list of them. One that is not JSON is passed over. */
function objectsIn(script: string): JsonObject[] {
  try {
    const value: unknown = JSON.parse(unwrapped(script));
    return isShallow(value) ? [value].flat().filter(isObject) : [];
  } catch {
    return [];
  }
}

/** The names of the first author or authors that the JSON-LD gives, whether in place or by `@id`. */
function authorIn(nodes: JsonObject[]): string | undefined {
  const nameOf = (author: unknown): unknown => {
    if (!isObject(author)) return author;
    return author.name ?? nodes.find((node) => node['@id'] !== undefined && node['@id'] === author['@id'])?.name;
  };
  const authors = [nodes.find(({ author }) => author !== undefined)?.author].flat().slice(0, 100);
  return authors
    .map(nameOf)
    .filter((name) => typeof name === 'string')
    .join(', ');
}

function openGraphOf({ named }: MetaTags, resolve: (href: string) => string | undefined): Record<string, string> {
  const entries = [...named]
    .filter(([name]) => name.startsWith('og:'))
    .map(([name, content]) => {
      const key = name.slice('og:'.length);
      return [key, (OPEN_GRAPH_URL.test(key) && resolve(content)) || (tidy(content) ?? '')] as const;
    });
  return Object.fromEntries(entries);
}

export function metaOf(tags: MetaTags, resolve: (href: string) => string | undefined): PageMeta {
  const jsonLd = tags.jsonLd.flatMap(objectsIn);
  const nodes = jsonLd.flatMap((object) => [object, object['@graph']].flat()).filter(isObject);
  const contents = (names: string[]): string[] => names.flatMap((name) => tags.named.get(name) ?? []);
  const dates = nodes.map(({ datePublished }) => datePublished).filter((date) => typeof date === 'string');
  const meta: PageMeta = {
    description: tidy(tags.named.get('description')),
    lang: tidy(tags.lang),
    h1: tags.headings.flatMap((heading) => tidy(heading) ?? []),
    // `article:author` is often the address of a profile instead of a name.
    author: tidy(contents(AUTHOR_TAGS).find((name) => !/^\s*https?:/i.test(name)) ?? authorIn(nodes)),
    published: tidy(contents(PUBLISHED_TAGS)[0] ?? dates[0]),
    alternates: tags.alternates.flatMap(({ hreflang, href }) => {
      const url = resolve(href);
      return url === undefined ? [] : { hreflang: detach(hreflang), url };
    }),
    openGraph: openGraphOf(tags, resolve),
    jsonLd,
  };
  const hasContent = (value: unknown): boolean =>
    isObject(value) ? Object.keys(value).length > 0 : value !== undefined;
  return Object.fromEntries(Object.entries(meta).filter(([, value]) => hasContent(value)));
}
