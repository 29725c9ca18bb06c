// Users' regular expressions are RE2's, so none can backtrack. The engine loads with the first one.
import { createRequire } from 'node:module';
import { unescape } from 'node:querystring';
import { domainToUnicode } from 'node:url';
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

/**
 * A URL as address bars show it. All show its letters as letters, and some show spaces and marks too. None shows an escaped
 * `/`, `?` or `&` as the real thing, since that would be another URL.
 */
function shownForms(url: string): string[] {
  const withLetters = url
    .replace(/(?<=^https?:\/\/)[^/:]+/, (host) => domainToUnicode(host) || host)
    .replace(/(?:%[89a-f][\da-f])+/gi, (run) => unescape(run));
  return [withLetters, withLetters.replace(/%[2-7][\da-f]/gi, decodeURI)];
}

const isEscapedUrl = (text: string): boolean =>
  (text.includes('%') || text.includes('xn--')) && text.startsWith('http');

/** A pattern that may match anywhere in a URL, in its escaped form or as an address bar shows it. */
export function compilePattern(source: string, option: string): Pattern {
  const compiled = /[\\^$.|?*+()[\]{}]/.test(source) ? compileRe2(source, option) : undefined;
  const matches = (text: string): boolean => (compiled ? compiled.test(text) : text.includes(source));
  return { source, test: (text) => matches(text) || (isEscapedUrl(text) && shownForms(text).some(matches)) };
}
