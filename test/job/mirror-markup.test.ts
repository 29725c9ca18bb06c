import fc from 'fast-check';
import { parse } from 'parse5';
import { describe, expect, it } from 'vitest';
import { rewriteMarkup } from '../../src/job/export/mirror/markup.ts';
import { References } from '../../src/job/export/mirror/references.ts';
import { SEED } from '../support/scratch.ts';

/** The mirror holds every URL that has `held` in it, under its own path. */
function find(href) {
  const url = new URL(href);
  return href.includes('held') ? { name: `site${url.pathname}`, url: href, fragment: url.hash } : undefined;
}

const SHOWN = 'opacity:1!important;visibility:visible!important;filter:none!important';

const referencesIn = (charset = 'utf-8') => new References(find, 'site/a/page.html', 'http://site/a/page', charset);

const rewritten = (html, { charset, ...kind } = {}) =>
  String(rewriteMarkup(Buffer.from(html), referencesIn(charset), { isXml: false, dropsScripts: false, ...kind }).bytes);

describe("a mirror's markup", () => {
  it.each([
    ['<A HREF=/held#top>', '<A href="../held#top">'],
    ["<a href='gone?a=1&amp;b=2#c'>", '<a href="http://site/a/gone?a=1&amp;b=2#c">'],
    ['<img srcset="/held,1 1x, gone 2x">', '<img srcset="../held,1 1x, http://site/a/gone 2x">'],
    ['<form action=search><object data=/held>', '<form action="http://site/a/search"><object data="../held">'],
    ['<p style="background: url(\'/held\')">', '<p style="background: url(\'../held\')">'],
    [
      '<style>@import "/held"; a { b: url(gone\\(1\\)) }</style>',
      '<style>@import "../held"; a { b: url(http://site/a/gone\\28 1\\29 ) }</style>',
    ],
    ['<meta http-equiv=refresh content="3;URL=\'/held\'">', '<meta http-equiv=refresh content="3; url=../held">'],
    ['<iframe srcdoc="<img src=/held>">', '<iframe srcdoc="&lt;img src=&quot;../held&quot;>">'],
    ['<link rel=canonical href=/held>', '<link rel=canonical href="http://site/held">'],
    ['<img src=x><base href=/held/><a href=#y>', '<img src="../held/x"><a href="../held#y">'],
    ['<base href=/b/ target=main>', '<base  target=main>'],
    ['<img src=wait data-src=/held>', `<img src="../held" data-src="../held" style="${SHOWN}">`],
    ['<img src=/held data-src=/held class=slide>', '<img src="../held" data-src="../held" class=slide>'],
    [
      '<img class="a lazyload" srcset="data:,x" data-src=/held>',
      `<img class="a lazyloaded"  data-src="../held" src="../held" style="${SHOWN}">`,
    ],
    [
      '<img sizes=1px data-sizes=auto data-srcset="/held 2x">',
      `<img  data-sizes=auto data-srcset="../held 2x" src="../held" srcset="../held 2x" style="${SHOWN}">`,
    ],
    ['<img data-cfsrc=held.png>', `<img data-cfsrc=held.png src="held.png" style="${SHOWN}">`],
    ['<source data-src=held.webp>', '<source data-src=held.webp src="held.webp" srcset="held.webp">'],
    ['<p data-bg=url(/held)>', `<p data-bg="url(../held)" style="background-image:url(../held)!important;${SHOWN}">`],
    [
      '<source data-srcset=held><img class=lazy>',
      `<source data-srcset=held srcset="held"><img class="lazyloaded" style="${SHOWN}">`,
    ],
    ['<source srcset=data:,x><source media=print srcset=data:,x>', '<source ><source media=print srcset=data:,x>'],
    ['<img data-src=held style=display:none>', `<img data-src=held style="display:inline;${SHOWN}" src="held">`],
    ['<a data-src=held.png>', '<a data-src=held.png>'],
    ['<img src=data:,><noscript><img src=held></noscript>', '<img src=data:,><img src=held>'],
    [
      '<noscript><img src=held></noscript><img data-src=held>',
      `<noscript><img src=held></noscript><img data-src=held src="held" style="${SHOWN}">`,
    ],
    ['<video data-poster=/held>', '<video data-poster="../held" poster="../held">'],
    ['<svg><path fill="url(/held#a)"/></svg>', '<svg><path fill="url(../held#a)"/></svg>'],
    [
      '<div style=opacity:0 data-bg=held>',
      '<div style="opacity:0;background-image:url(&quot;held&quot;)!important" data-bg=held>',
    ],
    ['<div data-bg=held>', `<div data-bg=held style="background-image:url(&quot;held&quot;)!important;${SHOWN}">`],
    ['<svg><style/><image href="/held"/></svg>', '<svg><style/><image href="../held"/></svg>'],
    ['<script type=module>import "</b>"</script><link rel=modulepreload href=x>a', 'a'],
    ['<script src=held integrity=x crossorigin></script>', '<script src=held  ></script>'],
    ['<meta charset=koi8-r><meta http-equiv=Content-Security-Policy content=x>a', 'a'],
  ])('turns %s into %s', (html, expected) => expect(rewritten(html)).toBe(expected));

  it.each([
    '<a href="#top"><a href=""><a href="mailto:a@b"><a href="javascript:go()"><a href="http://[">',
    '<!-- <a href=x> --><script>"<a href=x>"</script><textarea><a href=x></textarea>',
    '<img src="data:,x" data-lazy=true data-src="/{width}.jpg"><svg><use href="#icon"/></svg>',
    '<p onclick="go()" style="fill: url(#a)" data-background="#fff">é',
  ])('leaves %s as it is', (html) => expect(rewritten(html)).toBe(html));

  it("sends a link's query in the charset that the page had", () => {
    expect(rewritten('<a href=?q=é>', { charset: 'windows-1252' })).toBe('<a href="http://site/a/page?q=%E9">');
  });

  it('takes every script and handler out of a rendered page', () => {
    expect(rewritten('<body onload=a()><script src=held></script><script>b()</script>c', { dropsScripts: true })).toBe(
      '<body >c',
    );
  });

  it('keeps XML well formed', () => {
    const xml = '<head><script type="module"/><meta charset="x"></meta><base href="/"/></head>';
    expect(rewritten(xml, { isXml: true })).toBe('<head></head>');
  });

  it('has the same elements and text as the page, and no relative link that the mirror lacks', () => {
    const pieces = fc.constantFrom(
      ...'<a |<img |<p |href=|src=|style=|"|\'|>|/| |held|gone|url(|)|&amp;|é|<!--|-->|<style>|</style>|<title>|</title>'.split(
        '|',
      ),
    );
    const nodesIn = (node) => [node, ...(node.childNodes ?? []).flatMap(nodesIn)];
    const outlineOf = (html) =>
      nodesIn(parse(html)).map((node) => [
        node.nodeName,
        node.parentNode?.nodeName === 'style' || node.value,
        node.attrs?.map(({ name }) => name),
      ]);
    const property = fc.property(fc.array(pieces, { maxLength: 30, size: 'max' }), (parts) => {
      const html = parts.join('');
      const copy = rewritten(html);
      expect(outlineOf(copy)).toEqual(outlineOf(html));
      const links = nodesIn(parse(copy)).flatMap(({ attrs = [] }) => attrs.filter(({ name }) => name === 'href'));
      for (const { value } of links)
        if (URL.canParse(value, 'http://site/')) expect(value).toMatch(/^\s*$|^http:|held|^\.\.$/);
    });
    fc.assert(property, { seed: SEED, numRuns: 3000 });
  });
});
