// The fields of a reading that need the page's tree: `data`, `markdown`, and which links `follow` selects.
import { detach } from '../detach.js';
import { type Document, isCutShort, isElement, parseDocument } from '../html/dom.js';
import { type LinkContext, LinkSelector } from '../html/follow.js';
import { DataSelector } from '../html/select.js';
import { type ReadSettings, type Reading, markTruncated } from '../reading.js';
import { selectsData } from '../selector-names.js';

export interface HtmlPage extends LinkContext {
  utf8: Buffer;
  xml: boolean;
}

function languageOf(document: Document): Pick<Reading, 'lang'> {
  const lang = /^[\w-]{2,35}/.exec(document.children.find(isElement)?.attribs.lang?.trim() ?? '')?.[0];
  return lang === undefined ? {} : { lang: detach(lang) };
}

/** Returns a function that adds the fields to a reading whose links are set. A bad selector is a usage error. */
export async function treeFields(settings: ReadSettings): Promise<(reading: Reading, page: HtmlPage) => void> {
  const { follow = [] } = settings;
  const dataSelector = selectsData(settings) ? new DataSelector(settings) : undefined;
  const linkSelector = follow.length > 0 ? new LinkSelector(follow) : undefined;
  const writer = settings.markdown ? new (await import('../markdown/markdown.js')).MarkdownWriter(settings) : undefined;

  return (reading, page) => {
    const { utf8, xml, base, charset } = page;
    const document = parseDocument(utf8, xml);
    dataSelector?.addTo(reading, document, base, charset);
    linkSelector?.addTo(reading, document, page);
    if (writer) Object.assign(reading, writer.write(document, base, charset), languageOf(document));
    if (!isCutShort(document)) return;
    if (dataSelector) markTruncated(reading, 'data');
    if (linkSelector) markTruncated(reading, 'links');
    if (writer) markTruncated(reading, 'markdown');
  };
}
