import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, it, onTestFinished } from 'vitest';
import { statusOf } from '../support/command.ts';
import { tempDir, waitFor } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';
import { crawled } from '../support/web.ts';

const MAIN = resolve('dist/bin/dragline.js');
const FEES = '<title>Fees</title><h1 id=fees>Fees</h1><p>Berths cost ten a night.';

async function connect(args, mode = 'auto') {
  const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode } });
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [MAIN, 'mcp', ...args] }));
  onTestFinished(() => client.close());
  // The client holds each result to the schema that the list gives.
  const { tools } = await client.listTools();
  async function call(name, input, options) {
    const { isError, content, structuredContent } = await client.callTool({ name, arguments: input }, options);
    if (isError) return { error: content[0].text };
    expect(JSON.parse(content[0].text)).toEqual(structuredContent);
    return structuredContent;
  }
  return { client, tools, call };
}

it.each([
  ['2026-07-28', 'auto'],
  ['2025-11-25', 'legacy'],
])('lets an agent crawl a site and ask it a question, in the revision %s', async (revision, mode) => {
  const site = await startSite({ '/': `<p>Welcome. ${linksTo('/fees')}`, '/fees': FEES });
  const { client, tools, call } = await connect(['--dir', join(tempDir(), 'new'), '--allow-private'], mode);
  expect(client.getNegotiatedProtocolVersion()).toBe(revision);
  expect(tools.map(({ name }) => name)).toEqual(['get', 'crawl', 'status', 'search']);
  expect(await call('status', {})).toMatchObject({ jobs: [] });

  const { job, ...first } = await call('crawl', { url: site.url(), maxPages: 1 });
  expect(first).toMatchObject({ state: 'stopped', fetched: 1, pending: 1, gaps: [{ kind: 'pending' }] });
  expect(await call('search', { job, query: 'berth' })).toMatchObject({ results: [], gaps: [{ kind: 'pending' }] });
  expect(await call('crawl', { url: site.url() })).toMatchObject({ job, state: 'finished', fetched: 2, gaps: [] });
  expect(site.paths()).toEqual(['/', '/fees']);
  expect(await call('status', {})).toMatchObject({ jobs: [{ job, url: site.url() }] });
  expect((await call('search', { job, query: 'what does a berth cost?' })).results).toMatchObject([
    { url: site.url('/fees#fees') },
  ]);
});

it('asks again for a seed that was refused, and lifts a depth that a later call leaves out', async () => {
  const pages = { '/': { status: 403 }, '/fees': FEES };
  const site = await startSite(pages);
  const { call } = await connect(['--dir', tempDir(), '--allow-private']);
  expect((await call('crawl', { url: site.url() })).error).toContain('403');
  pages['/'] = `<p>Welcome. ${linksTo('/fees')}`;
  expect(await call('crawl', { url: site.url(), maxDepth: 0 })).toMatchObject({ state: 'finished', fetched: 1 });
  expect(await call('crawl', { url: site.url() })).toMatchObject({ state: 'finished', fetched: 2 });
});

it('gives a long page in parts of one copy, bounds a long chunk, and says what to do about a failure', async () => {
  const site = await startSite({ '/': `<p>Tide ${'🌊'.repeat(25_000)}` });
  const { call } = await connect(['--dir', tempDir(), '--allow-private']);
  const parts = [];
  for (let offset = 0; offset !== undefined; offset = parts.at(-1).nextOffset)
    parts.push(await call('get', { url: site.url(), offset }));
  expect(parts.map(({ markdown }) => markdown.length <= 20_000 && markdown.isWellFormed())).toEqual([true, true, true]);
  expect([parts.map(({ markdown }) => markdown).join(''), site.paths()]).toEqual([
    `Tide ${'🌊'.repeat(25_000)}`,
    ['/'],
  ]);
  const { job } = await call('crawl', { url: site.url() });
  expect((await call('search', { job, query: 'tides' })).results[0].markdown.length).toBeLessThan(4000);
  for (const tool of ['get', 'crawl'])
    expect((await call(tool, { url: site.url('/lost') })).error).toMatch(/404\. Check the URL/);
  expect((await call('crawl', { url: site.url(), maxPages: 'many' })).error).toContain('maxPages');
});

it("keeps an agent from private addresses, and from jobs outside the server's root", async () => {
  const site = await startSite({ '/': FEES });
  const { dir } = await crawled({ seeds: site.url(), markdown: true });
  site.log.length = 0;
  const { call } = await connect(['--dir', tempDir()]);
  for (const tool of ['get', 'crawl']) {
    for (const url of [site.url(), `localhost:${site.port}`])
      expect((await call(tool, { url })).error).toContain('private address');
    expect((await call(tool, { url: `file://${dir}/job.json` })).error).toContain('only http and https');
  }
  for (const job of [dir, `../${basename(dirname(dir))}/job`, '..'])
    expect((await call('search', { job, query: 'berth' })).error).toContain('no job of that name');
  expect(site.log).toEqual([]);
});

it('stops a crawl whose call is cancelled, and continues it next time', async () => {
  const pages = { '/': `<p>Welcome. ${linksTo('/fees')}`, '/fees': () => undefined };
  const site = await startSite(pages);
  const { call } = await connect(['--dir', tempDir(), '--allow-private']);
  const cancelling = new AbortController();
  const crawling = call('crawl', { url: site.url() }, { signal: cancelling.signal });
  await waitFor('the slow page', () => site.paths().includes('/fees'));
  const [{ job, state }] = (await call('status', {})).jobs;
  expect(state).toBe('running');
  await waitFor(
    'the first page to be searchable',
    async () => (await call('search', { job, query: 'welcome' })).results.length === 1,
  );
  cancelling.abort();
  await expect(crawling).rejects.toThrow(/abort/i);
  await waitFor('the crawl to stop', async () => (await call('status', { job })).state === 'stopped');
  pages['/fees'] = FEES;
  expect(await call('crawl', { url: site.url() })).toMatchObject({ state: 'finished', fetched: 2 });
  expect(site.paths()).toEqual(['/', '/fees', '/fees']);
});

it('ends when stdin closes, with its crawl stopped and no temporary job left', async () => {
  const site = await startSite(() => undefined);
  const [root, TMPDIR] = [tempDir(), tempDir()];
  const child = spawn(process.execPath, [MAIN, 'mcp', '--dir', root, '--allow-private'], { env: { TMPDIR } });
  onTestFinished(() => void child.kill('SIGKILL'));
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const params = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'test', version: '1' } };
  send({ id: 'hello', method: 'initialize', params });
  for (const name of ['crawl', 'get'])
    send({ id: name, method: 'tools/call', params: { name, arguments: { url: site.url() } } });
  await waitFor('both requests', () => site.paths().length === 2);
  child.stdin.end();
  expect(await once(child, 'exit')).toEqual([0, null]);
  expect(await statusOf(join(root, readdirSync(root)[0]))).toMatchObject({ state: 'stopped', pending: 1 });
  expect(readdirSync(TMPDIR)).toEqual([]);
});
