// What a row of the option table says, and the types that follow from it.
import { type Parser, flag } from './values.js';

/**
 * What may become of an option in a later run of the job.
 * - `fixed`: it decides what the results mean, so it can never change.
 * - `free`: it may change between runs.
 * - `worker`: it may change, and in a shared job each worker has its own.
 * - `run`: it is not saved.
 */
export type Keeping = 'fixed' | 'free' | 'worker' | 'run';

export interface OptionDefinition<Value = unknown, Given = unknown> {
  /** As commander takes them. Absent for an option that only a config file or a program can give. */
  flags?: string;
  help: string;
  parse: Parser<Value, Given>;
  /** As a user would give it. Without one, the setting may be undefined. */
  default?: unknown;
  repeatable?: true;
  kept: Keeping;
  /** What the job saves in place of the value, if that holds a secret or should not be pinned. */
  toSave?(this: void, value: Value, settings: { secretHeaders: string[] }): unknown;
  /** It does nothing without one of these options, so giving it alone is a usage error. */
  needs?: string[];
  /** Its value is never shown in an error. */
  secret?: true;
}

type WithDefault<Value, Given> = OptionDefinition<Value, Given> & { default: unknown };

/** A fixed option that is off unless it is given. */
export const toggle = (flags: string, help: string): WithDefault<boolean, boolean> => ({
  flags,
  help,
  parse: flag,
  default: false,
  kept: 'fixed',
});

/** A fixed option that may be given many times. */
export const list = <Given>(
  flags: string,
  help: string,
  parse: Parser<string[], Given>,
): WithDefault<string[], Given> => ({
  flags,
  help,
  parse,
  default: [],
  repeatable: true,
  kept: 'fixed',
});

/** A number that may change between runs. */
export const tunable = <Given>(
  flags: string,
  help: string,
  parse: Parser<number, Given>,
  initial: unknown,
): WithDefault<number, Given> => ({ flags, help, parse, default: initial, kept: 'free' });

/** The type that a program gives for a row. */
export type GivenFor<Row extends OptionDefinition> = Exclude<Row['parse']['given'], undefined>;

/** The type that the crawl uses for a row. */
export type ValueFor<Row extends OptionDefinition> =
  | ReturnType<Row['parse']>
  | (Row extends { default: unknown } ? never : undefined);
