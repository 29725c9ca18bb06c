// Text from a file that a user saved: seeds, a config file, cookies, patterns. The libraries load with the first file.
import { isAscii } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { TextDecoder } from 'node:util';

/**
 * What editors and spreadsheets save, the surest sign first. chardet's own first choice will not do: it takes English
 * text in UTF-8 with one accent for ISO-8859-1.
 */
const ENCODINGS = ['UTF-16LE', 'UTF-16BE', 'UTF-8', 'windows-1252', 'ISO-8859-1'];

function decoderFor(bytes: Buffer): TextDecoder {
  const require = createRequire(import.meta.url);
  const possible = (require('chardet') as typeof import('chardet')).analyse(bytes).map(({ name }): string => name);
  // Node 20's own decoder takes windows-1252 for Latin-1.
  const encoding = require('@exodus/bytes/encoding-lite.js') as { TextDecoder: typeof TextDecoder };
  return new encoding.TextDecoder(ENCODINGS.find((name) => possible.includes(name)));
}

/** A whole file's text, without its byte order mark. Throws the file system's own error. */
export function readUserFile(path: string): string {
  const bytes = readFileSync(path);
  return decoderFor(bytes).decode(bytes);
}

/** The same for a file of any length, a piece at a time. Only a piece that is not ASCII can show the encoding. */
export async function* streamUserFile(chunks: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let decoder: TextDecoder | undefined;
  for await (const chunk of chunks) {
    if (!isAscii(chunk)) decoder ??= decoderFor(chunk);
    yield decoder?.decode(chunk, { stream: true }) ?? chunk.toString();
  }
  if (decoder) yield decoder.decode();
}
