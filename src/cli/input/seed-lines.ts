// The lines of a text file in whatever encoding and line ends an editor or spreadsheet gave it. Every line of the file
// is given, so that their numbers are the editor's.
import { isUtf8 } from 'node:buffer';
import { usageError } from '../../errors.js';
import { isGzip, peek, utf16Of, type Chunks } from '../../page/sitemap/byte-stream.js';

/** The rest of a longer line is dropped, so a file without line ends cannot fill memory. */
export const MAX_LINE_LENGTH: number = 1024 * 1024;
const HEAD_BYTES = 1024;

export async function* linesOf(source: Chunks, name: string): AsyncIterable<string[]> {
  const { head, chunks } = await peek(source, HEAD_BYTES);
  const utf16 = utf16Of(head);
  const decoder = utf16 && new TextDecoder(utf16);
  const fault = formatFault(head, utf16 ? new TextDecoder(utf16).decode(head) : head.toString('latin1'));
  if (fault) {
    await chunks[Symbol.asyncIterator]().return?.();
    throw usageError(`Cannot read seeds from ${name}: ${fault}.`);
  }
  const decoded = async (lines: string[]): Promise<string[]> => (decoder ? lines : decodeEach(lines));
  let unfinished = '';
  let endedInCr = false;
  for await (const chunk of chunks) {
    const text: string = decoder ? decoder.decode(chunk, { stream: true }) : chunk.toString('latin1');
    if (text === '') continue;
    const lines = (endedInCr && text.startsWith('\n') ? text.slice(1) : text).split(/\r\n?|\n/);
    endedInCr = text.endsWith('\r');
    lines[0] = unfinished.length < MAX_LINE_LENGTH ? unfinished + lines[0] : unfinished;
    unfinished = lines.pop()!;
    yield await decoded(lines);
  }
  // DOS tools end a file with Ctrl-Z.
  if (unfinished) yield await decoded([unfinished.replace(/\x1a$/, '')]);
}

/** Each line is judged alone, since files get joined: UTF-8 if it is valid as that, else windows-1252. */
async function decodeEach(lines: string[]): Promise<string[]> {
  let legacy: { decode(bytes: Buffer): string } | undefined;
  for (let n = 0; n < lines.length; n++) {
    if (!/[\x80-\xff]/.test(lines[n]!)) continue;
    const bytes = Buffer.from(lines[n]!, 'latin1');
    if (isUtf8(bytes)) {
      lines[n] = bytes.toString().replace(/^\ufeff+/, '');
    } else {
      // Node 20's own decoder takes windows-1252 for Latin-1.
      legacy ??= new (await import('@exodus/bytes/encoding-lite.js')).TextDecoder('windows-1252');
      lines[n] = legacy.decode(bytes);
    }
  }
  return lines;
}

function formatFault(head: Buffer, text: string): string | undefined {
  const magic = head.toString('latin1', 0, 8);
  if (isGzip(head)) return 'it is compressed. Unpack it, or pipe it from zcat to --seeds -';
  if (/^(?:PK\x03\x04|\xd0\xcf\x11\xe0)/.test(magic)) return 'it is a spreadsheet or an archive. Save it as CSV';
  if (/^(?:%PDF-|\{\\rtf)/.test(magic)) return 'it is a formatted document. Save it as plain text or CSV';
  if (/^\s*(?:\xef\xbb\xbf)?<(?:\?xml|!doctype|html|urlset)/i.test(text))
    return "it is XML or HTML. Save the URLs as a list or as CSV; for a site's sitemaps, use --sitemaps";
  if (/^(?:\xef\xbb\xbf)?\s*(?:\[ *["{]|\{\s*")/.test(text))
    return 'it is JSON. Save the URLs as a list or as CSV, or give them as "seeds" in a --config file';
  const controls = text.slice(0, HEAD_BYTES).match(/[\0-\x08\x0e-\x19]/g)?.length ?? 0;
  const isBinary = controls > Math.min(text.length, HEAD_BYTES) / 32;
  return isBinary ? 'it is not a text file. Save it as plain text or CSV, in UTF-8' : undefined;
}
