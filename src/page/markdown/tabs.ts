// A row of tabs names panels that come after the whole row. In Markdown each name must stand before its own panel.
import { type Element, isElement, textOfNode } from '../html/dom.js';
import { isBlock } from '../html/tags.js';

const isTab = ({ name, common }: Element): boolean => name === 'label' || common.role === 'tab';

const hasOwnText = ({ children }: Element): boolean => children.some((child) => textOfNode(child)?.trim());

export function nextElement(element: Element): Element | undefined {
  let { next } = element;
  while (next && !isElement(next)) next = next.next;
  return next ?? undefined;
}

/** If an element holds only tabs, and the next one as many panels, returns each tab with its panel. */
export function tabsOf(row: Element): [tab: Element, panel: Element][] | undefined {
  const tabs: Element[] = [];
  for (const child of row.children) {
    if (!isElement(child) || child.name === 'input') continue;
    if (!isTab(child)) return undefined;
    tabs.push(child);
  }
  const panels = tabs.length > 1 ? nextElement(row)?.children.filter(isElement) : undefined;
  if (panels?.length !== tabs.length || !panels.every(({ name }) => isBlock(name))) return undefined;
  if ([row, nextElement(row)!].some(hasOwnText)) return undefined;
  return tabs.map((tab, n) => [tab, panels[n]!]);
}
