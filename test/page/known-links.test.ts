import fc from 'fast-check';
import { expect, test } from 'vitest';
import { KnownLinks } from '../../src/page/known-links.js';
import { PageReader } from '../../src/page/reader.js';
import { ReadingThreads } from '../../src/page/threads/reading-threads.js';
import { OFF, RUNS } from './read.js';

const known = KnownLinks.create();
const settings = { ...OFF, knownLinks: known.memory };
const reader = await PageReader.create(settings);

const sourceOf = (url, html, linkDepth) => ({
  url,
  headers: { 'content-type': 'text/html' },
  body: Buffer.from(html),
  linkDepth,
});
const anchors = (hrefs) => hrefs.map((href) => `<a href="${href}">`).join('');
const urlsOf = ({ links }) => links.map(({ url }) => url);

const PAGES = ['http://a.test', 'https://a.test', 'http://a.test:81', 'http://b.test'].flatMap((origin) =>
  ['/', '/x', '/d/', '/d/x', '/d/y?q=/e/', '/d/e/x', '/d/x#/route/'].map((path) => origin + path),
);
const HREFS =
  `x x#top ./x ../x . /x /d/x e/x //b.test/x \\x /\\b.test/x ?q x?q #top #/route http:x http:?q HTTP:?q http: https:?q
  http:/x http://a.test/x https://a.test/x HTTP://a.test/x mailto:x`.split(/\s+/);

test('leaves out only links that an exact set has at that depth or less, whatever is queued, dropped or lost', () => {
  const page = fc.record({
    url: fc.constantFrom(...PAGES.slice(0, 7), ...PAGES),
    hrefs: fc.array(fc.constantFrom('', ...HREFS), { maxLength: 8 }),
    base: fc.constantFrom('', '', '', '', '<base href="/other/">'),
    isBaseFirst: fc.boolean(),
    depth: fc.constantFrom(1, 2, 2, 3, 63, 64, 65, 200),
    fate: fc.constantFrom('queued', 'queued', 'queued', 'queued', 'dropped', 'lease lost'),
  });
  let leftOut = 0;
  const check = (pages) => {
    const depths = new Map();
    known.clear();
    for (const { url, hrefs, base, isBaseFirst, depth, fate } of pages) {
      const html = isBaseFirst ? base + anchors(hrefs) : anchors(hrefs) + base;
      const all = urlsOf(reader.read(sourceOf(url, html)));
      const reading = reader.read(sourceOf(url, html, depth));
      expect(all).toEqual(expect.arrayContaining(urlsOf(reading)));
      for (const missing of all.filter((link) => !urlsOf(reading).includes(link))) {
        expect(depths.get(missing)).toBeLessThanOrEqual(depth);
        leftOut++;
      }
      if (fate === 'queued') {
        known.add(reading.links, depth);
        for (const link of urlsOf(reading)) depths.set(link, Math.min(depth, depths.get(link) ?? Infinity));
      } else if (fate === 'lease lost') {
        known.clear();
        depths.clear();
      }
    }
  };
  fc.assert(fc.property(fc.array(page, { minLength: 10, maxLength: 40 }), check), {
    ...RUNS,
    numRuns: RUNS.numRuns / 4,
  });
  expect(leftOut).toBeGreaterThan(RUNS.numRuns / 10);
});

test('takes no new link for a known one when the table is full', () => {
  const html = (first) => anchors(Array.from({ length: 300_000 }, (_, n) => `/${first + n}`));
  known.clear();
  known.add(reader.read(sourceOf(PAGES[0], html(0), 1)).links, 1);
  expect(reader.read(sourceOf(PAGES[0], html(300_000), 1)).links).toHaveLength(300_000);
  expect(reader.read(sourceOf(PAGES[0], html(0), 1)).links.length).toBeLessThan(150_000);
});

test('gives another crawl other fingerprints, so that no site can work them out', async () => {
  const other = await PageReader.create({ ...OFF, knownLinks: KnownLinks.create().memory });
  known.clear();
  const [ours, theirs] = [reader, other].map(
    (each) => each.read(sourceOf(PAGES[0], anchors(['x']), 1)).links[0].fingerprint,
  );
  expect(ours.check).not.toBe(theirs.check);
});

test('is shared with the threads that read', async () => {
  const threads = await ReadingThreads.create({ ...settings, select: { title: 'title' } });
  try {
    known.clear();
    known.add((await threads.read(sourceOf('http://a.test/d/one', anchors(['x', '/y']), 2))).links, 2);
    const next = sourceOf('http://a.test/d/two', anchors(['x', 'new', '/y']), 2);
    expect([await threads.read(next), reader.read(next)].map(urlsOf)).toEqual(Array(2).fill(['http://a.test/d/new']));
  } finally {
    threads.close();
  }
});
