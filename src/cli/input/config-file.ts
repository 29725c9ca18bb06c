// A config file is JSON as people save it: in UTF-8 or UTF-16, perhaps with comments or a trailing comma.
import { readFileSync, statSync } from 'node:fs';
import { isUtf8 } from 'node:buffer';
import { isPlainObject } from '../../options/values.js';
import { DraglineError, fileProblem, messageOf, usageError } from '../../errors.js';

const MAX_BYTES = 20_000_000;
const STRING = String.raw`"(?:[^"\\\n]|\\.)*"`;
const COMMENT = new RegExp(String.raw`(${STRING})|//.*|/\*[^]*?(?:\*/|$)|\u00a0`, 'g');
const TRAILING_COMMA = new RegExp(String.raw`(${STRING})|,(?=\s*[}\]])`, 'g');

function decode(bytes: Buffer): string {
  const isBigEndian = bytes[0] === 0xfe || (bytes[0] === 0 && bytes.length > 1);
  if ((isBigEndian || bytes[0] === 0xff || bytes[1] === 0) && bytes.length % 2 === 0) {
    return (isBigEndian ? bytes.swap16() : bytes).toString('utf16le');
  }
  if (isUtf8(bytes)) return bytes.toString();
  throw usageError('it is not in UTF-8. Save it again as UTF-8.');
}

/** Blanks keep every position where it was, for the error. */
const blankOut = (text: string, unwanted: RegExp): string =>
  text.replace(unwanted, (match, string: string | undefined) => string ?? match.replace(/[^\n]/g, ' '));

/** V8's own message may quote the file, secrets and all, so only its position is used. */
function syntaxError(text: string, error: unknown): Error {
  const outsideStrings = text.replace(new RegExp(STRING, 'g'), (match) => ' '.repeat(match.length));
  const stray = outsideStrings
    .replace(/true|false|null/g, (word) => ' '.repeat(word.length))
    .search(/[^\s\d{}[\],:.+eE-]/);
  const at = Number(/position (\d+)/.exec(messageOf(error))?.[1] ?? (stray < 0 ? text.trimEnd().length : stray));
  const hint = /['“”‘’]/.test(outsideStrings)
    ? 'Use straight double quotes.'
    : /escape/i.test(messageOf(error))
      ? 'Write each backslash twice.'
      : 'Look there for a missing comma, quote or bracket.';
  return usageError(`line ${text.slice(0, at).split('\n').length} is not JSON. ${hint}`);
}

function parse(bytes: Buffer): Record<string, unknown> {
  const text = blankOut(
    blankOut(
      decode(bytes)
        .replace(/^\ufeff|\x1a$/g, '')
        .replace(/\r\n?/g, '\n'),
      COMMENT,
    ),
    TRAILING_COMMA,
  );
  let config: unknown;
  try {
    config = text.trim() === '' ? undefined : JSON.parse(text);
  } catch (error) {
    throw syntaxError(text, error);
  }
  if (isPlainObject(config)) return config;
  throw usageError('it must hold one JSON object, such as {"maxDepth": 2}.');
}

export function readConfigFile(path: string): Record<string, unknown> {
  try {
    if (statSync(path).size > MAX_BYTES)
      throw usageError('it is larger than 20MB. Put long lists of URLs in a file for --seeds.');
    return parse(readFileSync(path));
  } catch (error) {
    throw usageError(`--config ${path}: ${error instanceof DraglineError ? error.message : `${fileProblem(error)}.`}`);
  }
}
