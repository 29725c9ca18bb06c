// Finds where a built site will be served, from the canonical links of its pages.
import { readFileSync, statSync } from 'node:fs';
import { unescape } from 'node:querystring';
import type { FolderFiles } from '../../load/sources/folder-files.js';
import { scanHtml } from '../../page/html/scanner.js';
import { READS_NOTHING } from '../../page/reading.js';
import { pathInFolder } from '../../policy/check.js';
import { crawlableUrl, originOf, pathOf } from '../../policy/identity.js';

/** Of a larger site, this many pages are read, from all over it. */
const SAMPLE = 1000;
const MAX_PAGE_BYTES = 5_000_000;

/** The canonical link of a page that refreshes is its target's, and says nothing of where the page is. */
function canonicalOf(files: FolderFiles, names: string[]): string | undefined {
  const found = files.find(names);
  try {
    if (found.kind !== 'file' || statSync(found.path).size > MAX_PAGE_BYTES) return undefined;
    const { canonical, refreshTargets } = scanHtml(
      readFileSync(found.path),
      { ...READS_NOTHING, robotsAgent: '' },
      false,
    );
    return canonical && refreshTargets.length === 0 ? crawlableUrl(canonical.replace(/^\/\//, 'https://')) : undefined;
  } catch {
    // The check itself reports a file that cannot be read.
    return undefined;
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

/** The base that most pages give, provided that no other is given as often and that most canonical links lie under it. */
export function canonicalBase(files: FolderFiles, pages: string[][]): string | undefined {
  const step = Math.ceil(pages.length / SAMPLE);
  const canonicals: string[] = [];
  const votes = new Map<string, number>();
  for (const names of pages.filter((_, n) => n % step === 0)) {
    const canonical = canonicalOf(files, names);
    if (canonical === undefined) continue;
    canonicals.push(canonical);
    const base = baseOf(canonical, names);
    if (base !== undefined) votes.set(base, (votes.get(base) ?? 0) + 1);
  }
  const [first, second] = [...votes].sort(([, a], [, b]) => b - a);
  if (!first || first[1] === second?.[1]) return undefined;
  const [baseUrl] = first;
  const under = canonicals.filter((url) => pathInFolder(url, { baseUrl }) !== undefined);
  return under.length > canonicals.length / 2 ? baseUrl : undefined;
}
