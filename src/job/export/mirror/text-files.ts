// Makes a mirror's copy of a page, a style sheet, a script or a text. A file has no header to give its charset, so each
// is written as UTF-8. One that is not plain ASCII starts with a byte order mark, which also overrules a server that
// labels every file with some other charset.
import { isAscii, isUtf8 } from 'node:buffer';
import { charsetOfBom, toUtf8 } from '../../../page/charset.js';
import { detectCharset } from '../../../page/detect-charset.js';
import { parseContentType } from '../../../page/media-type.js';
import type { ArchivedBody } from '../../archived-bodies.js';
import type { MirrorContents, MirrorFile } from './contents.js';
import { type RewrittenMarkup, rewriteMarkup } from './markup.js';
import { References } from './references.js';

export type TextKind = 'html' | 'xhtml' | 'svg' | 'css' | 'script' | 'text';

const KINDS = new Map<string, TextKind>([
  ['html', 'html'],
  ['xhtml', 'xhtml'],
  ['svg', 'svg'],
  ['css', 'css'],
  ['js', 'script'],
  ['txt', 'text'],
]);
const BOM = Buffer.from('\ufeff');
const META_CHARSET = Buffer.from('<meta charset="utf-8">');
/** What must stay in front of the charset's `meta`, or the page would be shown in quirks mode or lose its `head`. */
const PAGE_OPENING = /^(?:\s+|<!--[^]*?-->|<[!?](?!--)[^>]*>|<(?:html|head)(?:\s(?:[^>"']|"[^"]*"|'[^']*')*)?>)*/i;
const OPENING_BYTES = 4096;
const XML_ENCODING = /^(<\?xml[^>]*?encoding\s*=\s*["'])[^"'>]*/;

/** Goes by the file's extension, as a browser will. Returns undefined for a file that is copied as it is. */
export const textKindOf = (name: string): TextKind | undefined => KINDS.get(name.slice(name.lastIndexOf('.') + 1));

function withMetaCharset(html: Buffer): Buffer {
  const at = PAGE_OPENING.exec(html.toString('latin1', 0, OPENING_BYTES))![0].length;
  return Buffer.concat([html.subarray(0, at), META_CHARSET, html.subarray(at)]);
}

function withXmlEncoding(xml: Buffer): Buffer {
  const [declared, opening] = XML_ENCODING.exec(xml.toString('latin1', 0, OPENING_BYTES)) ?? [];
  return declared === undefined ? xml : Buffer.concat([Buffer.from(`${opening}UTF-8`), xml.subarray(declared.length)]);
}

/** A style sheet or a script that names no charset is read in that of the page which loads it. */
function charsetOf({ contentType, body }: ArchivedBody, kind: TextKind, pageCharset: () => string | undefined): string {
  const { charset: label } = parseContentType(contentType);
  const isDeclared =
    label !== undefined || charsetOfBom(body) !== undefined || body.subarray(0, 8).toString() === '@charset';
  const inherits = (kind === 'css' || kind === 'script') && !isDeclared && !isUtf8(body);
  return detectCharset(body, kind, inherits ? pageCharset() : label);
}

export function mirroredText(
  { name, response }: MirrorFile,
  source: ArchivedBody,
  isRendered: boolean,
  contents: MirrorContents,
): RewrittenMarkup {
  const kind = textKindOf(name)!;
  const charset = charsetOf(source, kind, () => response.via && contents.charsetOf(response.via));
  // Unlike a page's, the queries of a style sheet are always sent as UTF-8 (CSS Values 4 §4.5).
  const references = new References((url) => contents.find(url), name, source.url, kind === 'css' ? 'utf-8' : charset);
  let bytes = toUtf8(source.body, charset);
  let lostModules = false;
  if (kind === 'css') {
    bytes = Buffer.from(references.css(bytes.toString().replace(/^@charset "[^"]*";/, '')));
  } else if (kind === 'html' || kind === 'xhtml' || kind === 'svg') {
    ({ bytes, lostModules } = rewriteMarkup(bytes, references, { isXml: kind !== 'html', isRendered }));
    bytes = kind === 'html' ? withMetaCharset(bytes) : withXmlEncoding(bytes);
  }
  return { bytes: isAscii(bytes) ? bytes : Buffer.concat([BOM, bytes]), lostModules };
}
