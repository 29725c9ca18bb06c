import type { Command } from 'commander';
import { counted, formatCount, formatDuration } from '../../base/units.js';
import { isJobDirectory } from '../../job/job.js';
import type { ListOptions, RemoveOptions, UnblockOptions } from '../../job/queues/frontier.js';
import { parseValue } from '../../options/parse.js';
import { whole } from '../../options/values.js';
import type { Priority } from '../../policy/candidate.js';
import type { QueueInfo } from '../../store/queue.js';
import type { Block } from '../../store/store.js';
import { type JobFlags, takingJob, withJob } from '../input/job-argument.js';
import { coloursFor, isTerminal, jsonLine, plain, print, tell } from '../output/terminal.js';

type Flags<Own = unknown> = JobFlags & Own & { json?: boolean };

const ADDED_AS = { added: 'added', moved: 'queued again', fetched: 'already fetched or refused, left alone' };

/** Column names are for people, so they stay out of a pipe. */
async function printHeading(heading: string, { json }: Flags): Promise<void> {
  if (!json && isTerminal(process.stdout)) await print(`${coloursFor(process.stdout).dim(heading)}\n`);
}

function queueLine({ queue, state, pending, spent, nextFetchAt, reason }: QueueInfo): string {
  const waitMs = nextFetchAt === null ? 0 : Date.parse(nextFetchAt) - Date.now();
  const note = [waitMs > 0 && `next in ${formatDuration(waitMs)}`, reason && plain(reason)].filter(Boolean).join(': ');
  return `${state.padEnd(8)} ${formatCount(pending).padStart(11)} ${formatCount(spent).padStart(11)}  ${queue}${note && `  (${note})`}\n`;
}

const queues = (dir: string | undefined, flags: Flags): Promise<void> =>
  withJob(dir, flags, async (job) => {
    await printHeading(`${'state'.padEnd(8)} ${'pending'.padStart(11)} ${'spent'.padStart(11)}  queue`, flags);
    for await (const page of job.queueBatches()) await print(page.map(flags.json ? jsonLine : queueLine).join(''));
  });

const list = (dir: string | undefined, flags: Flags<ListOptions>): Promise<void> =>
  withJob(dir, flags, async (job) => {
    const limit = flags.limit === undefined ? undefined : parseValue(whole(0), flags.limit, '--limit');
    let listed = 0;
    let cursor: string | undefined;
    for await (const entries of job.pendingBatches({ ...flags, limit })) {
      if (listed === 0) await printHeading(`${flags.aside ? 'reason  ' : 'priority'}  cost depth  url`, flags);
      const lines = entries.map((entry) =>
        flags.json
          ? jsonLine(entry)
          : `${(entry.reason ?? entry.priority).padEnd(9)} ${String(entry.cost).padStart(4)} ${String(entry.depth).padStart(5)}  ${entry.url}\n`,
      );
      await print(lines.join(''));
      listed += entries.length;
      cursor = entries.at(-1)!.cursor;
    }
    if (flags.json) return;
    if (listed === 0) tell(flags.aside ? 'No URL that is set aside was found.' : 'No pending URL was found.');
    else if (listed === limit) tell(`For the next ones, add: --after ${cursor}`);
  });

const remove = (dir: string | undefined, flags: Flags<RemoveOptions>): Promise<void> =>
  withJob(dir, flags, async (job) => {
    const result = await job.frontier.remove(flags);
    const urls = counted(result.deleted, 'pending URL');
    const text = flags.dryRun
      ? `Would delete ${urls}.`
      : `Deleted ${urls}.${flags.block ? ' Matching URLs are refused until "frontier unblock".' : ''}`;
    await print(flags.json ? jsonLine(result) : `${text}\n`);
  });

const listBlocks = (dir: string | undefined, flags: Flags): Promise<void> =>
  withJob(dir, flags, async (job) => {
    const blocks = await job.frontier.blocks();
    const blockLine = ({ pattern, queue }: Block): string => `${plain(pattern)}${queue ? `  (on ${queue})` : ''}\n`;
    await print(blocks.map(flags.json ? jsonLine : blockLine).join(''));
    if (blocks.length === 0 && !flags.json) tell('The job has no block.');
  });

const liftBlock = (dir: string | undefined, flags: Flags<UnblockOptions>): Promise<void> =>
  withJob(dir, flags, async (job) => {
    const result = await job.frontier.unblock(flags);
    await print(
      flags.json ? jsonLine(result) : `Lifted the block, and queued ${counted(result.queued, 'URL')} again.\n`,
    );
  });

const addAside = (dir: string | undefined, match: string, flags: Flags): Promise<void> =>
  withJob(dir, flags, async (job) => {
    const result = await job.frontier.addAside({ match });
    await print(flags.json ? jsonLine(result) : `Queued ${counted(result.queued, 'URL')} that had been set aside.\n`);
  });

/** DIR may be left out, so the first argument is a URL unless it is a job's directory or plainly a path. */
function add(
  first: string | undefined,
  rest: string[],
  flags: Flags<{ priority: Priority; aside?: boolean; match?: string }>,
  command: Command,
): Promise<void> {
  const isDir = first !== undefined && (isJobDirectory(first) || /^(?:[./~]|[\w-]+(?:\/|$))/.test(first));
  const urls = isDir || first === undefined ? rest : [first, ...rest];
  if (flags.aside || flags.match !== undefined) {
    if (!flags.aside) command.error('error: --match does nothing by itself. Add --aside.');
    if (flags.match === undefined)
      command.error('error: --aside needs --match, to say which URLs to queue. "." matches every URL.');
    if (urls.length > 0) command.error('error: give either URLs or --aside, not both');
    if (command.getOptionValueSource('priority') === 'cli')
      command.error('error: --priority does nothing with --aside');
    return addAside(first, flags.match, flags);
  }
  if (urls.length === 0) command.error('error: give at least one URL to add');
  return withJob(isDir ? first : undefined, flags, async (job) => {
    const additions = await job.addLines(urls, flags.priority);
    await print(
      additions
        .map((addition) => (flags.json ? jsonLine(addition) : `${addition.url}  ${ADDED_AS[addition.outcome]}\n`))
        .join(''),
    );
  });
}

export function define(program: Command): void {
  const frontier = program.command('frontier').description('Read and edit the queues, even while the crawl runs');
  const subcommand = (name: string, description: string): Command =>
    takingJob(frontier.command(name).description(description)).option('--json', 'print JSON, a line each');

  subcommand('queues', "List each host's queue").action(queues);
  subcommand('ls', 'List pending URLs in the order they will be fetched')
    .option('--aside', 'list the URLs that are set aside instead, with the reason')
    .option('--queue <host>', "only this host's queue")
    .option('--match <regex>', 'only URLs that match')
    .option('--limit <n>', 'at most this many')
    .option('--after <cursor>', 'go on from an earlier listing')
    .action(list);
  subcommand('rm', 'Delete pending URLs; links do not bring them back')
    .option('--match <regex>', 'the URLs to delete; with --queue, all of them by default')
    .option('--queue <host>', "only in this host's queue")
    .option('--block', 'also refuse matching URLs from now on')
    .option('--dry-run', 'only count them')
    .action(remove);
  subcommand('blocks', 'List the patterns that rm --block refuses').action(listBlocks);
  subcommand('unblock', 'Lift a block, and queue again the URLs that it kept out')
    .requiredOption('--match <regex>', "the block's pattern, as it was given")
    .option('--queue <host>', 'only the block on this host')
    .action(liftBlock);
  subcommand('add', 'Add URLs as seeds, or change the priority of pending ones')
    .argument('[url...]', 'the URLs to add')
    .option('--priority <priority>', 'immediate, soon or normal', 'normal')
    .option('--aside', 'queue URLs that are set aside instead')
    .option('--match <regex>', 'with --aside, the URLs to queue')
    .action(add);
}
