// JSON of what a program hands over to be stored or sent. `JSON.stringify` writes a Map or a promise as `{}` without a
// word, so here that is an error.
import { DraglineError, messageOf, usageError } from '../base/errors.js';

const CURES: Record<string, string | undefined> = {
  Map: 'Use Object.fromEntries(map) instead.',
  Set: 'Use [...set] instead.',
  Promise: 'Await it first, or use Promise.all for a list of them.',
};
const GENERAL_CURE = 'Use plain objects, arrays, strings and numbers.';
const KEPT_BY_JSON = new Set(['Object', 'Array', 'String', 'Number', 'Boolean']);

/** Says what `value` is and what to use instead, if JSON would not carry it. */
function lossOf(value: unknown): { what: string; cure: string } | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  if ('cheerio' in value && 'toArray' in value)
    return { what: 'a Cheerio selection', cure: 'End it with .text(), or with .get() after .map().' };
  const type = Object.prototype.toString.call(value).slice('[object '.length, -1);
  if (KEPT_BY_JSON.has(type) || (!CURES[type] && Object.keys(value).length > 0)) return undefined;
  return { what: `a value of type ${type}`, cure: CURES[type] ?? GENERAL_CURE };
}

/** Returns undefined where `JSON.stringify` does. Throws a usage error that begins with `subject`. */
export function strictJson(value: unknown, subject: string): string | undefined {
  function keepOrRefuse(key: string, part: unknown): unknown {
    const loss = lossOf(part);
    if (!loss) return part;
    const where = key === '' ? '' : ` at "${key}"`;
    throw usageError(`${subject} must be JSON, but has ${loss.what}${where}. ${loss.cure}`);
  }
  try {
    return JSON.stringify(value, keepOrRefuse);
  } catch (error) {
    if (error instanceof DraglineError) throw error;
    throw usageError(`${subject} must be JSON (${messageOf(error).split('\n', 1)[0]}). ${GENERAL_CURE}`);
  }
}
