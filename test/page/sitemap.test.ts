import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { readSitemap, SITEMAP_MAX_BYTES } from '../../src/page/sitemap/sitemap.ts';
import { collect, SEED } from '../support/scratch.ts';

const SITE = 'https://site.test';
const urlset = (...locs) => `<urlset>${locs.map((loc) => `<url><loc>${loc}</loc></url>\n`).join('')}</urlset>`;
const numbered = (count) => Array.from({ length: count }, (_, n) => `${SITE}/page-${n}.html`);

function streamOf(content, size = 65_536) {
  const bytes = Buffer.from(content);
  const count = Math.ceil(bytes.length / size);
  return Readable.from(Array.from({ length: count }, (_, n) => bytes.subarray(n * size, (n + 1) * size)));
}
const batchesOf = (stream) => collect(readSitemap(stream, `${SITE}/maps/main.xml`));
const urlsIn = async (content, size) => (await batchesOf(streamOf(content, size))).flat().map(({ url }) => url);

const [A, B] = [`${SITE}/a?x=1&y=2`, `${SITE}/caf%C3%A9`];
const PLAIN = urlset(`${SITE}/a?x=1&amp;y=2`, `${SITE}/café`);

it.each(
  Object.entries({
    'a urlset': PLAIN,
    gzip: gzipSync(PLAIN),
    'gzip twice over': gzipSync(gzipSync(PLAIN)),
    'gzip with bytes after it': Buffer.concat([gzipSync(PLAIN), Buffer.alloc(9)]),
    'UTF-16': Buffer.from(`\ufeff${PLAIN}`, 'utf16le'),
    'big-endian UTF-16 with no mark': Buffer.from(PLAIN, 'utf16le').swap16(),
    'a declared Latin-1': Buffer.from(`<?xml version="1.0" encoding="ISO-8859-1"?>${PLAIN}`, 'latin1'),
    'UTF-8 that claims to be UTF-16': `<?xml version="1.0" encoding="utf-16"?>${PLAIN}`,
    "a script's warning first": `Notice: <b>undefined index</b><br>\n${PLAIN}`,
    'CDATA, blanks and a bare ampersand': urlset(`\n ${A}\n`, ` <![CDATA[ ${B} ]]>`),
    'relative locations': urlset('/a?x=1&#38;y=2#part', '../café'),
    'credentials and other schemes': urlset(A.replace('//', '//u:p@'), 'ftp://site.test/', '', 'http://', B),
    'tags never closed': `<urlset><URL><LOC>${A}<url><loc>${B}<lastmod>2020`,
    'a namespace prefix': PLAIN.replace(/<(\/?)/g, '<$1s:'),
    extensions: `<urlset><url><i:image><i:loc>/i.png</i:loc></i:image><loc>${A}</loc><x:link href="/de"/></url>
      <url><loc>${B}</loc><image xmlns="urn:i"><loc>/j.png</loc></image></url><!-- <url><loc>/old</loc></url> -->`,
    text: `\ufeff${A}\r\n\r\nnot a URL\r  ${SITE}/café`,
    RSS: `<rss><channel><link>/home</link><image><url>${SITE}/logo</url></image>
      <item><guid>${SITE}/?p=1</guid><link>${A}</link><atom:link href="/self"/></item>
      <item><guid>${B}</guid></item><item><guid>tag-17</guid></item></channel></rss>`,
    RDF: `<rdf:RDF><channel/><item><link>${A}</link></item><item rdf:about="${B}"/></rdf:RDF>`,
    Atom: `<feed xml:base="/"><link href="/home"/><entry><link rel="edit" href="/e"/><link href="a?x=1&amp;y=2"/>
      <source><link href="/origin"/></source></entry><entry><link rel="alternate" href="café"/></entry></feed>`,
  }),
)('reads %s, however it arrives', async (_, content) => {
  for (const size of [1, 7, 65_536]) expect(await urlsIn(content, size)).toEqual([A, B]);
});

it('tells the sitemaps of an index from pages', async () => {
  const index = '<sitemapindex><sitemap><loc>part.xml</loc></sitemap></sitemapindex>';
  expect(await batchesOf(streamOf(index))).toEqual([[{ url: `${SITE}/maps/part.xml`, isSitemap: true }]]);
  expect(await batchesOf(streamOf(urlset(A)))).toEqual([[{ url: A, isSitemap: false }]]);
});

it('finds nothing in an error page or an empty body', async () => {
  expect(await urlsIn(`<!doctype html><link href="${A}"><p>Try\n${B}\n<a href="${A}">this</a>`)).toEqual([]);
  expect(await urlsIn('')).toEqual([]);
});

it('gives a large sitemap in batches', async () => {
  const batches = await batchesOf(streamOf(gzipSync(urlset(...numbered(4500)))));
  expect(batches.map(({ length }) => length)).toEqual([1000, 1000, 1000, 1000, 500]);
  expect(batches.flat().map(({ url }) => url)).toEqual(numbered(4500));
});

it('gives only whole URLs, wherever the content is cut', async () => {
  const urls = numbered(300);
  const forms = [Buffer.from(urlset(...urls)), gzipSync(urlset(...urls)), gzipSync(urls.join('\n'))];
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...forms), fc.integer({ min: 400, max: 1000 }), async (bytes, share) => {
      const found = await urlsIn(bytes.subarray(0, Math.floor((bytes.length * share) / 1000)));
      expect(found.length).toBeGreaterThan(0);
      expect(found).toEqual(urls.slice(0, found.length));
    }),
    { seed: SEED, numRuns: 200 },
  );
});

it('never throws for damaged bytes', () =>
  fc.assert(
    fc.asyncProperty(fc.boolean(), fc.array(fc.tuple(fc.nat(), fc.nat(255))), async (isZipped, changes) => {
      const bytes = isZipped ? gzipSync(PLAIN) : Buffer.from(PLAIN);
      for (const [at, byte] of changes) bytes[at % bytes.length] = byte;
      for (const url of await urlsIn(bytes, 16)) expect(url).toMatch(/^https?:\/\//);
    }),
    { seed: SEED, numRuns: 300 },
  ));

it('stops at the size limit, and lets go of the stream', async () => {
  const filler = gzipSync(`${'-'.repeat(1024 * 1024 - 1)}\n`);
  let sentBytes = 0;
  function* endless() {
    yield gzipSync(`${A}\n`);
    for (; ; sentBytes += 1024 * 1024) yield filler;
  }
  const stream = Readable.from(endless(), { highWaterMark: 1 });
  expect(await batchesOf(stream)).toEqual([[{ url: A, isSitemap: false }]]);
  expect(sentBytes).toBeLessThan(SITEMAP_MAX_BYTES * 1.1);
  expect(stream.destroyed).toBe(true);
});

it('passes on a failure of the stream, so that the sitemap can be asked for again', async () => {
  function* broken() {
    yield gzipSync(PLAIN).subarray(0, 30);
    throw new Error('connection reset');
  }
  await expect(batchesOf(Readable.from(broken()))).rejects.toThrow('connection reset');
});
