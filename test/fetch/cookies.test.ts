import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CookieJar } from '../../src/fetch/cookies/cookie-jar.ts';
import { readCookiesFile } from '../../src/fetch/cookies/cookies-file.ts';
import { tempDir } from '../support/scratch.ts';
import { startSite } from '../support/site.ts';
import { newFetcher } from './rig.ts';

function fileWith(contents) {
  const path = join(tempDir(), 'cookies.txt');
  writeFileSync(path, contents);
  return path;
}

const FILE = [
  '# Netscape HTTP Cookie File',
  '',
  '.example.com\tTRUE\t/\tFALSE\t0\tsid\thush hush',
  '#HttpOnly_www.example.com\tFALSE\t/cart\tTRUE\t4102444800\tcart\t"7"',
  'www.example.com:8443\tFALSE\t/\tFALSE\t\tblank\t',
  'www.example.com\tFALSE\t/\tFALSE\t1000\told\tgone',
  '',
].join('\n');
const jarFrom = (contents) => new CookieJar(readCookiesFile(fileWith(contents)));

test.each([
  ['as it is', FILE],
  ['with a byte order mark and CRLF', `\ufeff${FILE.replaceAll('\n', '\r\n')}`],
  ['with bare CR', FILE.replaceAll('\n', '\r')],
  ['in UTF-16', Buffer.from(`\ufeff${FILE}`, 'utf16le')],
  ['in big-endian UTF-16', Buffer.from(`\ufeff${FILE}`, 'utf16le').swap16()],
  ['with spaces for tabs', FILE.replace('\t\t', '\t0\t').replaceAll('\t', '   ')],
  ['with every column quoted', FILE.replace(/[^\t\n]+/g, (column) => `"${column.replaceAll('"', '""')}"`)],
  ['with padding and lower case', FILE.replaceAll('\n', ' \t\n ').replaceAll('TRUE', 'true')],
])('reads a cookies.txt %s', (_, contents) => {
  const jar = jarFrom(contents);
  expect(jar.headerFor('https://www.example.com/cart/1', 'https')).toBe('cart="7"; blank=; sid=hush hush');
  expect(jar.headerFor('https://img.www.example.com/cart', 'https')).toBe('sid=hush hush');
  expect(jar.headerFor('https://badexample.com/', 'https')).toBeUndefined();
});

test.each([
  [`${FILE}sid=hush`, /^Line 7 of --cookies/],
  ['example.com\tFALSE\t/\tFALSE\tsoon\tsid\thush', /^Line 1 of --cookies/],
  ['[{"name": "sid", "value": "hush"}]', /JSON.*Netscape/],
  ['', /is empty/],
])('says what is wrong with a file, and nothing of what it holds', (contents, words) => {
  expect(() => jarFrom(contents)).toThrow(words);
  expect(() => jarFrom(contents)).not.toThrow(/hush/);
});

test('names a file that is missing', () => {
  expect(() => readCookiesFile(join(tempDir(), 'none.txt'))).toThrow(/none\.txt: there is no such file/);
});

test("sends the user's cookies by plain http only where allowed, also once a server has renewed them", () => {
  const jar = jarFrom(FILE);
  jar.store('https://example.com/', 'sid=renewed; Domain=example.com; Path=/\nlang=fi');
  expect(jar.headerFor('http://example.com/', 'https')).toBe('lang=fi');
  expect(jar.headerFor('http://example.com/', 'http')).toBe('sid=renewed; lang=fi');
});

test.each([
  ['a=1', 'https://www.shop.co.uk/dir/other', 'a=1'],
  ['a=1', 'https://www.shop.co.uk/directory', undefined],
  ['a=1; Path=/', 'https://shop.co.uk/', undefined],
  ['a=1; Path=/; Domain=.Shop.co.uk', 'https://img.shop.co.uk/', 'a=1'],
  ['a=1; Path=/; Domain=co.uk', 'https://other.co.uk/', undefined],
  ['a=1; Path=/; Domain=other.co.uk', 'https://other.co.uk/', undefined],
  ['a=1; Path=/; Secure', 'http://www.shop.co.uk/', undefined],
  ['a=1\nb=2\na=3', 'https://www.shop.co.uk/dir', 'a=3; b=2'],
  ['a=1\na=; Max-Age=0', 'https://www.shop.co.uk/dir', undefined],
  ['a=1\na=; Expires=Thu, 01 Jan 1970 00:00:00 GMT', 'https://www.shop.co.uk/dir', undefined],
  ['nameless', 'https://www.shop.co.uk/dir', 'nameless'],
])('after %j, sends %s the header %s', (setCookies, url, header) => {
  const jar = new CookieJar([]);
  jar.store('https://www.shop.co.uk/dir/page', setCookies);
  expect(jar.headerFor(url, 'https')).toBe(header);
});

test("keeps the user's cookies from a host that is not trusted, even by https", () => {
  expect(jarFrom(FILE).headerFor('https://example.com/', 'none')).toBeUndefined();
});

test("forgets the oldest cookies and sites, but never the user's", () => {
  const jar = jarFrom(FILE);
  for (let n = 0; n < 500; n++) jar.store('https://example.com/', `c${n}=1`);
  expect(jar.headerFor('https://example.com/', 'https')).toMatch(/^sid=hush hush; c320=1; .*c499=1$/);
  for (let n = 0; n < 5000; n++) jar.store(`https://site${n}.example/`, 'a=1');
  expect(jar.headerFor('https://example.com/', 'https')).toBe('sid=hush hush');
});

test('sends back what a server set, beside the cookies of the file and of a header', async () => {
  const site = await startSite(({ headers }) => ({ headers: { 'set-cookie': ['a=1', 'b=2'] }, body: headers.cookie }));
  const { get } = newFetcher({ cookiesFile: fileWith('127.0.0.1\tFALSE\t/\tFALSE\t0\tfile\t0') });
  await get(site.url());
  const { text } = await get(site.url(), { headers: [['Cookie', 'given=0']], trust: 'http' });
  expect(text).toBe('given=0; file=0; a=1; b=2');
});

test("keeps a session's cookies that came by https off plain http, unless a seed names the host so", () => {
  const jar = new CookieJar([]);
  jar.guardSession();
  jar.store('https://example.com/', 'sid=1');
  jar.store('http://example.com/', 'lang=fi');
  const headers = ['https', 'http'].map((trust) => jar.headerFor('http://example.com/', trust));
  expect(headers).toEqual(['lang=fi', 'sid=1; lang=fi']);
});

test('gives its changes by domain, for another jar to restore', () => {
  const [jar, next] = [new CookieJar([]), new CookieJar([])];
  jar.trackChanges();
  jar.store('https://www.example.com/', 'own=1\nwide=2; Domain=example.com');
  for (const [domain, packed] of jar.takeChanges()) next.restore(domain, packed);
  expect(next.headerFor('https://www.example.com/', 'none')).toBe('own=1; wide=2');
  jar.store('https://www.example.com/', 'own=; Max-Age=0');
  expect([...jar.takeChanges()]).toEqual([['www.example.com', '']]);
});
