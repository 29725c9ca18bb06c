import { createHash } from 'node:crypto';
import { existsSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { checkedWacz } from '../job/wacz-check.ts';
import { archivedPages } from '../warc/warc-check.ts';
import { FAST, crawlInto, dragline, exported } from '../support/command.ts';
import { jobPath, tempDir } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';

const EVERYTHING = ['--links', '--text', '--markdown', '--find', 'tide', '--select', 'head=h1', '--assets', '--warc'];
const DATE = 'Tue, 03 Mar 2020 10:00:00 GMT';

/** Every page has an ETag, and the test may edit `pages` between crawls. */
async function startEditable(more = {}) {
  const pages = {
    '/': `<title>Front</title><h1>Tides</h1><img src="/logo">${linksTo('/deep')}`,
    '/deep': `<p>spring tide${linksTo('/deeper')}`,
    '/deeper': '<p>neap tide',
    '/logo': 'picture',
    ...more,
  };
  const site = await startSite((request) => {
    const page = pages[request.path];
    if (typeof page !== 'string') return typeof page === 'function' ? page(request) : (page ?? { status: 404 });
    const etag = `"${createHash('md5').update(page).digest('hex')}"`;
    const headers = { etag, 'content-type': request.path === '/logo' ? 'image/png' : 'text/html' };
    return request.headers['if-none-match'] === etag ? { status: 304, headers } : { headers, body: page };
  });
  async function crawl(...args) {
    const before = site.requests().length;
    const { dir } = await crawlInto([site.url(), ...args]);
    const records = Object.fromEntries(
      (await exported(dir)).map((record) => [record.url.slice(site.url().length - 1), record]),
    );
    const notModified = site
      .requests()
      .slice(before)
      .filter(({ status }) => status === 304);
    return { dir, records, notModified: notModified.map(({ path }) => String(path)).sort() };
  }
  return { pages, site, crawl };
}

const mapValues = (records, take) =>
  Object.fromEntries(Object.entries(records).map(([path, record]) => [path, take(record)]));
const changesOf = ({ records }) => mapValues(records, ({ change }) => change);
const contentOf = ({ records }) =>
  mapValues(records, (record) => ({ ...record, fetchedAt: 0, durationMs: 0, change: 0, warc: 0 }));

it('judges by status and decoded body, and reaches what lies behind a 304', async () => {
  const { pages, crawl } = await startEditable({
    '/deeper': linksTo('/edited', '/gone', '/zipped', '/dated', '/moved'),
    '/edited': 'before',
    '/gone': 'here',
    '/zipped': { body: 'same' },
    '/moved': { status: 302, headers: { location: '/' } },
    '/dated': ({ headers }) =>
      headers['if-modified-since'] === DATE ? { status: 304 } : { headers: { 'last-modified': DATE }, body: 'old' },
  });
  const first = await crawl('--links');
  Object.assign(pages, {
    '/edited': linksTo('/added'),
    '/added': 'new',
    '/gone': { status: 410 },
    '/zipped': { headers: { 'content-encoding': 'gzip' }, body: gzipSync('same') },
    '/moved': { status: 302, headers: { location: '/deep' } },
  });
  const second = await crawl('--since', first.dir);
  expect(second.notModified).toEqual(['/', '/dated', '/deep', '/deeper']);
  expect(changesOf(second)).toEqual({
    ...mapValues(first.records, () => 'unchanged'),
    '/edited': 'changed',
    '/gone': 'changed',
    '/moved': 'changed',
    '/added': 'new',
  });
});

it('gives the records of a full crawl all down a chain, with bodies to search and replay', async () => {
  const { pages, site, crawl } = await startEditable();
  const first = await crawl(...EVERYTHING);
  pages['/deeper'] = '<p>king tide';
  const second = await crawl(...EVERYTHING, '--since', first.dir);
  const third = await crawl(...EVERYTHING, '--since', second.dir);
  expect(third.notModified).toEqual(['/', '/deep', '/deeper', '/logo']);
  expect(contentOf(third)).toEqual(contentOf(await crawl(...EVERYTHING)));

  const originals = [...(await archivedPages(second.dir)), ...(await archivedPages(first.dir))];
  const revisits = await archivedPages(third.dir);
  expect(revisits.map(({ type }) => type)).toEqual(Array(4).fill('revisit'));
  for (const { url, field } of revisits) {
    const original = originals.find((record) => record.url === url && record.type === 'response');
    expect(['WARC-Refers-To', 'WARC-Refers-To-Date', 'WARC-Payload-Digest'].map(field)).toEqual(
      ['WARC-Record-ID', 'WARC-Date', 'WARC-Payload-Digest'].map(original.field),
    );
  }
  const { stdout } = await dragline(['search', '-lE', '--in', 'source', '<p>(spring|king)', third.dir]);
  expect(stdout).toBe(`${site.url('/deep')}\n${site.url('/deeper')}\n`);
  const { replay } = await checkedWacz(third.dir);
  for (const [path, body] of Object.entries(pages)) expect(replay(site.url(path))).toContain(body);
});

it.each([
  [[], [], []],
  [['--links'], ['--text'], []],
  [['--links'], ['--markdown'], []],
  [['--links'], ['--warc'], []],
  [['--links'], ['--assets'], []],
  [['--links'], ['--check-links'], []],
  [['--links', '--find', 'tide'], ['--find', 'tide', '-i'], []],
  [['--links', '--select', 'head=h1'], ['--select', 'head=p'], []],
  [EVERYTHING, [], ['/', '/deep', '/deeper']],
  [
    [...EVERYTHING, '--select', 'other=p'],
    ['--select', 'other=p', '--links'],
    ['/', '/deep', '/deeper'],
  ],
])('after %j, a recrawl with %j is conditional for %j and loses nothing', async (before, now, notModified) => {
  const { crawl } = await startEditable();
  const second = await crawl(...now, '--since', (await crawl(...before)).dir);
  expect(second.notModified).toEqual(notModified);
  expect(contentOf(second)).toEqual(contentOf(await crawl(...now)));
});

it('takes a parameter that only the earlier job ignored to tell pages apart', async () => {
  const { crawl } = await startEditable({ '/': linksTo('/p?n=1', '/p?n=2'), '/p?n=1': 'one', '/p?n=2': 'two' });
  const second = await crawl('--since', (await crawl('--links', '--ignore-param', 'n')).dir);
  expect(changesOf(second)).toEqual({ '/': 'unchanged', '/p?n=1': 'unchanged', '/p?n=2': 'new' });
});

it('finds jobs that were moved together, names one that is gone, and then archives its bodies again', async () => {
  const { site, crawl } = await startEditable();
  const [home, moved] = [tempDir(), join(tempDir(), 'moved')];
  for (const args of [['monday'], ['tuesday', '--since', 'monday']])
    await dragline(['crawl', site.url(), '--warc', ...FAST, '--dir', ...args], { cwd: home });
  renameSync(home, moved);
  const tuesday = join(moved, 'tuesday');
  await dragline(['search', 'neap', tuesday]);
  rmSync(join(moved, 'monday'), { recursive: true });
  expect((await dragline(['search', 'neap', tuesday], { exit: 2 })).stderr).toMatch(/monday, which is gone/);
  const third = await crawl('--warc', '--since', tuesday);
  expect(Object.values(changesOf(third))).toEqual(Array(3).fill('unchanged'));
  await dragline(['search', 'neap', third.dir]);
});

it('refuses an earlier job that is missing, or is this one, before any work', async () => {
  const { site, crawl } = await startEditable();
  const dir = jobPath();
  const { stderr } = await dragline(['crawl', site.url(), '--dir', dir, '--since', jobPath()], { exit: 2 });
  expect(stderr).toContain('--since: there is no job');
  expect([existsSync(dir), site.log.length]).toEqual([false, 0]);
  const first = await crawl();
  symlinkSync(first.dir, dir);
  await dragline(['crawl', site.url(), '--dir', first.dir, '--since', dir, '--fresh'], { exit: 2 });
  expect(await exported(first.dir)).toHaveLength(3);
});

it('goes on after both jobs were moved, and calls nothing gone that it did not look for', async () => {
  const site = await startSite({
    '/': `<img src="/logo">${linksTo('/a')}`,
    '/a': 'a',
    '/logo': { headers: { 'content-type': 'image/png' }, body: 'picture' },
    '/sitemap.xml': () => site.url('/listed'),
    '/listed': 'listed',
  });
  for (const option of ['--assets', '--sitemaps']) {
    const [before, after] = [jobPath(), jobPath()];
    const [monday, tuesday] = [join(before, 'monday'), join(before, 'tuesday')];
    await dragline(['crawl', site.url(), ...FAST, '--dir', monday, option]);
    await dragline(['crawl', site.url(), ...FAST, '--dir', tuesday, '--since', monday, '--max-pages', 1]);
    renameSync(before, after);
    await dragline(['resume', join(after, 'tuesday'), '--max-pages', 'none']);
    const report = JSON.parse((await dragline(['report', join(after, 'tuesday'), '--json'])).stdout);
    // An asset is no concern of a job without --assets.
    expect(report).toMatchObject({ gone: [], since: { unchanged: 2, undecided: option === '--assets' ? 0 : 1 } });
  }
});
