// Makes a mirror's copy of a page, a style sheet, a script or a text. A file has no header to give its charset, so each
// is written as UTF-8. One that is not plain ASCII starts with a byte order mark, which also overrules a server that
// labels every file with some other charset.
import { isAscii, isUtf8 } from 'node:buffer';
import { charsetOfBom, toUtf8 } from '../../../base/charset.js';
import { detectCharset } from '../../../page/detect-charset.js';
import { formatOf, parseContentType } from '../../../page/media-type.js';
import { escapeHighBytes } from '../../../page/resolve.js';
import { httpHeader } from '../../../warc/reader.js';
import type { ArchivedBodies, ArchivedBody } from '../../archive/archived-bodies.js';
import type { ArchivedResponse } from '../bodies/archived-responses.js';
import type { MirrorContents, MirrorFile } from './contents.js';
import { type RewrittenMarkup, attributeText, policyElements, rewriteMarkup } from './markup.js';
import { References } from './references.js';
import { NO_SCRIPTS, SitePolicies, mirrorPolicy, pageScript } from './script-policy.js';
import { type Sprite, Sprites, embeddedSprite } from './sprites.js';

export type TextKind = 'html' | 'xhtml' | 'svg' | 'css' | 'script' | 'text' | 'playlist';

const KINDS = new Map<string, TextKind>([
  ['html', 'html'],
  ['xhtml', 'xhtml'],
  ['svg', 'svg'],
  ['css', 'css'],
  ['js', 'script'],
  ['txt', 'text'],
  ['m3u8', 'playlist'],
  ['m3u', 'playlist'],
]);
const BOM = Buffer.from('\ufeff');
/** What must stay in front of the charset's `meta`, or the page would be shown in quirks mode or lose its `head`. */
const PAGE_OPENING = /^(?:\s+|<!--[^]*?-->|<[!?](?!--)[^>]*>|<(?:html|head)(?:\s(?:[^>"']|"[^"]*"|'[^']*')*)?>)*/i;
const OPENING_BYTES = 4096;
const XML_ENCODING = /^(<\?xml[^>]*?encoding\s*=\s*["'])[^"'>]*/;

/** Goes by the file's extension, as a browser will. Returns undefined for a file that is copied as it is. */
export const textKindOf = (name: string): TextKind | undefined => KINDS.get(name.slice(name.lastIndexOf('.') + 1));

/** Adds the `meta` elements that stand for the response's headers. */
function withHeaders(name: string, html: Buffer, refresh: string | undefined, policies: string[]): Buffer[] {
  let metas = `<meta charset="utf-8">${policies.includes(NO_SCRIPTS) ? '' : pageScript(name)}${policyElements(policies)}`;
  if (refresh !== undefined) metas += `<meta http-equiv="refresh" ${attributeText('content', refresh)}>`;
  const at = PAGE_OPENING.exec(html.toString('latin1', 0, OPENING_BYTES))![0].length;
  return [html.subarray(0, at), Buffer.from(metas), html.subarray(at)];
}

function withXmlEncoding(xml: Buffer): Buffer {
  const [declared, opening] = XML_ENCODING.exec(xml.toString('latin1', 0, OPENING_BYTES)) ?? [];
  return declared === undefined ? xml : Buffer.concat([Buffer.from(`${opening}UTF-8`), xml.subarray(declared.length)]);
}

/** A style sheet or a script that names no charset is read in that of the page which loads it. */
function charsetOf({ contentType, body }: ArchivedBody, kind: TextKind, pageCharset: () => string | undefined): string {
  if (kind === 'playlist') return 'utf-8';
  const { charset: label } = parseContentType(contentType);
  const isDeclared =
    label !== undefined || charsetOfBom(body) !== undefined || body.subarray(0, 8).toString() === '@charset';
  const inherits = (kind === 'css' || kind === 'script') && !isDeclared && !isUtf8(body);
  return detectCharset(body, kind, inherits ? pageCharset() : label);
}

function withBom(text: Buffer): Buffer {
  return isAscii(text) ? text : Buffer.concat([BOM, text]);
}

/** Reads a file's source as UTF-8, with what rewrites its references for a copy that will be called `name`. */
function decoded(
  name: string,
  kind: TextKind,
  source: ArchivedBody,
  { via }: ArchivedResponse,
  contents: MirrorContents,
): { text: Buffer; references: References } {
  const charset = charsetOf(source, kind, () => via && contents.responseOf(via)?.charset);
  // Unlike a page's, the queries of a style sheet are always sent as UTF-8 (CSS Values 4 §4.5).
  const references = new References((url) => contents.find(url), name, source.url, kind === 'css' ? 'utf-8' : charset);
  return { text: toUtf8(source.body, charset), references };
}

async function spriteMarkup(
  name: string,
  sprite: Sprite,
  bodies: ArchivedBodies,
  contents: MirrorContents,
): Promise<Buffer> {
  const { text, references } = decoded(name, 'svg', await bodies.read(sprite.response), sprite.response, contents);
  // Embedded, the file's scripts would run in the page, so they are taken out as a rendered page's are.
  const { bytes } = rewriteMarkup(text, references, { isXml: true, dropsScripts: true });
  return Buffer.from(embeddedSprite(bytes.toString(), sprite.prefix));
}

export async function mirroredText(
  { name, response }: MirrorFile,
  bodies: ArchivedBodies,
  contents: MirrorContents,
): Promise<RewrittenMarkup> {
  const kind = textKindOf(name)!;
  const rendered = await bodies.readRendered(response);
  const source = rendered ?? (await bodies.read(response));
  if (kind === 'text' && formatOf(undefined, source.body) === 'other')
    return { bytes: source.body, lostModules: false };
  const { text, references } = decoded(name, kind, source, response, contents);
  if (kind === 'text' || kind === 'script') return { bytes: withBom(text), lostModules: false };
  // A playlist may not have a byte order mark (RFC 8216 §4.1).
  if (kind === 'playlist') return { bytes: Buffer.from(references.playlist(text.toString())), lostModules: false };
  if (kind === 'css') {
    const css = references.css(text.toString().replace(/^@charset "[^"]*";/, ''));
    return { bytes: withBom(Buffer.from(css)), lostModules: false };
  }
  if (kind !== 'html') {
    const { bytes } = rewriteMarkup(text, references, { isXml: true, dropsScripts: true });
    return { bytes: withBom(withXmlEncoding(bytes)), lostModules: false };
  }
  const head = await bodies.headOf(response);
  const policies = new SitePolicies(source.url);
  const ofSite = policies.add(httpHeader(head, 'content-security-policy') ?? '');
  // The site had a browser save such a file, as it does with what its visitors upload, and never show it.
  if (/^attachment/i.test(httpHeader(head, 'content-disposition') ?? '')) ofSite.push(NO_SCRIPTS);
  const sprites = new Sprites(contents);
  const { bytes, lostModules } = rewriteMarkup(text, references, {
    isXml: false,
    dropsScripts: rendered !== undefined,
    policies,
    embed: (icon) => sprites.embed(icon),
  });
  const refresh = source.refresh && references.refresh(escapeHighBytes(source.refresh));
  const parts = withHeaders(name, bytes, refresh, [mirrorPolicy(bytes, references.fromWeb), ...ofSite]);
  for (const sprite of sprites.used()) parts.push(await spriteMarkup(name, sprite, bodies, contents));
  return { bytes: withBom(Buffer.concat(parts)), lostModules };
}
