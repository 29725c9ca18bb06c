// Which charset a body is in: its byte order mark, the header, its own declaration, and last what its bytes allow.
import { charsetNamed, charsetOfBom, charsetOfBytes } from '../base/charset.js';
import { Tokenizer } from './html/tokenizer.js';

/** A `meta` counts anywhere in this many bytes (HTML §13.2.3.2). Chromium looks further for as long as the head lasts. */
const PRESCAN_BYTES = 1024;
const HEAD_TAGS = new Set(['html', 'head', 'title', 'base', 'meta', 'link', 'style', 'script', 'noscript', 'object']);
const CHARSET_IN_CONTENT = /charset[\t\n\f\r ]*=[\t\n\f\r ]*(?:"([^"]*)"|'([^']*)'|([^\t\n\f\r ;"'][^\t\n\f\r ;]*))?/i;

/** `format` is a name from the table of formats. It decides which kind of declaration the body can hold. */
export function detectCharset(body: Buffer, format: string, headerLabel: string | undefined): string {
  return charsetOfBom(body) ?? charsetNamed(headerLabel) ?? declaredCharset(body, format) ?? charsetOfBytes(body);
}

function declaredCharset(body: Buffer, format: string): string | undefined {
  if (format === 'css') return declared(/^@charset "([^"]*)";/.exec(body.toString('latin1', 0, PRESCAN_BYTES))?.[1]);
  if (format === 'html') return metaCharset(body) ?? xmlCharset(body);
  return format === 'xhtml' ? (xmlCharset(body) ?? metaCharset(body)) : xmlCharset(body);
}

/** A declaration that could be read as ASCII is not in UTF-16, whatever it says. */
function declared(label: string | undefined): string | undefined {
  const charset = charsetNamed(label);
  if (charset === 'x-user-defined') return 'windows-1252';
  return charset?.startsWith('utf-16') ? 'utf-8' : charset;
}

function xmlCharset(body: Buffer): string | undefined {
  const start = body.toString('latin1', 0, PRESCAN_BYTES);
  if (start.startsWith('<\0?\0x\0')) return 'utf-16le';
  if (start.startsWith('\0<\0?\0x')) return 'utf-16be';
  return declared(/^<\?xml[^>]*?encoding\s*=\s*(["'])([^"'>]*)\1/.exec(start)?.[2]);
}

/**
 * Looks in the first bytes, which spares most pages a copy of their whole body, and then in the rest of the head. Last it
 * does as the standard says, and looks at the first bytes without skipping scripts.
 */
function metaCharset(body: Buffer): string | undefined {
  const start = body.subarray(0, PRESCAN_BYTES);
  return (
    findMeta(start, true) ?? (body.length > start.length ? findMeta(body, true) : undefined) ?? findMeta(start, false)
  );
}

function findMeta(bytes: Buffer, skipRawText: boolean): string | undefined {
  const tokens = new Tokenizer(bytes);
  if (bytes.length <= PRESCAN_BYTES && !/charset/i.test(bytes.toString('latin1'))) return undefined;
  let inHead = true;
  for (let token = tokens.next(); token !== 'eof'; token = tokens.next()) {
    if (!inHead && tokens.textEnd >= PRESCAN_BYTES) break;
    if (token !== 'start' && token !== 'end') continue;
    const { name, content } = tokens.tag;
    if (!HEAD_TAGS.has(name) || (token === 'end' && (name === 'head' || name === 'html'))) inHead = false;
    if (token === 'end') continue;
    if (content !== undefined && skipRawText) tokens.readContent(token);
    const charset = name === 'meta' ? declared(labelOfMeta(tokens)) : undefined;
    if (charset !== undefined) return charset;
  }
  return undefined;
}

function labelOfMeta(tokens: Tokenizer): string | undefined {
  const label = tokens.attribute('charset');
  if (label !== undefined || tokens.attribute('http-equiv')?.toLowerCase() !== 'content-type') return label;
  const found = CHARSET_IN_CONTENT.exec(tokens.attribute('content') ?? '');
  return found?.[1] ?? found?.[2] ?? found?.[3];
}
