// What a rendered page may do with the crawl's session. 127.0.0.1 is the seed's site, and 127.0.0.2 is another.
import { describe, expect, test } from 'vitest';
import { hasChromium } from '../support/chromium.ts';
import { statusOf } from '../support/command.ts';
import { render, script } from '../support/rendering.ts';
import { startSite } from '../support/site.ts';

const SESSION = ['--header', 'X-Pass: hush', '--allow-private'];

describe.runIf(hasChromium)('a rendered page', () => {
  test('sends cookies as a browser would, and secrets only for its own site', async () => {
    const asks = (name) => `fetch('${site.url(`/${name}`)}', { mode: 'no-cors', credentials: 'include' })`;
    const pages = {
      '/': () => ({
        headers: { 'set-cookie': ['strict=1; SameSite=Strict', 'plain=1', 'none=1; SameSite=None; Secure'] },
        body: `<iframe src=/own-frame></iframe><iframe src=${site.url('/frame', 2)}></iframe><a href=/away>.</a>
          ${script(`fetch('/omit', { credentials: 'omit' }).then(() => fetch('/own'))`)}`,
      }),
      '/omit': { headers: { 'set-cookie': 'plain=stranger' } },
      '/own-frame': () => script(asks('from-own-frame')),
      '/frame': () =>
        `<meta name=referrer content=no-referrer>${script(asks('from-frame'))}<iframe src=${site.url('/nested')}></iframe>`,
      '/away': () => ({ status: 301, headers: { location: site.url('/page', 2) } }),
      '/page': () => script(asks('from-page')),
    };
    const site = await startSite(pages, { hosts: 2 });
    await render([site.url(), ...SESSION, '--scope', 'any', '--include', '/(away|page)$']);
    const sent = site.requests().map(({ path, headers }) => [path, [headers['x-pass'], headers.cookie]]);
    const all = ['hush', 'strict=1; plain=1; none=1'];
    expect(Object.fromEntries(sent)).toMatchObject({
      '/own': all,
      '/from-own-frame': all,
      '/omit': ['hush', undefined],
      '/from-frame': [undefined, undefined],
      '/nested': [undefined, undefined],
      '/from-page': [undefined, 'none=1'],
    });
  });

  test('requests nothing unsafe by a script, a frame, a prefetch, a navigation or a click', async () => {
    const post = (path) => `fetch('${path}', { method: 'POST' }).then(() => document.body.append('${path}'))`;
    const site = await startSite({
      '/': `<a href=/1 data-confirm=Really>x</a><a href=/2?_nonce=1a>x</a><a href=/leaves>x</a>
        <iframe src=/3/erase></iframe><link rel=prefetch href=/4?_nonce=1a>
        <button onclick="${post('/5')}">Remove it</button><button onclick="${post('/more')}; this.remove()">More</button>
        ${script(`for (const url of ['/1', '/2?_nonce=1a', '/6?do=trash', '/sign-out', '/bounce', '/data?_nonce=1a']) fetch(url);
          new Image().src = '/7/erase';
          fetch('/8', { method: 'DELETE' });
          fetch('/9', { method: 'POST', body: new URLSearchParams({ _method: 'delete' }) });`)}`,
      '/bounce': { status: 302, headers: { location: '/10/erase' } },
      '/leaves': `<a href=/11 data-confirm=Really>x</a>${script(`onload = () => (location = '/11')`)}`,
    });
    const { dir } = await render([site.url(), ...SESSION, '--assets', '--click', 'button']);
    expect(new Set(site.paths())).toEqual(new Set(['/', '/leaves', '/more', '/bounce', '/data?_nonce=1a']));
    expect((await statusOf(dir)).gaps).toMatchObject([{ kind: 'unsafe', count: 8 }]);
  });
});
