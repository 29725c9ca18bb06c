// `--config`: a command's options as JSON, perhaps with comments or a trailing comma. The file may hold secrets, so an
// error gives a line's number and never its text.
import { statSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { Command, Option } from 'commander';
import type { JSONVisitor } from 'jsonc-parser';
import { DraglineError, fileProblem, messageOf, usageError } from '../../base/errors.js';
import { readUserFile } from '../../base/user-file.js';
import { parseValue, unknownOption } from '../../options/parse.js';
import { flag, isPlainObject, texts } from '../../options/values.js';

const MAX_BYTES = 20_000_000;

function parseConfig(text: string): Record<string, unknown> {
  const jsonc = createRequire(import.meta.url)('jsonc-parser') as typeof import('jsonc-parser');
  const lineAt = (offset: number): string => `line ${text.slice(0, offset).split(/\r\n?|\n/).length}`;
  const keys: Set<string>[] = [];
  // Text that was pasted from a web page has no-break spaces between its strings.
  const json = text.replace(/("(?:[^"\\\n]|\\.)*")|[\u00a0\x1a]/g, (_, string?: string) => string ?? ' ');
  const visitor: JSONVisitor = {
    onObjectBegin: () => void keys.push(new Set()),
    onObjectEnd: () => keys.pop(),
    onObjectProperty(key, offset) {
      if (keys.at(-1)!.has(key))
        throw usageError(`${lineAt(offset)} repeats "${key}". Give it once, with a list if it has several values.`);
      keys.at(-1)!.add(key);
    },
    onError(code, offset) {
      let hint = 'Look there for a missing comma, quote or bracket.';
      if (/['“”‘’]/.test(text.charAt(offset))) hint = 'Use straight double quotes.';
      if (/Escape|Unicode/.test(jsonc.printParseErrorCode(code))) hint = 'Write each backslash twice.';
      throw usageError(`${lineAt(offset)} is not JSON. ${hint}`);
    },
  };
  jsonc.visit(json, visitor, { allowTrailingComma: true, allowEmptyContent: true });
  const tree = jsonc.parseTree(json, [], { allowTrailingComma: true });
  if (tree?.type === 'object') return jsonc.getNodeValue(tree) as Record<string, unknown>;
  throw usageError('it must hold one JSON object, such as {"maxDepth": 2}.');
}

/** `${NAME}` in a string is that environment variable, and `$${NAME}` is the text `${NAME}`. */
function withVariables(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withVariables);
  if (isPlainObject(value))
    return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, withVariables(part)]));
  if (typeof value !== 'string') return value;
  return value.replace(/\$(\$?)\{([a-z_]\w*)\}/gi, (written, escape: string, name: string) => {
    if (escape) return written.slice(1);
    if (Object.hasOwn(process.env, name)) return process.env[name]!;
    throw usageError(
      `the environment variable ${name} is not set. Set it, or write $${written} to mean that very text.`,
    );
  });
}

function readConfigFile(path: string): Record<string, unknown> {
  try {
    if (statSync(path).size > MAX_BYTES)
      throw usageError('it is larger than 20MB. Put long lists of URLs in a file for --seeds.');
    return withVariables(parseConfig(readUserFile(path))) as Record<string, unknown>;
  } catch (error) {
    throw usageError(`--config ${path}: ${error instanceof DraglineError ? error.message : `${fileProblem(error)}.`}`);
  }
}

/** What `option` would hold if `value` had been typed. A list is the flag given once for each item. */
function asTyped(option: Option, value: unknown, label: string): unknown {
  if (!option.required) return parseValue(flag, value, label) || (option.negate ? false : undefined);
  const given = [value].flat().map((item) => (typeof item === 'number' ? String(item) : item));
  const items = parseValue(texts, given, label, true);
  let typed: unknown;
  try {
    for (const item of items) typed = option.parseArg ? option.parseArg(item, typed) : item;
  } catch (error) {
    throw usageError(`${label}: ${messageOf(error)}`);
  }
  if (items.length > 1 && !Array.isArray(typed)) throw usageError(`${label} needs one value, not a list.`);
  return typed;
}

/** The part of a config file that `takingConfig` leaves to the command, as the value of its `config` flag. */
export interface ConfigRest {
  path: string;
  options: Record<string, unknown>;
}

/** Adds `--config`. Each key in the file sets the flag of its name unless that was typed, or is one of `restKeys`. */
export function takingConfig(command: Command, restKeys: string[] = []): void {
  command.option('--config <file>', 'read options from JSON, by their camelCase names').hook('preAction', () => {
    const path = command.getOptionValue('config') as string | undefined;
    if (path === undefined) return;
    // In a file, "seeds" are the URLs themselves.
    const flags = new Map(command.options.map((one) => [one.attributeName().replace(/^seeds$/, 'seedFiles'), one]));
    flags.delete('config');
    const rest: ConfigRest = { path, options: {} };
    for (const [key, value] of Object.entries(readConfigFile(path))) {
      const [option, label] = [flags.get(key), `"${key}" in ${path}`];
      if (restKeys.includes(key)) rest.options[key] = value;
      else if (!option) throw unknownOption(label, key, [...restKeys, ...flags.keys()], command.name());
      else if (command.getOptionValueSource(option.attributeName()) !== 'cli')
        command.setOptionValue(option.attributeName(), asTyped(option, value, label) ?? option.defaultValue);
    }
    command.setOptionValue('config', restKeys.length > 0 ? rest : undefined);
  });
}
