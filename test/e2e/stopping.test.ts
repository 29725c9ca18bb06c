import { execFileSync } from 'node:child_process';
import {
  appendFileSync,
  cpSync,
  existsSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, onTestFinished } from 'vitest';
import { FAST, crawlInto, dragline, launch, linesOf, statusOf } from '../support/command.ts';
import { MIXED_FLAGS, resultOf, startMixedSite } from '../support/mixed-site.js';
import { jobPath, tempDir, waitFor } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';
import { crawled, numbered, ownWords, randomFrom, recordsOnDisk, sorted, startWeb, urlsIn } from '../support/web.ts';

/** A crawl that is stuck on eight pages which never answer, until `site.mend()`. */
async function stuckCrawl(...args) {
  let isMended = false;
  const site = await startSite(({ path }) => (path === '/' ? linksTo(...numbered(12)) : isMended ? 'here' : undefined));
  const dir = jobPath();
  const running = launch(['crawl', site.url(), '--dir', dir, ...FAST, ...args]);
  await waitFor('eight requests that hang', () => site.requests().length === 9 || running.child.exitCode !== null);
  return { site: { ...site, mend: () => (isMended = true) }, dir, ...running };
}

it('loses and repeats no record when it is killed at random moments', async () => {
  const web = await startWeb({ pages: 2500, hosts: 4, maxLatencyMs: 20 });
  const dir = jobPath();
  const args = ['crawl', ...web.seeds, '--dir', dir, '--find', 'kelp', '--jsonl', ...FAST];
  const random = randomFrom(9);
  const printed = [];
  for (let kill = 0; kill < 12; kill++) {
    const { child, ended } = launch(args);
    const requests = web.log.length + random(300);
    if (kill % 3 === 0) await sleep(random(400));
    else await waitFor('more requests', () => web.log.length > requests || child.exitCode !== null);
    child.kill('SIGKILL');
    const { code, stdout, stderr } = await ended;
    expect(code ?? 0, stderr).toBe(0);
    printed.push(...linesOf(stdout.slice(0, stdout.lastIndexOf('\n') + 1)));
  }
  printed.push(...linesOf((await dragline(args)).stdout));
  expect(urlsIn(recordsOnDisk(dir))).toEqual(web.urls);
  expect(new Set(urlsIn(printed)).size).toBe(printed.length);
  expect(await statusOf(dir)).toMatchObject({ state: 'finished', fetched: 2500, matches: { kelp: web.kelp } });
});

it('queues every link of every answer that it records, although pages change between kills', async () => {
  const random = randomFrom(6);
  const linksOfAnswer = [];
  const site = await startSite(
    async ({ url }) => {
      await sleep(random(15));
      const hrefs = Array.from({ length: 4 }, () => ['', '/a/', '../b/'][random(3)] + random(600));
      const kind = random(20);
      const isFollowed = kind > 1;
      const title = linksOfAnswer.push(isFollowed ? hrefs.map((href) => new URL(href, url).href) : []) - 1;
      const robots = kind === 1 ? '<meta name=robots content=nofollow>' : '';
      const body = `<title>${title}</title>${robots}${ownWords(title)} ${linksTo(...hrefs)}`;
      return { status: kind === 0 ? 404 : 200, body };
    },
    { hosts: 2 },
  );
  const dir = jobPath();
  const seeds = numbered(4, '/a/').flatMap((path) => [site.url(path, 1), site.url(path, 2)]);
  const args = ['crawl', ...seeds, '--dir', dir, '--quiet', ...FAST];
  for (let kill = 0; kill < 6; kill++) {
    const { child, ended } = launch(args);
    const requests = site.log.length + random(400);
    await waitFor('more requests', () => site.log.length > requests || child.exitCode !== null);
    child.kill('SIGKILL');
    await ended;
  }
  await dragline(args);
  const records = recordsOnDisk(dir);
  const linked = records.flatMap(({ title }) => (title === undefined ? [] : linksOfAnswer[title]));
  expect(urlsIn(records)).toEqual(sorted([...new Set([...seeds, ...linked])]));
  expect(records.length).toBeGreaterThan(1500);
});

it("ends with an unbroken run's result on a site with redirects, assets, a sitemap, errors and a cookie", async () => {
  const site = await startMixedSite({ hosts: 2, pages: 200, latencyMs: 10 });
  onTestFinished(() => site.stop());
  const args = [...site.seeds, ...MIXED_FLAGS, '--warc', '--quiet'];
  const unbroken = await crawlInto(args);
  const expected = resultOf(unbroken.dir, await statusOf(unbroken.dir));
  expect(expected.summary.statuses).toEqual({ 200: 448, 301: 132, 404: 58, 500: 36 });

  const dir = jobPath();
  const random = randomFrom(4);
  for (let kill = 0; kill < 6; kill++) {
    const { child, ended } = launch(['crawl', '--dir', dir, ...FAST, ...args]);
    const requests = site.requests() + random(200);
    await waitFor('more requests', () => site.requests() > requests || child.exitCode !== null);
    child.kill('SIGKILL');
    await ended;
  }
  await dragline(['crawl', '--dir', dir, ...FAST, ...args]);
  expect(resultOf(dir, await statusOf(dir))).toEqual(expected);
});

it.each([
  ['SIGINT', 130],
  ['SIGTERM', 143],
])('keeps interrupted pages pending after %s, with no try used up', async (signal, code) => {
  const { site, dir, child, ended } = await stuckCrawl();
  child.kill(signal);
  child.kill(signal);
  expect(await ended).toMatchObject({ code, stderr: expect.stringContaining(`resume ${dir}`) });
  expect(await statusOf(dir)).toMatchObject({ state: 'stopped', fetched: 1, pending: 12 });
  site.mend();
  await dragline(['resume', dir]);
  expect(recordsOnDisk(dir).map(({ attempts }) => attempts)).toEqual(Array(13).fill(1));
});

it('stops at --max-time while responses hang, and does not save that limit', async () => {
  const { site, dir, ended } = await stuckCrawl('--max-time', '2s');
  expect(await ended).toMatchObject({ code: 0, stderr: expect.stringContaining('Reached --max-time') });
  site.mend();
  await dragline(['resume', dir, '--delay', '200ms']);
  expect(await statusOf(dir)).toMatchObject({ state: 'finished', fetched: 13 });
});

it('refuses a second crawler, but not on a copy of the job, nor after a kill', async () => {
  const { site, dir, child, ended } = await stuckCrawl();
  for (const args of [
    ['resume', dir],
    ['crawl', site.url(), '--dir', dir, '--fresh'],
  ]) {
    expect((await dragline(args, { exit: 1 })).stderr).toContain(`is being crawled by process ${child.pid}`);
  }
  expect((await statusOf(dir)).state).toBe('running');
  await sleep(600);
  const copy = jobPath();
  cpSync(dir, copy, { recursive: true });
  site.mend();
  await dragline(['resume', copy]);
  child.kill('SIGKILL');
  await ended;
  await dragline(['resume', dir]);
  expect([recordsOnDisk(copy).length, recordsOnDisk(dir).length]).toEqual([13, 13]);
});

it('meets --max-pages exactly, and goes on in a job that was moved', async () => {
  const web = await startWeb({ pages: 400, hosts: 3, maxLatencyMs: 10 });
  const { dir, stderr } = await crawlInto([...web.seeds, '--max-pages', 53]);
  expect([recordsOnDisk(dir).length, web.requests().length]).toEqual([53, 53]);
  expect(stderr).toContain('--max-pages none');
  const moved = jobPath();
  renameSync(dir, moved);
  await dragline(['resume', moved, '--max-pages', 'none']);
  expect(urlsIn(web.requests())).toEqual(web.urls);
});

it('ends quietly when its reader goes away, and loses nothing', async () => {
  const web = await startWeb({ pages: 800, maxLatencyMs: 10 });
  const dir = jobPath();
  const { child, ended } = launch(['crawl', ...web.seeds, '--dir', dir, ...FAST]);
  child.stdout.once('data', () => child.stdout.destroy());
  expect(await ended).toMatchObject({ code: 0, stderr: expect.not.stringMatching(/EPIPE|error/i) });
  await dragline(['resume', dir, '--quiet']);
  expect(urlsIn(recordsOnDisk(dir))).toEqual(web.urls);
});

it('does not take a job for finished when its seeds were cut short', async () => {
  const dir = jobPath();
  async function* seeds() {
    yield* numbered(25_000, 'http://127.0.0.1:9/');
    throw new Error('the list broke off');
  }
  await expect(crawled({ dir, seeds: seeds(), maxPages: 0 })).rejects.toThrow('the list broke off');
  expect((await dragline(['resume', dir], { exit: 2 })).stderr).toMatch(/before all of its seeds were read/);
  const { summary } = await crawled({ dir, seeds: numbered(25_001, 'http://127.0.0.1:9/') });
  expect([summary.pending, summary.seedsUnread]).toEqual([25_001, undefined]);
});

describe('a job that was tampered with', () => {
  async function halfDone() {
    const web = await startWeb({ pages: 300 });
    const { dir } = await crawled({ seeds: web.seeds, maxPages: 100 });
    return { web, dir, records: join(dir, 'pages.jsonl'), store: join(dir, 'store-2.mdb') };
  }

  it('has an uncommitted tail cut off', async () => {
    const { web, dir, records } = await halfDone();
    appendFileSync(records, '{"url":"http://127.0.0.1/whole"}\n{"url":"ht');
    expect(linesOf((await dragline(['export', dir])).stdout)).toHaveLength(100);
    await dragline(['resume', dir, '--max-pages', 'none']);
    expect(urlsIn(recordsOnDisk(dir))).toEqual(web.urls);
  });

  const rewrite = (path, change) => writeFileSync(path, change(readFileSync(path)));

  it.each([
    ['shortened records', /pages\.jsonl holds only/, ({ records }) => truncateSync(records, 900)],
    [
      'edited records',
      /pages\.jsonl is not what was committed/,
      ({ records }) => rewrite(records, (text) => String(text).replaceAll('\n', '\r\n')),
    ],
    ['an empty store', /store-2\.mdb is missing or empty/, ({ store }) => truncateSync(store, 0)],
    ['a shortened store', /store-2\.mdb is damaged/, ({ store }) => truncateSync(store, statSync(store).size >> 2)],
    ['an overwritten store', /store-2\.mdb is damaged/, ({ store }) => rewrite(store, (bytes) => bytes.fill(0x5a))],
    [
      'overwritten pages',
      /store-2\.mdb is damaged/,
      ({ store }) => rewrite(store, (bytes) => bytes.fill(0x5a, 32_768)),
    ],
    [
      'a newer format',
      /format 99, from a newer Dragline/,
      ({ dir }) => rewrite(join(dir, 'job.json'), (text) => JSON.stringify({ ...JSON.parse(text), format: 99 })),
    ],
  ])('is refused by name and left untouched: %s', async (_, cause, damage) => {
    const job = await halfDone();
    damage(job);
    const contents = () => [job.records, job.store].map((path) => readFileSync(path, 'base64'));
    const before = contents();
    for (const command of ['resume', 'status'])
      expect((await dragline([command, job.dir], { exit: 1 })).stderr).toMatch(cause);
    expect(contents()).toEqual(before);
  });

  it("can be started over, and --fresh spares what is not the job's", async () => {
    const { web, dir, store } = await halfDone();
    truncateSync(store, 5000);
    writeFileSync(join(dir, 'mine.txt'), 'mine');
    await dragline(['crawl', ...web.seeds, '--dir', dir, '--fresh', '--max-pages', 7, ...FAST]);
    expect([recordsOnDisk(dir).length, existsSync(join(dir, 'mine.txt'))]).toEqual([7, true]);
  });
});

it("leaves someone else's pages.jsonl alone, even with --fresh", async () => {
  const dir = tempDir();
  writeFileSync(join(dir, 'pages.jsonl'), 'mine');
  expect((await dragline(['crawl', 'http://127.0.0.1:9/', '--dir', dir, '--fresh'], { exit: 2 })).stderr).toMatch(
    /in the way/,
  );
  expect(readFileSync(join(dir, 'pages.jsonl'), 'utf8')).toBe('mine');
});

it('reads seeds from a named pipe, and stops while that is silent', async () => {
  const pipe = join(tempDir(), 'seeds');
  execFileSync('mkfifo', [pipe]);
  const silent = await crawlInto(['--seeds', pipe, '--max-time', '300ms']);
  expect(silent.stderr).toContain('Stopped before the crawl began');
  const [{ dir }] = await Promise.all([
    crawlInto(['--seeds', pipe, '--max-pages', 0]),
    writeFile(pipe, 'one.test\ntwo.test'),
  ]);
  expect((await statusOf(dir)).pending).toBe(2);
});

it('ends with the cause when its job is deleted under it', async () => {
  const { dir, ended } = await stuckCrawl();
  rmSync(dir, { recursive: true });
  expect(await ended).toMatchObject({ code: 1, stderr: expect.stringContaining('was deleted or started over') });
});

it('names pages.jsonl when a part of it has been lost', async () => {
  const site = await startSite(({ path }) => (path === '/' ? linksTo(...numbered(5)) : 'here'));
  const { dir } = await crawlInto([site.url()]);
  const path = join(dir, 'pages.jsonl');
  writeFileSync(path, readFileSync(path).fill(0, 20, 40));
  expect((await dragline(['export', dir], { exit: 1 })).stderr).toMatch(/pages\.jsonl is not what was committed/);
});
