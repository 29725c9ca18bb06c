// The scripts that read a page. Like the others in this folder they run in an isolated world, which shares the page's
// DOM but none of its globals, so a page that redefines built-in classes cannot disturb them.

export interface DomSnapshot {
  /** Absent if the markup is longer than the limit. */
  html?: string;
  /** The page's address, which `pushState` may have changed. */
  url: string;
  /** The page is XML that does not parse, so Chromium shows an error in place of the rest of it. */
  isFaultyXml?: true;
  /** The links that only lead to a heading of this very view, as `#/install?id=npm` does on `#/install`. */
  headingLinks?: string[];
}

/** Starts to load the images that the browser has put off, and tells whether there were any. */
export const EAGER_IMAGES = `(() => {
  const images = [...Document.prototype.querySelectorAll.call(document, 'img[loading=lazy]')].filter((image) => !image.complete);
  for (const image of images) image.loading = 'eager';
  return images.length > 0;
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

const HEADING_LINKS = `(root, url) => {
  const ids = new Set(Array.from(root.querySelectorAll(':is(h1, h2, h3, h4, h5, h6)[id]'), ({ id }) => id));
  const viewOf = (href) => {
    const [, view, query] = /^([^#]*#[/!][^?]*)\\?([^&]*)$/.exec(href) ?? [];
    return (view && ids.has([...new URLSearchParams(query).values()][0]) ? view : href).replace(/#!?\\/?$/, '');
  };
  const hrefs = Array.from(root.querySelectorAll('a[href*="#"][href*="?"]'), ({ href }) => String(href));
  return hrefs.filter((href) => viewOf(href) !== href && viewOf(href) === viewOf(url));
}`;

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
  const headingLinks = (${HEADING_LINKS})(root, url);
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
  return html.length > maxLength ? { url } : { html, url, headingLinks };
}`;

export const snapshotExpression = (maxLength: number): string => `(${SNAPSHOT})(${maxLength})`;
