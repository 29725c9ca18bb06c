import type { Command } from 'commander';
import { usageError } from '../../base/errors.js';
import { JOBS_FOLDER } from '../../job/job.js';
import { plain, tell } from '../output/terminal.js';
import { onStopSignal } from '../signals.js';

const EXAMPLES = `
An MCP client starts it, and talks to it on stdin and stdout. In the client's settings:
  { "mcpServers": { "dragline": { "command": "dragline", "args": ["mcp", "--dir", "/home/me/crawls"] } } }`;

async function run({ dir, allowPrivate = false }: { dir: string; allowPrivate?: boolean }): Promise<void> {
  if (dir === '') throw usageError('--dir is empty. Give a path.');
  const { serveMcp } = await import('../../mcp/server.js');
  if (process.stdin.isTTY)
    tell('This is a server for an MCP client, and is waiting for one. --help shows how to add it.');
  const server = serveMcp({ root: dir, allowPrivate, onError: (message) => tell(`dragline: ${plain(message)}`) });
  onStopSignal((exitCode) => void server.close().finally(() => process.exit(exitCode)));
  process.stdin.once('close', () => void server.close()).once('end', () => void server.close());
}

export function define(program: Command): void {
  program
    .command('mcp')
    .description('Let an agent get pages, crawl sites and search them, as an MCP server on stdio')
    .option('--dir <root>', 'the folder that holds its jobs', JOBS_FOLDER)
    .option('--allow-private', 'let the agent reach this machine and its private networks')
    .addHelpText('after', EXAMPLES)
    .action(run);
}
