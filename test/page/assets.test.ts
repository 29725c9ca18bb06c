import { expect, test } from 'vitest';
import { PageReader } from '../../src/page/reader.js';
import { needsOtherAssets } from '../../src/page/reading.js';
import { OFF, pathsOf, readerWith } from './read.js';

const read = await readerWith();
const readAssets = await readerWith({ assets: true });

test.each([
  [
    '<img src="data:," data-lazy-src=/a data-lazy-srcset="/b 1x, /c 2x"><video data-poster=d.jpg>',
    ['/a', '/b', '/c', '/dir/d.jpg'],
  ],
  [`<div data-bg=/a><p data-background="url('/b')"><p data-bg="#fff" data-background="rgba(0,0,0,.5)">`, ['/a', '/b']],
  ['<img data-lazy=true data-src="/a_{width}x.jpg" data-original=1.5><div data-src=/page>', []],
  ['<div data-src="/a.jpg?w=9"><img data-lazyload=/b>', ['/a.jpg?w=9', '/b']],
  ['<svg><path fill="url(/a.svg#x)" stroke="url(#own)" mask="none"/></svg>', ['/a.svg']],
  [
    '<meta name=twitter:image content=/a><meta property=og:image:width content=9><meta property=og:url content=/no>',
    ['/a'],
  ],
  [
    '<link rel=alternate type=application/feed+json href=/a><link rel=prefetch href=/b><link rel=dns-prefetch href=/no>',
    ['/a', '/b'],
  ],
  [
    '<base href=/js/><script type=module>import "./a"; import "bare"</script><script>import("/b")</script>',
    ['/js/a', '/b'],
  ],
  ['<script type=importmap>{"imports":{"a":"/a","b/":"/b/"},"scopes":{"/":{"c":"/c"}}}</script>', ['/a', '/c']],
  ['<script type=importmap>null</script><script type=text/template>import "/no"</script>', []],
])('%s names the assets %j', (html, paths) => {
  expect(readAssets(html).links).toEqual(paths.map((path) => ({ url: `http://site.test${path}`, asset: true })));
  expect(read(html).links).toEqual([]);
});

const SCRIPT = `import a from "./a.js"; export * from '../b.js'; /* import "./no.js" */ const s = 'import "./no.js"';
  import(\`./c.js\`); import(\`./\${no}.js\`); import("./" + no); import "react";
  new Worker(new URL("d.js", import.meta.url)); new URL("./", import.meta.url);`;
const VITE = `const __vite__mapDeps=(i,m=__vite__mapDeps,d=(m.f||(m.f=["assets/a.css","./b.js"])))=>i.map(i=>d[i]);`;
const SVG = `<?xml-stylesheet href="a.css"?><svg xmlns="http://www.w3.org/2000/svg"><style>@font-face{src:url(b.woff)}</style>
  <use href="#own"/><image xlink:href="c.png"/><a href="/page"/></svg>`;
const MANIFEST =
  '\ufeff{"icons":[{"src":"a.png"},null,{"src":1}],"shortcuts":[{"url":"/no","icons":[{"src":"/b"}]}],"screenshots":[{"src":"/c"}]}';

test.each([
  ['text/javascript', '/x/m.js', SCRIPT, ['/x/a.js', '/b.js', '/x/c.js', '/x/d.js']],
  ['application/x-javascript', '/m.js', 'import "./a.js"; }', []],
  ['application/javascript', '/site/assets/chunks/m.js', VITE, ['/site/assets/a.css', '/site/assets/chunks/b.js']],
  ['image/svg+xml', '/m.svg', SVG, ['/a.css', '/b.woff', '/c.png']],
  ['application/manifest+json', '/m', MANIFEST, ['/a.png', '/b', '/c']],
  ['application/json', '/manifest.json?v=2', MANIFEST, ['/a.png', '/b', '/c']],
  ['application/octet-stream', '/site.webmanifest', 'null', []],
])('a body of %s at %s is read for assets, and only when they are wanted', async (type, path, body, paths) => {
  const url = `http://site.test${path}`;
  const reading = readAssets(body, { 'content-type': type }, url);
  expect([pathsOf(reading), needsOtherAssets(reading), reading.links.every(({ asset }) => asset)]).toEqual([
    paths,
    true,
    true,
  ]);
  const readers = await Promise.all([true, false].map((assets) => PageReader.create({ ...OFF, assets })));
  expect(readers.map((reader) => reader.needsBody(type, url))).toEqual([true, false]);
});

test('other JSON is not taken for a manifest', () => {
  expect(readAssets(MANIFEST, { 'content-type': 'application/json' })).toMatchObject({ kind: 'other', links: [] });
});

test('says when a page loads modules', () => {
  expect(
    ['module', 'text/javascript'].map((type) => read(`<script type=${type} src=a></script>`).loadsModules),
  ).toEqual([true, undefined]);
});
