// When two pages have the same content. Markdown holds whole URLs, so copies at two addresses differ in their links.
import { createHash } from 'node:crypto';
import { DESTINATION, comparable } from '../changes/content.js';

/** A page with less text than this may be there for its pictures or its links, so those must be the very same. */
const LEAST_TEXT_LENGTH = 200;

export const withoutDestinations = (markdown: string): string => markdown.replace(DESTINATION, ']');

/** What a link has wherever its page stands. */
function placeless(link: string, textLength: number): string {
  if (link.includes('#')) return link.slice(link.indexOf('#'));
  return textLength < LEAST_TEXT_LENGTH ? link : link.replace(/^[^?]*\//, '');
}

/** Equal for two pages whose content differs only in where it stands. */
export function contentKey(content: string, textLength: number): string {
  const alike = comparable(content).replace(DESTINATION, (_, link: string) => `](${placeless(link, textLength)})`);
  return createHash('sha1').update(alike.trim()).digest('base64');
}
