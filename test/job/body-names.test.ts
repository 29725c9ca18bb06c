import fc from 'fast-check';
import { expect, it } from 'vitest';
import { BodyNames, baseNameOfUrl } from '../../src/job/export/bodies/body-names.ts';
import { SEED } from '../support/scratch.ts';

function namesFor(files) {
  const names = new BodyNames();
  try {
    return files.map(([path, type]) => names.claim(`http://a${path}`, baseNameOfUrl(`http://a${path}`, type)));
  } finally {
    names.close();
  }
}

it.each([
  ['/', 'text/html', 'a/index.html'],
  ['/Guide/old.htm', 'text/html', 'a/guide/old.html'],
  ['/list.php?page=2', 'text/html', 'a/list.php_page_2.html'],
  ['/#/prices', 'text/html', 'a/index_prices.html'],
  ['/lost.pdf', 'text/html', 'a/lost.pdf.html'],
  ['/site.css?v=3', 'text/css', 'a/site_v_3.css'],
  ['/app.js', 'application/x-javascript', 'a/app.js'],
  ['/photo.JPEG', 'image/jpeg', 'a/photo.jpeg'],
  ['/photo.jpg', 'image/webp', 'a/photo.jpg.webp'],
  ['/src.tar.gz', 'application/octet-stream', 'a/src.tar.gz'],
  ['/prices.csv', 'text/plain', 'a/prices.csv'],
  ['/prices.csv', 'application/vnd.ms-excel', 'a/prices.csv'],
  ['/letter.docx', 'application/zip', 'a/letter.docx'],
  ['/fares.xlsx', 'application/vnd.ms-excel', 'a/fares.xlsx'],
  ['/letter.docx', 'application/msword', 'a/letter.docx'],
  ['/talk.pptx', 'application/vnd.ms-powerpoint', 'a/talk.pptx'],
  ['/src.tar.gz', 'application/x-tar', 'a/src.tar.gz'],
  ['/feed.xml', 'application/rss+xml', 'a/feed.xml'],
  ['/menu.php', 'application/javascript', 'a/menu.php.js'],
  ['/lib@3.6.0', 'application/javascript', 'a/lib_3.6.0.js'],
  ['/README', 'text/plain', 'a/readme.txt'],
  ['/source.html', 'text/plain', 'a/source.html.txt'],
  ['/get.php', 'application/octet-stream', 'a/get.php.bin'],
  ['/.htaccess', undefined, 'a/_htaccess.bin'],
])('names %s of type %s %s', (path, type, name) => expect(namesFor([[path, type]])).toEqual([name]));

it('never gives one name to two files, or to a file and a folder', () => {
  const segment = fc.constantFrom('a', 'A', 'a.html', 'a.html_', 'a.pdf', '', 'index.html', '..%2f', 'con', 'a?b');
  const path = fc.array(segment, { minLength: 1, maxLength: 3 }).map((segments) => `/${segments.join('/')}`);
  const files = fc.array(fc.tuple(path, fc.constantFrom('text/html', 'application/pdf', undefined)), {
    size: 'medium',
  });
  const property = fc.property(files, (given) => {
    const names = namesFor(given);
    expect(new Set(names).size).toBe(given.length);
    for (const name of names) {
      expect(name).toMatch(/^a(?:\/\w[\w.-]*)+$/);
      expect(names.filter((other) => other.startsWith(`${name}/`))).toEqual([]);
    }
  });
  fc.assert(property, { seed: SEED, numRuns: 60 });
});
