import { describe, expect, test } from 'vitest';
import { resolveLocation } from '../../src/page/resolve.js';
import { PAGE, latin1, pathsOf, readerWith } from './read.js';

const read = await readerWith();
const readAssets = await readerWith({ assets: true });
const readDetails = await readerWith({ linkDetails: true, anchors: true });
const XHTML = { 'content-type': 'application/xhtml+xml' };

describe('links', () => {
  test.each([
    [
      'each once, in order, without fragments',
      '<a href=b#1><a href=a><a href=./b#2><a href=#top>',
      ['/dir/b', '/dir/a', '/dir/page'],
    ],
    [
      'only by http and https',
      '<a href="tel:1"><a href="http://[x"><a href="HTTPS://Far.test">',
      ['https://far.test/'],
    ],
    ['without credentials', '<a href="//me:word@site.test/in">', ['/in']],
    ['from the first of two attributes', '<a href=/one HREF=/two>', ['/one']],
    [
      'from frames, areas and some link elements',
      '<link rel="Next up" href=/n><link rel=author href=/no><area href=/a><frame src=/f><iframe src=""></iframe>',
      ['/n', '/a', '/f'],
    ],
    [
      'against the first base that has an href',
      '<a href=x><base target=_top><base href=/one/><base href=/two/>',
      ['/one/x'],
    ],
    ['against the page when the base is a script', '<base href="javascript:0"><a href=x>', ['/dir/x']],
    [
      'in noscript but not in a template',
      '<noscript><a href=/n></noscript><template><template></template><a href=/t></template><a href=/after>',
      ['/n', '/after'],
    ],
    ['in a declarative shadow root', '<div><template shadowrootmode=open><a href=/s></a></template></div>', ['/s']],
    [
      'in srcdoc, which replaces src',
      `<iframe src=/no srcdoc="<base href=/in/><a href=&quot;x&quot;>"></iframe><a href=y>`,
      ['/in/x', '/dir/y'],
    ],
    [
      'after a script that writes a script',
      '<script><!--<script></script><a href=/no>--></script><a href=/yes>',
      ['/yes'],
    ],
    ['in and after SVG', '<svg><title/><a xlink:href=/drawn></a></svg><a href=/after>', ['/drawn', '/after']],
    [
      'as HTML again once an ancestor has closed an SVG',
      '<div><svg></div><style><a href=/no></style><a href=/yes>',
      ['/yes'],
    ],
    [
      'nowhere after plaintext, or in a tag cut short',
      '<a href=/a><plaintext></plaintext><a href=/b><a href=/c',
      ['/a'],
    ],
    [
      'with references decoded, but not parameters that look like them',
      '<a href="/q?a&amp;b&sect=1&reg&#x2F;">',
      ['/q?a&b&sect=1%C2%AE/'],
    ],
  ])('are found %s', (_, html, paths) => expect(pathsOf(read(html))).toEqual(paths));

  test('are found after a self-closed script in XHTML only', () => {
    const html = '<script src="a.js"/><a href="/x"/><![CDATA[ > <a href="/no">]]>';
    expect([pathsOf(read(html, XHTML)), pathsOf(read(html))]).toEqual([['/x'], []]);
  });

  test("have their query in the page's charset", () => {
    const page = latin1('<a href="/\xc4?q=\xc4&#x263A; ">');
    expect(pathsOf(read(page, { 'content-type': 'text/html;charset=koi8-r' }))).toEqual(['/%D0%B4?q=%C4%26%239786%3B']);
    expect(pathsOf(read(latin1('<a href="?\x93\xfa">'), { 'content-type': 'text/html;charset=sjis' }))).toEqual([
      '/dir/page?%93%FA',
    ]);
  });

  test('stay right when the memo has filled and started over', () => {
    const names = Array.from({ length: 80_000 }, (_, n) => `/dir/${n}`);
    expect(pathsOf(read(names.map((name) => `<a href="${name.slice(5)}">`).join('')))).toEqual(names);
  });

  test.each([
    ['3;URL = "/a b"c', ['/a%20b']],
    ['.5, /comma', ['/comma']],
    ['0 urn', ['/dir/urn']],
    ["0;url='/open", ['/open']],
    ['30', []],
    ['url=/no-time', []],
    ['0x;url=/bad-time', []],
  ])('follow the refresh %s in a tag and in a header', (content, paths) => {
    expect(pathsOf(read(`<meta http-equiv=REFRESH content="${content.replaceAll('"', '&quot;')}">`))).toEqual(paths);
    expect(pathsOf(read('<base href=/elsewhere/>', { refresh: content }))).toEqual(paths);
  });

  test('carry their first text and all their fragments when asked', () => {
    const { links, anchors } = readDetails(`<a href=/a#x><img alt=" A  picture"></a><a href="/a#é">Later</a>
      <a href=#own name=old>One <b>t</b>wo<a href=/long id=new>${'word '.repeat(99)}</a><p name=no>`);
    expect(links.slice(0, 2)).toEqual([
      {
        url: 'http://site.test/a',
        written: '/a',
        text: 'A picture',
        fragments: ['x', '%C3%A9'],
        fragmentTexts: ['A picture', 'Later'],
      },
      { url: PAGE, written: '', text: 'One two', fragments: ['own'] },
    ]);
    expect(links[2].text).toMatch(/^(word ){39}word…$/);
    expect(anchors).toEqual(['old', 'new']);
  });
});

test('keeps how each link and asset was first written, and the links that are no valid URL', async () => {
  const readAll = await readerWith({ linkDetails: true, assets: true });
  const { links, malformed } =
    readAll(`<a href=" ../a?x&amp;y ">A</a><a href="/a?x&y"></a><a href="http://far.test/"></a>
    <img src=i.png alt=Quay><a href="https://a b/#top">Bad</a><a href="https://a b/#top">Again</a><img src="//[">
    <a href="mailto:"></a><a href="ftp://a b/"></a>`);
  expect(links).toEqual([
    { url: 'http://site.test/a?x&y', written: '../a?x&y', text: 'A' },
    { url: 'http://far.test/' },
    { url: 'http://site.test/dir/i.png', asset: true, written: 'i.png', text: 'Quay' },
  ]);
  expect(malformed).toEqual([{ written: 'https://a b/#top', text: 'Bad' }, { written: '//[' }]);
});

describe('assets', () => {
  test.each([
    ['<img src=/a srcset="/b,1 2x,/c,, /d (x,y) 3x">', ['/a', '/b,1', '/c', '/d']],
    [
      '<link rel="shortcut icon" href=/a><link rel=preload imagesrcset="/b 1x"><link rel=preconnect href=/no>',
      ['/a', '/b'],
    ],
    [
      '<video poster=/a><source src=/b><track src=/c></video><object data=/d></object><embed src=/e>',
      ['/a', '/b', '/c', '/d', '/e'],
    ],
    ['<input type=IMAGE src=/a><input src=/no><script src=/b></script><td background=/c>', ['/a', '/b', '/c']],
    [
      '<svg><use href="/a#i"/><use href="#own"/><image xlink:href=/b /><style>@import "/c";</style></svg>',
      ['/a', '/b', '/c'],
    ],
    [
      `<p style="fill:url(#own);background:url('/a')"><style>/* url(/no) */p{top:url(data:,x) url(/b)}</style><img src=" ">`,
      ['/a', '/b'],
    ],
  ])('are found in %s, and only when asked for', (html, paths) => {
    expect(readAssets(html).links).toEqual(paths.map((path) => ({ url: `http://site.test${path}`, asset: true })));
    expect(read(html).links).toEqual([]);
  });

  test('may be links as well', () => {
    const { links } = readAssets('<a href=/p><img src=/p><img src=/p></a>');
    expect(links.map(({ asset }) => asset)).toEqual([undefined, true]);
  });

  test('are found in a style sheet, in the charset that it declares', () => {
    const reading = readAssets(latin1('@charset "iso-8859-7";a{b:url(\xe1.png)}'), { 'content-type': 'text/css' });
    expect([reading.kind, reading.charset, pathsOf(reading)]).toEqual(['asset', 'iso-8859-7', ['/dir/%CE%B1.png']]);
  });
});

test.each([
  ['none', true],
  ['noindex NoFollow', true],
  ['max-image-preview: none', false],
  ['otherbot: noindex, nofollow', false],
  ['otherbot: noindex, Dragline: noarchive, nofollow', true],
  ['unavailable_after: Mon, 02 Jan 2040 10:00:00 GMT, nofollow', true],
  ['max-image-preview:large nofollow', true],
  ['max-snippet: -1; nofollow', true],
  ['noarchive max-image-preview: none', false],
  ['index, follow', false],
])('takes the robots rules "%s" as nofollow: %s', (rules, nofollow) => {
  expect(read('', { 'x-robots-tag': rules }).nofollow).toBe(nofollow);
  expect(read(`<meta name=ROBOTS content="${rules}">`).nofollow).toBe(nofollow);
});

test('obeys a meta tag for its own agent and for no other', () => {
  expect(['Dragline', 'otherbot'].map((name) => read(`<meta name=${name} content=nofollow>`).nofollow)).toEqual([
    true,
    false,
  ]);
});

test.each([
  ['../up#part', 'http://site.test/up'],
  ['/caf\xc3\xa9?caf\xe9', 'http://site.test/caf%C3%A9?caf%E9'],
  ['//me:word@b\xc3\xbc.test', 'http://xn--b-eha.test/'],
  ['mailto:a@site.test', undefined],
  ['', undefined],
])('resolves the Location %j', (location, url) => expect(resolveLocation(location, PAGE)).toBe(url));
