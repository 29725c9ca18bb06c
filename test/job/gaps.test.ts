import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { crawl, openJob, recrawl } from '../../src/index.ts';
import { FORMATS } from '../../src/job/export/formats.ts';
import { crawlInto, dragline, linesOf, statusOf } from '../support/command.ts';
import { hasPostgres, usePostgres } from '../support/postgres.ts';
import { collect, jobPath, tempDir } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';

const robots = { body: 'User-agent: *\nDisallow: /staff' };
const countsOf = (gaps) => Object.fromEntries(gaps.map(({ kind, count }) => [kind, count]));

async function opened(location) {
  const job = await openJob(location);
  onTestFinished(() => job.close());
  return job;
}

const flawedSite = () =>
  startSite(
    {
      '/': `<h1>Ferries</h1>${linksTo('/staff/rota', '/down', '/long', '/fares.pdf', '/lost')}`,
      '/down': { status: 502, body: `<title>${'x'.repeat(3000)}</title>` },
      '/long': `<title>${'x'.repeat(3000)}</title>`,
      '/fares.pdf': { headers: { 'content-type': 'application/pdf' }, body: '%PDF-1.4' },
    },
    { robots },
  );

async function countsEachUrlOnce(place) {
  const site = await flawedSite();
  const options = {
    ...place,
    seeds: site.url(),
    delay: 0,
    retries: 0,
    text: true,
    pdf: false,
    select: { name: 'h1', fare: '.fare' },
  };
  const gaps = [
    { kind: 'problems', count: 1, example: site.url('/down') },
    { kind: 'blocked', count: 1, example: site.url('/staff/rota') },
    { kind: 'unread', count: 1, example: site.url('/fares.pdf') },
    { kind: 'truncated', count: 1, example: site.url('/long') },
    { kind: 'selector', count: 1, example: '.fare' },
  ];
  expect((await crawl(options).done).gaps).toEqual(gaps);
  const job = await opened(place.store ? { store: place.store, name: place.name } : place.dir);
  await job.retry({ all: true, match: '.' });
  expect(countsOf(await job.gaps())).toEqual({ pending: 6, selector: 1 });
  await job.frontier.remove({ match: 'long' });
  expect(countsOf(await job.gaps())).toEqual({ pending: 5, truncated: 1, selector: 1 });
  expect((await crawl(options).done).gaps).toEqual(gaps);
}

it('counts each URL in one gap, also when it is queued again', () => countsEachUrlOnce({ dir: jobPath() }));

describe.runIf(hasPostgres)('a shared job', () => {
  const server = usePostgres();
  it('has the same gaps', () => countsEachUrlOnce(server.newJob()));
});

it('says a plain Finished only without gaps, and fails on the kinds that are named', async () => {
  const site = await flawedSite();
  const sound = await crawlInto([site.url(), '--exclude', 'staff|down|long', '--fail-on', 'gaps']);
  expect(sound.stderr).toMatch(/^Finished after/);
  expect(sound.stderr).not.toContain('gap');
  const { dir, stderr } = await crawlInto([site.url(), '--retries', 0, '--fail-on', 'pending,endless']);
  expect(stderr).toMatch(/^Finished with gaps after/);
  expect(stderr).toContain(`dragline retry ${dir} && dragline resume ${dir}`);
  expect((await dragline(['resume', dir, '--fail-on', 'blocked'], { exit: 1 })).stderr).toMatch(/--fail-on: blocked/);
  await dragline(['recrawl', dir, '--fail-on', 'gaps'], { exit: 1 });
  expect((await dragline(['resume', dir, '--fail-on', 'broken'], { exit: 2 })).stderr).toMatch(/--fail-on.*pending/);
});

it('has every format and every streamed reader tell of an unfinished crawl', async () => {
  const site = await startSite({ '/': `<title>Quay</title><p>Boats</p>${linksTo('/next')}`, '/next': 'Timetable' });
  const { dir } = await crawlInto([site.url(), '--warc', '--max-pages', 1]);
  const job = await opened(dir);
  const told = expect.stringContaining(`1 URL is pending. To go on: dragline resume ${dir} --max-pages none`);
  for (const format of Object.keys(FORMATS))
    expect((await job.export({ format, out: join(tempDir(), 'out') })).warnings, format).toContainEqual(told);
  for (const answers of [job.records(), job.rows(), job.search('Timetable')]) {
    for await (const _ of answers);
    expect(answers.warnings).toEqual([told]);
  }
  expect(await job.report()).toMatchObject({
    summary: { gaps: [{ kind: 'pending' }] },
    warnings: expect.arrayContaining([told]),
  });
  expect((await dragline(['search', 'Timetable', dir], { exit: 1 })).stderr).toEqual(told);
});

it('finds a selector that has stopped matching, though other pages answer 304', async () => {
  const same = ({ headers }) =>
    headers['if-none-match'] ? { status: 304 } : { headers: { etag: '"1"' }, body: '<h2>About us</h2>' };
  const pages = { '/': `<b class=fare>4</b>${linksTo('/about')}`, '/about': same };
  const site = await startSite(pages);
  const { dir } = await crawlInto([site.url(), '--select', 'fare=.fare', '--select', 'topic=h2']);
  await dragline(['recrawl', dir]);
  pages['/'] = `<b class=cost>4</b>${linksTo('/about')}`;
  await dragline(['recrawl', dir]);
  expect(site.log.some(({ status }) => status === 304)).toBe(true);
  expect((await statusOf(dir)).gaps).toEqual([{ kind: 'selector', count: 1, example: '.fare' }]);
});

it('gives a row for each host, with the cause of what it lacks', async () => {
  const reply = ({ host, path }) =>
    host.endsWith('.3') || (host.endsWith('.2') && path === '/a')
      ? { status: host.endsWith('.3') ? 404 : 500 }
      : linksTo('/a');
  const site = await startSite(reply, { hosts: 3 });
  const { dir } = await crawlInto([...[1, 2, 3].map((host) => site.url('/', host)), '--retries', 0]);
  const none = { problems: 0, blocked: 0, pending: 0, setAside: 0 };
  expect(linesOf((await dragline(['export', dir, '--hosts'])).stdout)).toEqual([
    { ...none, host: '127.0.0.1', state: 'complete', pages: 2 },
    { ...none, host: '127.0.0.2', state: 'partial', pages: 1, problems: 1, cause: 'It answered 500.' },
    { ...none, host: '127.0.0.3', state: 'unreached', pages: 0, cause: 'It answered 404.' },
  ]);
  expect((await dragline(['export', dir, '--hosts', '--format', 'csv'])).stdout).toMatch(
    /^host,state,pages,problems,blocked,pending,setAside,cause\r\n127\.0\.0\.1,complete,2,0,0,0,0,\r\n/,
  );
});

it('calls no host complete whose sitemap failed, or whose page is only inherited', async () => {
  const pages = { '/': linksTo('/a'), '/a': 'Quay', '/sitemap.xml': { status: 500 } };
  const site = await startSite(pages);
  const hostIn = async (dir) => linesOf((await dragline(['export', dir, '--hosts'])).stdout)[0];
  const [mapped, nightly] = [jobPath(), jobPath()];
  const quick = { seeds: site.url(), delay: 0, maxDelay: 0, retries: 0 };
  await crawl({ ...quick, dir: mapped, sitemaps: true }).done;
  expect(await hostIn(mapped)).toMatchObject({ state: 'partial', problems: 1 });
  await crawl({ ...quick, dir: nightly }).done;
  pages['/a'] = { status: 451 };
  await recrawl({ dir: nightly }).done;
  expect(await hostIn(nightly)).toMatchObject({ state: 'partial', cause: expect.stringContaining('last good copy') });
});

it("gives the warnings of a diff's own to a program", async () => {
  const site = await startSite({ '/': 'Quay' });
  const dir = jobPath();
  await crawl({ seeds: site.url(), dir, delay: 0 }).done;
  await recrawl({ dir }).done;
  const changes = (await opened(dir)).diff();
  expect([await collect(changes), changes.warnings]).toEqual([[], [expect.stringContaining('words that changed')]]);
});

it.each([
  ['fares.csv', 'fare\r\n4\r\n', '\ufefffare\r\n'],
  ['fares.ndjson', '{"fare":4}', '\n'],
])('never replaces the rows in %s with none', async (name, rows, noRows) => {
  const site = await startSite({ '/': 'No fares today' });
  const job = await opened((await crawlInto([site.url(), '--each', '.fare', '--select', 'fare=b'])).dir);
  const out = join(tempDir(), name);
  writeFileSync(out, rows);
  await expect(job.export({ out, rows: true })).rejects.toMatchObject({
    kind: 'empty',
    message: expect.stringContaining('--each .fare matched nothing'),
  });
  expect(readFileSync(out, 'utf8')).toBe(rows);
  writeFileSync(out, noRows);
  await job.export({ out, rows: true });
});

it('neither reads nor edits through a job that was opened before a new round', async () => {
  const pages = { '/': linksTo('/a'), '/a': 'Quay', '/b': 'Lock' };
  const [site, dir] = [await startSite(pages), jobPath()];
  await crawl({ dir, seeds: site.url(), delay: 0 }).done;
  const job = await opened(dir);
  pages['/'] = linksTo('/a', '/b');
  await recrawl({ dir }).done;
  const refusal = { kind: 'unavailable', message: expect.stringContaining('Open it again') };
  await expect(job.export({ out: join(tempDir(), 'pages') })).rejects.toMatchObject(refusal);
  await expect(job.retry({ all: true, match: '.' })).rejects.toMatchObject(refusal);
  expect(await (await opened(dir)).summary()).toMatchObject({ fetched: 3, pending: 0 });
});
