// The lines of a seed file, whatever its line ends. Every line is given, so their numbers are those that an editor shows.
import { constants, createReadStream, openSync, statSync } from 'node:fs';
import { Socket } from 'node:net';
import { type Readable, addAbortSignal } from 'node:stream';
import { fileProblem, usageError } from '../../base/errors.js';
import { streamUserFile } from '../../base/user-file.js';

/** A longer line is cut, so a file without line ends cannot fill memory. */
export const MAX_LINE_LENGTH: number = 1024 * 1024;

/** How the files begin that people give by mistake. */
const WRONG_FORMATS: [opening: RegExp, problem: string][] = [
  [/^\x1f/, 'it is compressed. Unpack it, or pipe it from zcat to --seeds -'],
  [/^(?:PK\x03\x04|.{1,2}\x11.{1,3}\x1a)/, 'it is a spreadsheet or an archive. Save it as CSV'],
  [/^(?:%PDF-|\{\\rtf)/, 'it is a formatted document. Save it as plain text or CSV'],
  [
    /^\s*<(?:\?xml|!doctype|html|urlset)/i,
    "it is XML or HTML. Save the URLs as a list or as CSV; for a site's sitemaps, use --sitemaps",
  ],
  [
    /^\s*(?:\[ *["{]|\{\s*")/,
    'it is JSON. Save the URLs as a list or as CSV, or give them as "seeds" in a --config file',
  ],
  [/^[^]{0,200}\0[^]{0,3}\0/, 'it is not a text file. Save it as plain text or CSV, in UTF-8'],
];

/** A named pipe is opened as a socket. Read as a file, it would keep the process from ending while it is silent. */
function open(path: string): Readable {
  if (path === '-') return process.stdin;
  if (!statSync(path).isFIFO()) return createReadStream(path);
  return new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
}

export async function* linesOf(path: string, signal: AbortSignal | undefined): AsyncGenerator<string[]> {
  let unfinished: string | undefined;
  let problem: string | undefined;
  try {
    const source = open(path);
    for await (const text of streamUserFile(signal ? addAbortSignal(signal, source) : source)) {
      if (text === '') continue;
      if (unfinished === undefined) problem = WRONG_FORMATS.find(([opening]) => opening.test(text))?.[1];
      if (problem) break;
      // A CR at the very end waits, as the next piece may begin with its LF.
      const lines = ((unfinished ?? '') + text).split(/\r\n|\r(?!$)|\n/);
      unfinished = lines.pop()!.slice(-MAX_LINE_LENGTH - 1);
      yield lines;
    }
  } catch (error) {
    problem = `${fileProblem(error)}. Give --seeds a list or CSV of URLs`;
  }
  if (problem) throw usageError(`Cannot read seeds from ${path === '-' ? 'standard input' : path}: ${problem}.`);
  // DOS tools end a file with Ctrl-Z.
  if (unfinished) yield [unfinished.replace(/[\r\x1a]$/, '')];
}
