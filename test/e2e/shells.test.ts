// What a crawl with no option does with pages that scripts build.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { findChromium } from '../../src/render/find-chromium.ts';
import { hasChromium } from '../support/chromium.ts';
import { crawlInto, dragline, launch, statusOf } from '../support/command.ts';
import { pagesOf, script, scriptFile } from '../support/rendering.ts';
import { jobPath, tempDir } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';

const PROSE = 'The ferry leaves the north quay at seven, and is back before the tide turns. '.repeat(4);
const article = (...hrefs) => `<p>${PROSE}</p>${linksTo(...hrefs)}<script src="/counter.js"></script>`;
const app = (code, plain = '') => `<title>App</title><nav>${plain}</nav><div id="root"></div>${script(code)}`;
const show = (path) => `fetch('${path}').then((reply) => reply.text()).then((html) => (root.innerHTML = html))`;
const gapsOf = async (dir) => Object.fromEntries((await statusOf(dir)).gaps.map(({ kind, count }) => [kind, count]));
const count = (site, path) => site.paths().filter((asked) => asked === path).length;

async function crawled(args, options) {
  const result = await crawlInto([...args, '--text'], options);
  return { ...result, pages: await pagesOf(result.dir) };
}

/** A program that only root can run. */
function rootsOwnProgram(body) {
  const path = join(tempDir(), 'browser');
  writeFileSync(path, `#!/bin/sh\n${body}\n`, { mode: 0o700 });
  return path;
}

describe('without a browser', () => {
  const mixedSite = () =>
    startSite({ '/': article('/app', '/gone', '#/tab'), '/app': app('', linksTo('/help')), '/help': article() });

  it('a site with no shell starts none, and has no routes', async () => {
    const dir = tempDir();
    chmodSync(dir, 0o777);
    writeFileSync(join(dir, 'browser'), `#!/bin/sh\ntouch ${dir}/started\n`, { mode: 0o755 });
    const missing = { status: 404, body: `<h1>Nothing here</h1>${script('')}` };
    const site = await startSite({ '/': article('/gone', '#/tab'), '/gone': missing });
    const { pages } = await crawled([site.url(), '--browser', join(dir, 'browser')]);
    expect([Object.keys(pages), existsSync(join(dir, 'started'))]).toEqual([['/', '/gone'], false]);
  });

  it('a shell is a problem whose plain links are followed, and no broken link', async () => {
    const site = await mixedSite();
    const { dir, pages, stderr } = await crawled([site.url(), '--browser', '/nowhere']);
    expect(pages['/app']).toMatchObject({ outcome: 'failed', attempts: 1, error: { code: 'needs-browser' } });
    expect([pages['/app'].text, pages['/help'].status, await gapsOf(dir)]).toEqual([undefined, 200, { problems: 1 }]);
    expect(stderr).toMatch(/Chromium is needed for 1 page.*apt install chromium/);
    const { stdout } = await dragline(['check', site.url(), '--ignore', 'gone|counter', '--browser', '/nowhere']);
    expect(stdout).toMatch(/Chromium is needed[^]*Broken links: none/);
  });

  it('--no-render makes a shell a gap', async () => {
    const { dir, pages } = await crawled([(await mixedSite()).url(), '--no-render']);
    expect([pages['/app'].unrendered, await gapsOf(dir)]).toEqual([true, { unrendered: 1 }]);
  });
});

describe.runIf(hasChromium)('a shell', () => {
  it('is rendered in every round, while other pages keep their conditional requests', async () => {
    let fare = 'Fare: 4';
    const html = { '/': article('/app'), '/app': app(show('/fare')) };
    const site = await startSite(({ path, headers }) => {
      if (path === '/fare') return fare;
      return headers['if-none-match'] ? { status: 304 } : { headers: { etag: '"1"' }, body: html[path] };
    });
    const { dir, pages } = await crawled([site.url()]);
    expect([pages['/'].rendered, pages['/app'].rendered, pages['/app'].text]).toEqual([undefined, true, 'App Fare: 4']);
    fare = 'Fare: 5';
    await dragline(['recrawl', dir]);
    expect(
      site
        .requests()
        .map(({ path, status }) => `${path} ${status}`)
        .slice(3),
    ).toEqual(['/ 304', '/app 200', '/fare 200']);
    expect((await pagesOf(dir))['/app']).toMatchObject({ change: 'changed', text: 'App Fare: 5' });
  });

  it('that rendering does not change spares its like, but no other template', async () => {
    const photos = Array.from({ length: 20 }, (_, n) => `/photo/${n}`);
    const counter = '<script src="/counter.js"></script>';
    const site = await startSite(({ path }) => {
      if (path === '/counter.js') return scriptFile(`if (window.root) root.textContent = 'Filled'`);
      if (path === '/last') return `<p>Wait</p><div id="root"></div>${counter}`;
      return path === '/' ? article(...photos) : `<p>${path}</p><a href="/last"></a>${counter}`;
    });
    const { dir, pages } = await crawled([site.url()]);
    expect(photos.filter((path) => pages[path].rendered)).toHaveLength(3);
    expect([pages['/last'].text, await gapsOf(dir)]).toEqual(['Wait Filled', {}]);
  });

  it('is incomplete if it stays empty because its own script is refused', async () => {
    const lost = '<script src="/lost.js"></script>';
    const site = await startSite({ '/': `Ferries ${linksTo('/app')}${lost}`, '/app': `<div id="app"></div>${lost}` });
    const { pages } = await crawled([site.url(), '--retries', 0]);
    expect([pages['/'].outcome, pages['/app'].error.code]).toEqual(['fetched', 'incomplete']);
  });

  it('is logged out if it shows next to nothing because the session no longer opens its data', async () => {
    const site = await startSite({
      '/': app(`${show('/prose')}; fetch('/data')`, linksTo('/orders')),
      '/orders': app(show('/data')),
      '/prose': PROSE,
      '/data': { status: 401, body: 'Who are you?' },
    });
    const { pages } = await crawled([site.url(), '--header', 'Cookie: sid=1']);
    expect([pages['/'].outcome, pages['/orders'].error.code]).toEqual(['fetched', 'logged-out']);
  });

  it('that is the seed and shows only a log-in form fails a crawl with a secret', async () => {
    const site = await startSite({
      '/': app(`root.append(Object.assign(document.createElement('input'), { type: 'password' }))`),
    });
    const { stderr } = await crawled([site.url(), '--header', 'Cookie: sid=1'], { exit: 1 });
    expect(stderr).toContain('the session has ended or never began');
  });

  it('may ask for its data by a POST, but may change nothing', async () => {
    const sent = [
      ['/1', { method: 'DELETE' }],
      ['/2', { method: 'PUT' }],
      ['/3', { method: 'POST', headers: { 'X-HTTP-Method-Override': 'PATCH' } }],
      ['/4/erase', { method: 'POST' }],
      ['/query', { method: 'POST' }],
    ];
    const site = await startSite({ '/': app(`for (const args of ${JSON.stringify(sent)}) fetch(...args)`) });
    await crawled([site.url()]);
    expect(new Set(site.paths())).toEqual(new Set(['/', '/query']));
  });

  it('that could not load its script spares none of its like', async () => {
    const site = await startSite(() => '<p>Loading…</p><script src="http://127.0.0.2:9/app.js"></script>');
    const { dir } = await crawled([1, 2, 3, 4, 5].map((n) => site.url(`/${n}`)));
    expect(await gapsOf(dir)).toEqual({ unrendered: 5 });
  });

  it('gives a file for each route, and none for a link to a heading', async () => {
    const views = {
      '': `<h1 id="home"><a href="#/?id=home">Home</a></h1><p>See <a href="#/fares/winter">the fares</a>.`,
      '#/fares/winter': `<h1 id="fares"><a href="#/fares/winter?id=fares">Fares</a></h1><p>Half price, or <a href="#/ship?id=7">not</a>.`,
      '#/ship?id=7': '<h1>Ship</h1><p>She is called Puffin.',
    };
    const site = await startSite({ '/docs/': app(`root.innerHTML = ${JSON.stringify(views)}[location.hash]`) });
    const { dir, pages } = await crawled([site.url('/docs/'), '--markdown']);
    expect(Object.keys(pages)).toEqual(Object.keys(views).map((route) => `/docs/${route}`));
    const out = jobPath();
    await dragline(['export', dir, '--format', 'markdown', '--out', out]);
    const names = readdirSync(join(out, `127.0.0.1_${site.port}`), { recursive: true }).map(String);
    expect(new Set(names.filter((name) => name.endsWith('.md')))).toEqual(
      new Set(['docs/index.md', 'docs/fares/winter.md', 'docs/ship_id_7.md']),
    );
  });

  it('that comes with a 404 is a page, unless it then says that there is none', async () => {
    const views = { '/': linksTo('/fares', '/typo'), '/fares': `Half price ${linksTo('/more')}`, '/more': 'Free' };
    const body = app(`root.innerHTML = ${JSON.stringify(views)}[location.pathname] ?? '<h' + '1>Not found</h1>Sorry'`);
    const site = await startSite(({ path }) => ({ status: path === '/' ? 200 : 404, body }));
    const { pages } = await crawled([site.url()]);
    expect(pages['/more']).toMatchObject({ status: 404, rendered: true, text: 'App Free' });
    expect([pages['/typo'].status, pages['/typo'].text]).toEqual([404, undefined]);
  });

  it('is incomplete without its own data, and a gap if it stays empty without a third party', async () => {
    let tries = 0;
    const site = await startSite(
      ({ path }) =>
        ({
          '/lasting': app(show('/down')),
          '/passing': app(show('/flaky')),
          '/persistent': app(`fetch('/once').then(() => ${show('/once')})`),
          '/beacon': app(`navigator.sendBeacon('/down'); root.textContent = 'Whole'`),
          '/hosted': `<div id="root"></div><script src="${site.url('/down', 2)}"></script>`,
          '/flaky': path === '/flaky' && tries++ > 0 && 'Mended',
          '/once': count(site, '/once') > 1 && 'Mended',
        })[path] || { status: 500 },
      { hosts: 2 },
    );
    const seeds = ['/lasting', '/passing', '/persistent', '/beacon', '/hosted'];
    const { dir, pages } = await crawled([...seeds.map((path) => site.url(path)), '--retries', 1, '--allow-private']);
    expect(seeds.map((path) => [pages[path].error?.code ?? pages[path].text, pages[path].attempts])).toEqual([
      ['incomplete', 2],
      ['App Mended', 2],
      ['App Mended', 1],
      ['App Whole', 1],
      ['', 1],
    ]);
    expect(await gapsOf(dir)).toEqual({ problems: 1, unrendered: 1 });
  });

  it('is incomplete if its own data or script has not come when time runs out', async () => {
    const site = await startSite({
      '/': article('/data', '/code'),
      '/data': app(show('/never')),
      '/code': '<script src="/never"></script>',
      '/never': () => undefined,
    });
    const { pages } = await crawled([site.url(), '--timeout', '4s', '--retries', 0]);
    expect([pages['/data'].error.code, pages['/code'].error.code]).toEqual(['incomplete', 'incomplete']);
  });

  it("makes its own requests at the host's pace, on no one's time, even with one slot", async () => {
    const parts = Array.from({ length: 12 }, (_, n) => `/part/${n}`);
    const code = `Promise.all(${JSON.stringify(parts)}.map((path) => fetch(path))).then((all) => (root.textContent = all.length))`;
    const site = await startSite(({ path }) => (path === '/' ? app(code) : ''));
    const { pages } = await crawled([site.url(), '--delay', '500ms', '--timeout', '5s', '--concurrency', 1]);
    expect(pages['/']).toMatchObject({ text: 'App 12', attempts: 1 });
    const times = site.requests().map(({ at }) => at);
    expect(times.at(-1) - times[1]).toBeGreaterThan(10 * 500);
  });

  // The wait for an interval or a frame ends half a second after the last request, which a busy machine can use up.
  it('is waited for while its timers, frames or messages are pending', { retry: 2 }, async () => {
    const later = `() => root.append(' late')`;
    const ways = {
      '/timer': `setTimeout(${later}, 400)`,
      '/interval': `const id = setInterval(() => (clearInterval(id), (${later})()), 400)`,
      '/frames': `const end = Date.now() + 300; (function step() { Date.now() > end ? (${later})() : requestAnimationFrame(step) })()`,
      '/messages': `const { port1, port2 } = new MessageChannel(), end = Date.now() + 300;
        (port1.onmessage = () => (Date.now() > end ? (${later})() : port2.postMessage(0)))()`,
      '/splash': `root.append(' loading…'); setTimeout(() => (root.textContent = 'early late'), 1500)`,
    };
    const site = await startSite(({ path }) => app(`root.append('early'); ${ways[path]}`));
    const { pages } = await crawled(Object.keys(ways).map((path) => site.url(path)));
    for (const path of Object.keys(ways)) expect(pages[path].text, path).toBe('App early late');
  });

  it('does nothing more once it has been read', async () => {
    const linger = `setTimeout(() => fetch('/ghost'), 900); onpagehide = () => (localStorage.ghost = 1)`;
    const site = await startSite({
      '/': app(`root.innerHTML = '${linksTo('/next')}'; ${linger}`),
      '/next': app(`root.textContent = localStorage.length; fetch('/slow')`),
      '/slow': () => sleep(1200, ''),
    });
    expect([(await crawled([site.url()])).pages['/next'].text, count(site, '/ghost')]).toEqual(['App 0', 0]);
  });

  it('asks no other host in a check that is --offline', async () => {
    const site = await startSite(() => app(`root.textContent = 'Up'; fetch('${site.url('/far', 2)}')`), { hosts: 2 });
    await dragline(['check', site.url(), '--offline', '--allow-private']);
    expect(site.paths()).toEqual(['/']);
  });
});

describe.runIf(hasChromium && process.getuid?.() === 0)('as root', () => {
  it('Chromium runs as nobody', async () => {
    let owners;
    const site = await startSite(({ path }) => {
      if (path === '/') return app(show('/data'));
      const lines = execFileSync('ps', ['-wweo', 'uid=,args=']).toString().split('\n');
      owners = lines.filter((line) => line.includes(`user-data-dir=`) && line.includes(`/dragline-${child.pid}-`));
      return '';
    });
    const { child, ended } = launch(['crawl', site.url(), '--dir', jobPath()], { env: { TMPDIR: tempDir() } });
    expect((await ended).code).toBe(0);
    expect(new Set(owners.map((line) => Number.parseInt(line)))).toEqual(new Set([65_534]));
  });

  it('a browser that only root can start needs --render', async () => {
    const site = await startSite({ '/': article('/app'), '/app': app(`root.textContent = 'Run'`) });
    const args = [site.url(), '--browser', rootsOwnProgram(`exec ${findChromium()} "$@"`)];
    expect((await crawled(args)).pages['/app'].error.message).toContain('Only with --render');
    expect((await crawled([...args, '--render'])).pages['/app'].text).toBe('App Run');
  });
});
