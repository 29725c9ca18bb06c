// The scripts of `--click`. Each match is clicked once, and again for as long as that adds something. What a click takes
// off the page, as when one section closes because another opens, is put back before the page is read.
import { PLACEHOLDER } from '../../page/html/shell.js';
import { ACTION_VERB, LOGS_OUT, NONCE } from '../../policy/actions.js';

/** Every open shadow tree, however deep. */
const SHADOW_TREES = `(function treesIn(elements) {
  const trees = [...elements].map((element) => element.shadowRoot).filter((tree) => tree instanceof ShadowRoot);
  return trees.flatMap((tree) => [tree, ...treesIn(tree.querySelectorAll('*'))]);
})(Document.prototype.querySelectorAll.call(document, '*'))`;

/** The length of the page's markup, with what clicks have taken off it. */
export const MARKUP_LENGTH = `${SHADOW_TREES}.reduce(
  (length, tree) => length + tree.innerHTML.length,
  Reflect.get(Document.prototype, 'documentElement', document)?.outerHTML.length ?? 0,
) + (globalThis.draglineClicks?.lostLength() ?? 0)`;

/** Whether a click may change something or log out. What it would request is judged too, but a POST seldom says what it does. */
const IS_UNSAFE = `(element) => {
  const control = element.closest('a, button, input, [role=button]') ?? element;
  const labels = [control.textContent, control.value, control.title, control.ariaLabel];
  return (
    labels.some((label) => ${new RegExp(String.raw`^\W*(?:${ACTION_VERB}|${LOGS_OUT})\b`, 'i')}.test(label ?? '')) ||
    ${new RegExp(NONCE, 'i')}.test(control.getAttribute('href') ?? '') ||
    [...control.attributes].some(({ name, value }) => /confirm/i.test(name.startsWith('on') ? value : name) || (/^data-.*method$/.test(name) && !/^(get)?$/i.test(value)))
  );
}`;

const CLICKS = `(globalThis.draglineClicks ??= new (class {
  /** For each match: its path, how often it was clicked, and whether another click is of no use. */
  states = new Map();
  removals = [];
  lost = new Map();
  observer = new MutationObserver((records) => this.noteRemovals(records));
  body = Reflect.get(Document.prototype, 'body', document) ?? document.createElement('body');

  pathOf = (element) => (element.parentElement ? this.pathOf(element.parentElement) + '/' + [...element.parentElement.children].indexOf(element) : '');
  shownLines = () => this.body.innerText.split('\\n');

  /** Each element's own text, which frameworks split into several nodes. */
  textsIn(root) {
    const ownText = (element) => Array.from(element.childNodes, (node) => (node instanceof Text ? node.data : '')).join('').trim();
    return [root, ...Element.prototype.querySelectorAll.call(root, '*')].map(ownText).filter((text) => text);
  }

  /** A match that the page has made anew is known by its path. */
  matches(selector) {
    const found = [...Document.prototype.querySelectorAll.call(document, selector), ...${SHADOW_TREES}.flatMap((tree) => [...tree.querySelectorAll(selector)])];
    const gone = new Map([...this.states.values()].filter(({ element }) => !element.isConnected).map((state) => [state.path, state]));
    return found.map((element) => {
      const path = this.pathOf(element);
      const state = this.states.get(element) ?? gone.get(path) ?? { clicks: 0, isDone: false };
      this.states.delete(state.element);
      this.states.set(element, Object.assign(state, { element, path }));
      return state;
    });
  }

  press(element) {
    for (const type of ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click']) {
      const Event = type.startsWith('pointer') ? PointerEvent : MouseEvent;
      element.dispatchEvent(new Event(type, { bubbles: true, cancelable: true, composed: true, view: window }));
    }
  }

  next(selector, isUnsafe) {
    const unfit = ':disabled, [aria-disabled=true], [aria-expanded=true], [aria-selected=true], details[open] > summary, details[open] > summary *';
    const fit = this.matches(selector).filter(({ element, isDone }) => !isDone && element.checkVisibility({ visibilityProperty: true }) && !element.matches(unfit) && !isUnsafe?.(element));
    const [state] = fit.sort((a, b) => a.clicks - b.clicks);
    if (!state) return false;
    state.clicks++;
    this.last = { selector, state, lines: this.shownLines() };
    this.observer.observe(this.body, { childList: true, subtree: true });
    this.press(state.element);
    return true;
  }

  /** A click that showed nothing new, and left less on the screen, has closed its section. Returns true if it is undone. */
  judge(hasAdded) {
    const { selector, state, lines } = this.last;
    this.matches(selector);
    const now = this.shownLines();
    const known = new Set([...lines, state.element.textContent.trim(), ...(state.element.innerText ?? '').split('\\n')]);
    const hasClosed = state.element.isConnected && now.join('').length < lines.join('').length && now.every((line) => known.has(line));
    state.isDone = hasClosed || !hasAdded;
    if (hasClosed) this.press(state.element);
    return hasClosed;
  }

  noteRemovals(records) {
    for (const { target, previousSibling, removedNodes } of records)
      for (const node of [...removedNodes].reverse()) if (node instanceof Element) this.removals.push({ node, target, previousSibling });
  }

  /** A part that holds a match, or mostly what the page still has, was drawn anew. Only some of its children may be lost. */
  lostIn(node, held) {
    const texts = this.textsIn(node);
    const missing = texts.filter((text) => !held.has(text)).length;
    const { selector } = this.last;
    if (missing === 0 || node.matches('script, style') || node.matches(selector) || ${PLACEHOLDER}.test(texts.join(' '))) return [];
    const wasRedrawn = node.querySelector(selector) || (texts.length > 8 && missing < texts.length / 4);
    return wasRedrawn ? [...node.children].flatMap((child) => this.lostIn(child, held)) : [node];
  }

  lostLength() {
    this.noteRemovals(this.observer.takeRecords());
    const held = this.removals.length > 0 && new Set(this.textsIn(this.body));
    for (const removal of this.removals.splice(0))
      for (const node of this.lostIn(removal.node, held).reverse())
        if (!this.lost.has(node.textContent)) this.lost.set(node.textContent, { ...removal, node: node.cloneNode(true) });
    return [...this.lost.keys()].reduce((length, text) => length + text.length, 0);
  }

  restore() {
    this.lostLength();
    this.observer.disconnect();
    const held = new Set(this.textsIn(this.body));
    for (const { node, target, previousSibling } of [...this.lost.values()].reverse()) {
      if (this.lostIn(node, held)[0] !== node) continue;
      if (previousSibling?.isConnected) previousSibling.after(node);
      else if (target.isConnected) target.prepend(node);
      else (this.body.querySelector('main') ?? this.body).append(node);
    }
  }
})())`;

/** Clicks the match that has had the fewest clicks, among those that a visitor could open. Tells whether there was one. */
export const clickExpression = (selector: string, loggedIn: boolean): string =>
  `${CLICKS}.next(${JSON.stringify(selector)}, ${loggedIn ? IS_UNSAFE : ''})`;

/** To be run once the page has dealt with a click. Tells whether the match was clicked again, to reopen what it closed. */
export const judgeClickExpression = (hasAdded: boolean): string => `draglineClicks.judge(${hasAdded})`;

export const RESTORE_SECTIONS = 'globalThis.draglineClicks?.restore()';
