// The scripts that Dragline runs inside a page. They run in an isolated world, which shares the page's DOM but none of
// its globals, so a page that redefines built-in classes cannot disturb them.

export interface DomSnapshot {
  /** Absent if the markup is longer than the limit. */
  html?: string;
  /** The page's address, which `pushState` may have changed. */
  url: string;
  /** The page is XML that does not parse, so Chromium shows an error in place of the rest of it. */
  isFaultyXml?: true;
}

/** Tells whether the selector matches, after the page's timers that are due have run. Throws for a bad selector. */
export const matchExpression = (selector: string | undefined): string =>
  `new Promise((go) => setTimeout(go)).then(() => !!document.querySelector(${JSON.stringify(selector ?? '*')}) || ${selector === undefined})`;

export interface ScrollStep {
  hasMoved: boolean;
  /** The height of all that can be scrolled through. */
  height: number;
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

/** Scrolls down by a little less than one screen, so that nothing is skipped, and gives a ScrollStep. */
export const SCROLL_STEP = `(async () => {
  const scroller = (${SCROLLER})();
  if (!scroller) return { hasMoved: false, height: 0 };
  const before = scroller.scrollTop;
  scroller.scrollBy({ top: 0.9 * Math.min(scroller.clientHeight, innerHeight), behavior: 'instant' });
  const hasMoved = scroller.scrollTop > before;
  await ${AFTER_NEXT_FRAME};
  return { hasMoved, height: scroller.scrollHeight };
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

/** Every open shadow tree, however deep. */
const SHADOW_TREES = `(function treesIn(elements) {
  const trees = [...elements].map((element) => element.shadowRoot).filter((tree) => tree instanceof ShadowRoot);
  return trees.flatMap((tree) => [tree, ...treesIn(tree.querySelectorAll('*'))]);
})(Document.prototype.querySelectorAll.call(document, '*'))`;

export const MARKUP_LENGTH = `${SHADOW_TREES}.reduce(
  (length, tree) => length + tree.innerHTML.length,
  Reflect.get(Document.prototype, 'documentElement', document)?.outerHTML.length ?? 0,
)`;

/** Starts to load the images that the browser has put off, and tells whether there were any. */
export const EAGER_IMAGES = `(() => {
  const images = [...Document.prototype.querySelectorAll.call(document, 'img[loading=lazy]')].filter((image) => !image.complete);
  for (const image of images) image.loading = 'eager';
  return images.length > 0;
})()`;

/** Clicks the first match that a visitor could click, and tells whether there was one. */
export const clickExpression = (selector: string): string => `(() => {
  const selector = ${JSON.stringify(selector)};
  const inShadows = ${SHADOW_TREES}.flatMap((tree) => [...tree.querySelectorAll(selector)]);
  const target = [...Document.prototype.querySelectorAll.call(document, selector), ...inShadows].find(
    (element) => element.checkVisibility({ visibilityProperty: true }) && !element.matches(':disabled, [aria-disabled=true]'),
  );
  for (const type of ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click']) {
    const Event = type.startsWith('pointer') ? PointerEvent : MouseEvent;
    target?.dispatchEvent(new Event(type, { bubbles: true, cancelable: true, composed: true, view: window }));
  }
  return target !== undefined;
})()`;

/**
 * Puts into `style` elements the rules that scripts added without any markup, as CSS-in-JS libraries do. The rules of a
 * shadow tree are wrapped in `@scope`, so that they still apply only inside its host once the tree is flattened.
 */
export const WRITE_OUT_STYLES = `(() => {
  const textOf = (sheet) => Array.from(sheet?.cssRules ?? [], (rule) => rule.cssText).join('\\n');
  const hasMoreRules = ({ sheet, textContent }) => {
    const written = new CSSStyleSheet();
    written.replaceSync(textContent);
    return sheet?.cssRules.length > written.cssRules.length;
  };
  const writeOut = (tree, parent, scoped) => {
    for (const element of Object.getPrototypeOf(tree).querySelectorAll.call(tree, '*')) {
      if (element.shadowRoot instanceof ShadowRoot) writeOut(element.shadowRoot, element.shadowRoot, (css) => '@scope {' + css.replace(/:host\\(/g, ':scope:is(').replace(/:host(?!-)/g, ':scope') + '}');
      if (!(element instanceof HTMLStyleElement)) continue;
      const css = scoped(hasMoreRules(element) ? textOf(element.sheet) : element.textContent);
      if (css !== element.textContent) element.textContent = css;
    }
    for (const sheet of tree.adoptedStyleSheets) {
      const style = Document.prototype.createElementNS.call(document, 'http://www.w3.org/1999/xhtml', 'style');
      style.textContent = scoped(textOf(sheet));
      parent?.append(style);
    }
  };
  writeOut(document, Reflect.get(Document.prototype, 'head', document), (css) => css);
})()`;

/**
 * Serialises the page. Parsed again as UTF-8 with scripts off, the markup must give what the live page shows:
 * - `base` and non-ASCII queries are made absolute, since they depend on the first address and on the charset.
 * - Open shadow trees are written inside their hosts, and `noscript` is left out.
 * - The serialiser does not escape raw text or comments, so text that would end one too early is changed.
 * `own` reads a property of the document even if an element's name, as in `<img name="URL">`, hides it.
 */
const SNAPSHOT = `(maxLength) => {
  const all = (root, css) => Element.prototype.querySelectorAll.call(root, css);
  const own = (name) => Reflect.get(Document.prototype, name, document);
  let root = own('documentElement');
  const url = own('URL');
  if (!root) return { html: '', url };
  if (own('contentType') !== 'text/html' && all(root, 'parsererror').length > 0) return { url, isFaultyXml: true };
  if (url !== performance.getEntriesByType('navigation')[0]?.name) all(root, 'base[href]')[0]?.setAttribute('href', own('baseURI'));
  if (own('characterSet') !== 'UTF-8') {
    for (const link of all(root, 'a[href], area[href]')) {
      if (/\\?.*[^\\0-~]/.test(link.getAttribute('href')) && typeof link.href === 'string') link.setAttribute('href', link.href);
    }
  }
  if (Array.prototype.some.call(all(root, '*'), (element) => element.shadowRoot)) {
    const inert = own('implementation').createHTMLDocument();
    const flatten = (node) => {
      const copy = inert.importNode(node, node instanceof HTMLTemplateElement);
      const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
      for (const child of assigned.length > 0 ? assigned : (node.shadowRoot ?? node).childNodes) copy.appendChild(flatten(child));
      return copy;
    };
    root = flatten(root);
  }
  for (const element of all(root, 'noscript')) element.remove();
  for (const element of all(root, 'script, style, xmp, iframe, noembed, noframes')) {
    const ending = new RegExp('<(?=/' + element.localName + (element.localName === 'script' ? '|!--)' : ')'), 'gi');
    const text = element.textContent;
    if (ending.test(text)) element.textContent = text.replace(ending, '\\\\u003c');
  }
  const comments = own('createNodeIterator').call(document, root, NodeFilter.SHOW_COMMENT);
  for (let comment; (comment = comments.nextNode()); ) if (/^-?>|--!?>/.test(comment.data)) comment.data = '';
  const xml = new XMLSerializer();
  const doctype = own('doctype') ? xml.serializeToString(own('doctype')) : '';
  const html = doctype + (own('contentType') === 'text/html' ? root.outerHTML : xml.serializeToString(root));
  try {
    sessionStorage.clear();
  } catch {}
  window.name = '';
  return html.length > maxLength ? { url } : { html, url };
}`;

export const snapshotExpression = (maxLength: number): string => `(${SNAPSHOT})(${maxLength})`;
