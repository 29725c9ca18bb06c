// The commands, and how each kind of failure ends the process.
import { createRequire } from 'node:module';
import type { Command } from 'commander';
import { DraglineError, messageOf, usageError } from '../base/errors.js';
import { VERSION } from '../base/version.js';
import { visibleArguments } from '../options/visible-arguments.js';
import { takingConfig } from './input/config-file.js';
import { OutputClosed, commandLine, plain, tell } from './output/terminal.js';

const commander = createRequire(import.meta.url)('commander') as typeof import('commander');

/** In the order that `--help` lists them. A command that does not end with 0 sets `process.exitCode`. */
const COMMANDS = new Map<string, () => Promise<{ define(program: Command): void }>>([
  ['get', () => import('./commands/get.js')],
  ['crawl', () => import('./commands/crawl.js')],
  ['resume', () => import('./commands/resume.js')],
  ['check', () => import('./commands/check.js')],
  ['recrawl', () => import('./commands/recrawl.js')],
  ['diff', () => import('./commands/diff.js')],
  ['status', () => import('./commands/status.js')],
  ['export', () => import('./commands/export.js')],
  ['search', () => import('./commands/search.js')],
  ['report', () => import('./commands/report.js')],
  ['why', () => import('./commands/why.js')],
  ['retry', () => import('./commands/retry.js')],
  ['frontier', () => import('./commands/frontier.js')],
  ['mcp', () => import('./commands/mcp.js')],
  ['ui', () => import('./commands/ui.js')],
]);

const EXAMPLES = `
Examples:
  dragline get example.com/docs/install
  dragline crawl example.com --max-depth 2 --find 'privacy policy' -i
  dragline check ./public --offline
  dragline crawl shop.example --each .product --select name=h2 && dragline export --rows --out rows.csv
  dragline crawl example.com --warc && dragline export --format wacz --out example.wacz
  dragline resume crawls/example.com --delay 1s

"dragline COMMAND --help" shows a command's options.`;

const LIKE_A_SEED = /^(?:https?:|localhost|[\w-]+\.\w)/i;

/** The value of a misspelt option may be a secret. */
const withoutValue = (message: string): string => message.replace(/(unknown option '[^=']*)=.*'/, "$1'");

function fail(error: unknown): number {
  if (error instanceof OutputClosed) return 0;
  if (error instanceof commander.CommanderError) return error.exitCode === 0 ? 0 : 2;
  if (process.env.DRAGLINE_DEBUG) console.error(error);
  const message = messageOf(error).split('\n').map(plain).join('\n');
  if (error instanceof DraglineError) {
    tell(`dragline: ${message}`);
    return error.kind === 'usage' ? 2 : 1;
  }
  tell(
    `dragline: unexpected error: ${message}\nWhat was committed is safe. Set DRAGLINE_DEBUG=1 to see where this arose.`,
  );
  return 1;
}

/** The library reports what is not fatal as a warning, which Node would print with its process id and a hint. */
function tellWarningsPlainly(): void {
  const nodeListeners = process.listeners('warning');
  process.removeAllListeners('warning').on('warning', (warning) => {
    if (warning.name === 'DraglineWarning') tell(`dragline: ${plain(warning.message)}`);
    else for (const listener of nodeListeners) listener(warning);
  });
}

/** Every user of a machine can see a process's arguments. Setting its title overwrites them. */
function hideSecrets(args: string[]): void {
  const visible = visibleArguments(args);
  if (visible.some((argument, n) => argument !== args[n])) process.title = ['dragline', ...visible].join(' ');
}

export async function runProgram(args: string[]): Promise<void> {
  hideSecrets(args);
  process.on('uncaughtException', (error) => process.exit(fail(error)));
  tellWarningsPlainly();
  const program = new commander.Command('dragline')
    .description('A web crawler that never loses a page.')
    .version(VERSION)
    .addHelpText('after', EXAMPLES)
    .configureOutput({ outputError: (text, write) => write(withoutValue(text).replace(/^error:/, 'dragline:')) })
    .showHelpAfterError('Add --help to see the usage.')
    .exitOverride();
  try {
    const [first = ''] = args;
    if (LIKE_A_SEED.test(first))
      throw usageError(`A command has to come first. To crawl a site: ${commandLine('crawl', 'URL')}`);
    const asked = COMMANDS.get(first);
    for (const load of asked ? [asked] : COMMANDS.values()) (await load()).define(program);
    for (const command of program.commands)
      if (command.commands.length === 0 && !command.options.some(({ long }) => long === '--config'))
        takingConfig(command.optionsGroup('Options:'));
    await program.parseAsync(args, { from: 'user' });
  } catch (error) {
    process.exitCode = fail(error);
  }
}
