import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { linksTo, startSite } from '../support/site.ts';
import { crawled, numbered } from '../support/web.ts';

const PATHS = numbered(120);
const pageAt = (path) => `<title>${path}</title>${`${path} `.repeat(PATHS.indexOf(path) ** 2)}`;

function startSiteOfAllSizes() {
  const answerAt = (path, n) =>
    n % 2
      ? pageAt(path)
      : { headers: { 'content-type': 'text/html', 'content-encoding': 'gzip' }, body: gzipSync(pageAt(path)) };
  return startSite({
    '/': linksTo(...PATHS),
    ...Object.fromEntries(PATHS.map((path, n) => [path, answerAt(path, n)])),
  });
}

test('reads each page from its own bytes, though bodies share memory', async () => {
  const site = await startSiteOfAllSizes();
  const { at } = await crawled({ seeds: site.url(), text: true, warc: true });
  for (const path of PATHS) {
    const digest = `sha1:${createHash('sha1').update(pageAt(path)).digest('hex')}`;
    expect(at[path]).toMatchObject({
      digest,
      text: pageAt(path)
        .replace(/<\/?title>/g, ' ')
        .trim(),
    });
  }
});

test('lets a handler keep a body after its page is done', async () => {
  const site = await startSiteOfAllSizes();
  const bodies = new Map();
  await crawled({ seeds: site.url(), onPage: ({ url, body }) => void bodies.set(url, body) });
  for (const path of PATHS) expect(String(bodies.get(site.url(path)))).toBe(pageAt(path));
});
