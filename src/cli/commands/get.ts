import type { Command } from 'commander';
import { DraglineError, usageError } from '../../base/errors.js';
import { StoppedEarly } from '../../tasks/crawl.js';
import { type GotPage, runGet } from '../../tasks/get/get.js';
import { GET_DEFAULTS, NOT_FOR_GET } from '../../tasks/get/options.js';
import { readCrawlInput, withCrawlFlags } from '../input/crawl-flags.js';
import { isTerminal, jsonLine, plain, print, tell } from '../output/terminal.js';
import { onStopSignal } from '../signals.js';

const EXAMPLES = `
It exits with 0 if it got the page, 1 if it got anything else, and 2 for bad usage.

Examples:
  dragline get example.com/docs/install
  dragline get shop.example --each .card --select name=h2`;

const FORMATS = ['markdown', 'text', 'html', 'json'] as const;
type PageFormat = (typeof FORMATS)[number];

const ONLY_FOR_CRAWLS = [
  'quiet',
  'jsonl',
  'failOn',
  'ui',
  'metrics',
  'dir',
  'fresh',
  'store',
  'name',
  'withoutHooks',
  'seeds',
];

/** A pipe gets the text as it is. */
function shown(text: string): string {
  const safe = isTerminal(process.stdout) ? text.replace(/\r(?=\n)/g, '').replace(/[^\n\t]+/g, plain) : text;
  return safe === '' || safe.endsWith('\n') ? safe : `${safe}\n`;
}

function outputOf({ record, rows, source = '' }: GotPage, format: PageFormat | 'rows'): string | Buffer {
  const { url, contentType = 'of no type' } = record;
  if (format === 'rows') return rows.map(jsonLine).join('');
  if (format === 'json') return jsonLine(record);
  if (format === 'html') {
    if (typeof source === 'string') return shown(source);
    if (!isTerminal(process.stdout)) return source;
    throw new DraglineError('unavailable', `${url} is ${contentType}, which is no text. Send the output to a file.`);
  }
  const text = record[format];
  if (text === undefined)
    throw new DraglineError(
      'unavailable',
      `${url} is ${contentType}, which is not read. --format html prints it as it came.`,
    );
  if (text.trim() === '') tell(plain(`${url} has no content.`));
  return shown(text);
}

async function run(url: string, { format, ...flags }: { format?: PageFormat }): Promise<void> {
  const { given } = readCrawlInput([url], flags);
  const scrapes = ['select', 'table'].some((name) => name in given);
  if (scrapes && format !== undefined && format !== 'json')
    throw usageError(`--format ${format} prints no rows. Leave it out, or use --format json.`);
  const stopping = new AbortController();
  onStopSignal((exitCode) => (stopping.signal.aborted ? process.exit(exitCode) : stopping.abort(exitCode)));
  const task = { url, given: { ...given, ...(format === 'text' && { text: true }) }, hooks: {} };
  try {
    const page = await runGet(
      { ...task, keepsSource: format === 'html' },
      { signal: stopping.signal, onTemporaryJob: (remove) => process.once('exit', remove) },
    );
    await print(outputOf(page, format ?? (scrapes ? 'rows' : 'markdown')));
    for (const warning of page.warnings) tell(plain(warning));
  } catch (error) {
    if (!(error instanceof StoppedEarly)) throw error;
    process.exitCode = stopping.signal.reason as number;
  }
}

export function define(program: Command): void {
  const command = program
    .command('get')
    .description('Print one page as Markdown, or the rows that selectors take from it')
    .argument('<url>', 'the page; https:// is assumed')
    .optionsGroup('Output:');
  const help = "the main content (the default), the visible text, the source, or the page's record";
  command.addOption(command.createOption('--format <format>', help).choices(FORMATS));
  withCrawlFlags(command, { except: [...NOT_FOR_GET, ...ONLY_FOR_CRAWLS], defaults: GET_DEFAULTS })
    .addHelpText('after', EXAMPLES)
    .action(run);
}
