// What a check finds in the files of a built site and of a repository, beyond links that answer 404.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { check } from '../../dist/index.js';
import { dragline } from '../support/command.ts';
import { tempDir } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';
import { sorted } from '../support/web.ts';

function folderOf(files) {
  const root = tempDir();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
  return root;
}

const causes = (findings) => Object.fromEntries(findings.map(({ url, status, error }) => [url, error?.code ?? status]));
const places = (findings) =>
  Object.fromEntries(findings.map(({ url, links }) => [url, links.map(({ from, line }) => `${from}:${line}`)]));
const canonical = (url) => `<link rel=canonical href="${url}">`;
const offline = async (files, options = {}) => (await check(folderOf(files), { offline: true, ...options })).report;

describe('a built site', () => {
  it('is checked under the base that its canonical links name, and a link that lacks it is broken', async () => {
    const report = await offline(
      {
        'index.html':
          canonical('https://tea.test/shop/') + linksTo('/shop/pots', '/pots', '/blog', 'https://tea.test/pots'),
        'pots.html': canonical('https://tea.test/shop/pots') + linksTo('https://tea.test/shop/gone', 'drafts/x'),
        'guest/index.html': `${canonical('https://elsewhere.test/essay')}<link rel=stylesheet href=a.css>`,
        'guest/a.css': 'p { background: url(/pots.html) }',
      },
      { ignore: '^drafts/' },
    );
    expect(report.warnings[0]).toContain('checked as https://tea.test/shop/');
    expect(causes(report.broken)).toEqual({
      'https://tea.test/pots': 'base-path',
      'https://tea.test/pots.html': 'base-path',
      'https://tea.test/shop/gone': 404,
    });
    expect(report.broken[0].links).toMatchObject([{ written: '/pots' }]);
  });

  it('takes the base from its sitemap if it has no canonical link', async () => {
    const entries = ['', 'pots/', 'sold/'].map((path) => `<url><loc>https://tea.test/shop/${path}</loc></url>`);
    const report = await offline({
      'index.html': linksTo('/shop/pots/', '/pots/'),
      'pots/index.html': 'pots',
      'sitemap.xml': `<urlset>${entries.join('')}</urlset>`,
    });
    expect(causes(report.broken)).toEqual({ 'https://tea.test/pots/': 'base-path' });
  });

  it('takes no base from two sites, or from a development server', async () => {
    const two = await offline({
      'a.html': canonical('https://a.test/a'),
      'b.html': canonical('https://b.test/b') + linksTo('c'),
    });
    expect(causes(two.broken)).toEqual({ c: 404 });
    const draft = await offline({ 'index.html': canonical('http://localhost:4000/') });
    expect(causes(draft.broken)).toEqual({ 'http://localhost:4000/': 'local-address' });
  });

  it('sends no secret to a host that only its pages name', async () => {
    const live = await startSite({ '/blog': 'blog' });
    const root = folderOf({ 'index.html': canonical(live.url('/docs/')) + linksTo('/blog') });
    await check(root, { allowPrivate: true, header: ['Authorization: Bearer leaf'] });
    expect(live.paths()).toEqual(['/blog']);
    expect(JSON.stringify(live.log)).not.toContain('leaf');
  });

  it("has broken links to its author's machine, unless they show their address, and requests none", async () => {
    const dev = await startSite({ '/': 'up' });
    const root = folderOf({
      'index.html': `<a href="${dev.url('/')}">${dev.url('/')}</a>\n<a href="${dev.url('/')}">Home</a>\n<img src="C:\\pot.png">
        <a href="file:///etc/tea.conf">/etc/tea.conf</a><a href="file:///Users/me/a.pdf">Menu</a>`,
    });
    const { report } = await check(root);
    expect(places(report.broken)).toEqual({
      [dev.url('/')]: ['index.html:2'],
      'C:\\pot.png': ['index.html:3'],
      'file:///Users/me/a.pdf': ['index.html:4'],
    });
    expect(places(report.blocked)).toEqual({
      [dev.url('/')]: ['index.html:1'],
      'file:///etc/tea.conf': ['index.html:4'],
    });
    expect(dev.paths()).toEqual([]);
    expect(causes((await check(root, { allowPrivate: true })).report.broken)).not.toHaveProperty([dev.url('/')]);
  });

  it('follows _redirects as a static host does', async () => {
    const rules = [
      '/old/ /new.html  # moved',
      '/new.html /shadowed 301',
      '/forced /new 302!',
      '/new /new.html 301!',
      '/y/:year/* /:splat',
      '/find id=:id /:id',
      '/abroad /new 302 Country=nz',
      '/closed /new.html 410',
      '/app/* /new.html 200',
      '/round /round',
      'nonsense',
    ];
    const hrefs = [
      'old',
      'new',
      'forced',
      'y/1/new',
      'y/2/a b',
      'find?id=new',
      'abroad',
      'closed',
      'app/x#lost',
      'app/a.png',
      'round',
    ];
    const report = await offline({
      'index.html': linksTo(...hrefs),
      'new.html': 'x',
      'forced.html': 'y',
      _redirects: `\ufeff${rules.join('\r\n')}`,
    });
    expect(causes(report.broken)).toEqual({
      'a b': 404,
      abroad: 404,
      closed: 410,
      'app/a.png': 404,
      round: 'redirect-loop',
    });
    expect(Object.fromEntries(report.redirects.map(({ url, ruleLine }) => [url, ruleLine]))).toEqual({
      old: 1,
      forced: 3,
      'y/1/new': 5,
      'y/2/a b': 5,
      find: 6,
      round: 10,
    });
    expect(report.missingAnchors).toMatchObject([{ url: 'new.html', fragment: 'lost' }]);
    expect(report.warnings[0]).toContain('such as line 11');
  });

  it('takes a page that only refreshes for a redirect, and not one with content', async () => {
    const refresh = (to) => `<meta http-equiv=refresh content="0;url=${to}">`;
    const report = await offline({
      'index.html': linksTo('/old/', '/old/#here', 'astray.html', 'news.html'),
      'old/index.html': refresh('/new/'),
      'new/index.html': '<p id=here>',
      'astray.html': `\n${refresh('gone')}`,
      'news.html': `${refresh('/new/')}<p>${'Tea is served. '.repeat(200)}`,
    });
    expect(report.redirects.map(({ url, end, from, hops }) => [url, end, from, hops.map((hop) => hop.url)])).toEqual([
      ['astray.html', 'broken', ['index.html'], ['gone']],
      ['old/index.html', 'ok', ['index.html'], ['new/index.html']],
    ]);
    expect(places(report.broken).gone).toContain('astray.html:2');
    expect(report.missingAnchors).toMatchObject([{ url: 'old/index.html', fragment: 'here' }]);
    expect(sorted([...new Set(report.seo.map(({ url }) => url))])).toEqual([
      'index.html',
      'new/index.html',
      'news.html',
    ]);
  });

  it('gives the line of every link to a finding, in each kind of file', async () => {
    const report = await offline({
      'index.html': [
        '<link rel=author href=who><link rel=preconnect href=/hint><link rel=stylesheet href=a.css><a',
        'href="gone?a&amp;b">é</a><style>',
        'p { background: url(b.png) }</style><script type=module>',
        `import "./c.js"</script><a href=#x>x</a><a href=empty>y</a>${'Tea is served. '.repeat(20)}`,
        '<a href="gone?a&amp;b">again</a><a href=#x>x</a><a href="http://a b/">z</a>',
      ].join('\r\n'),
      'a.css': 'p { background: url(d.png) }\n\nb { background: url(d.png) }',
      'empty.html': '<title>Page not found</title>',
    });
    expect(places(report.broken)).toEqual({
      who: ['index.html:1'],
      gone: ['index.html:2', 'index.html:5'],
      'b.png': ['index.html:3'],
      'c.js': ['index.html:4'],
      'd.png': ['a.css:1', 'a.css:3'],
      'http://a b/': ['index.html:5'],
    });
    expect(places(report.missingAnchors)).toEqual({ 'index.html': ['index.html:4', 'index.html:5'] });
    expect(places(report.seo.filter(({ kind }) => kind === 'soft-404'))).toEqual({ 'empty.html': ['index.html:4'] });
  });

  it('annotates what it fails on, with paths from the working directory and with text that stays text', async () => {
    const cwd = folderOf({ 'out/a,b.html': `\n${linksTo('100%25%0A::warning::x')}\n${linksTo('#lost')}` });
    const args = ['check', 'out', '--offline', '--fail-on', 'broken'];
    const annotationsWith = async (GITHUB_ACTIONS) =>
      (await dragline(args, { exit: 1, cwd, env: { GITHUB_ACTIONS } })).stdout.match(/^\s*::.*/gm);
    expect(await annotationsWith('true')).toEqual([
      '::error file=out/a%2Cb.html,line=2::Broken links: 100%25 ::warning::x (404)',
    ]);
    expect(await annotationsWith('')).toBeNull();
  });
});

describe('Markdown sources', () => {
  const repository = () =>
    folderOf({
      '.git/HEAD': '',
      'NEWS.md': '# Two\n[unchecked](nothing)',
      'src/index.html': linksTo('nothing'),
      'docs/README.md': '# Brewing & Steeping',
      'docs/node_modules/a/README.md': '[theirs](nothing)',
      'docs/a b.md': [
        '[ok](../NEWS.md#Two) [ok](/src) [ok](../src/index.html#L3) [ok](.#brewing--steeping) [ok](<a b.md?plain=1>)',
        '[no](../NEWS.md#three) [no](README) ![no](../news.md)',
        '[no](../../NEWS.md) [unknown](../../../issues) [no](..\\NEWS.md)',
      ].join('\n'),
    });

  it('resolve as on GitHub, and only the named files are pages', async () => {
    const { report } = await check(join(repository(), 'docs'));
    expect(places(report.broken)).toEqual({
      'docs/README': ['docs/a b.md:2'],
      'news.md': ['docs/a b.md:2'],
      '..\\NEWS.md': ['docs/a b.md:3'],
      '../../NEWS.md': ['docs/a b.md:3'],
    });
    expect(report.missingAnchors).toMatchObject([{ url: 'NEWS.md', fragment: 'three' }]);
    expect(report).toMatchObject({ pages: 2, seo: [], redirects: [], blocked: [{ url: '../../../issues' }] });
  });

  it.each([
    [['NEWS.md', 'LOST.md'], 'no file or folder "LOST.md"'],
    [['LOST.md'], 'no file "LOST.md"'],
    [['NEWS.md', 'src'], 'has to be checked by itself'],
    [['NEWS.md', '--base-url', 'https://tea.test/'], 'no folder of HTML'],
  ])('refuse %j', async (args, message) => {
    expect((await dragline(['check', ...args, '--offline'], { exit: 2, cwd: repository() })).stderr).toContain(message);
  });
});

describe('cache', () => {
  it('spares what worked in the last day, and hides no fault', async () => {
    const moved = { status: 301, headers: { location: '/fine' } };
    const other = await startSite({ '/fine': 'ok', '/spec': '<p id=a>', '/moved': moved, '/logo.png': 'x' });
    const cache = join(tempDir(), 'links');
    const page = `${linksTo(...['/fine', '/spec#a', '/moved', '/gone'].map((path) => other.url(path)))}<img src=${other.url('/logo.png')}>`;
    async function requests(html, options = {}) {
      const before = other.paths().length;
      const { failures } = await check(folderOf({ 'index.html': html }), {
        allowPrivate: true,
        delay: 0,
        cache,
        ...options,
      });
      return [sorted(other.paths().slice(before)), failures];
    }
    const all = [['/fine', '/gone', '/logo.png', '/moved', '/spec'], ['1 broken link']];
    expect(await requests(page)).toEqual(all);
    expect(await requests(page)).toEqual([['/gone'], ['1 broken link']]);
    expect(await requests(linksTo(other.url('/spec#b')))).toEqual([['/spec'], ['1 missing anchor']]);
    expect((await requests(page, { failOn: ['redirects'] }))[1]).toEqual(['1 redirected link']);
    const yesterday = new Date(Date.now() - 25 * 3_600_000).toISOString();
    writeFileSync(cache, `${readFileSync(cache, 'utf8').replace(/(?<="at":")[^"]+/g, yesterday)}{"url`);
    expect(await requests(page)).toEqual(all);
  });

  it('never replaces another file', async () => {
    const root = folderOf({ 'index.html': 'home' });
    await expect(check(root, { cache: join(root, 'index.html') })).rejects.toThrow('is not a cache');
    expect(readFileSync(join(root, 'index.html'), 'utf8')).toBe('home');
  });
});
