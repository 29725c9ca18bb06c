// The flags that `crawl` and `resume` share, and how they and a config file become a run's options.
import type { Command } from 'commander';
import { OPTIONS, OPTION_GROUPS, flagOf } from '../../options/table.js';
import { flag, texts } from '../../options/values.js';
import { JOB_OPTIONS, type JobOptions, parseOptions } from '../../options/parse.js';
import type { Settings } from '../../policy/settings.js';
import { readConfigFile } from './config-file.js';
import { portOrFlag } from './ui-flag.js';

/** What the command takes beyond the library's options. */
export interface CommandOptions extends JobOptions {
  quiet?: boolean;
  jsonl?: boolean;
  seeds?: string[];
  ui?: number | boolean;
}

export interface CrawlInput extends CommandOptions {
  given: Partial<Settings>;
  seedFiles: string[];
}

const COMMAND_OPTIONS = { ...JOB_OPTIONS, quiet: flag, jsonl: flag, seeds: texts, ui: portOrFlag };

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function withCrawlFlags(command: Command): Command {
  command
    .optionsGroup('The job:')
    .option('--config <file>', 'take options from a JSON file, under their camelCase names')
    .option('--store <url>', 'share the job with other workers, in this PostgreSQL database')
    .option('--name <name>', 'the name of the shared job');
  for (const [group, options] of Object.entries(OPTION_GROUPS)) {
    command.optionsGroup(`${group}:`);
    for (const { flags, help, repeatable, default: initial } of Object.values(options)) {
      if (flags === undefined) continue;
      // Commander is not told the default: an option that is left out must keep its saved value.
      const shown = typeof initial === 'string' || typeof initial === 'number' ? ` (default: ${initial})` : '';
      if (repeatable) command.option(flags, `${help} (repeatable)`, collect);
      else command.option(flags, help + shown);
    }
  }
  return command
    .optionsGroup('Requests:')
    .option('--no-insecure', 'verify certificates again, in a job that was started with --insecure')
    .optionsGroup('Output:')
    .option('--jsonl', 'print each record as a line of JSON')
    .option('--ui [port]', 'serve the dashboard on 127.0.0.1 (default: 7373 if it is free)')
    .option('-q, --quiet', 'print no line for each page');
}

/** A flag wins over the config file. URLs from both are crawled. */
export function readCrawlInput(
  urls: string[],
  { config, seeds: seedFiles = [], ...flags }: Record<string, unknown>,
): CrawlInput {
  const path = config as string | undefined;
  const inFile = parseOptions<CommandOptions>(
    path === undefined ? {} : readConfigFile(path),
    COMMAND_OPTIONS,
    (name) => `"${name}" in ${path}`,
  );
  const typed = parseOptions<CommandOptions>(flags, COMMAND_OPTIONS, (name) =>
    name in OPTIONS ? flagOf(name as keyof Settings) : `--${name}`,
  );
  return {
    ...inFile.others,
    ...typed.others,
    given: { ...inFile.settings, ...typed.settings },
    seeds: [...urls, ...(inFile.others.seeds ?? [])],
    seedFiles: seedFiles as string[],
  };
}
