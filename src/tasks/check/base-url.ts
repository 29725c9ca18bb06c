// Finds where a built site will be served, from the canonical links of its pages or, if none has one, from its sitemap.
import { readFileSync, statSync } from 'node:fs';
import { unescape } from 'node:querystring';
import { type FolderFiles, namesIn } from '../../load/sources/folder-files.js';
import { fileFor, isHtmlName } from '../../load/sources/static-host.js';
import { scanHtml } from '../../page/html/scanner.js';
import { READS_NOTHING } from '../../page/reading.js';
import { pathInFolder } from '../../policy/check.js';
import { crawlableUrl, originOf, pathOf } from '../../policy/identity.js';

/** Of a larger site, this many pages or sitemap entries are read, from all over it. */
const SAMPLE = 1000;
const MAX_FILE_BYTES = 50_000_000;

/** A whole URL that the site gives itself, and the base that follows from it, if one does. */
interface Clue {
  url: string;
  base: string | undefined;
}

const sampleOf = <Item>(items: Item[]): Item[] => items.filter((_, n) => n % Math.ceil(items.length / SAMPLE) === 0);

/** A file that cannot be read is empty here. The check itself reports it. */
function bytesOf(files: FolderFiles, names: string[]): Buffer {
  const found = files.find(names);
  try {
    return found.kind === 'file' && statSync(found.path).size <= MAX_FILE_BYTES
      ? readFileSync(found.path)
      : Buffer.alloc(0);
  } catch {
    return Buffer.alloc(0);
  }
}

/** `a/index.html`, `a.html`, `a/` and `a` all give `['a']`. */
function pageNames(names: string[]): string[] {
  const bare = names
    .filter(Boolean)
    .map((name, n, all) => (n < all.length - 1 ? name : name.replace(/\.x?html?$/i, '')));
  return bare.at(-1) === 'index' ? bare.slice(0, -1) : bare;
}

/** What is left of a canonical URL without the page's own path. Returns undefined if it names some other page. */
function baseOf(canonical: string, names: string[]): string | undefined {
  const inUrl = pageNames(pathOf(canonical).split('?', 1)[0]!.split('/'));
  const own = pageNames(names);
  const depth = inUrl.length - own.length;
  if (depth < 0 || own.some((name, n) => name !== unescape(inUrl[depth + n]!))) return undefined;
  return [originOf(canonical), ...inUrl.slice(0, depth), ''].join('/');
}

/** The canonical link of a page that refreshes is its target's, and says nothing of where the page is. */
function canonicalClues(files: FolderFiles): Clue[] {
  return sampleOf([...files.list(isHtmlName)]).flatMap((names) => {
    const html = bytesOf(files, names);
    // A search takes a fraction of the time of a scan. It leaves out the first letter, which may be a capital.
    if (!html.includes('anonical') && !html.includes('ANONICAL')) return [];
    const { canonical, refreshTargets } = scanHtml(html, { ...READS_NOTHING, robotsAgent: '' }, false);
    const url = canonical && refreshTargets.length === 0 && crawlableUrl(canonical.replace(/^\/\//, 'https://'));
    return url ? { url, base: baseOf(url, names) } : [];
  });
}

/** An entry's base is the least that must be cut from it to leave a file of the folder. */
function sitemapClues(files: FolderFiles): Clue[] {
  const entries =
    bytesOf(files, ['sitemap.xml'])
      .toString()
      .match(/(?<=<loc>)[^<]{1,2000}/g) ?? [];
  return sampleOf(entries).flatMap((entry) => {
    const url = crawlableUrl(entry);
    if (url === undefined) return [];
    const path = new URL(url).pathname.slice(1);
    const depth = namesIn(path).findIndex((_, n, names) => fileFor(files, names.slice(n)).kind === 'file');
    return { url, base: depth < 0 ? undefined : [originOf(url), ...path.split('/').slice(0, depth), ''].join('/') };
  });
}

/** The base that is given most often, provided that no other is given as often and that most URLs lie under it. */
function agreedBase(clues: Clue[]): string | undefined {
  const votes = new Map<string, number>();
  for (const { base } of clues) if (base !== undefined) votes.set(base, (votes.get(base) ?? 0) + 1);
  const [first, second] = [...votes].sort(([, a], [, b]) => b - a);
  if (!first || first[1] === second?.[1]) return undefined;
  const [baseUrl] = first;
  const under = clues.filter(({ url }) => pathInFolder(url, { baseUrl }) !== undefined);
  return under.length > clues.length / 2 ? baseUrl : undefined;
}

/** `namedBy` is for the report. */
export function guessBaseUrl(files: FolderFiles): { url: string; namedBy: string } | undefined {
  const canonicals = canonicalClues(files);
  const url = agreedBase(canonicals.length > 0 ? canonicals : sitemapClues(files));
  return url === undefined ? undefined : { url, namedBy: canonicals.length > 0 ? 'canonical links' : 'sitemap' };
}
