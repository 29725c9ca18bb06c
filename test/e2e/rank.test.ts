import { existsSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { openJob } from '../../dist/index.js';
import { storedJob } from '../job/stored-job.ts';
import { FAST, crawlInto, dragline, launch, linesOf } from '../support/command.ts';
import { hasPostgres, usePostgres } from '../support/postgres.ts';
import { collect, jobPath, tempDir, waitFor } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';
import { crawled, numbered } from '../support/web.ts';

const guide = (fee) =>
  `<title>Guide</title><h1>Guide</h1><p>Welcome.<h2 id=fees>Fees</h2><p>Pay at the office. Berths cost ${fee}.`;
const indexOf = (dir) => join(dir, 'search-index');
const segmentsOf = (dir) =>
  (existsSync(indexOf(dir)) ? readdirSync(indexOf(dir)) : []).filter((name) => name.endsWith('.segment'));
const jobOf = (pages) =>
  storedJob(
    pages.map((page, n) => ({ url: `https://example.com/${n}`, contentType: 'text/html', ...page })),
    { markdown: true },
  );

async function ask(location, question, options) {
  const job = await openJob(location);
  return collect(job.search(question, { rank: true, ...options })).finally(() => job.close());
}

it('shows the heading path, the URL and the lines with the words marked, and tells of gaps', async () => {
  const site = await startSite({ '/': guide(10) + linksTo('/more') });
  const { dir } = await crawlInto([site.url(), '--markdown', '--max-pages', 1]);
  const { stdout, stderr } = await dragline(['search', '--rank', 'what does a berth cost?', dir]);
  expect(stdout).toContain(`Guide > Fees\n${site.url('/#fees')}\n  Pay at the office.\n  Berths cost 10.`);
  expect(stderr).toContain('1 URL is pending');
  const coloured = await dragline(['search', '--rank', 'berth', dir], {
    env: { FORCE_COLOR: '1', NO_COLOR: undefined },
  });
  expect(coloured.stdout).toContain('\x1b[31mBerths\x1b[39m');
  expect((await dragline(['search', '--rank', 'where is the lighthouse?', dir], { exit: 1 })).stdout).toBe('');
  await dragline(['search', '--rank', '-E', 'berth', dir], { exit: 2 });
});

it('finds a word in another form, whatever the language, and whether or not the page names it', async () => {
  const cases = [
    ['en', 'Call `readHTTPHeader` when the logs are rotating.', 'rotate the header'],
    ['fr', 'Bateaux amarrés.', 'amarrer un bateau'],
    ['es', 'Información meteorológica.', 'informacion'],
    ['en', 'Die Kräne heben das Boot, und wir warten auf die Flut, wenn es nicht regnet.', 'Kran'],
    [undefined, 'Лодки стоят у причала.', 'лодками'],
    ['pl', 'Latarnie świecą nocą.', 'latarnia'],
    ['ja', '灯台は毎晩点灯します。', '灯台はいつ光りますか'],
    ['zh', '停泊费每晚二百元。', '停泊的费用是多少'],
    ['ko', '항구에서 배를 빌립니다.', '항구는 어디'],
    [undefined, 'ค่าจอดเรือคืนละสองร้อยบาท', 'จอดเรือ'],
  ];
  const dir = await jobOf(cases.map(([lang, markdown]) => ({ lang, markdown })));
  for (const [, markdown, question] of cases) expect((await ask(dir, question))[0]?.markdown, question).toBe(markdown);
});

it('puts a list of links after the page that answers, and gives a copy only with all', async () => {
  const answer = { markdown: 'A boat may take a mooring if it has paid the harbour for the night.' };
  const dir = await jobOf([
    { markdown: '- [Mooring](https://example.com/1)\n- [Moorings](https://example.com/2)' },
    answer,
    answer,
  ]);
  expect((await ask(dir, 'mooring')).map(({ url }) => url.at(-1))).toEqual(['1', '0']);
  expect(await ask(dir, 'mooring', { all: true })).toHaveLength(3);
});

it('ranks a job that kept only text, or only an archive', async () => {
  const site = await startSite({ '/': guide(10) });
  for (const [keeps, url] of [
    ['text', site.url()],
    ['warc', site.url('/#fees')],
  ])
    expect(await ask((await crawled({ seeds: site.url(), [keeps]: true })).dir, 'berth')).toMatchObject([{ url }]);
});

it('follows a job that grows, and answers as a new index would', async () => {
  const site = await startSite(({ path }) => `<p>Boat ${path} ${'sails '.repeat(Number(path.slice(2)) + 1)}`);
  const [dir, seeds] = [jobPath(), numbered(12).map((path) => site.url(path))];
  for (let maxPages = 1; maxPages <= 12; maxPages++) {
    await crawled({ seeds, dir, markdown: true, maxPages });
    expect(await ask(dir, 'sailing', { maxCount: 20 })).toHaveLength(maxPages);
  }
  expect(segmentsOf(dir).length).toBeLessThan(9);
  const grown = await ask(dir, 'sailing');
  rmSync(indexOf(dir), { recursive: true });
  expect(await ask(dir, 'sailing')).toEqual(grown);
});

it('follows a recrawl, as the chunks and the folder of Markdown do, and goes with --fresh', async () => {
  const pages = {
    '/': linksTo('/guide', '/old', '/twin'),
    '/guide': guide(10),
    '/old': '<p>Ferry times.',
    '/twin': '<p>Soon.',
  };
  const site = await startSite(pages);
  const { dir } = await crawlInto([site.url(), '--markdown']);
  const out = tempDir();
  const chunks = async (...args) => linesOf((await dragline(['export', dir, '--format', 'chunks', ...args])).stdout);
  const held = new Map((await chunks()).map((chunk) => [chunk.id, chunk]));
  await dragline(['export', dir, '--format', 'markdown', '--out', out]);
  expect(await ask(dir, 'ferry')).toHaveLength(1);

  Object.assign(pages, {
    '/': linksTo('/guide', '/old', '/twin'),
    '/guide': guide(12),
    '/old': { status: 404 },
    '/twin': pages['/'],
  });
  await dragline(['recrawl', dir]);
  expect(await ask(dir, 'ferry')).toEqual([]);
  expect((await ask(dir, 'berth'))[0].markdown).toContain('cost 12');
  const changes = await chunks('--changed');
  expect(changes.map(({ change = 'new' }) => change)).toEqual(['new', 'gone', 'gone', 'gone']);
  for (const chunk of changes) if (!held.delete(chunk.id)) held.set(chunk.id, chunk);
  expect(held).toEqual(new Map((await chunks()).map((chunk) => [chunk.id, chunk])));
  await dragline(['export', dir, '--format', 'markdown', '--out', out, '--changed']);
  expect(readdirSync(out, { recursive: true }).filter((name) => name.endsWith('.md'))).toHaveLength(2);

  await dragline(['crawl', site.url(), '--dir', dir, '--fresh', '--max-depth', 0]);
  expect(existsSync(indexOf(dir))).toBe(false);
});

it('gives the same answer after a kill, beside another indexing, from damaged files, and with nowhere to write', async () => {
  const dir = await jobOf(
    numbered(300, 'boat').map((name) => ({ markdown: `${name} ${numbered(10, `${name}x`).join(' ')}` })),
  );
  const command = ['search', '--rank', 'boat299x7', dir, '-l', '-m', 1];
  const answers = async () => expect((await dragline(command)).stdout).toBe('https://example.com/299\n');
  const { child, ended } = launch(command);
  await waitFor('the index to begin', () => existsSync(indexOf(dir)) && readdirSync(indexOf(dir)).length > 0);
  child.kill('SIGKILL');
  await ended;
  await Promise.all([answers(), answers()]);
  for (const damage of [
    (bytes) => bytes.fill(0, 0, Math.floor(bytes.length * 0.9)),
    (bytes) => bytes.subarray(0, 100),
  ]) {
    for (const name of segmentsOf(dir))
      writeFileSync(join(indexOf(dir), name), damage(readFileSync(join(indexOf(dir), name))));
    await answers();
  }
  expect(readdirSync(indexOf(dir))).toHaveLength(2);
  rmSync(indexOf(dir), { recursive: true });
  writeFileSync(indexOf(dir), 'mine');
  await answers();
  expect(readFileSync(indexOf(dir), 'utf8')).toBe('mine');
});

describe.skipIf(!hasPostgres)('a shared job', () => {
  const postgres = usePostgres();

  it('calls no chunk gone whose page another worker holds', async () => {
    const site = await startSite({ '/': guide(10) + linksTo('/more'), '/more': '<p>More berths.' });
    const { dir, store, name } = postgres.newJob();
    const [shared, since] = [['--store', store, '--name', name], jobPath()];
    const crawling = ['crawl', site.url(), ...FAST, '--warc'];
    await dragline([...crawling, '--dir', since]);
    await dragline([...crawling, '--dir', dir, ...shared, '--since', since, '--max-pages', 1]);
    await dragline(['crawl', '--dir', jobPath(), ...shared, '--max-pages', 'none']);
    const { stdout, stderr } = await dragline(['export', dir, '--format', 'chunks', '--changed']);
    expect([stdout, stderr]).toEqual(['', expect.stringContaining('other workers hold')]);
  });

  it('is ranked, and searched in its Markdown where another worker holds the archive', async () => {
    const site = await startSite({ '/': guide(10) + linksTo('/more'), '/more': '<p>More berths.' });
    const { dir, store, name } = postgres.newJob();
    const [shared, other] = [['--store', store, '--name', name], jobPath()];
    await dragline(['crawl', site.url(), '--dir', dir, ...shared, ...FAST, '--markdown', '--warc', '--max-pages', 1]);
    expect(await ask(dir, 'berth')).toHaveLength(1);
    await dragline(['crawl', '--dir', other, ...shared, '--max-pages', 'none']);
    for (const location of [dir, { store, name }]) expect(await ask(location, 'berth')).toHaveLength(2);
    for (const job of [[other], shared]) {
      const { stdout, stderr } = await dragline(['search', '-il', 'berths', ...job]);
      expect([stdout, stderr]).toEqual([
        `${site.url()}\n${site.url('/more')}\n`,
        expect.stringContaining('main content'),
      ]);
    }
  });
});
