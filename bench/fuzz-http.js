// Throws damaged responses at the fetcher over loopback, and fails on a hang, a crash, a result that depends on how
// the bytes were split, or an undamaged response that is read wrongly. Where Node's strict parser also takes a
// response, the two must agree on its status and body.
// Usage: node bench/fuzz-http.js [SECONDS] [SEED]
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { get } from 'node:http';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { buffer } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { Fetcher } from '../dist/fetch/fetcher.js';

const [seconds = 60, seed = Date.now() % 1e9] = process.argv.slice(2).map(Number);

const CODINGS = [
  ['identity', (bytes) => bytes],
  ['gzip', gzipSync],
  ['deflate', deflateSync],
  ['deflate', deflateRawSync],
  ['br', brotliCompressSync],
  ['deflate, gzip', (bytes) => gzipSync(deflateSync(bytes))],
];
const chunk = (text) => `${text.length.toString(16)}\r\n${text}\r\n`;
const FRAMINGS = [
  (body) => `Content-Length: ${body.length}\r\n\r\n${body}`,
  (body) => `Transfer-Encoding: chunked\r\n\r\n${(body.match(/.{1,23}/gs) ?? []).map(chunk).join('')}0\r\n\r\n`,
  (body) => `\r\n${body}`,
];
const STARTS = ['HTTP/1.1 200 OK\r\n', 'HTTP/1.1 404\n', 'HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200 OK\r\n'];
const FIELDS = ['A: b\r\n', ' folded\r\n', 'no colon\r\n', 'Set-Cookie: a=b; Path=/x\r\n', 'Location: /a\r\n'];
const DAMAGE = [
  '',
  '\r',
  '\n',
  '\r\n',
  ' ',
  '\0',
  ':',
  ';',
  ',',
  '0',
  'f',
  '\xff',
  'HTTP/1.1 ',
  'Content-Length: 3\r\n',
];

const cases = fc.record({
  start: fc.constantFrom(...STARTS),
  fields: fc.array(fc.constantFrom(...FIELDS), { maxLength: 3 }),
  coding: fc.constantFrom(...CODINGS),
  frame: fc.constantFrom(...FRAMINGS),
  body: fc.uint8Array({ maxLength: 200, size: 'max' }).map((bytes) => Buffer.from(bytes)),
  edits: fc.array(fc.tuple(fc.nat(), fc.nat(4), fc.constantFrom(...DAMAGE)), { maxLength: 3 }),
  cuts: fc.array(fc.nat(), { maxLength: 6 }),
});

let pieces = [];
async function answer(socket) {
  for (const piece of pieces) {
    socket.write(piece, 'latin1');
    await nextTurn();
  }
  socket.end();
}
const server = createServer({ noDelay: true }, (socket) => {
  socket.on('error', () => {}).once('data', () => void answer(socket));
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const url = `http://127.0.0.1:${server.address().port}/`;
process.env.no_proxy = '*';

async function readByDragline() {
  const limits = { idleTimeoutMs: 5000, timeoutMs: 5000, maxBytes: 1e6 };
  const fetcher = new Fetcher({ ...limits, userAgent: 'fuzz', insecure: false, spoolDir: tmpdir() });
  const { code, status, body, wire } = await fetcher.fetch({
    url,
    allowPrivate: true,
    keepWire: true,
    bodyUse: () => 'keep',
  });
  fetcher.close();
  assert.notEqual(code, 'timeout');
  const read = { status, body: body?.inMemory, coded: wire?.body.inMemory, head: wire?.responseHead };
  body?.free();
  wire?.body.free();
  return read;
}

function readByNode() {
  return new Promise((resolve, reject) => {
    const onResponse = (response) =>
      void buffer(response).then((coded) => resolve({ status: response.statusCode, coded }), reject);
    get(url, { agent: false }, onResponse).on('error', reject);
  }).catch(() => undefined);
}

const counts = { cases: 0, read: 0, comparedWithNode: 0 };
async function check({ start, fields, coding: [label, encode], frame, body, edits, cuts }) {
  let text = `${start}${fields.join('')}Content-Encoding: ${label}\r\n${frame(encode(body).toString('latin1'))}`;
  for (const [place, gone, added] of edits) {
    const at = place % (text.length + 1);
    text = text.slice(0, at) + added + text.slice(at + gone);
  }
  pieces = [text];
  const whole = await readByDragline();
  if (edits.length === 0) assert.deepEqual(whole.body, body);
  const strict = whole.body && (await readByNode());
  // Chromium, unlike Node, undoes no chunks in HTTP/1.0, finds `chunked` anywhere in a list, and reads no 205's body.
  const isComparable = strict && /^HTTP\/1.1 (?!205)/.test(whole.head) && !/transfer-encoding:.*,/i.test(whole.head);
  if (isComparable) assert.deepEqual({ status: whole.status, coded: whole.coded }, strict);
  const ends = [...cuts.map((cut) => cut % (text.length + 1)).sort((a, b) => a - b), text.length];
  pieces = ends.map((end, n) => text.slice(ends[n - 1], end));
  assert.deepEqual(await readByDragline(), whole);
  counts.cases++;
  counts.read += Number(whole.status !== undefined);
  counts.comparedWithNode += Number(Boolean(isComparable));
}

try {
  await fc.assert(fc.asyncProperty(cases, check), { seed, numRuns: 1e9, interruptAfterTimeLimit: seconds * 1000 });
  console.log({ seed, ...counts });
} finally {
  server.close();
}
