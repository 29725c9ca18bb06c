// A page's main content as Markdown. The converter gets only plain, well-formed HTML, written here from the page's tree.
import { htmlToMarkdown } from '@mdream/js/core';
import { isElement, textOfNode, type Document, type Element } from './dom.js';
import { MainContent } from './main-content.js';
import { parseUrl } from './resolve.js';
import { isVoid } from './tags.js';

const escape = (text: string): string => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

export function toMarkdown(document: Document, base: string, charset: string): string {
  const content = new MainContent(document);
  const inner = (parent: Element): string =>
    parent.children.map((child) => (isElement(child) ? outer(child) : escape(textOfNode(child) ?? ''))).join('');
  const outer = (element: Element): string => {
    if (content.omits(element)) return '';
    const { name, attribs } = element;
    const href = name === 'a' && attribs.href !== undefined ? parseUrl(attribs.href, base, charset) : undefined;
    const start = `<${name}${href ? ` href="${escape(href.href)}"` : ''}>`;
    return isVoid(name) ? start : `${start}${inner(element)}</${name}>`;
  };
  return htmlToMarkdown(inner(content.root)).trim();
}
