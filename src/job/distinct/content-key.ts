// When two pages have the same content. Markdown holds whole URLs, so copies at two addresses differ in their links.
import { createHash } from 'node:crypto';
import { comparable } from '../changes/content.js';

/** The end of a link or an image, as page/markdown writes it. */
const DESTINATION = /\]\(((?:\\.|[^\s\\)]){1,10000})\)/g;
/** A page with less text than this may be there for its pictures or its links, so those must be the very same. */
const LEAST_TEXT_LENGTH = 200;

export const withoutDestinations = (markdown: string): string => markdown.replace(DESTINATION, ']');

/** What is left of `link` after the folders that it shares with `page`. */
function seenFrom(page: string, link: string): string {
  let shared = 0;
  while (shared < page.length && page[shared] === link[shared]) shared++;
  return link.slice(link.lastIndexOf('/', shared - 1) + 1);
}

/** Equal for two pages whose content differs only in where it stands. */
export function contentKey(url: string, content: string, textLength: number): string {
  const placeless = comparable(content).replace(DESTINATION, (_, link: string) => {
    if (link === url || link.startsWith(`${url}#`)) return `](${link.slice(url.length)})`;
    return `](${textLength < LEAST_TEXT_LENGTH ? link : seenFrom(url, link)})`;
  });
  return createHash('sha1').update(placeless.trim()).digest('base64');
}
