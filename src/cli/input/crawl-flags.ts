// The flags that `crawl` and `resume` share, and how they and a config file become a run's options.
import type { Command } from 'commander';
import { usageError } from '../../base/errors.js';
import type { GapKind } from '../../job/gaps/gaps.js';
import { gapKinds } from '../../job/job.js';
import { JOB_OPTIONS, type JobOptions, parseOptions } from '../../options/parse.js';
import type { Settings } from '../../options/settings.js';
import { OPTIONS, OPTION_GROUPS, PUBLIC_OPTIONS, flagOf } from '../../options/table.js';
import { flag, texts } from '../../options/values.js';
import { type ConfigRest, takingConfig } from './config-file.js';
import { portOrFlag, reclaimArgument } from './ui-flag.js';

/** What the command takes beyond the library's options. */
export interface CommandOptions extends JobOptions {
  quiet?: boolean;
  jsonl?: boolean;
  seeds?: string[];
  ui?: number | boolean;
  withoutHooks?: boolean;
  failOn?: GapKind[];
}

export interface CrawlInput extends CommandOptions {
  given: Partial<Settings>;
  seedFiles: string[];
}

const COMMAND_OPTIONS = {
  ...JOB_OPTIONS,
  quiet: flag,
  jsonl: flag,
  seeds: texts,
  ui: portOrFlag,
  withoutHooks: flag,
  failOn: gapKinds,
};

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** How a command's flags differ from a crawl's, by their options' names, such as `jsonl`. */
interface Differences {
  except?: string[];
  /** Left out of the help, but still read, so that an error can say why one does not fit. */
  hidden?: string[];
  /** What the help gives as defaults. */
  defaults?: Record<string, unknown>;
}

export function withCrawlFlags(
  command: Command,
  { except = [], hidden = [], defaults = {} }: Differences = {},
): Command {
  function add(flags: string, help: string, repeatable = false): void {
    const option = command.createOption(flags, repeatable ? `${help} (repeatable)` : help);
    option.hideHelp(hidden.includes(option.attributeName()));
    if (!except.includes(option.attributeName())) command.addOption(repeatable ? option.argParser(collect) : option);
  }
  // These take more than a flag's text, such as objects, so `readCrawlInput` reads them from a config file.
  const own = command.options.map((option) => option.attributeName()).filter((name) => name !== 'seeds');
  const crawlKeys = Object.keys({ ...PUBLIC_OPTIONS, ...COMMAND_OPTIONS }).filter(
    (key) => ![...own, ...except].includes(key),
  );
  takingConfig(command.optionsGroup('The job:'), crawlKeys);
  command.optionsGroup('Output:');
  add('-q, --quiet', 'print no line for each page');
  add('--jsonl', 'print each record as a line of JSON, even with --quiet');
  add(
    '--fail-on <kinds>',
    'exit with 1 if the job has a gap of these kinds, such as pending,problems, or any with "gaps"',
    true,
  );
  add('--ui [port]', 'serve the dashboard on 127.0.0.1 (default: 7373 if it is free)');
  for (const [group, options] of Object.entries(OPTION_GROUPS)) {
    command.optionsGroup(`${group}:`);
    for (const [name, { flags, help, repeatable, default: usual }] of Object.entries(options)) {
      const initial = defaults[name] ?? usual;
      // Commander is not told the default: an option that is left out must keep its saved value.
      const hasDefault = typeof initial === 'number' || (typeof initial === 'string' && initial !== 'none');
      if (flags !== undefined) add(flags, hasDefault ? `${help} (default: ${initial})` : help, repeatable);
    }
  }
  command.optionsGroup('Rendering:');
  add('--no-render', 'run no page in Chromium');
  command.optionsGroup('What to keep of each page:');
  add('--no-pdf', 'leave PDFs unread');
  command.optionsGroup('Requests:');
  add('--no-insecure', 'verify certificates again, in a job that was started with --insecure');
  command.optionsGroup("Shared jobs and programs' jobs:");
  add('--store <url>', 'share the job with other workers, in this PostgreSQL database');
  add('--name <name>', 'the name of the shared job');
  add('--without-hooks', 'continue a job that a program began, without its onPage or shouldFollow');
  return command;
}

/** A flag wins over the config file. URLs from both are crawled. */
export function readCrawlInput(args: string[], allFlags: Record<string, unknown>): CrawlInput {
  const [urls, { config, seeds: seedFiles = [], ...flags }] = reclaimArgument(args, allFlags);
  // The error for a bad URL would print it.
  if (flags.loginField !== undefined && urls.some((url) => /^[^/?]*=/.test(url)))
    throw usageError('Each NAME=VALUE needs a --login-field of its own, and quotes if it has a space.');
  const { path, options = {} } = (config ?? {}) as Partial<ConfigRest>;
  const inFile = parseOptions<CommandOptions>(options, COMMAND_OPTIONS, (name) => `"${name}" in ${path}`);
  const typed = parseOptions<CommandOptions>(flags, COMMAND_OPTIONS, (name) =>
    name in OPTIONS ? flagOf(name as keyof Settings) : `--${name.replace(/[A-Z]/g, '-$&').toLowerCase()}`,
  );
  const others = { ...inFile.others, ...typed.others };
  return {
    ...others,
    // --quiet leaves out the lines for people, never the records that --jsonl asks for.
    quiet: others.quiet && !others.jsonl,
    given: { ...inFile.settings, ...typed.settings },
    seeds: [...urls, ...(others.seeds ?? [])],
    seedFiles: seedFiles as string[],
  };
}

/** The same for a command whose one argument is a job's directory. */
export function readJobInput(command: Command, typed: Record<string, unknown>): CrawlInput {
  const [[dir, extra], flags] = reclaimArgument(command.args, typed);
  if (extra !== undefined)
    command.error(`error: ${command.name()} takes one directory, and --ui a port number or nothing`);
  return readCrawlInput([], { ...flags, dir });
}
