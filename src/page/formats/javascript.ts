// Scripts, which are read for the files that they name by a literal URL. A name that a script computes needs a browser.
import { init, parse } from 'es-module-lexer';
import { Lines } from '../lines.js';
import { assetReference } from '../links.js';
import { emptyReading } from '../reading.js';
import type { FormatReader, ReaderTools } from './format-reader.js';

/** Any other specifier is a bare name, which only an import map can resolve (HTML §8.1.5.1). */
const URL_SPECIFIER = /^(?:\.{0,2}\/|https?:\/\/)/i;
/** What comes before `import.meta` in `new URL('./worker.js', import.meta.url)`, which is how bundlers name other files. */
const NEW_URL = /\bnew\s+URL\(\s*(["'`])([^"'`\\$\n]+)\1\s*,\s*$/;
const NEW_URL_ROOM = 400;

/** The list in which Vite names the style sheets and scripts that must be loaded before a dynamic import. */
const VITE_FILES =
  /(?:__vite__mapDeps,\s*\w+\s*=\s*\(\w+\.f\s*\|\|\s*\(\w+\.f|\.viteFileDeps|__vite__fileDeps)\s*=\s*\[([^\]]*)/;

/** How the search page of an older Sphinx, or of the Read the Docs theme, loads its index. */
const SPHINX_INDEX = /\bSearch\.loadIndex\(\s*["']([^"'\s]+)["']\s*\)/;

/** The URL in a `new URL(…, import.meta.url)` whose `import.meta` is at `offset`, unless it names a folder. */
function fileBefore(source: string, offset: number): string | undefined {
  const url = NEW_URL.exec(source.slice(Math.max(offset - NEW_URL_ROOM, 0), offset))?.[2];
  return url === undefined || /[./]$/.test(url) ? undefined : url;
}

/** Vite names a file from the root of the site's build (`assets/a.css`). The script's own URL shows where that root is. */
function viteUrls(source: string, scriptUrl: string): string[] {
  const { pathname } = new URL(scriptUrl);
  return [...(VITE_FILES.exec(source)?.[1]?.matchAll(/["'`]([^"'`]+)["'`]/g) ?? [])].flatMap(([, file]) => {
    if (URL_SPECIFIER.test(file!)) return file!;
    const rootEnd = pathname.lastIndexOf(`/${file!.split('/', 1)[0]}/`);
    return rootEnd < 0 ? [] : `${pathname.slice(0, rootEnd)}/${file}`;
  });
}

function importedUrls(source: string): string[] {
  if (!/\b(?:import|export)\b/.test(source)) return [];
  try {
    return parse(source)[0].flatMap((found) => {
      if (found.type === 'import-meta') return fileBefore(source, found.start) ?? [];
      const isLiteral = found.specifier !== undefined && !(found.type === 'dynamic' && found.glob);
      return isLiteral && URL_SPECIFIER.test(found.specifier!) ? found.specifier! : [];
    });
  } catch {
    // A browser does not run a script with a syntax error, so it loads nothing for one either.
    return [];
  }
}

/** The files that an import map names. An address that ends in a slash is a folder. */
function mappedUrls(json: string): string[] {
  try {
    const { imports = {}, scopes = {} } = JSON.parse(json) as { imports?: object; scopes?: Record<string, object> };
    const addresses: unknown[] = [imports, ...Object.values(scopes)].flatMap((map) => Object.values(map));
    return addresses.filter(
      (url): url is string => typeof url === 'string' && URL_SPECIFIER.test(url) && !url.endsWith('/'),
    );
  } catch {
    return [];
  }
}

/** Returns a function from a script's source to the URLs that it names, unresolved. */
export async function scriptLexer(): Promise<(source: string, isImportMap: boolean) => string[]> {
  await init();
  return (source, isImportMap) =>
    isImportMap ? mappedUrls(source) : [...importedUrls(source), ...(SPHINX_INDEX.exec(source)?.slice(1) ?? [])];
}

export async function javascriptReader({ settings, resolver }: ReaderTools): Promise<FormatReader> {
  const urlsIn = await scriptLexer();
  return ({ url, body }) => {
    const reading = emptyReading('asset');
    // A module is always UTF-8, whatever its label says.
    const source = body.toString();
    const references = [...urlsIn(source, false), ...viteUrls(source, url)].map(assetReference);
    if (settings.linkLines) new Lines(body).number(references);
    resolver.addTo(reading, references, url, 'utf-8');
    return reading;
  };
}
