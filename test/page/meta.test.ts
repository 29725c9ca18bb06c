import { describe, expect, test } from 'vitest';
import { indexingOf } from '../../src/page/headers.js';
import { PAGE, pathsOf, readerWith } from './read.js';

const read = await readerWith();
const readMeta = await readerWith({ meta: true });
const jsonLd = (json) => `<script type="application/ld+json">${json}</script>`;

describe('meta', () => {
  test('has what the page says of itself', () => {
    const { meta } = readMeta(
      `<html LANG=nl><base href=/nl/><meta name=Description content=" Eb &amp;\n vloed "><meta name=description content=later>
      <meta property=og:image content=a.png><meta property=og:image content=b.png><meta name=og:site_name content=Haven>
      <meta property=article:author content=https://people.test/1><meta name=DC.creator content="The harbour office">
      <link rel=alternate hreflang=x-default href=/><link rel=alternate hreflang=en type=application/rss+xml href=/rss>
      <h1>Ge<b>tij</b></h2>after<h1><img alt=Logo></h1><h1> </h1><template><h1>No</h1></template><svg><title>No</title></svg>
      <time itemprop=datePublished datetime=2021-04-05>`,
      { link: '</fr/>; rel=alternate; hreflang=fr' },
    );
    expect(meta).toEqual({
      description: 'Eb & vloed',
      lang: 'nl',
      h1: ['Getij', 'Logo'],
      author: 'The harbour office',
      published: '2021-04-05',
      alternates: [
        { hreflang: 'x-default', url: 'http://site.test/' },
        { hreflang: 'fr', url: 'http://site.test/fr/' },
      ],
      openGraph: { image: 'http://site.test/nl/a.png', site_name: 'Haven' },
    });
  });

  test('is empty for a page that says nothing', () => {
    expect(
      readMeta('<title>x</title><meta name=description content=" "><meta itemprop=description content=y>').meta,
    ).toEqual({});
  });

  test('takes the author and the date from JSON-LD, and passes over scripts that are not JSON or are too deep', () => {
    const graph = {
      '@graph': [
        { author: [{ '@id': '#a' }, 'The pilots'], datePublished: '2020' },
        { '@id': '#a', name: 'The office' },
      ],
    };
    const scripts = [
      '{',
      '7',
      `${'['.repeat(9000)}${']'.repeat(9000)}`,
      '//<![CDATA[\n[{"a":1},{"b":2}]\n//]]>',
      JSON.stringify(graph),
    ];
    expect(readMeta(scripts.map(jsonLd).join('')).meta).toEqual({
      author: 'The office, The pilots',
      published: '2020',
      jsonLd: [{ a: 1 }, { b: 2 }, graph],
    });
  });
});

describe('canonical and noindex', () => {
  test.each([
    ['<base href=/b/><link rel=Canonical href="c#x"><link rel=canonical href=/d>', {}, 'http://site.test/b/c'],
    ['<link rel=canonical href=/own>', { link: '</told>; rel=canonical' }, 'http://site.test/own'],
    ['', { link: '</a,b>; title="x, <y>"; rel=next, <c>; REL="index canonical"' }, 'http://site.test/dir/c'],
    ['<link rel=canonical href="mailto:x">', { link: '</a>; rel=canonical; anchor="/b"' }, undefined],
  ])('the canonical URL of %j with %j is %s', (html, headers, url) => expect(read(html, headers).canonical).toBe(url));

  test.each([
    ['NONE', true],
    ['follow,noindex', true],
    ['otherbot: noindex', undefined],
    ['nofollow, noimageindex', undefined],
  ])('the rules %j say noindex: %s', (rules, noindex) => {
    expect([
      read(`<meta name=robots content="${rules}">`).noindex,
      read('', { 'x-robots-tag': rules }).noindex,
    ]).toEqual([noindex, noindex]);
  });

  test('come from the headers alone where the body is not read', () => {
    const headers = { link: '<a.html>; rel=canonical', 'x-robots-tag': 'all\ndragline: noindex' };
    expect(indexingOf({ url: PAGE, headers }, 'dragline')).toEqual({
      canonical: 'http://site.test/dir/a.html',
      noindex: true,
    });
    expect(indexingOf({ url: PAGE, headers: {} }, 'dragline')).toEqual({});
  });
});

test('a translation is a link', () => {
  expect(pathsOf(read('<link rel=alternate hreflang=sv href=/sv/><link rel=alternate media=print href=/no>'))).toEqual([
    '/sv/',
  ]);
});
