// A config file is JSON as people save it, perhaps with comments or a trailing comma. It may hold secrets, so an error
// gives a line's number and never its text.
import { statSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { ParseError } from 'jsonc-parser';
import { DraglineError, fileProblem, usageError } from '../../base/errors.js';
import { readUserFile } from '../../base/user-file.js';
import { isPlainObject } from '../../options/values.js';

const MAX_BYTES = 20_000_000;

function syntaxError(text: string, { offset, length }: ParseError, fault: string): Error {
  const line = text.slice(0, offset).split(/\r\n?|\n/).length;
  let hint = 'Look there for a missing comma, quote or bracket.';
  if (/^['“”‘’]/.test(text.slice(offset, offset + length))) hint = 'Use straight double quotes.';
  if (fault === 'InvalidEscapeCharacter' || fault === 'InvalidUnicode') hint = 'Write each backslash twice.';
  return usageError(`line ${line} is not JSON. ${hint}`);
}

function parseConfig(text: string): Record<string, unknown> {
  const jsonc = createRequire(import.meta.url)('jsonc-parser') as typeof import('jsonc-parser');
  const errors: ParseError[] = [];
  // Text that was pasted from a web page has no-break spaces between its strings.
  const json = text.replace(/("(?:[^"\\\n]|\\.)*")|[\u00a0\x1a]/g, (_, string?: string) => string ?? ' ');
  const tree = jsonc.parseTree(json, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [fault] = errors;
  if (fault) throw syntaxError(text, fault, jsonc.printParseErrorCode(fault.error));
  const config: unknown = tree && jsonc.getNodeValue(tree);
  if (isPlainObject(config)) return config;
  throw usageError('it must hold one JSON object, such as {"maxDepth": 2}.');
}

export function readConfigFile(path: string): Record<string, unknown> {
  try {
    if (statSync(path).size > MAX_BYTES)
      throw usageError('it is larger than 20MB. Put long lists of URLs in a file for --seeds.');
    return parseConfig(readUserFile(path));
  } catch (error) {
    throw usageError(`--config ${path}: ${error instanceof DraglineError ? error.message : `${fileProblem(error)}.`}`);
  }
}
