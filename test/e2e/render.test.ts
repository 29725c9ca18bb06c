import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { crawl } from '../../dist/index.js';
import { archivedPages } from '../warc/warc-check.ts';
import { hasChromium } from '../support/chromium.ts';
import { crawlInto, dragline } from '../support/command.ts';
import { render, script, scriptFile } from '../support/rendering.ts';
import { collect, jobPath } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';

const FILL = `fetch('/api').then((reply) => reply.text()).then((html) => { document.body.innerHTML = html; })`;
const count = (site, path) => site.paths().filter((asked) => asked === path).length;

test('without Chromium, says how to install it and creates nothing', async () => {
  const dir = jobPath();
  const args = ['crawl', 'http://127.0.0.1:1/', '--dir', dir, '--render', '--browser'];
  expect((await dragline([...args, `${dir}-chromium`], { exit: 1 })).stderr).toMatch(/apt install chromium/);
  expect((await dragline([...args, process.execPath], { exit: 1 })).stderr).toMatch(/did not start as Chromium/);
  expect(existsSync(dir)).toBe(false);
});

describe.runIf(hasChromium)('rendering', () => {
  test('reads links, text, matches, Markdown and selections as scripts left them', async () => {
    const site = await startSite({
      '/': `<title>shell</title><noscript>kelp needs scripts</noscript>${script(`document.title = 'Tides'; ${FILL}`)}`,
      '/api': () => sleep(700, `<h1>Giant kelp</h1>${linksTo('/next')}`),
      '/next': 'The end',
    });
    const { pages } = await render([site.url(), '--find', 'kelp', '--markdown', '--select', 'head=h1']);
    expect(Object.keys(pages)).toEqual(['/', '/next']);
    expect(pages['/']).toMatchObject({ title: 'Tides', matches: { kelp: 1 }, data: { head: ['Giant kelp'] } });
    expect(pages['/'].markdown).toContain('# Giant kelp');
    expect(site.paths()).toEqual(['/', '/api', '/next']);
  });

  test('searches what scripts made of a page, in the Markdown or in the archive', async () => {
    const site = await startSite({ '/': `<body>${script(FILL)}`, '/api': '<h1>Giant kelp</h1>' });
    const both = await crawlInto([site.url(), '--render', '--warc', '--markdown']);
    expect((await dragline(['search', 'kelp', both.dir])).stdout).toContain('Giant kelp');
    const archived = await crawlInto([site.url(), '--render', '--warc']);
    expect(await dragline(['search', 'kelp', archived.dir])).toMatchObject({
      stdout: expect.stringContaining('Giant kelp'),
      stderr: '1 match in 1 of 1 page.\n',
    });
  });

  test('shows a page on a desktop screen, where frames are drawn', async () => {
    const show = `document.body.append([innerWidth, document.visibilityState, navigator.userAgent].join(' '))`;
    const site = await startSite({ '/': `<body>${script(`requestAnimationFrame(() => ${show})`)}` });
    expect((await render([site.url(), '--user-agent', 'kelp/1'])).pages['/'].text).toBe('1280 visible kelp/1');
  });

  test('keeps the charset, for text and for queries', async () => {
    const html = `<body>caf\xe9 ${script(`document.body.innerHTML += '<a href="/q?x=\xe9">\\u2603</a>'`)}`;
    const headers = { 'content-type': 'text/html; charset=iso-8859-1', 'content-encoding': 'gzip' };
    const site = await startSite({ '/': { headers, body: gzipSync(Buffer.from(html, 'latin1')) } });
    const { pages } = await render([site.url()]);
    expect(pages['/']).toMatchObject({ charset: 'windows-1252', text: 'café ☃' });
    expect(site.paths()).toContain('/q?x=%E9');
  });

  test('reads shadow trees and XHTML, whatever scripts did to their classes', async () => {
    const site = await startSite({
      '/': `<div id="host">slotted</div><noscript>off</noscript><img name="documentElement">${script(`
        host.attachShadow({ mode: 'open' }).innerHTML = 'inside <slot></slot> <a href="/x">link</a>';
        Object.defineProperty(Element.prototype, 'outerHTML', { get: () => 'forged' });`)}`,
      '/x': {
        headers: { 'content-type': 'application/xhtml+xml' },
        body: `<html xmlns="http://www.w3.org/1999/xhtml"><body><script/>${script(`document.body.append('made')`)}</body></html>`,
      },
    });
    const { pages } = await render([site.url()]);
    expect([pages['/'].text, pages['/x'].text]).toEqual(['inside slotted link', 'made']);
  });

  test('loses nothing of a page that Chromium does not show whole', async () => {
    const rest = (name) => `<p>hello</p>${linksTo(`/from/${name}`)}`;
    const add = (node) => `<body>${script(`document.body.append(${node})`)}`;
    const json = (text) => add(`Object.assign(document.createElement('script'), { type: 'text/json', text: ${text} })`);
    const pages = {
      '/app': script(`location = 'app://open'`) + rest('app'),
      '/reload': script('location.reload()') + rest('reload'),
      '/sandbox': { headers: { 'content-security-policy': 'sandbox allow-forms' }, body: rest('sandbox') },
      '/xml': { headers: { 'content-type': 'application/xhtml+xml' }, body: `<html><br></p>${rest('xml')}` },
      '/ends': json(`'<' + '/script><a href=/ghost>ghost</a>'`) + rest('ends'),
      '/swallows': json(`'<!' + '--<' + 'script>'`) + rest('swallows'),
      '/comment': add(`new Comment('--' + '><a href=/ghost>ghost</a>')`) + rest('comment'),
    };
    const site = await startSite({
      ...pages,
      '/download': rest('download') + script(`onload = () => (location = '/file.zip')`),
      '/file.zip': { headers: { 'content-type': 'application/zip' }, body: 'PK' },
    });
    const paths = [...Object.keys(pages), '/download'];
    const read = (await render(paths.map((path) => site.url(path)))).pages;
    for (const path of Object.keys(pages)) expect(read[path].text).toBe(`hello to /from${path}`);
    expect(new Set(Object.keys(read))).toEqual(
      new Set([...paths, ...paths.map((path) => `/from${path}`), '/file.zip']),
    );
  });

  test('takes a navigation by script as a redirect, and nothing else as one', async () => {
    const site = await startSite({
      '/': linksTo('/early', '/late', '/pushed', '/based', '/reload', '/refresh', '/post', '/blank'),
      '/early': script(`location.replace('/target#part')`),
      '/late': script(`setTimeout(() => { location = '/target'; }, 50)`),
      '/pushed': script(`history.pushState(0, '', '/app/view'); location.hash = 'x'`) + linksTo('near'),
      '/based': `<base href="sub/">${script(`history.pushState(0, '', '/app/view')`)}${linksTo('far')}`,
      '/reload': `stays${script('onload = () => location.reload()')}`,
      '/refresh': `<meta http-equiv="refresh" content="0; url=/refreshed">stays`,
      '/post': `stays<form method="post" action="/posted"></form>${script('document.forms[0].submit()')}`,
      '/blank': `stays${script(`location = 'about:blank'`)}`,
      '/target': 'arrived',
    });
    const { pages } = await render([site.url()]);
    const redirected = Object.keys(pages).filter((path) => pages[path].redirect === site.url('/target'));
    expect(redirected).toEqual(['/early', '/late']);
    expect(pages['/target']).toMatchObject({ depth: 1, text: 'arrived' });
    for (const path of ['/reload', '/refresh', '/post', '/blank']) expect(pages[path].text, path).toBe('stays');
    for (const path of ['/target', '/app/near', '/sub/far', '/refreshed', '/reload'])
      expect(count(site, path), path).toBe(1);
    expect(site.paths()).not.toContain('/posted');
  });

  test('runs a large script that comes after the load, however many tabs are compiling it or have kept it', async () => {
    const filler = Array.from({ length: 20_000 }, (_, n) => `export const part${n} = (() => ${n})();`).join('\n');
    const header = `<p>${'A header that is long enough to be no placeholder. '.repeat(5)}</p>`;
    const paths = Array.from({ length: 20 }, (_, n) => `/p${n}`);
    const site = await startSite(({ path }) =>
      path === '/chunk.js'
        ? scriptFile(`${filler}\ndocument.body.append(' built');`)
        : header + linksTo(...paths) + script(`onload = () => import('/chunk.js')`),
    );
    const { pages } = await render([site.url()]);
    expect(Object.values(pages).filter(({ text }) => text.endsWith(' built'))).toHaveLength(21);
    expect(count(site, '/chunk.js')).toBe(1);
  });

  test('--wait-for waits past the quiet, and names itself when nothing matches', async () => {
    const site = await startSite({
      '/late': script(`setTimeout(() => { document.body.innerHTML = '<p id="done">late</p>'; }, 2000)`),
      '/never': 'nothing',
    });
    const seeds = [site.url('/late'), site.url('/never')];
    const { pages } = await render([...seeds, '--wait-for', '#done', '--timeout', '12s', '--retries', 0]);
    expect(pages['/late'].text).toBe('late');
    expect(pages['/never'].error).toMatchObject({
      code: 'timeout',
      message: expect.stringContaining('--wait-for #done'),
    });
  });

  test('refuses a bad selector before any work', async () => {
    const site = await startSite({});
    const { dir, stderr } = await crawlInto([site.url(), '--render', '--wait-for', 'p >> :nope'], { exit: 2 });
    expect(stderr).toContain('--wait-for needs a CSS selector');
    expect([existsSync(dir), site.log]).toEqual([false, []]);
  });

  test('reads a page that never goes quiet, and hangs up on its requests', async () => {
    let streams = 0;
    const site = await startSite({
      '/': `${linksTo('/after')}${script(`new EventSource('/stream'); setInterval(() => fetch('/poll'), 200)`)}`,
      '/stream': (_, response) => void (streams++, response.on('close', () => streams--)),
      '/after': () => sleep(300).then(() => `${streams} open`),
    });
    const { pages } = await render([site.url()]);
    expect([count(site, '/stream'), pages['/after'].text]).toEqual([1, '0 open']);
  });

  test('fetches a shared script once, skips media, and archives what pages asked for', async () => {
    const paths = Array.from({ length: 12 }, (_, n) => `/p${n}`);
    const shell = '<body><img src="/photo.png"><script src="/app.js"></script>';
    const site = await startSite({
      ...Object.fromEntries(paths.map((path) => [path, shell])),
      '/app.js': scriptFile(`fetch('/api', { method: 'POST', body: location.pathname })`),
      '/api': 'data',
    });
    const { dir, pages } = await render([...paths.map((path) => site.url(path)), '--warc']);
    expect(Object.keys(pages)).toEqual(paths.toSorted());
    const expected = [...paths, '/app.js', ...paths.map(() => '/api')].toSorted();
    expect(site.paths().map(String).toSorted()).toEqual(expected);
    expect((await archivedPages(dir)).map(({ url }) => new URL(url).pathname).toSorted()).toEqual(expected);
  });

  test('--assets lets a page load its images', async () => {
    const site = await startSite({ '/': script(`new Image().src = '/photo.png'`) });
    await render([site.url(), '--assets']);
    expect(site.paths()).toEqual(['/', '/photo.png']);
  });

  test('scripts see the cookies that they may, and what they change is sent', async () => {
    const site = await startSite({
      '/': {
        headers: { 'set-cookie': ['open=1', 'hidden=2; HttpOnly', 'doomed=3'] },
        body: `<body>${script(`
          const before = document.cookie.split('; ').sort();
          document.cookie = 'made=é';
          document.cookie = 'doomed=; Max-Age=0';
          fetch('/api').then(() => {
            document.body.innerHTML = before + ' then ' + document.cookie.split('; ').sort() + '<a href="/next"></a>';
            document.cookie = 'last=5';
          });`)}`,
      },
      '/api': { headers: { 'set-cookie': 'open=4' } },
    });
    const { pages } = await render([site.url()]);
    const sentTo = (path) =>
      Buffer.from(site.log.find((request) => request.path === path).headers.cookie, 'latin1')
        .toString()
        .split('; ')
        .toSorted();
    expect(pages['/'].text).toBe('doomed=3,open=1 then made=é,open=4');
    expect(sentTo('/api')).toEqual(['hidden=2', 'made=é', 'open=1']);
    expect(sentTo('/next')).toEqual(['hidden=2', 'last=5', 'made=é', 'open=4']);
  });

  test('asks again for a page whose script sets a cookie and reloads', async () => {
    const site = await startSite(({ headers }) =>
      headers.cookie ? 'welcome' : script(`document.cookie = 'pass=1'; location.reload()`),
    );
    expect((await render([site.url()])).pages['/'].text).toBe('welcome');
  });

  test('a page finds nothing that the one before it stored', async () => {
    const site = await startSite(({ path }) => {
      const show = `document.body.append('found ' + localStorage.length + sessionStorage.length); localStorage.a = sessionStorage.a = 1`;
      return `<body>${script(show)}<a href="/${Math.min(Number(path.slice(1)) + 1, 4)}"></a>`;
    });
    const { pages } = await render([site.url('/1')]);
    expect(Object.values(pages).map(({ text }) => text)).toEqual(Array(4).fill('found 00'));
  });

  test('the library renders the pages that its function chooses', async () => {
    const html = `<p>raw</p>${script(`document.querySelector('p').textContent = 'run'`)}`;
    const site = await startSite(() => html);
    const dir = jobPath();
    const records = await collect(
      crawl({
        seeds: ['/yes', '/no', '/throws'].map((path) => site.url(path)),
        dir,
        delay: 0,
        render: ({ pathname }) => (pathname === '/throws' ? JSON.parse('{') : pathname === '/yes'),
        onPage: (page) => [page.$('p').text(), page.body.toString() === html],
      }),
    );
    const results = Object.fromEntries(
      records.map(({ url, data, error }) => [new URL(url).pathname, error?.code ?? data]),
    );
    expect(results).toEqual({ '/yes': ['run', true], '/no': ['raw', true], '/throws': 'handler' });
    expect((await dragline(['resume', dir], { exit: 2 })).stderr).toContain('from the program that began it');
  });
});
