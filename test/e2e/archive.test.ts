import { randomBytes } from 'node:crypto';
import { cpSync, createReadStream, readdirSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { CDXIndexer } from 'warcio';
import { checkedWacz } from '../job/wacz-check.ts';
import { archivedPages, warcNames, warcRecords } from '../warc/warc-check.ts';
import { FAST, crawlInto, dragline, exported, launch } from '../support/command.ts';
import { hasPostgres, usePostgres } from '../support/postgres.ts';
import { collect, jobPath, tempDir, waitFor } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';

/** Page n links to pages 3n + 1 to 3n + 3. */
const tree = (size) => (request) => {
  const n = Number(request.path.slice(1));
  const children = [1, 2, 3].map((child) => 3 * n + child).filter((child) => child < size);
  return linksTo(...children.map((child) => `/${child}`));
};

it('archives each body as it came, under headers that are true of it and hold no secret', async () => {
  const film = randomBytes(5_000_000);
  const site = await startSite({
    '/': { headers: { 'set-cookie': 'visit=hush-cookie' }, body: linksTo('/zipped', '/film', '/moved', '/absent') },
    '/zipped': { headers: { 'content-encoding': 'gzip' }, body: gzipSync('squeezed') },
    '/film': { headers: { 'content-type': 'video/mp4' }, body: film },
    '/moved': { status: 301, headers: { location: '/zipped' }, body: 'this way' },
  });
  const { dir } = await crawlInto([site.url(), '--warc', '--header', 'X-Api-Key: hush-key']);
  const records = await warcRecords(dir);
  const responses = records.filter(({ type }) => type === 'response');
  const payloadOf = (path) => responses.find(({ url }) => url === site.url(path)).payload;
  expect(responses.map(({ url }) => String(url)).sort()).toEqual(site.log.map(({ url }) => String(url)).sort());
  expect(records.filter(({ type }) => type === 'request')).toHaveLength(responses.length);
  expect(String(gunzipSync(payloadOf('/zipped')))).toBe('squeezed');
  expect(String(payloadOf('/moved'))).toBe('this way');
  expect(payloadOf('/film').equals(film)).toBe(true);
  for (const { httpHead, payload } of responses) {
    expect(httpHead).toMatch(new RegExp(`^content-length: ${payload.length}\r$`, 'im'));
    expect(httpHead).not.toMatch(/^transfer-encoding/im);
  }
  expect(records.filter(({ block }) => block.includes('hush-'))).toEqual([]);
});

it('holds each page once, where its record says, through kill -9', async () => {
  const size = 1200;
  const site = await startSite(tree(size));
  const dir = jobPath();
  const args = ['crawl', site.url('/0'), '--dir', dir, '--warc', ...FAST];
  for (const requests of [1, 30, 200, 450, 700, 950]) {
    const { child, ended } = launch(args);
    await waitFor('requests', () => site.requests().length >= requests || child.exitCode !== null);
    child.kill('SIGKILL');
    await ended;
  }
  await dragline(args);
  const places = (await archivedPages(dir)).map(({ url, file, offset, length }) => [url, { file, offset, length }]);
  expect(places).toHaveLength(size);
  expect(new Map(places)).toEqual(new Map((await exported(dir)).map(({ url, warc }) => [url, warc])));
});

it('makes a WACZ whose index is the one that warcio makes', async () => {
  const site = await startSite({
    '/': `<title>Front</title>${linksTo('/Tide?z=1&a=2', '/large', '/absent')}`,
    '/Tide?z=1&a=2': 'high',
    '/large': { headers: { 'content-type': 'application/pdf' }, body: randomBytes(1_500_000) },
  });
  const { dir } = await crawlInto([site.url(), '--warc']);
  const { lines, pages } = await checkedWacz(dir);
  const indexer = new CDXIndexer({ format: 'cdxj' });
  const files = warcNames(dir).map((filename) => ({ filename, reader: createReadStream(join(dir, 'warc', filename)) }));
  const theirs = (await collect(indexer.iterIndex(files))).map((entry) => indexer.serialize(entry).trim());
  expect(lines).toEqual(theirs.sort());
  expect(pages).toHaveLength(3);
  expect(pages[0]).toMatchObject({ url: site.url(), title: 'Front', ts: expect.stringMatching(/^2\d{3}-.*Z$/) });
});

it('makes a sound WACZ while the crawl runs', async () => {
  const site = await startSite(tree(Infinity));
  const dir = jobPath();
  const { printed, child } = launch(['crawl', site.url('/0'), '--dir', dir, '--warc', '--delay', '5ms']);
  await waitFor('pages', () => printed.stdout.split('\n').length > 20);
  expect((await checkedWacz(dir)).pages.length).toBeGreaterThanOrEqual(20);
  expect(child.exitCode).toBeNull();
});

it('names a WARC that is cut or missing, and leaves no WACZ', async () => {
  const site = await startSite(tree(10));
  const { dir } = await crawlInto([site.url('/0'), '--warc']);
  const path = join(dir, 'warc', warcNames(dir)[0]);
  const out = tempDir();
  for (const damage of [() => truncateSync(path, 2000), () => rmSync(path)]) {
    damage();
    expect((await dragline(['export', dir, '--out', join(out, 'a.wacz')], { exit: 1 })).stderr).toContain(path);
    expect((await dragline(['resume', dir], { exit: 1 })).stderr).toContain(path);
    expect(readdirSync(out)).toEqual([]);
  }
});

it("starts over with a new archive, beside the user's own files", async () => {
  const site = await startSite(tree(4));
  const { dir } = await crawlInto([site.url('/0'), '--warc']);
  const [first] = warcNames(dir);
  writeFileSync(join(dir, 'warc', 'notes.txt'), 'mine');
  await dragline(['crawl', site.url('/0'), '--dir', dir, '--warc', '--fresh', ...FAST]);
  expect(warcNames(dir)).toEqual([expect.not.stringContaining(first), 'notes.txt']);
});

it("does not begin a job on top of another crawl's archive", async () => {
  const site = await startSite(tree(1));
  const dir = tempDir();
  cpSync(join((await crawlInto([site.url('/0'), '--warc'])).dir, 'warc'), join(dir, 'warc'), { recursive: true });
  const { stderr } = await dragline(['crawl', site.url('/0'), '--dir', dir, '--warc'], { exit: 2 });
  expect(stderr).toContain("another crawl's WARC files");
  expect(await archivedPages(dir)).toHaveLength(1);
});

describe.runIf(hasPostgres)('a shared job', () => {
  const postgres = usePostgres();

  it('says when other workers hold archives, and reads them once they are copied in', async () => {
    const site = await startSite(tree(10));
    const { store, name } = postgres.newJob();
    const job = [site.url('/0'), '--store', store, '--name', name, '--warc'];
    const first = await crawlInto([...job, '--max-pages', 2]);
    const { dir } = await crawlInto([...job, '--max-pages', 'none']);
    const { stderr } = await dragline(['search', 'to /1', dir], { exit: 2 });
    expect(stderr).toContain('1 WARC file that other workers hold');
    expect((await checkedWacz(dir)).pages).toHaveLength(8);

    cpSync(join(first.dir, 'warc'), join(dir, 'warc'), { recursive: true });
    await dragline(['resume', dir]);
    expect((await dragline(['search', '-l', 'to /1', dir])).stdout).toBe(`${site.url('/0')}\n`);
    expect((await checkedWacz(dir)).pages).toHaveLength(10);
  });
});
