// What a program's own function threw, in words that lead its author to the fault.
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { inspect } from 'node:util';
import { messageOf } from '../../../base/errors.js';

/** A line of a stack trace, with its file and line number. */
const FRAME = /^\s+at (?:async )?(?:.*? \()?((?:file:|\/|[a-z]:\\).*):(\d+):\d+\)?$/gim;
const OWN_FOLDER = fileURLToPath(new URL('../../..', import.meta.url));

/** An error's message, with the innermost line of the program's own code. Anything else that was thrown is shown whole. */
export function describeHookError(thrown: unknown): string {
  if (typeof thrown === 'string') return thrown;
  if (!(thrown instanceof Error))
    return inspect(thrown, { breakLength: Infinity, maxStringLength: 200, customInspect: false });
  for (const [, location = '', line] of String(thrown.stack).matchAll(FRAME)) {
    const path = location.startsWith('file:') ? fileURLToPath(location) : location;
    if (!path.startsWith(OWN_FOLDER) && !path.includes('node_modules'))
      return `${messageOf(thrown)} (${basename(path)}:${line})`;
  }
  return messageOf(thrown);
}
