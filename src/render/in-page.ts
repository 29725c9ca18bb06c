// What is run inside a page. It runs in a world of its own, which shares the DOM but not what scripts did to its classes.

export interface Snapshot {
  /** Absent if it is too long. */
  html?: string;
  /** As `pushState` left it. */
  url: string;
  /** Chromium shows its own message in place of all that follows the fault. */
  isFaultyXml?: true;
}

/** Waits behind the timers that are due. Throws for a bad selector. */
export const matchExpression = (selector: string | undefined): string =>
  `new Promise((go) => setTimeout(go)).then(() => !!document.querySelector(${JSON.stringify(selector ?? '*')}) || ${selector === undefined})`;

/**
 * The markup must read, as UTF-8 and with scripts off, the way the live page does. So open shadow trees take their
 * hosts' place, `noscript` goes, and URLs that depend on the first address or the charset are written out. Raw
 * text and comments are written unescaped, so what would end them early, or never, is defused.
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
