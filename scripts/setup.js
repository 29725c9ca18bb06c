// Installs and builds whatever is stale, so that `npm start` and `npm test` work on a fresh clone.
// It writes to stderr only: stdout belongs to the crawl.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

function run(command, args, options) {
  const { status } = spawnSync(command, args, { stdio: ['ignore', 2, 2], ...options });
  if (status !== 0) process.exit(status ?? 1);
}

// `prepare` passes --installed: npm has just installed, though perhaps without the compiler.
const lockIsNewer = changedAt('package-lock.json') > changedAt('node_modules/.package-lock.json') + 2000;
if (!existsSync('node_modules/typescript') || (lockIsNewer && !process.argv.includes('--installed'))) {
  console.error('Installing dependencies…');
  const flags = ['--global=false', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'];
  run('npm', ['ci', ...flags], { shell: process.platform === 'win32' });
}

const sources = readdirSync('src', { recursive: true }).map((name) => join('src', name));
const builtAt = changedAt('dist/.built');
if (
  [...sources, 'src', 'tsconfig.json', 'package.json', 'scripts/build.js'].some((path) => changedAt(path) > builtAt)
) {
  console.error('Building…');
  run(process.execPath, ['scripts/build.js']);
}
