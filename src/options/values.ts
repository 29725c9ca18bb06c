// A parser for each kind of option value. It takes the text of a flag, or a config file's or a program's own types.
import { resolve } from 'node:path';
import { hostOf } from '../policy/identity.js';
import { isSecretHeader } from '../policy/secrets.js';
import { parseSeed } from '../policy/seed.js';

/** A parser throws this with what it wanted. The caller knows the option's name, and whether the value may be shown. */
export class Unfit extends Error {}

/** Checks what a user gave, and returns it as the crawl uses it. */
export interface Parser<Value, Given = Value> {
  (value: unknown): Value;
  /** Never set. It carries the type that a program may give, from which `CrawlOptions` is made. */
  readonly given?: Given;
}

/** Milliseconds, or a number with a unit: `'250ms'`, `'10s'`, `'5m'`, `'2h'`. */
export type Duration = number | string;

/** `'none'` lifts a limit that the job has saved. */
export type Limit = number | 'none';

type OneOrMany = string | readonly string[];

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

export const texts: Parser<string[], OneOrMany> = (value) => [
  ...new Set((Array.isArray(value) ? value : [value]).map(text)),
];

/** One text or several, as one text with a line for each. */
export const lines: Parser<string, OneOrMany> = (value) =>
  text(
    texts(value)
      .map((each) => each.trim())
      .join('\n'),
  );

/** A host is needed, since who can reach a server is for the user to say. */
export const listenAddress: Parser<{ host: string; port: number }, string> = (value) => {
  const [, bracketed, plain, port] = /^(?:\[(.+)]|([^:/]+)):(\d{1,5})$/.exec(String(value)) ?? [];
  if (port === undefined || Number(port) < 1 || Number(port) > 65_535)
    throw new Unfit('a host and a port, such as 127.0.0.1:9464 or 0.0.0.0:9464');
  return { host: (bracketed ?? plain)!, port: Number(port) };
};

/** RE2 writes the flags that it shares with JavaScript inside the pattern. */
function sourceOf({ source, flags }: RegExp): string {
  const shared = flags.replace(/[^ims]/g, '');
  return shared === '' ? source : `(?${shared})${source}`;
}

export const patterns: Parser<string[], string | RegExp | readonly (string | RegExp)[]> = (value) =>
  texts([value].flat().map((one: unknown) => (one instanceof RegExp ? sourceOf(one) : one)));

export const pattern: Parser<string, string | RegExp> = (value) => {
  const [only, ...others] = patterns(value);
  if (only !== undefined && others.length === 0) return only;
  throw new Unfit('one regular expression');
};

export const selectorsOrFalse: Parser<string[] | false, OneOrMany | false> = (value) =>
  value === false ? false : texts(value);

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

/** A number on the command line needs its unit: `--delay 2` means seconds to wget and milliseconds to others. */
export const duration: Parser<number, Duration> = (value) => {
  const ms = measure(value, MS_IN);
  if (ms >= 0 && ms <= MAX_DURATION_MS) return ms;
  throw new Unfit(
    ms > MAX_DURATION_MS ? 'a duration of at most 24d' : 'a duration with its unit, such as 250ms, 10s, 5m or 2h, or 0',
  );
};

export const timeLimit: Parser<number, Duration> = (value) => {
  const ms = duration(value);
  if (ms > 0) return ms;
  throw new Unfit('a duration above 0, such as 20s');
};

export const size: Parser<number, number | string> = (value) => {
  const bytes = Math.floor(measure(value, BYTES_IN));
  if (bytes > 0) return bytes;
  throw new Unfit('a size such as 500KB or 50MB');
};

export const orNone =
  <Given>(parse: Parser<number, Given>): Parser<number, Given | 'none'> =>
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

/** It stands in a comment of the User-Agent, which a parenthesis would end (RFC 9110 §5.6.5). */
export const contactUrl: Parser<string> = (value) => {
  const given = typeof value === 'string' ? value.trim() : '';
  const url = URL.parse(given);
  if (!url || !/^(?:https?:\/\/|mailto:.+@)\S+$/i.test(given) || url.username || url.password)
    throw new Unfit('a URL with no password, such as https://example.org/bot or mailto:ann@example.org');
  const ascii = /^[!-~]+$/.test(given) ? given : url.href;
  return ascii.replace(/[()\\]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
};

function pairs(value: unknown, separator: string, form: string): [string, unknown][] {
  if (isPlainObject(value)) return Object.entries(value);
  return [value].flat().map((pair: unknown) => {
    const at = typeof pair === 'string' ? pair.indexOf(separator) : -1;
    if (typeof pair !== 'string' || at <= 0) throw new Unfit(form);
    return [pair.slice(0, at).trim(), pair.slice(at + 1)];
  });
}

/** These say where a request ends, so only the HTTP client may set them. */
const OWN_HEADERS = /^(?:content-length|transfer-encoding|connection|upgrade)$/i;

export const headers: Parser<[name: string, value: string][], OneOrMany | Record<string, string>> = (value) =>
  pairs(value, ':', "the form 'Name: value'").map(([name, content]) => {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) throw new Unfit("the form 'Name: value', with no space in the name");
    if (OWN_HEADERS.test(name)) throw new Unfit(`another header than ${name}, which Dragline sets itself`);
    if (isSecretHeader(name) && content === '') throw new Unfit(`a value for ${name}`);
    return [name, headerValue(content)];
  });

export const selections: Parser<Record<string, string>, OneOrMany | Record<string, string>> = (value) => {
  const form = 'the form NAME=CSS or NAME=CSS@attribute, such as price=.price';
  const all = pairs(value, '=', form).map(([name, css]) => {
    if (typeof css !== 'string' || name.includes('[')) throw new Unfit(form);
    return [name, css.trim()] as const;
  });
  if (new Set(all.map(([name]) => name)).size < all.length) throw new Unfit('a different NAME each time');
  return Object.fromEntries(all);
};

export const formFields: Parser<Record<string, string>, OneOrMany | Record<string, string>> = (value) => {
  const fields = pairs(value, '=', 'the form NAME=VALUE, such as user=ann').map(([name, content]) => {
    if (typeof content === 'string') return [name, content] as const;
    throw new Unfit(`text as the value of ${name}`);
  });
  return Object.fromEntries(fields);
};

/** A log-in page, and the values for its form. */
export interface LoginForm {
  /** Resolved against the first seed. */
  url: string | URL;
  /** By the fields' names. They are never stored. */
  fields: Record<string, string>;
}

/** Logs in by any means. Its `fetch` is like the global one, but uses the crawl's cookies, proxy and address guard. */
export type LoginFunction = (tools: { fetch: typeof fetch }) => unknown;

/** Gives the page's URL, or `true` for a program's function. `parseOptions` moves a form's fields to `loginField`. */
export const login: Parser<string | true, string | LoginForm | LoginFunction> = (value) => {
  if (typeof value === 'function') return true;
  const isForm = isPlainObject(value) && Object.keys(value).every((key) => key === 'url' || key === 'fields');
  const url = isForm ? value.url : value;
  if (url instanceof URL) return url.href;
  if (typeof url === 'string' && url !== '') return url;
  throw new Unfit('the URL of a log-in page, or { url, fields }');
};

export const agentName: Parser<string> = (value) => {
  if (typeof value === 'string' && /^[\w.-]+$/.test(value)) return value;
  throw new Unfit('one word, such as dragline');
};

/** `some` stands for a program's function, which chooses the pages and cannot be saved. */
/** The default of `render`, which users get by leaving the option out. */
export const SHELLS = Symbol('shells');

export const pagesToRender: Parser<boolean | 'some' | 'shells', boolean | ((url: URL) => boolean)> = (value) => {
  if (value === SHELLS) return 'shells';
  return typeof value === 'function' ? 'some' : flag(value);
};

export const count: Parser<number, Limit> = orNone(whole(0));
export const slots: Parser<number> = whole(1, 10_000);

export interface HostSettings {
  delay?: number;
  perHost?: number;
  budget?: number;
}

const HOST_OPTIONS: Record<string, Parser<number, unknown>> = { delay: duration, perHost: slots, budget: count };

function hostEntry([name, options]: [string, unknown]): [string, HostSettings] {
  const seed = parseSeed(name);
  if ('problem' in seed || name.includes('*')) throw new Unfit(`host names as its keys, which "${name}" is not`);
  if (!isPlainObject(options)) throw new Unfit(`an object such as {"delay": "2s"} for ${name}`);
  const parsed = Object.entries(options).map(([option, value]) => {
    if (!Object.hasOwn(HOST_OPTIONS, option))
      throw new Unfit(`only delay, perHost and budget for ${name}, without "${option}"`);
    try {
      return [option, HOST_OPTIONS[option]!(value)];
    } catch (error) {
      throw new Unfit(`${(error as Unfit).message} as the ${option} of ${name}`);
    }
  });
  return [hostOf(seed.url), Object.fromEntries(parsed) as HostSettings];
}

export const hosts: Parser<
  Record<string, HostSettings>,
  Record<string, { delay?: Duration; perHost?: number; budget?: Limit }>
> = (value) => {
  if (!isPlainObject(value)) throw new Unfit('an object such as {"example.com": {"delay": "2s"}}');
  return Object.fromEntries(Object.entries(value).map(hostEntry));
};
