import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FetchError } from '../../../src/fetch/fetch-error.ts';
import { keepsAlive } from '../../../src/fetch/message/response-head.ts';
import { ResponseParser } from '../../../src/fetch/message/response-parser.ts';
import { SEED } from '../../support/scratch.ts';

/** Feeds `text`, cut at `cuts`, and then closes the connection if the response has not ended. */
function parse(text, { cuts = [], method = 'GET', mayBeHeadless = false } = {}) {
  const seen = { body: '', usedBytes: 0 };
  const sink = {
    onHead: (head) => Object.assign(seen, head, { headers: { ...head.headers }, keepsAlive: keepsAlive(head) }),
    onData: (bytes) => (seen.body += bytes.toString('latin1')),
  };
  const parser = new ResponseParser(sink, method, mayBeHeadless);
  const ends = [...cuts.map((cut) => cut % (text.length + 1)).sort((a, b) => a - b), text.length];
  try {
    ends.forEach((end, n) => (seen.usedBytes += parser.write(Buffer.from(text.slice(ends[n - 1], end), 'latin1'))));
    if (!parser.isDone) parser.end();
    return seen;
  } catch (error) {
    if (!(error instanceof FetchError)) throw error;
    return { error: error.code };
  }
}

const OK = 'HTTP/1.1 200 OK\r\n';
const CHUNKED = `${OK}Transfer-Encoding: chunked\r\n\r\n`;
const withFields = (...lines) => `${OK}${lines.join('\r\n')}\r\n\r\nkelp`;

const READABLE = [
  ['mixed line ends', 'HTTP/1.1 200 OK\nA: 1\r\nB: 2\rC: 3\n\r\nkelp', { headers: { a: '1', b: '2', c: '3' } }],
  ['junk before the status line', '\r\n\r\n\xef\xbb\xbfHTTP/1.1 410 Gone\r\n\r\nkelp', { status: 410 }],
  ['a lower-case status line', 'http/1.1   404\r\n\r\nkelp', { status: 404, version: '1.1', reason: '' }],
  ['no status code', 'HTTP/1.1\r\n\r\nkelp', { status: 200 }],
  ['a status of no known class', 'HTTP/1.1 42 Odd\r\n\r\nkelp', { status: 42 }],
  ['an error that is only a status line', 'HTTP/1.0 403 Forbidden', { status: 403, body: '' }],
  ['no version', 'HTTP 503 Busy\r\n\r\nkelp', { status: 503, version: '1.0' }],
  ['a later version', 'HTTP/2.0 200 OK\r\nContent-Length: 4\r\n\r\nkelp', { keepsAlive: true }],
  ['lines that are no fields', withFields('oops', ' tail', ': x', 'a b: c', 'A \t: 1'), { headers: { a: '1' } }],
  ['folded values', withFields('A:', ' one', '\t two '), { headers: { a: 'one two' } }],
  ['controls in a value', withFields('A: x\0y\x01z'), { headers: { a: 'x y\x01z' } }],
  ['a value that ends in 0xA0', withFields('A: voil\xc3\xa0'), { headers: { a: 'voil\xc3\xa0' } }],
  ['names that objects have', withFields('Constructor: a'), { headers: { constructor: 'a' } }],
  ['repeated lists', withFields('A: 1', 'a: 2'), { headers: { a: '1, 2' } }],
  ['repeated cookies', withFields('Set-Cookie: a', 'Set-Cookie: b'), { headers: { 'set-cookie': 'a\nb' } }],
  ['a repeated Location', withFields('Location: /a,b', 'Location: /a,b'), { headers: { location: '/a,b' } }],
  ['two content types', withFields('Content-Type: a/b', 'Content-Type: c/d'), { headers: { 'content-type': 'c/d' } }],
  [
    'a content type repeated without its charset',
    withFields('Content-Type: a/b; charset=koi8-r', 'Content-Type: A/B', 'Content-Type: */*'),
    { headers: { 'content-type': 'a/b; charset=koi8-r' } },
  ],
  ['equal lengths in a list', withFields('Content-Length: 4, 4', 'Content-Length: 4'), { framing: 4 }],
  ['a length that is no number', withFields('Content-Length: -2'), { framing: 'close', keepsAlive: false }],
  ['bytes after the body', `${withFields('Content-Length: 4')}\r\n`, { usedBytes: 42 }],
  ['interim responses', `HTTP/1.1 102 Wait\r\n\r\nHTTP/1.1 103\nContent-Length: 9\n\n${withFields('A: 1')}`, {}],
  ['250 KB of headers', withFields(`A: ${'a'.repeat(250_000)}`), {}],
  ['chunk extensions, padding and trailers', `${CHUNKED}001;a="b"\r\nk\r\n3  \nelp\n0\r\nA: 1\r\n\r\n`, {}],
  ['a close after the last chunk', `${CHUNKED}4\r\nkelp\r\n0\r\n`, {}],
  ['chunks with two lengths', `${OK}Content-Length: 1, 2\r\nTransfer-Encoding: Chunked\r\n\r\n4\nkelp\n0\n\n`, {}],
  ['HTTP/1.0 that claims chunks', 'HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nkelp', {}],
  ['HTTP/1.0 kept alive', 'HTTP/1.0 200 OK\nConnection: Keep-Alive\nContent-Length: 4\n\nkelp', { keepsAlive: true }],
  ['a wish to close', withFields('Connection: upgrade, Close', 'Content-Length: 4'), { keepsAlive: false }],
  ['a 204 with a length', 'HTTP/1.1 204 None\r\nContent-Length: 7\r\n\r\n', { body: '', keepsAlive: true }],
  ['a 304 with chunks', 'HTTP/1.1 304 Same\r\nTransfer-Encoding: chunked\r\n\r\n', { body: '', keepsAlive: true }],
  ['a redirect with no blank line', 'HTTP/1.1 301 Moved\r\nLocation: /b\r\n', { body: '', status: 301 }],
];

const UNREADABLE = [
  ['silence', '', 'connection'],
  ['half a head', `${OK}Content-Type: text/html\r\n`, 'connection'],
  ['half a Location', 'HTTP/1.1 301 Moved\r\nLocation: /ha', 'connection'],
  ['only an interim response', 'HTTP/1.1 100 Continue\r\n\r\n', 'connection'],
  ['a short body', withFields('Content-Length: 5'), 'connection'],
  ['no last chunk', `${CHUNKED}4\r\nkelp\r\n`, 'connection'],
  ['another protocol', '220 mail ready\r\n', 'protocol'],
  ['a status beyond reason', 'HTTP/1.1 20000000000 OK\r\n\r\n', 'protocol'],
  ['lengths that differ', withFields('Content-Length: 4', 'Content-Length: 3'), 'protocol'],
  ['redirects that differ', 'HTTP/1.1 302 Found\r\nLocation: /a\r\nLocation: /b\r\n\r\n', 'protocol'],
  ['a chunk size with a prefix', `${CHUNKED}0x4\r\nkelp\r\n0\r\n\r\n`, 'protocol'],
  ['a chunk size beyond reason', `${CHUNKED}${'f'.repeat(20)}\r\n`, 'protocol'],
  ['an overlong chunk', `${CHUNKED}3\r\nkelp\r\n0\r\n\r\n`, 'protocol'],
  ['an endless head', OK + 'A: b\r\n'.repeat(50_000), 'protocol'],
  ['endless interim responses', 'HTTP/1.1 100 Continue\r\n\r\n'.repeat(20_000), 'protocol'],
  ['an endless chunk line', `${CHUNKED}1;${'x'.repeat(20_000)}`, 'protocol'],
  ['endless trailers', `${CHUNKED}0\r\n${'A: b\r\n'.repeat(60_000)}`, 'protocol'],
];

test.each(READABLE)('reads %s', (_, text, expected) => {
  const seen = parse(text);
  for (const [key, value] of Object.entries({ body: 'kelp', ...expected })) expect(seen[key], key).toEqual(value);
});

test.each(UNREADABLE)('refuses %s', (_, text, error) => expect(parse(text)).toEqual({ error }));

test('expects no body after HEAD', () => {
  expect(parse(`${OK}Content-Length: 9\r\n\r\n`, { method: 'HEAD' })).toMatchObject({ body: '', keepsAlive: true });
});

test('takes an answer with no head as a page, where that is allowed', () => {
  expect(parse('<h1>Since 1991</h1>', { mayBeHeadless: true })).toMatchObject({
    status: 200,
    body: '<h1>Since 1991</h1>',
  });
});

const cuts = fc.array(fc.nat(), { maxLength: 12 });

test('gives the same result however damaged bytes are split, and throws nothing but its own errors', () => {
  const samples = [...READABLE, ...UNREADABLE].map(([, text]) => text).filter((text) => text.length < 1000);
  const insert = fc.oneof(fc.constantFrom('\r', '\n', ' ', '\0', ':', '0', ''), fc.string({ unit: 'binary-ascii' }));
  const edits = fc.array(fc.tuple(fc.nat(120), fc.nat(3), insert), { maxLength: 3 });
  const property = fc.property(
    fc.constantFrom(...samples),
    edits,
    cuts,
    fc.boolean(),
    (sample, edits, cuts, mayBeHeadless) => {
      const text = edits.reduce((text, [at, gone, added]) => text.slice(0, at) + added + text.slice(at + gone), sample);
      expect(parse(text, { cuts, mayBeHeadless })).toEqual(parse(text, { mayBeHeadless }));
    },
  );
  fc.assert(property, { seed: SEED, numRuns: 3000 });
});

test('gives back any chunks joined, and never takes a part of them for the whole', () => {
  const chunks = fc.array(fc.string({ unit: 'binary-ascii', minLength: 1, maxLength: 40 }));
  const property = fc.property(chunks, cuts, fc.nat(), (chunks, cuts, cut) => {
    const start = CHUNKED + chunks.map((chunk) => `${chunk.length.toString(16)}\r\n${chunk}\r\n`).join('');
    expect(parse(`${start}0\r\n\r\n`, { cuts }).body).toBe(chunks.join(''));
    expect(parse(start.slice(0, cut % (start.length + 1)))).toEqual({ error: 'connection' });
  });
  fc.assert(property, { seed: SEED, numRuns: 500 });
});
