import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { crawlInto, dragline, launch, statusOf } from '../support/command.ts';
import { hasPostgres, usePostgres } from '../support/postgres.ts';
import { jobPath, tempDir, waitFor } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';
import { sorted } from '../support/web.ts';

/** `/` sets two cookies, `/a` deletes one, and `/b` does not answer its first request. */
async function cookiesAfterKill(flags) {
  const site = await startSite({
    '/': { headers: { 'set-cookie': ['berth=b-4471', 'trial=1; Max-Age=3600'] }, body: linksTo('/a') },
    '/a': { headers: { 'set-cookie': 'trial=; Max-Age=0' }, body: linksTo('/b') },
    '/b': () => (site.paths().length > 3 ? 'ok' : undefined),
  });
  const dir = jobPath();
  const args = ['crawl', site.url(), '--dir', dir, '--delay', 0, ...flags];
  const { child, ended } = launch(args);
  await waitFor('the last page', async () => site.paths().length === 3 && (await statusOf(dir)).fetched === 2);
  child.kill('SIGKILL');
  await ended;
  await dragline(args);
  return { dir, sent: site.requests().map(({ path, headers }) => `${path} ${headers.cookie}`) };
}

const BEFORE_KILL = ['/ undefined', '/a berth=b-4471; trial=1', '/b berth=b-4471'];

test('cookies that a server set last through a kill', async () => {
  expect((await cookiesAfterKill([])).sent).toEqual([...BEFORE_KILL, '/b berth=b-4471']);
});

test('a job with secrets stores none', async () => {
  const { dir, sent } = await cookiesAfterKill(['--header', 'X-Api-Key: 1']);
  expect(sent).toEqual([...BEFORE_KILL, '/b undefined']);
  for (const file of readdirSync(dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile()))
    expect(readFileSync(join(file.parentPath, file.name)).includes('b-4471')).toBe(false);
});

test.each([
  ['127.0.0.1', 0, false],
  ['other.test', 1000, true],
  ['other.test', 0, true],
])('a cookie for %s that expires at %i is warned of: %s', async (host, expiry, isWarnedOf) => {
  const site = await startSite({ '/': '' });
  const file = join(tempDir(), 'cookies.txt');
  writeFileSync(file, `${host}\tFALSE\t/\tFALSE\t${expiry}\tberth\t1\nthird.test\tFALSE\t/\tFALSE\t0\tberth\t2`);
  const { stderr } = await crawlInto([site.url(), '--cookies', file]);
  expect(stderr.includes('no cookie for 127.0.0.1')).toBe(isWarnedOf);
});

describe.runIf(hasPostgres)('a shared job', () => {
  const server = usePostgres();
  test('keeps them too', async () => {
    const { store, name } = server.newJob();
    expect((await cookiesAfterKill(['--store', store, '--name', name])).sent.at(-1)).toBe('/b berth=b-4471');
  });
});

test('prefetches no page that logs out, but fetches images of that name', async () => {
  const prefetches = ['/logout', '/logout.js', '/next'].map((href) => `<link rel="prefetch" href="${href}">`);
  const site = await startSite({ '/': `${prefetches.join('')}<img src="/logout.png"><img src="/icons/logout">` });
  const cookies = join(tempDir(), 'cookies.txt');
  writeFileSync(cookies, '127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\t1\n');
  await crawlInto([site.url(), '--cookies', cookies, '--assets']);
  expect(sorted(site.paths())).toEqual(['/', '/logout.js', '/logout.png', '/next']);
});
