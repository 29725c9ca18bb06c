// Runs the built command in a real child process.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { jobPath } from './scratch.ts';

const MAIN = fileURLToPath(new URL('../../dist/bin/dragline.js', import.meta.url));
const withoutProxies = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/_proxy$/i.test(name)));

export const FAST = ['--delay', '0', '--per-host', '8'];

export function launchNode(args, { env, input, ...options } = {}) {
  const child = spawn(process.execPath, args.map(String), { env: { ...withoutProxies, ...env }, ...options });
  const printed = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'])
    child[name].setEncoding('utf8').on('data', (text) => (printed[name] += text));
  child.stdin.on('error', () => {}).end(input);
  const ended = once(child, 'close').then(([code, signal]) => ({ code, signal, ...printed }));
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await ended;
  });
  return { child, printed, ended };
}

export const launch = (args, options) => launchNode([MAIN, ...args], options);

/** Runs to the end, and expects `exit` (0 unless given) and no stack trace. */
export async function dragline(args, { exit = 0, ...options } = {}) {
  const result = await launch(args, options).ended;
  expect(result.code, result.stderr).toBe(exit);
  expect(result.stderr).not.toMatch(/^\s+at .*:\d+/m);
  return result;
}

/** Crawls at full speed into a new job. */
export async function crawlInto(args, options) {
  const dir = jobPath();
  return { dir, ...(await dragline(['crawl', '--dir', dir, ...FAST, ...args], options)) };
}

export const linesOf = (text) => text.split('\n').flatMap((line) => (line ? [JSON.parse(line)] : []));

export const exported = async (dir) => linesOf((await dragline(['export', dir])).stdout);

export const statusOf = async (dir) => JSON.parse((await dragline(['status', dir, '--json'])).stdout);
