import { readdirSync } from 'node:fs';
import { expect, it } from 'vitest';
import { get } from '../../dist/index.js';
import { hasChromium } from '../support/chromium.ts';
import { dragline, launch, linesOf } from '../support/command.ts';
import { tempDir, waitFor } from '../support/scratch.ts';
import { startSite } from '../support/site.ts';

const TIDES = `<title>Tides</title><meta name=description content="High and low"><nav><a href=/menu>Menu</a></nav>
  <main><h1>Tides</h1><ul><li>Spring<li>Neap</ul></main>`;
const redirect = (location) => ({ status: 302, headers: { location } });
const files = (dir) => readdirSync(dir).filter((name) => name !== 'node-compile-cache');

it('prints a page in each form, follows no link, and leaves nothing behind', async () => {
  const site = await startSite({ '/old': redirect('/tides'), '/tides': TIDES });
  const cwd = tempDir();
  const printed = async (...args) =>
    (await dragline(['get', site.url('/old'), ...args], { cwd, env: { TMPDIR: cwd } })).stdout;
  expect(await printed()).toBe('# Tides\n\n- Spring\n- Neap\n');
  expect(site.paths()).toEqual(['/old', '/tides']);
  expect(await printed('--format', 'text')).toBe('Tides Menu Tides Spring Neap\n');
  expect(await printed('--format', 'html')).toBe(`${TIDES}\n`);
  expect(JSON.parse(await printed('--format', 'json'))).toMatchObject({
    url: site.url('/tides'),
    meta: { description: 'High and low' },
  });
  expect(linesOf(await printed('--each', 'li', '--select', 'kind=')).map(({ kind }) => kind)).toEqual([
    'Spring',
    'Neap',
  ]);
  expect(files(cwd)).toEqual([]);
});

it('says which selector matched nothing', async () => {
  const site = await startSite({ '/': TIDES });
  const { stdout, stderr } = await dragline(['get', site.url(), '--each', '.card', '--select', 'name=h2']);
  expect([stdout, stderr]).toEqual(['', expect.stringContaining('--each .card matched nothing')]);
});

it('prints no Markdown in place of the rows of a page that is no HTML', async () => {
  const site = await startSite({ '/': { headers: { 'content-type': 'text/plain' }, body: 'Tides' } });
  const { stdout, stderr } = await dragline(['get', site.url(), '--select', 'name=h2']);
  expect([stdout, stderr]).toEqual(['', expect.stringContaining('matched nothing')]);
});

it('prints nothing but the cause for anything but the page', async () => {
  const site = await startSite({ '/': { headers: { 'content-type': 'image/png' }, body: 'PNG' } });
  for (const [path, cause] of [
    ['/', 'image/png'],
    ['/lost', '404 Not Found'],
  ])
    expect(await dragline(['get', site.url(path)], { exit: 1 })).toMatchObject({
      stdout: '',
      stderr: expect.stringContaining(cause),
    });
});

it('rejects with the cause in the library', async () => {
  const site = await startSite(
    {
      '/loop': redirect('/loop'),
      '/members': redirect('/login'),
      '/login': '<form method=post><input name=user><input type=password name=password></form>',
      '/busy': { status: 503 },
      '/away': () => redirect(site.url('/', 2)),
    },
    { robots: { body: 'User-agent: *\nDisallow: /private' }, hosts: 2 },
  );
  const causes = {
    '/loop': 'loops',
    '/members': 'password',
    '/busy': '503',
    '/private': 'robots.txt',
    '/away': 'private address',
  };
  for (const [path, cause] of Object.entries(causes))
    await expect(get(site.url(path), { retries: 0 })).rejects.toMatchObject({
      kind: 'unavailable',
      message: expect.stringContaining(cause),
    });
  expect((await get(site.url('/login'))).status).toBe(200);
  await expect(get(site.url(), { maxDepth: 2 })).rejects.toMatchObject({ kind: 'usage' });
});

it.runIf(hasChromium)('rejects a shell whose script on another site did not load', async () => {
  const site = await startSite(
    { '/': () => `<main></main><script src="${site.url('/app.js', 2)}"></script>` },
    { hosts: 2 },
  );
  await expect(get(site.url())).rejects.toThrow('did not load');
});

it('follows a page that only refreshes, but not one that has content', async () => {
  const refresh = '<meta http-equiv=refresh content="0; url=/tides">';
  const site = await startSite({
    '/moved': refresh,
    '/news': `${refresh}<p>${'All is calm today. '.repeat(40)}`,
    '/tides': TIDES,
  });
  expect((await get(site.url('/moved'))).title).toBe('Tides');
  expect((await get(site.url('/news'))).markdown).toContain('All is calm');
});

it('reads a page that is too large for the main thread alike', async () => {
  const site = await startSite({
    '/': `<h1 id=log>Log</h1>${'<p>Wind from the west, and <a href=/rain>rain</a>.'.repeat(5000)}`,
  });
  const { markdown, headingIds } = await get(site.url());
  expect([markdown.split('\n\n').length, headingIds, site.paths()]).toEqual([5001, ['log'], ['/']]);
});

it('stops at a signal, and still leaves nothing behind', async () => {
  const site = await startSite({ '/': () => undefined });
  const TMPDIR = tempDir();
  const { child, ended } = launch(['get', site.url()], { env: { TMPDIR } });
  await waitFor('the request', () => site.paths().length === 1);
  child.kill('SIGINT');
  expect(await ended).toMatchObject({ code: 130, stdout: '' });
  expect(files(TMPDIR)).toEqual([]);

  const stopping = new AbortController();
  const getting = get(site.url(), { signal: stopping.signal });
  await waitFor('the request', () => site.paths().length === 2);
  stopping.abort(new Error('enough'));
  await expect(getting).rejects.toThrow('enough');
});
