// Each kind of option value, from text as it is typed or from a program's or config file's own types.
import { resolve } from 'node:path';
import { isSecretHeader } from '../policy/secrets.js';

/** A parser throws this with what it wanted. The caller knows the option's name, and whether the value may be shown. */
export class Unfit extends Error {}

export type Parser<Value> = (value: unknown) => Value;

/** The longest that a timer can wait: 24 days. */
const MAX_DURATION_MS = 2 ** 31 - 1;
const MS_IN: Record<string, number> = {
  ms: 1,
  s: 1000,
  sec: 1000,
  m: 60_000,
  min: 60_000,
  h: 3_600_000,
  d: 86_400_000,
};
const BYTES_IN: Record<string, number> = {
  '': 1,
  b: 1,
  kb: 1e3,
  mb: 1e6,
  gb: 1e9,
  k: 1e3,
  m: 1e6,
  g: 1e9,
  kib: 2 ** 10,
  mib: 2 ** 20,
  gib: 2 ** 30,
};

export const isPlainObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' &&
  value !== null &&
  [Object.prototype, null].includes(Object.getPrototypeOf(value) as object | null);

function measure(value: unknown, units: Record<string, number>): number {
  if (typeof value !== 'string') return typeof value === 'number' ? value : Number.NaN;
  const [, amount, unit = ''] = /^(\d+\.?\d*|\.\d+) ?([a-z]*)$/.exec(value.trim().toLowerCase()) ?? [];
  if (Number(amount) === 0 && unit === '') return 0;
  return Number(amount) * (Object.hasOwn(units, unit) ? units[unit]! : Number.NaN);
}

export const flag: Parser<boolean> = (value) => {
  if (typeof value === 'boolean') return value;
  throw new Unfit('true or false');
};

export const text: Parser<string> = (value) => {
  if (typeof value === 'string' && value !== '' && !value.includes('\0')) return value;
  throw new Unfit('some text');
};

export const path: Parser<string> = (value) => resolve(text(value));

export const texts: Parser<string[]> = (value) => [...new Set((Array.isArray(value) ? value : [value]).map(text))];

/** Flags would be lost on the way to RE2, so a `RegExp` is taken only if it has none that matter. */
export const patterns: Parser<string[]> = (value) =>
  texts(
    [value].flat().map((one: unknown) => (one instanceof RegExp ? (one.ignoreCase ? '(?i)' : '') + one.source : one)),
  );

export const oneOf =
  <Choice extends string>(...choices: Choice[]): Parser<Choice> =>
  (value) => {
    if (choices.includes(value as Choice)) return value as Choice;
    throw new Unfit(`one of ${choices.join(', ')}`);
  };

export const whole =
  (least: number, most = Number.MAX_SAFE_INTEGER): Parser<number> =>
  (value) => {
    const number =
      typeof value === 'string' && /^\s*(\d+|\d{1,3}([,_]\d{3})+)\s*$/.test(value)
        ? Number(value.replace(/[,_]/g, ''))
        : value;
    if (typeof number === 'number' && Number.isInteger(number) && number >= least && number <= most) return number;
    throw new Unfit(
      most < Number.MAX_SAFE_INTEGER ? `a whole number from ${least} to ${most}` : `a whole number, ${least} or more`,
    );
  };

/** A typed number needs its unit: `--delay 2` means seconds to wget and milliseconds to others. */
export const duration: Parser<number> = (value) => {
  const ms = measure(value, MS_IN);
  if (ms >= 0 && ms <= MAX_DURATION_MS) return ms;
  throw new Unfit(
    ms > MAX_DURATION_MS ? 'a duration of at most 24d' : 'a duration with its unit, such as 250ms, 10s, 5m or 2h, or 0',
  );
};

export const timeLimit: Parser<number> = (value) => {
  const ms = duration(value);
  if (ms > 0) return ms;
  throw new Unfit('a duration above 0, such as 20s');
};

export const size: Parser<number> = (value) => {
  const bytes = Math.floor(measure(value, BYTES_IN));
  if (bytes > 0) return bytes;
  throw new Unfit('a size such as 500KB or 50MB');
};

export const orNone =
  (parse: Parser<number>): Parser<number> =>
  (value) => {
    if (value === 'none' || value === Infinity || value === null) return Infinity;
    try {
      return parse(value);
    } catch (error) {
      throw new Unfit(`${(error as Unfit).message}, or none`);
    }
  };

export const headerValue: Parser<string> = (value) => {
  if (typeof value === 'string' && !/[\0-\x08\x0a-\x1f\x7f]/.test(value)) return value.trim();
  throw new Unfit('one line of text');
};

function pairs(value: unknown, separator: string, form: string): [string, unknown][] {
  if (isPlainObject(value)) return Object.entries(value);
  return [value].flat().map((pair: unknown) => {
    const at = typeof pair === 'string' ? pair.indexOf(separator) : -1;
    if (typeof pair !== 'string' || at <= 0) throw new Unfit(form);
    return [pair.slice(0, at).trim(), pair.slice(at + 1)];
  });
}

/** These frame the request itself. */
const OWN_HEADERS = /^(?:content-length|transfer-encoding|connection|upgrade)$/i;

export const headers: Parser<[string, string][]> = (value) =>
  pairs(value, ':', "the form 'Name: value'").map(([name, content]) => {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) throw new Unfit("the form 'Name: value', with no space in the name");
    if (OWN_HEADERS.test(name)) throw new Unfit(`another header than ${name}, which Dragline sets itself`);
    if (isSecretHeader(name) && content === '') throw new Unfit(`a value for ${name}`);
    return [name, headerValue(content)];
  });

export const selections: Parser<Record<string, string>> = (value) => {
  const form = 'the form NAME=CSS or NAME=CSS@attribute, such as price=.price';
  const all = pairs(value, '=', form).map(([name, css]) => {
    if (typeof css !== 'string' || css.trim() === '' || name.includes('[')) throw new Unfit(form);
    return [name, css.trim()] as const;
  });
  if (new Set(all.map(([name]) => name)).size < all.length) throw new Unfit('a different NAME each time');
  return Object.fromEntries(all);
};
