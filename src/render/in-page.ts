// The scripts that Dragline runs inside a page. They run in an isolated world, which shares the page's DOM but none of
// its globals, so a page that redefines built-in classes cannot disturb them.

export interface Snapshot {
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
