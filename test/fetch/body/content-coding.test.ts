import { createHash, randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { brotliCompressSync, constants, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { codingsOf, decode } from '../../../src/fetch/body/content-coding.ts';
import { collect, SEED } from '../../support/scratch.ts';
import { bytesOf, fetchBytes, newFetcher, pour, rawServer, reply } from '../rig.ts';

const brotli = (bytes) => brotliCompressSync(bytes, { params: { [constants.BROTLI_PARAM_QUALITY]: 2 } });
const PAGE = `<html>${'<p>Tide tables'.repeat(30)}`;
const LARGE = `<html>${randomBytes(400_000).toString('hex')}`;
const coded = (coding, body) => reply(body, `Content-Encoding: ${coding}`);
const namedGzip = (text) =>
  bytesOf('\x1f\x8b\x08\x1e\0\0\0\0\0\x03\x02\0abname\0note\0cc', gzipSync(text).subarray(10));

const FORMS = [
  ['gzip', 'gzip', gzipSync],
  ['x-gzip in capitals', 'X-GZIP', gzipSync],
  ['gzip with every optional field', 'gzip', namedGzip],
  ['gzip in two members', 'gzip', (text) => bytesOf(gzipSync(text.slice(0, 9)), gzipSync(text.slice(9)))],
  ['gzip with no trailer', 'gzip', (text) => gzipSync(text).subarray(0, -8)],
  ['gzip with a wrong checksum', 'gzip', (text) => bytesOf(gzipSync(text).subarray(0, -8), '12345678')],
  ['gzip with text after it', 'gzip', (text) => bytesOf(gzipSync(text), 'served by node 7')],
  ['deflate', 'deflate', deflateSync],
  ['bare deflate', 'deflate', deflateRawSync],
  ['bare deflate with text after it', 'deflate', (text) => bytesOf(deflateRawSync(text), '\r\n')],
  ['br', 'br', brotli],
  ['br with text after it', 'br', (text) => bytesOf(brotli(text), '\r\n')],
  ['three codings', 'br, identity,deflate , gzip', (text) => gzipSync(deflateSync(brotli(text)))],
  ['gzip labelled deflate', 'deflate', gzipSync],
  ['deflate labelled gzip', 'gzip', deflateSync],
  ['gzip labelled twice', 'gzip, gzip', gzipSync],
  ['plain markup labelled br', 'br', bytesOf],
  ['a label that names no coding', 'binary', bytesOf],
];

test.each(FORMS)('decodes %s, small and large', async (_, label, encode) => {
  for (const text of [PAGE, LARGE]) {
    const result = await fetchBytes(coded(label, encode(text)));
    const digest = `sha1:${createHash('sha1').update(text).digest('hex')}`;
    expect(result).toMatchObject({ kind: 'response', bytes: text.length, digest });
    expect(result.text === text).toBe(true);
  }
});

test('decodes the same however the bytes are split', async () => {
  const property = fc.asyncProperty(fc.constantFrom(...FORMS), fc.integer({ min: 1, max: 40 }), async (form, size) => {
    const bytes = form[2](PAGE);
    const pieces = Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
      bytes.subarray(n * size, n * size + size),
    );
    expect(String(Buffer.concat(await collect(decode(codingsOf(form[1]), Readable.from(pieces), false))))).toBe(PAGE);
  });
  await fc.assert(property, { seed: SEED, numRuns: 200 });
});

test.each(['gzip', 'deflate', 'br', 'gzip, br'])('takes an empty body labelled %s as empty', async (label) => {
  const empty = `HTTP/1.1 200 OK\r\nContent-Encoding: ${label}\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n`;
  expect(await fetchBytes(empty)).toMatchObject({ bytes: 0, text: '' });
});

test.each([
  ['gzip', gzipSync],
  ['deflate', deflateSync],
  ['br', brotli],
])('takes a %s stream that stops early as cut short, unless its length was stated', async (label, encode) => {
  const half = encode(LARGE).subarray(0, 200_000);
  const unframed = bytesOf(`HTTP/1.1 200 OK\r\nContent-Encoding: ${label}\r\n\r\n`, half);
  expect(await fetchBytes(unframed)).toMatchObject({ kind: 'failure', code: 'connection' });
  const { text } = await fetchBytes(coded(label, half));
  expect(text.length > 100_000 && LARGE.startsWith(text)).toBe(true);
});

test.each([
  ['gzip', bytesOf(gzipSync(PAGE).subarray(0, 10), '\xff'.repeat(30))],
  ['gzip', 'not compressed'],
  ['deflate', '\xff'.repeat(30)],
  ['br', '\xff'.repeat(30)],
  ['zstd', '\x28\xb5\x2f\xfd'],
  ['gzip,'.repeat(50), gzipSync(PAGE)],
])('fails a body that cannot be decoded as %s', async (label, body) => {
  expect(await fetchBytes(coded(label, body))).toMatchObject({ kind: 'failure', code: 'protocol' });
});

test.each([
  ['gzip', (bytes) => gzipSync(bytes)],
  ['br', brotli],
  ['gzip, gzip', (bytes) => gzipSync(gzipSync(bytes))],
])('stops a %s bomb at the size limit', async (label, encode) => {
  const result = await fetchBytes(coded(label, encode(Buffer.alloc(30e6))), { use: 'count' }, { maxBytes: 3e6 });
  expect(result).toMatchObject({ code: 'too-large', message: expect.stringContaining('--max-size') });
});

test('stops endless bytes after a compressed stream, which decode to nothing', async () => {
  const { url } = await rawServer(({ socket }) => {
    socket.write(bytesOf('HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n', gzipSync(PAGE)));
    pour(socket, Buffer.alloc(65_536));
  });
  const { get } = newFetcher({ maxBytes: 1e6 });
  for (const use of ['keep', { prefixBytes: 9000 }]) expect((await get(url, { use })).code).toBe('too-large');
});

test('keeps a prefix of what is decoded', async () => {
  const result = await fetchBytes(coded('gzip', gzipSync(LARGE)), { use: { prefixBytes: 1000 } });
  expect(result).toMatchObject({ text: LARGE.slice(0, 1000), bytes: 1000, digest: undefined });
});
