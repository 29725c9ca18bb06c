import { existsSync, readFileSync, readdirSync, statSync, watch, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { crawl, recrawl as recrawlByProgram } from '../../dist/index.js';
import { crawlInto, dragline, exported, launch, linesOf } from '../support/command.ts';
import { jobPath, tempDir, waitFor } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';

/**
 * `texts` maps a path to its content or to a status, and the test edits it between rounds. The menu of `/` links to the
 * paths at the top, and each page to those below it. No two bodies are alike.
 */
async function startHarbour(texts, { etags = false, before = (_path): unknown => undefined } = {}) {
  const site = await startSite(async ({ path, headers }) => {
    await before(path);
    const text = path === '/' ? 'Welcome.' : (texts[path] ?? 404);
    if (typeof text === 'number') return { status: text };
    const etag = `"${encodeURIComponent(text)}"`;
    if (headers['if-none-match'] === etag) return { status: 304, headers: { etag } };
    const below = Object.keys(texts).filter((each) => (each.replace(/\/[^/]*$/, '') || '/') === path);
    const menu = below.map((href) => `<a href="${href}">Berth</a>`).join('');
    const body = `<title>Page ${path}</title><nav>${menu}</nav><main>${text}</main><footer>${site.log.length}</footer>`;
    return { headers: etags ? { etag } : {}, body };
  });
  return site;
}

const byPath = (lines, field = 'change') =>
  Object.fromEntries(lines.map((line) => [new URL(line.url).pathname, line[field]]));

const diffOf = async (dir, exit, ...args) =>
  linesOf((await dragline(['diff', dir, '--json', ...args], { exit })).stdout);

const recrawl = (dir, ...args) => dragline(['recrawl', dir, ...args]);

it.each(['--markdown', '--warc'])('with %s, finds no change in an untouched site, and then each edit', async (kept) => {
  const texts = { '/fees': 'It is $10 a night.', '/count': '17 visitors', '/fair': 'June.', '/shop': 'Open.' };
  const { dir } = await crawlInto([(await startHarbour(texts)).url(), kept]);
  expect((await dragline(['diff', dir], { exit: 2 })).stderr).toContain('dragline recrawl');
  await recrawl(dir);
  expect(await diffOf(dir, 0)).toEqual([]);

  Object.assign(texts, { '/fees': 'It is $12 a night.', '/count': '18 visitors', '/shop': 410, '/crane': 'New.' });
  delete texts['/fair'];
  await recrawl(dir);
  const lines = await diffOf(dir, 1, '--ignore', String.raw`\d+ visitors`);
  expect(lines).toHaveLength(4);
  expect(byPath(lines)).toEqual({ '/fees': 'changed', '/fair': 'gone', '/shop': 'gone', '/crane': 'new' });
  expect((await dragline(['diff', dir], { exit: 1 })).stdout).toContain('It is [-$10-]{+$12+} a night.');
  const changed = linesOf((await dragline(['export', dir, '--changed'])).stdout);
  expect(byPath(changed)).toEqual({ ...byPath(lines), '/count': 'changed' });
});

it('calls nothing gone in an outage, and afterwards compares with the round before it', async () => {
  const texts = { '/fuel': 'Diesel.', '/fuel/price': 'It is $2.', '/fuel/hours': 'Daily.', '/fuel/gas': 'Sold.' };
  const { dir } = await crawlInto([(await startHarbour(texts)).url(), '--markdown', '--retries', 0]);
  texts['/fuel'] = 500;
  await launch(['recrawl', dir]).ended;
  const { stdout, stderr } = await dragline(['diff', dir]);
  expect([stdout, stderr]).toEqual(['', expect.stringContaining('4 pages could not be reached')]);

  Object.assign(texts, { '/fuel': 'Diesel.', '/fuel/price': 'It is $3.' });
  delete texts['/fuel/gas'];
  await recrawl(dir);
  expect(byPath(await diffOf(dir, 1))).toEqual({ '/fuel/price': 'changed', '/fuel/gas': 'gone' });
  const changed = linesOf((await dragline(['export', dir, '--changed'])).stdout);
  expect(byPath(changed)['/fuel/gas']).toBe('gone');
});

it('loses neither round to kills as one begins', async () => {
  const texts = { '/fees': 'Twenty.', '/slow': 'Late.' };
  let gate;
  const site = await startHarbour(texts, { before: (path) => path === '/slow' && gate });
  const { dir } = await crawlInto([site.url(), '--markdown', '--warc']);
  for (const [index, changesBeforeKill] of [1, 3, 5, 8].entries()) {
    const before = await exported(dir);
    texts['/fees'] = `Round ${index}.`;
    // While one page never answers, the round cannot finish before the kill.
    gate = new Promise(() => {});
    let changes = 0;
    const { child, ended } = launch(['recrawl', dir]);
    const watcher = watch(dir, () => ++changes === changesBeforeKill && child.kill('SIGKILL'));
    await waitFor('the kill', () => child.killed).finally(() => watcher.close());
    await ended;
    gate = undefined;
    await recrawl(dir);
    expect(await exported(join(dir, 'rounds', String(index + 1)))).toEqual(before);
    expect(byPath(await exported(dir))).toEqual({ '/': 'unchanged', '/fees': 'changed', '/slow': 'unchanged' });
  }
});

it('deletes old rounds, but not a body that is still in use', async () => {
  const texts = { '/still': 'Neap tide.' };
  const site = await startHarbour(texts, { etags: true });
  const { dir } = await crawlInto([site.url(), '--warc']);
  for (let round = 2; round <= 4; round++) await recrawl(dir, '--keep', 1);
  expect(readdirSync(join(dir, 'rounds'))).toEqual(['3']);
  expect((await dragline(['search', '-l', 'Neap', dir])).stdout).toBe(`${site.url('/still')}\n`);

  const plain = await crawlInto([site.url(), '--markdown']);
  await recrawl(plain.dir, '--keep', 0);
  expect(readdirSync(join(plain.dir, 'rounds'))).toEqual([]);
  expect((await dragline(['diff', plain.dir], { exit: 2 })).stderr).toContain('--keep 1');
});

it('brings a Markdown export up to date after rounds that have been deleted', async () => {
  const texts = { '/same': 'Open.', '/fees': 'Twenty.', '/fair': 'June.', '/fuel': 'Diesel.' };
  const site = await startHarbour(texts);
  const { dir } = await crawlInto([site.url(), '--markdown']);
  const out = join(tempDir(), 'pages');
  await dragline(['export', dir, '--format', 'markdown', '--out', out]);
  const fileOf = (name) => join(out, `127.0.0.1_${site.port}`, `${name}.md`);
  const writtenAt = statSync(fileOf('same')).mtimeMs;
  writeFileSync(fileOf('notes'), 'My own.');

  Object.assign(texts, { '/fees': 'Thirty.', '/crane': 'New.', '/fuel': 404 });
  delete texts['/fair'];
  for (let round = 2; round <= 4; round++) await recrawl(dir, '--keep', 1);
  await dragline(['export', dir, '--changed', '--format', 'markdown', '--out', out]);
  const names = ['same', 'fees', 'fair', 'fuel', 'crane', 'notes'];
  expect(names.filter((name) => existsSync(fileOf(name)))).toEqual(['same', 'fees', 'crane', 'notes']);
  expect(readFileSync(fileOf('fees'), 'utf8')).toContain('Thirty.');
  expect(statSync(fileOf('same')).mtimeMs).toBe(writtenAt);
});

it('writes llms.txt by sections, and replaces only its own files', async () => {
  const site = await startHarbour({
    '/a(1)': 'Ebb.',
    '/docs': 'Index.',
    '/docs/x': '<h1>Flood</h1>Rises.',
    '/no': 404,
  });
  const { dir } = await crawlInto([site.url(), '--markdown']);
  const out = tempDir();
  const args = ['export', dir, '--format', 'llms', '--out', out];
  await dragline(args);
  await dragline(args);
  const read = (name) => readFileSync(join(out, name), 'utf8').replaceAll(site.url(), '/');
  expect(read('llms.txt').match(/^[#-].*/gm)).toEqual([
    '# Page /',
    '## Pages',
    '- [Page /](/)',
    '- [Page /a(1)](/a%281%29)',
    '- [Page /docs](/docs)',
    '## docs',
    '- [Page /docs/x](/docs/x)',
  ]);
  expect(read('llms-full.txt')).toContain('# Flood\n\nSource: </docs/x>\n\nRises.\n');

  writeFileSync(join(out, 'llms.txt'), '# Mine\n');
  await dragline(args, { exit: 2 });
  expect(read('llms.txt')).toBe('# Mine\n');
});

it('calls nothing gone that lies behind a POST which failed', async () => {
  let isDown = false;
  const results = () => (isDown ? { status: 500 } : linksTo('/first'));
  const site = await startSite({
    '/search': ({ headers }) => (headers['content-type'] ? results() : 'A form.'),
    '/more': linksTo('/second'),
    '/first': 'One.',
    '/second': 'Two.',
  });
  function onPage(page) {
    if (page.depth < 2) page.enqueue(page.depth === 0 ? '/search' : '/more', { form: { q: 'tea' } });
  }
  const options = { dir: jobPath(), delay: 0, retries: 0, onPage };
  expect(await crawl({ ...options, seeds: site.url('/search'), markdown: true }).done).toMatchObject({ fetched: 5 });
  isDown = true;
  expect(await recrawlByProgram(options).done).toMatchObject({ fetched: 2, problems: 1 });
  expect(await diffOf(options.dir, 0)).toEqual([]);
});

it('keeps a block in later rounds, and calls nothing behind it gone', async () => {
  const site = await startHarbour({ '/fees': 'Ten.', '/tides': 'Daily.', '/tides/may': 'High.' });
  const { dir } = await crawlInto([site.url(), '--markdown']);
  await dragline(['frontier', 'rm', dir, '--match', '/tides$', '--block']);
  for (let round = 2; round <= 3; round++) {
    await recrawl(dir);
    expect(byPath(await exported(dir))).toEqual({ '/': 'unchanged', '/fees': 'unchanged' });
    expect(await diffOf(dir, 0)).toEqual([]);
  }
});

it('lists in its help only the options that a round may change', async () => {
  const { stdout } = await dragline(['recrawl', '--help']);
  expect(stdout).toMatch(/--compare[^]*--delay/);
  expect(stdout).not.toMatch(/--since|--scope|--markdown|--store/);
});
