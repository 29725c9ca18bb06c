import type { Command } from 'commander';
import { collect, readCrawlInput, withCrawlFlags } from '../input/crawl-flags.js';

const EXAMPLES = `
Durations are written 250ms, 10s, 5m or 2h, and sizes 500KB or 50MB. A limit
that shows no default has none, and "none" lifts one. Patterns are RE2's.

Examples:
  dragline crawl example.com --max-depth 2
  dragline crawl example.com/docs/ --scope prefix --find deprecated -i
  dragline crawl --seeds sites.csv --dir crawls/sites --budget 100 --markdown
  dragline crawl shop.example --follow a.next --each .card --select name=h2

Stop a crawl in any way at all, and the same command continues it.`;

export function define(program: Command): void {
  const command = program
    .command('crawl')
    .description('Start a crawl, or continue the one in its directory')
    .argument('[url...]', 'where to start; https:// is assumed')
    .optionsGroup('The job:')
    .option('--seeds <file>', 'start from the URLs in a list, CSV or TSV; - is stdin (repeatable)', collect)
    .option('--dir <dir>', "where the job is kept (default: crawls/ and the first seed's host)")
    .option('--fresh', 'delete the job that is there, and start over');
  withCrawlFlags(command)
    .addHelpText('after', EXAMPLES)
    .action(async (urls: string[], flags: Record<string, unknown>) => {
      const input = readCrawlInput(urls, flags);
      await (await import('../watch-run.js')).watchCrawl(input);
    });
}
