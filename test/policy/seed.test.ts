import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseSeed } from '../../src/policy/seed.ts';
import { SEED } from '../support/scratch.ts';

it.each([
  ['shop.test', 'https://shop.test/'],
  ['HTTP://Shop.Test:80/A b#top', 'http://shop.test/A%20b'],
  ['localhost', 'https://localhost/'],
  ['wiki:8443/start', 'https://wiki:8443/start'],
  ['//shop.test/a', 'https://shop.test/a'],
  ['10.1.2.3', 'https://10.1.2.3/'],
  ['[::1]:81', 'https://[::1]:81/'],
  ['bücher.test', 'https://xn--bcher-kva.test/'],
  ['shop.test/?back=http://a.test', 'https://shop.test/?back=http://a.test'],
  ['\u00a0\u200bhttps://shop.test/a\u200e ', 'https://shop.test/a'],
  ['<https://shop.test/a>', 'https://shop.test/a'],
  ['“shop.test/a”', 'https://shop.test/a'],
])('reads %j as %s', (text, url) => expect(parseSeed(text).url).toBe(url));

it('lets only a loopback seed that has no scheme fall back to http', () => {
  const local = ['localhost:3000', 'app.localhost', '127.0.0.2:81/a', '[::1]:81'];
  const others = ['https://localhost/', 'shop.test:81', 'localhost.shop.test', '10.0.0.1'];
  expect([...local, ...others].filter((text) => parseSeed(text).mayBeHttp)).toEqual(local);
});

it.each([
  ['ann:s%40fe@shop.test/a', 'ann:s@fe'],
  ['https://ann:100%@shop.test/a', 'ann:100%'],
  ['https://token@shop.test/a', 'token:'],
])('takes the credentials out of %s', (text, credentials) =>
  expect(parseSeed(text)).toEqual({ url: 'https://shop.test/a', credentials }),
);

it.each([
  [' ', /empty/],
  ['ftp://files.test/', /scheme ftp:/],
  ['htps://shop.test/', /scheme htps:/],
  ['mailto:ann@shop.test', /scheme mailto:/],
  ['ann@shop.test', /e-mail/],
  ['./site/index.html', /path/],
  ['C:\\sites\\list', /path/],
  ['sites.csv', /--seeds/],
  ['URL', /not a URL/],
  ['3.14', /number/],
  ['http//shop.test', /must start with/],
  ['https://https://shop.test', /must start with/],
  ['https://two words/', /host name/],
  ['a.test,b.test', /host name/],
  ['https://shop.test:99999/', /port/],
  ['https://shop.test/a\tb', /tab/],
  [`https://shop.test/${'a'.repeat(4096)}`, /4,096/],
  [`https://shop.test/${'é'.repeat(1000)}`, /4,096/],
])('refuses %j with its cause', (text, cause) => expect(parseSeed(text).problem).toMatch(cause));

it('never repeats a password or a control character', () => {
  const before = fc.constantFrom('', 'ftp://', 'https://', 'see https://', '"http://', 'a b ', 'x,y:z,http://');
  fc.assert(
    fc.property(before, fc.string({ unit: 'binary-ascii' }), fc.string(), (start, more, host) => {
      const { problem = '' } = parseSeed(`${start}ann:hunter2${more}@${host}`);
      expect(problem).not.toMatch(/hunter2|\p{Cc}/u);
    }),
    { seed: SEED, numRuns: 2000 },
  );
});

it('accepts its own result unchanged', () =>
  fc.assert(
    fc.property(fc.webUrl({ withQueryParameters: true, withFragments: true }), (text) => {
      const { url } = parseSeed(text);
      expect(url).toBe(new URL(text).href.replace(/#.*/, ''));
      expect(parseSeed(url)).toEqual({ url });
    }),
    { seed: SEED },
  ));
