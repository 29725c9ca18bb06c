// Text from a file that a user saved: seeds, a config file, cookies, patterns. It is read as a page that names no charset.
import { isAscii } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { charsetOfBytes, decodeBody, decoderFor } from './charset.js';

const decodeWhole = (bytes: Buffer): string => decodeBody(bytes, charsetOfBytes(bytes));

/** A whole file's text, without its byte order mark. Throws the file system's own error. */
export const readUserFile = (path: string): string => decodeWhole(readFileSync(path));

/** The same for a file of any length, a piece at a time. The first piece that is not ASCII shows the charset. */
export async function* streamUserFile(chunks: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let decoder: ReturnType<typeof decoderFor> | undefined;
  let unread = Buffer.alloc(0);
  for await (const chunk of chunks) {
    const bytes = Buffer.concat([unread, chunk]);
    // What follows the last ASCII byte may be half a character.
    const whole = bytes.subarray(0, bytes.findLastIndex((byte) => byte < 0x80) + 1);
    if (!isAscii(whole)) decoder ??= decoderFor(charsetOfBytes(whole));
    unread = bytes.subarray(decoder ? bytes.length : whole.length);
    yield decoder?.decode(bytes, { stream: true }) ?? whole.toString();
  }
  yield decoder?.decode() ?? decodeWhole(unread);
}
