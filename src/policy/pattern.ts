// Users' regular expressions are RE2's, so none can backtrack. The engine loads with the first one.
import { createRequire } from 'node:module';
import type { RE2JS } from 're2js';
import { messageOf, usageError } from '../base/errors.js';

export interface Pattern {
  readonly source: string;
  test(text: string): boolean;
}

/** `option` names where the pattern came from, for the error. */
export function compileRe2(source: string, option: string, ignoreCase = false): RE2JS {
  const { RE2JS: Engine } = createRequire(import.meta.url)('re2js') as typeof import('re2js');
  try {
    return Engine.compile(source, ignoreCase ? Engine.CASE_INSENSITIVE : 0);
  } catch (error) {
    const cause = messageOf(error).replace(/^error parsing regexp: /, '');
    throw usageError(
      `${option}: "${source}" is not a regular expression (${cause}). The syntax is RE2's, which has no look-around ` +
        'or back-references; put a \\ before a character that is meant literally.',
    );
  }
}

/** A pattern that may match anywhere in a URL. */
export function compilePattern(source: string, option: string): Pattern {
  if (!/[\\^$.|?*+()[\]{}]/.test(source)) return { source, test: (text) => text.includes(source) };
  const compiled = compileRe2(source, option);
  return { source, test: (text) => compiled.test(text) };
}
