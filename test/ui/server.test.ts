// The dashboard's commands and its HTTP, without a browser.
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { crawlInto, dragline, launch, statusOf } from '../support/command.ts';
import { hasPostgres, startRelay, usePostgres } from '../support/postgres.ts';
import { jobPath, tempDir, waitFor } from '../support/scratch.ts';
import { listenOn, startSite } from '../support/site.ts';
import { endlessSite, serving } from './rig.ts';

async function jobAtRest() {
  const site = await endlessSite();
  const { dir } = await crawlInto([site.url(), '--max-pages', 3]);
  return { site, dir, ...(await serving(['ui', dir, '--port', 0])) };
}

test('answers no other site, and does nothing for one', async () => {
  const { dir, url, send, post } = await jobAtRest();
  const { host, port } = new URL(url);
  const foreign = [
    { host: `elsewhere.test:${port}` },
    { host: `localhost.elsewhere.test:${port}` },
    { origin: 'http://elsewhere.test' },
    { origin: 'http://127.0.0.1:1' },
    { origin: 'null' },
  ];
  for (const headers of foreign) {
    for (const path of ['/', '/metrics', '/api/recent', '/api/events', '/missing'])
      expect((await send(path, { headers })).status, `${path} ${JSON.stringify(headers)}`).toBe(403);
    expect((await post('/api/remove', { match: '.' }, headers)).status).toBe(403);
  }
  expect((await send('/api/recent', { headers: { 'sec-fetch-site': 'cross-site' } })).status).toBe(403);
  expect((await post('/api/remove', { match: '.' }, { 'content-type': 'text/plain' })).status).toBe(415);
  expect((await send('/api/remove?match=.')).status).toBe(404);
  expect((await statusOf(dir)).pending).toBe(4);

  for (const headers of [
    { origin: `http://${host}` },
    { host: 'localhost:9000' },
    { 'sec-fetch-site': 'cross-site' },
  ]) {
    const answer = await send('/', { headers });
    expect([answer.status, answer.headers['content-security-policy']]).toEqual([
      200,
      expect.stringContaining("default-src 'none'; script-src 'self';"),
    ]);
  }
});

test('answers nothing but /metrics without the token of its address', async () => {
  const { dir, url, site } = await jobAtRest();
  const statusAt = async (path, init) => (await fetch(new URL(path, url), init)).status;
  const wrong = `/${'0'.repeat(32)}`;
  for (const path of ['/', '/app.js', '/api/recent', '/api/events', `${wrong}/`, `${wrong}/api/recent`])
    expect(await statusAt(path), path).toBe(403);
  const headers = { 'content-type': 'application/json' };
  const body = JSON.stringify({ urls: [site.url('/new')] });
  expect(await statusAt('/api/add', { method: 'POST', headers, body })).toBe(403);
  expect((await statusOf(dir)).pending).toBe(4);
  expect([await statusAt('/metrics'), await statusAt(url.slice(0, -1))]).toEqual([200, 200]);
});

test('names what is wrong with a request, and changes nothing', async () => {
  const { dir, site, send, post } = await jobAtRest();
  const refusals = [
    [post('/api/remove', {}), /Give a pattern/],
    [post('/api/remove', { match: '(', block: true }), /not a regular expression/],
    [post('/api/remove', { match: '.', dryRun: 'yes' }), /"dryRun" needs true or false/],
    [post('/api/remove', '{'), /one JSON object/],
    [post('/api/add', { urls: [site.url('/new'), 'javascript:alert(1)'] }), /only http and https/],
    [post('/api/add', { urls: [7] }), /needs text/],
    [post('/api/add', { urls: [site.url('/new')], priority: 'first' }), /immediate, soon, normal/],
    [post('/api/retry-page', { url: 'nonsense' }), /not a URL/],
    [send('/api/frontier?after=nonsense'), /not a cursor/],
    [send('/api/pages?after=nonsense'), /not a cursor/],
    [send('/api/problems?after=nonsense'), /not a cursor/],
    [post('/api/add-aside', {}), /Choose a family/],
    [send('/api/queues?filter=odd'), /"filter" needs/],
    [send(`/api/queues?after=${'x'.repeat(5000)}`), /not a cursor/],
    [send('/api/recent?limit=1000000'), /from 1 to 100/],
    [send('/api/why'), /empty/],
  ];
  for (const [answering, message] of refusals) {
    const { status, text } = await answering;
    expect([status, JSON.parse(text).error]).toEqual([400, expect.stringMatching(message)]);
  }
  expect((await statusOf(dir)).pending).toBe(4);
  expect((await dragline(['frontier', 'blocks', dir, '--json'])).stdout).not.toContain('pattern');
});

test('follows a job that is started over, and ends on Ctrl-C', async () => {
  const { dir, site, send, child, ended } = await jobAtRest();
  expect((await send('/metrics')).text).toContain('\ndragline_records_total 3\n');
  await dragline(['crawl', site.url(), '--dir', dir, '--fresh', '--max-pages', 1]);
  await waitFor('the new job', async () => (await send('/metrics')).text.includes('\ndragline_records_total 1\n'));
  child.kill('SIGINT');
  expect((await ended).code).toBe(130);
});

test('a port in use is refused before a job is created', async () => {
  const [site, port, dir] = [await startSite({}), await listenOn(createServer()), jobPath()];
  const { stderr } = await dragline(['crawl', site.url(), '--dir', dir, '--ui', port], { exit: 1 });
  expect(stderr).toContain(`port ${port}: it is in use`);
  expect([existsSync(dir), site.log]).toEqual([false, []]);
  expect((await dragline(['crawl', site.url(), '--ui', 70_000], { exit: 2 })).stderr).toContain('--ui needs a port');
});

test('what follows --ui is a port only if it is a number', async () => {
  const [site, cwd] = [await startSite({ '/': 'one page' }, { hosts: 2 }), tempDir()];
  const { stderr } = await dragline(['crawl', '--ui', site.url('/', 2), site.url('/', 1)], { cwd });
  expect(stderr).toContain('The dashboard is at http://127.0.0.1:');
  expect([readdirSync(join(cwd, 'crawls')), site.paths()]).toEqual([['127.0.0.2'], ['/', '/']]);
  const dir = join(cwd, 'crawls', '127.0.0.2');
  expect((await dragline(['resume', '--ui', dir], { cwd: tempDir() })).stderr).toContain('The dashboard is at');
  expect((await dragline(['resume', dir])).stderr).not.toContain('dashboard');
  writeFileSync(join(cwd, 'config.json'), '{"ui": 0}');
  expect((await dragline(['resume', '--config', 'config.json'], { cwd })).stderr).toContain('The dashboard is at');
});

async function expectStopped({ ended }, dir) {
  const { code, stderr } = await ended;
  expect([code, stderr]).toEqual([0, expect.stringContaining(`To go on: dragline resume ${dir}`)]);
}

test('stops a crawl in another process, and not the next one', async () => {
  const [site, dir] = [await endlessSite(), jobPath()];
  const crawl = launch(['crawl', site.url(), '--dir', dir, '--delay', '50ms', '--quiet']);
  await waitFor('a page', () => site.requests().length > 0);
  const { post } = await serving(['ui', dir, '--port', 0]);
  await post('/api/stop', {});
  await expectStopped(crawl, dir);
  await post('/api/stop', {});
  const limit = (await statusOf(dir)).fetched + 20;
  await dragline(['resume', dir, '--max-pages', limit]);
  expect((await statusOf(dir)).fetched).toBe(limit);
});

describe.runIf(hasPostgres)('a shared job', () => {
  const postgres = usePostgres();

  test('is followed when it is started over, and Ctrl-C works while its database is silent', async () => {
    const site = await endlessSite();
    const { dir, store, name } = postgres.newJob();
    const crawl = (...flags) =>
      dragline(['crawl', site.url(), '--dir', dir, '--store', store, '--name', name, ...flags]);
    await crawl('--max-pages', 3);
    const relay = await startRelay(postgres);
    const { send, child, ended } = await serving(['ui', '--store', relay.url, '--name', name, '--port', 0]);
    await crawl('--fresh', '--max-pages', 1);
    await waitFor('the new job', async () => (await send('/metrics')).text.includes('\ndragline_records_total 1\n'));
    await new Promise((onAsked) => (relay.faults.toServer = () => new Promise(() => onAsked())));
    child.kill('SIGINT');
    expect((await ended).code).toBe(130);
  });

  test('shows its workers and queues, and stops every worker', async () => {
    const site = await endlessSite({ hosts: 2 });
    const { store, name } = postgres.newJob();
    const shared = ['--store', store, '--name', name];
    const dirs = [jobPath(), jobPath()];
    const workers = dirs.map((dir, n) => launch(['crawl', site.url('/', n + 1), '--dir', dir, ...shared, '--quiet']));
    await waitFor('both hosts', () => new Set(site.requests().map(({ host }) => host)).size === 2);
    const { send, post } = await serving(['ui', ...shared, '--port', 0]);
    expect((await send('/metrics')).text).toContain('\ndragline_workers 2\n');
    const { rows } = JSON.parse((await send('/api/queues?filter=pending')).text);
    expect(rows.map(({ queue }) => queue)).toEqual(['127.0.0.1', '127.0.0.2']);
    await post('/api/stop', {});
    for (const n of [0, 1]) await expectStopped(workers[n], dirs[n]);
    expect((await send('/metrics')).text).toContain('\ndragline_state{state="stopped"} 1\n');
  });
});
