// The text that a selector takes from an element.
import { type Element, isElement, textOfNode } from './dom.js';
import { isBlock } from './tags.js';
import { tidyText } from './visible-text.js';

const UNSEEN_ELEMENTS = new Set(['script', 'style', 'template', 'iframe', 'noembed', 'noframes']);

function rawText(element: Element): string {
  let text = '';
  for (const child of element.children) {
    if (!isElement(child)) text += textOfNode(child) ?? '';
    else if (UNSEEN_ELEMENTS.has(child.name)) continue;
    else text += isBlock(child.name) ? ` ${rawText(child)} ` : rawText(child);
  }
  return text;
}

/** What a reader sees, with its white space tidied. A script or a style gives its source exactly, since it may be JSON. */
export const textOfElement = (element: Element): string =>
  element.name === 'script' || element.name === 'style' ? rawText(element) : tidyText(rawText(element));
