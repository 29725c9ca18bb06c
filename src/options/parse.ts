// From options as a user gave them to checked values. An error names the option as that user spelt it.
import { usageError } from '../base/errors.js';
import type { Settings } from './settings.js';
import { PUBLIC_OPTIONS } from './table.js';
import { type Parser, Unfit, flag, formFields, isPlainObject, text } from './values.js';

/** Which job to crawl. */
export interface JobOptions {
  /** The job's directory. Default: `crawls/` and the first seed's host. */
  dir?: string;
  /** Delete the job that is in `dir`, and start over. */
  fresh?: boolean;
  /** A `postgres://` URL: join the shared job `name` there, with any number of other workers. */
  store?: string;
  /** The name of the shared job. */
  name?: string;
}

export const JOB_OPTIONS: Record<keyof JobOptions, Parser<unknown>> = {
  dir: text,
  fresh: flag,
  store: text,
  name: text,
};

export function parseValue<Value>(
  parse: Parser<Value, unknown>,
  value: unknown,
  label: string,
  isSecret = false,
): Value {
  try {
    return parse(value);
  } catch (error) {
    if (!(error instanceof Unfit)) throw error;
    const given = Array.isArray(value) && value.length === 1 ? (value[0] as unknown) : value;
    const spelt = (): string => (typeof given === 'string' ? JSON.stringify(given) : String(given as number));
    const shown = isSecret || typeof given === 'object' ? '' : `, not ${spelt()}`;
    throw usageError(`${label} needs ${error.message}${shown}.`);
  }
}

export function unknownOption(label: string, name: string, known: string[], command = 'crawl'): Error {
  const squeezed = (spelling: string): string => spelling.toLowerCase().replace(/[^a-z]|s$/g, '');
  const typed = squeezed(name);
  const near =
    known.find((other) => squeezed(other) === typed) ??
    known.find((other) => typed.length > 3 && (squeezed(other).startsWith(typed) || squeezed(other).endsWith(typed))) ??
    known.find((other) => typed.length > 5 && squeezed(other).startsWith(typed.slice(0, 6)));
  return usageError(
    `${label} is not an option. ${near ? `Did you mean ${near}?` : `The options are those of "dragline ${command} --help", in camelCase.`}`,
  );
}

/**
 * Checks every option that is given. `others` are the caller's own, beside those of a crawl; `labelOf` spells an
 * option's name for an error.
 */
export function parseOptions<Others>(
  given: Record<string, unknown>,
  others: Record<keyof Others, Parser<unknown>>,
  labelOf: (name: string) => string,
): { settings: Partial<Settings>; others: Others } {
  const settings: Record<string, unknown> = {};
  const rest: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(given)) {
    if (value === undefined) continue;
    if (Object.hasOwn(PUBLIC_OPTIONS, name)) {
      const { parse, secret } = PUBLIC_OPTIONS[name]!;
      settings[name] = parseValue<unknown>(parse, value, labelOf(name), secret);
    } else if (Object.hasOwn(others, name)) {
      rest[name] = parseValue(others[name as keyof Others], value, labelOf(name), name === 'store');
    } else throw unknownOption(labelOf(name), name, Object.keys({ ...PUBLIC_OPTIONS, ...others }));
  }
  if (isPlainObject(given.login) && given.login.fields !== undefined)
    settings.loginField = parseValue(formFields, given.login.fields, labelOf('login'), true);
  return { settings, others: rest as Others };
}

/** Checks the options of one of the library's methods. An unknown key is a usage error. */
export function parseArguments<Options>(
  method: string,
  given: unknown,
  parsers: Record<keyof Options & string, Parser<unknown>>,
): Partial<Options> {
  if (!isPlainObject(given)) throw usageError(`${method} needs its options as an object.`);
  const entries = Object.entries(given).filter(([, value]) => value !== undefined);
  const parsed = entries.map(([name, value]) => {
    if (!Object.hasOwn(parsers, name))
      throw usageError(`${method} has no option "${name}". It takes: ${Object.keys(parsers).join(', ')}.`);
    return [name, parseValue(parsers[name as keyof typeof parsers], value, `${method}: ${name}`)];
  });
  return Object.fromEntries(parsed) as Partial<Options>;
}
