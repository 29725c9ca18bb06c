import type { Command } from 'commander';
import { usageError } from '../../base/errors.js';
import { counted } from '../../base/units.js';
import { parseValue } from '../../options/parse.js';
import { OPTIONS, OPTION_NAMES } from '../../options/table.js';
import { whole } from '../../options/values.js';
import { collect, readJobInput, withCrawlFlags } from '../input/crawl-flags.js';
import { DIR_HELP, onlyJob } from '../input/job-argument.js';
import { commandLine, plain, tell } from '../output/terminal.js';

const HELP = `
The job keeps its seeds and options, and each page is marked new, changed or unchanged. A round that can still get
further is continued instead. Pace and limits may change, and secrets must be given again.

Example:
  dragline recrawl --keep 7 && dragline diff`;

async function run(
  _: unknown,
  { keep: typedKeep, ...flags }: Record<string, unknown>,
  command: Command,
): Promise<void> {
  const keep = typedKeep === undefined ? undefined : parseValue(whole(0), typedKeep, '--keep');
  const input = readJobInput(command, flags);
  if (input.name !== undefined || input.store !== undefined)
    throw usageError(
      'A shared job has no rounds. Start a new job with --since and the directory of one of its workers.',
    );
  const dir = input.dir ?? onlyJob();
  const { runRecrawl } = await import('../../tasks/recrawl.js');
  const { watchRun } = await import('../watch-run.js');

  const bringsSeeds = input.seedFiles.length > 0 || Boolean(input.seeds?.length);
  let greeting: string | undefined;
  function onRound(round: number, isNew: boolean): void {
    greeting = isNew ? `Beginning round ${round}.` : `Continuing round ${round}, which is not finished.`;
  }
  const end = await watchRun({ ...input, dir, fresh: false }, { greeting: () => greeting }, (task, watcher) =>
    runRecrawl({ ...task, keep, bringsSeeds }, { ...watcher, onRound }),
  );
  if (end?.deleted === undefined) return;

  const { deleted } = end;
  if (deleted > 0) tell(`Deleted ${counted(deleted, 'old round')}.`);
  if (end.round > 1 && keep !== 0) tell(plain(`See what has changed: ${commandLine('diff', dir)}`));
}

export function define(program: Command): void {
  const command = program
    .command('recrawl')
    .description('Crawl a job again, to find what has changed')
    .argument('[dir]', DIR_HELP)
    .optionsGroup('The job:')
    .option('--keep <n>', 'afterwards, delete all but the last N of the earlier rounds')
    .option('--seeds <file>', 'add the seeds in this file, or give their passwords again (repeatable)', collect)
    .option(
      '--compare <what>',
      "compare each page's whole body, or only its content (default: as in the last round; at first content, if the job kept it)",
    );
  const fixed = OPTION_NAMES.filter((name) => OPTIONS[name].kept === 'fixed');
  withCrawlFlags(command, { except: ['since', 'from', 'compare'], hidden: [...fixed, 'store', 'name'] })
    .addHelpText('after', HELP)
    .action(run);
}
