// The scripts of `--scroll`. A long list often holds only the rows that are on the screen, so the rows are noted at each
// step, and those that the page has dropped are put back before it is read.

export interface ScrollStep {
  hasMoved: boolean;
  /** The height of all that can be scrolled through. */
  height: number;
  /** A list has dropped some of its rows. */
  dropsRows: boolean;
}

/** Many apps fill the window and scroll a panel inside it. Then the largest such panel is the one to scroll. */
const SCROLLER = `() => {
  const root = Reflect.get(Document.prototype, 'scrollingElement', document);
  const overflows = (element) => element.scrollHeight > element.clientHeight + 1;
  const area = (element) => element.clientWidth * element.clientHeight;
  if (!root || root.scrollHeight > 1.5 * innerHeight) return root;
  const panels = [...Document.prototype.querySelectorAll.call(document, 'body, body *')]
    .filter((element) => overflows(element) && /auto|scroll/.test(getComputedStyle(element).overflowY))
    .sort((a, b) => area(b) - area(a));
  return panels[0] && (!overflows(root) || area(panels[0]) > area(root) / 2) ? panels[0] : root;
}`;

/** Scroll events and IntersectionObservers fire only when a frame is drawn. The timer gives their requests time to start. */
const AFTER_NEXT_FRAME = `new Promise((go) => {
  requestAnimationFrame(() => setTimeout(go, 40));
  setTimeout(go, 1000);
})`;

/**
 * A list is an element about as tall as the screen or taller, and its rows are its children that have text or a link.
 * A row is known by its place in the scroller, since lists both make new elements and fill old ones anew. So what is
 * seen at a place replaces what was seen there before, as an item replaces its placeholder.
 */
const LISTS = `(globalThis.draglineLists ??= new (class {
  byElement = new Map();
  contents = new WeakMap();

  pathOf = (element) => (element.parentElement ? this.pathOf(element.parentElement) + '/' + [...element.parentElement.children].indexOf(element) : '');
  overlap = (a, b) => Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > Math.min(a.bottom - a.top, b.bottom - b.top) / 2;

  /** Tells the wrapper of the rows that are on the screen from one tall row. */
  holdsRows({ children }) {
    if (children.length === 1) return this.holdsRows(children[0]);
    const [, sample] = children;
    return [...children].filter(({ tagName, className }) => tagName === sample.tagName && className === sample.className).length >= 5;
  }

  rowOf(element, { top, bottom }, origin) {
    const link = element.closest('a') ?? element.querySelector('a[href], img[src]');
    const key = element.textContent.trim() + (link?.getAttribute('href') ?? link?.getAttribute('src') ?? '');
    if (!key || bottom <= top || /fixed|sticky/.test(getComputedStyle(element).position)) return [];
    if (this.contents.get(element)?.key !== key) this.contents.set(element, { key, copy: element.cloneNode(true) });
    return [{ ...this.contents.get(element), element, top: top - origin, bottom: bottom - origin }];
  }

  /** A list that was made anew is known by its path. */
  listOf(element) {
    const path = this.pathOf(element);
    const list = this.byElement.get(element) ?? [...this.byElement.values()].find((old) => !old.element.isConnected && old.path === path) ?? { seen: [], shown: [] };
    this.byElement.delete(list.element);
    this.byElement.set(element, Object.assign(list, { element, path }));
    return list;
  }

  note(list, rows) {
    const pairs = rows.flatMap((row) => list.shown.filter(({ key }) => key === row.key).map((old) => [old, row]));
    const hasShifted = pairs.length > 0 && !pairs.some(([old, row]) => this.overlap(old, row));
    const shift = hasShifted ? pairs.at(-1)[1].top - pairs.at(-1)[0].top : 0;
    for (const old of list.seen) Object.assign(old, { top: old.top + shift, bottom: old.bottom + shift });
    list.seen = [...list.seen.filter((old) => !rows.some((row) => this.overlap(old, row))), ...rows];
    list.shown = rows;
  }

  /** Notes the rows on the screen. Returns true if one that was there at the last look has left the page. */
  look(scroller) {
    const screen = Math.min(scroller.clientHeight, innerHeight);
    const isRoot = scroller === Reflect.get(Document.prototype, 'scrollingElement', document);
    this.originOf = () => (isRoot ? 0 : scroller.getBoundingClientRect().top) - scroller.scrollTop;
    const origin = this.originOf();
    const screenTop = origin + scroller.scrollTop;
    let dropsRows = false;
    const visit = (element) => {
      const rows = [];
      for (const child of element.children) {
        const box = child.getBoundingClientRect();
        const height = Math.max(box.height, child.scrollHeight);
        if (height > 0 && (box.top > screenTop + screen || box.top + height < screenTop)) continue;
        const isTall = height > 0.8 * screen;
        if (!isTall || (height <= 2 * screen && !this.holdsRows(child))) rows.push(...this.rowOf(child, box, origin));
        if (isTall || height === 0) visit(child);
      }
      if (rows.length === 0) return;
      const list = this.listOf(element);
      dropsRows ||= list.shown.some((old) => !old.element.isConnected && !rows.some((row) => this.overlap(old, row)));
      this.note(list, rows);
    };
    visit(scroller);
    return dropsRows;
  }

  /** A row has been dropped if its list no longer has it, and has nothing else in its place. */
  restore() {
    const origin = this.originOf();
    const lists = [...this.byElement.values()].filter(({ element }) => element.isConnected).map(({ element, seen }) => {
      const held = [...element.children].flatMap((child) => this.rowOf(child, child.getBoundingClientRect(), origin));
      return { element, seen, held };
    });
    for (const { element, seen, held } of lists) {
      const counts = new Map();
      for (const { key } of held) counts.set(key, (counts.get(key) ?? 0) + 1);
      const isHeld = ({ key }) => counts.get(key) > 0 && counts.set(key, counts.get(key) - 1);
      const isCovered = (row) => held.some((other) => this.overlap(row, other));
      // Rows may be alike, so those that are still in their places are counted off first.
      seen.filter(isCovered).forEach(isHeld);
      const dropped = seen.filter((row) => !isCovered(row) && !isHeld(row));
      if (dropped.length === 0) continue;
      const rows = [...dropped.map((row) => ({ ...row, element: row.copy.cloneNode(true) })), ...held];
      element.append(...rows.sort((a, b) => a.top - b.top).map((row) => row.element));
    }
  }
})())`;

export const RESTORE_ROWS = 'globalThis.draglineLists?.restore()';

/** Scrolls down by a little less than one screen, so that nothing is skipped, and gives a ScrollStep. */
export const SCROLL_STEP = `(async () => {
  const scroller = (${SCROLLER})();
  if (!scroller) return { hasMoved: false, height: 0, dropsRows: false };
  const dropsRows = ${LISTS}.look(scroller);
  const before = scroller.scrollTop;
  scroller.scrollBy({ top: 0.9 * Math.min(scroller.clientHeight, innerHeight), behavior: 'instant' });
  const hasMoved = scroller.scrollTop > before;
  await ${AFTER_NEXT_FRAME};
  return { hasMoved, height: scroller.scrollHeight, dropsRows };
})()`;

export const SCROLL_TO_TOP = `(async () => {
  const scroller = (${SCROLLER})();
  if (!scroller?.scrollTop) return;
  scroller.scrollTo({ top: 0, behavior: 'instant' });
  await ${AFTER_NEXT_FRAME};
})()`;

/** A page that fits the screen cannot be scrolled, but may still be waiting to hear that it was. */
export const FEIGN_SCROLL = `(async () => {
  const scroller = (${SCROLLER})();
  if (scroller && scroller.scrollHeight > scroller.clientHeight) return;
  EventTarget.prototype.dispatchEvent.call(document, new Event('scroll', { bubbles: true }));
  await ${AFTER_NEXT_FRAME};
})()`;
