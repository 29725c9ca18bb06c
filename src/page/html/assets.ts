// Which attributes of which elements name something that a page needs in order to be shown.
import { cssUrls } from '../css-urls.js';
import type { Tokenizer } from './tokenizer.js';

const HTML_SOURCES = new Map([
  ['img', ['src', 'srcset']],
  ['image', ['src', 'srcset']],
  ['source', ['src', 'srcset']],
  ['script', ['src']],
  ['video', ['src', 'poster']],
  ['audio', ['src']],
  ['track', ['src']],
  ['embed', ['src']],
  ['object', ['data']],
  ['body', ['background']],
  ['table', ['background']],
  ['tr', ['background']],
  ['td', ['background']],
  ['th', ['background']],
]);
const SVG_SOURCES = new Set(['image', 'use', 'script', 'feimage']);
const ASSET_REL =
  /(?:^|\s)(?:stylesheet|icon|apple-touch-icon(?:-precomposed)?|mask-icon|manifest|preload|modulepreload)(?:\s|$)/i;

/** The URL of each candidate. A URL runs to the next white space, so it may hold commas (HTML §4.8.4.3.10). */
function srcsetUrls(srcset: string): string[] {
  const urls: string[] = [];
  const url = /[^\t\n\f\r ,][^\t\n\f\r ]*/g;
  for (let found = url.exec(srcset); found; found = url.exec(srcset)) {
    let end = url.lastIndex;
    while (srcset[end - 1] === ',') end--;
    urls.push(srcset.slice(found.index, end));
    if (end === url.lastIndex) url.lastIndex = endOfDescriptors(srcset, end);
  }
  return urls;
}

function endOfDescriptors(srcset: string, from: number): number {
  let inParentheses = false;
  let at = from;
  for (; at < srcset.length && (inParentheses || srcset[at] !== ','); at++) {
    if (srcset[at] === '(' || srcset[at] === ')') inParentheses = srcset[at] === '(';
  }
  return at;
}

function sourceAttributes(tokens: Tokenizer, foreign: boolean): string[] | undefined {
  if (foreign) {
    if (!SVG_SOURCES.has(tokens.name())) return undefined;
    return [tokens.attribute('href') === undefined ? 'xlink:href' : 'href'];
  }
  const { name } = tokens.tag;
  if (name === 'link') return ASSET_REL.test(tokens.attribute('rel') ?? '') ? ['href', 'imagesrcset'] : undefined;
  if (name === 'input') return tokens.attribute('type')?.toLowerCase() === 'image' ? ['src'] : undefined;
  return HTML_SOURCES.get(name);
}

/** The assets of the start tag that `tokens` stands on, unresolved. */
export function assetsOf(tokens: Tokenizer, foreign: boolean): string[] {
  const style = tokens.attribute('style');
  const styled = style?.includes('(') ? cssUrls(style) : [];
  const sources = sourceAttributes(tokens, foreign)?.flatMap((name) => {
    const value = tokens.attribute(name) ?? '';
    return name.endsWith('srcset') ? srcsetUrls(value) : value;
  });
  return sources?.concat(styled) ?? styled;
}
