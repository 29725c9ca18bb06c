import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { constants, createSecureServer } from 'node:http2';
import { createServer } from 'node:https';
import { createServer as createPlainServer } from 'node:net';
import { gzipSync } from 'node:zlib';
import { randomBytes } from 'node:crypto';
import { describe, expect, onTestFinished, test } from 'vitest';
import { listenOn } from '../../support/site.ts';
import { hasOpenssl, inChild, newFetcher, pour, selfSigned } from '../rig.ts';

/** `answer(stream, path, nth)` serves HTTP/2; HTTP/1.1 requests get the words "by HTTP/1.1". */
async function http2Site(answer, options) {
  const sessions = [];
  let count = 0;
  const server = createSecureServer({ ...selfSigned(), allowHTTP1: true, ...options });
  server.on('session', (session) => sessions.push(session.on('error', () => {})));
  server.on('request', ({ stream, url, httpVersion }, response) => {
    if (httpVersion === '1.1') response.end('by HTTP/1.1');
    else answer(stream, url, ++count);
  });
  return {
    sessions,
    url: `https://127.0.0.1:${await listenOn(server)}/`,
    ...newFetcher({ insecure: true, maxBytes: 9e6 }),
  };
}

function send(stream, body, headers) {
  stream.respond({ ':status': 200, ...headers });
  stream.end(body);
}

describe.runIf(hasOpenssl())('TLS', () => {
  test('sends nothing to a server with an unknown certificate, unless told to', async () => {
    let requests = 0;
    const port = await listenOn(createServer(selfSigned(), (_, response) => response.end(`request ${++requests}`)));
    const url = `https://127.0.0.1:${port}/`;
    expect(await newFetcher().get(url)).toMatchObject({
      code: 'tls',
      message: expect.stringMatching(/certificate.*--insecure/),
    });
    expect((await newFetcher({ insecure: true }).get(url)).text).toBe('request 1');
  });

  test('keeps a connection whose answer comes before TLS has reported the request as sent', async () => {
    const source = `require('https').createServer(require('worker_threads').workerData, (request, response) => response.end(String(request.socket.remotePort)))
      .listen(0, '127.0.0.1', function () { require('worker_threads').parentPort.postMessage(this.address().port); })`;
    const server = new Worker(source, { eval: true, workerData: selfSigned() });
    onTestFinished(() => void server.terminate());
    const url = `https://127.0.0.1:${(await once(server, 'message'))[0]}/`;
    const { get } = newFetcher({ insecure: true });
    const ports = new Set();
    for (let request = 0; request < 5; request++) {
      await setImmediate();
      const answer = get(url);
      // The answer is waiting by the time that the event loop goes on.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
      ports.add((await answer).text);
    }
    expect(ports.size).toBe(1);
  });

  test('takes a trusted certificate only for its own names, sends the name, and resumes sessions', async () => {
    const certificate = selfSigned('DNS:localhost');
    const seen = [];
    const server = createServer(certificate, ({ socket }, response) => {
      seen.push([socket.servername, socket.isSessionReused()]);
      response.writeHead(200, { connection: 'close' }).end();
    });
    const port = await listenOn(server);
    const script = `const results = [];
      for (const host of ['localhost', 'localhost', '127.0.0.1', '127.0.0.1']) results.push(await get('https://' + host + ':${port}/'));
      return results.map(({ status, code }) => status ?? code);`;
    expect(await inChild(script, { env: { NODE_EXTRA_CA_CERTS: certificate.certPath } })).toEqual([
      200,
      200,
      'tls',
      'tls',
    ]);
    expect(seen).toEqual([
      ['localhost', false],
      ['localhost', true],
    ]);
  });

  test.each([
    ['tls', (socket) => socket.end('HTTP/1.1 400 Bad Request\r\n\r\n')],
    ['connection', (socket) => socket.end()],
  ])('tells a failure of %s in a handshake', async (code, answer) => {
    const port = await listenOn(createPlainServer((socket) => socket.once('data', () => answer(socket))));
    expect((await newFetcher().get(`https://127.0.0.1:${port}/`)).code).toBe(code);
  });
});

describe.runIf(hasOpenssl())('HTTP/2', () => {
  test('carries many requests on one connection', async () => {
    const { get, url, sessions } = await http2Site((stream, path) => send(stream, path));
    await get(url);
    const paths = Array.from({ length: 30 }, (_, n) => `/${n}`);
    const results = await Promise.all(paths.map((path) => get(url + path.slice(1))));
    expect([results.map(({ text }) => text), sessions.length]).toEqual([paths, 1]);
  });

  test("opens another connection at the server's limit of streams", async () => {
    const held = [];
    const answer = (stream, _, nth) => {
      held.push(stream);
      if (nth === 1 || nth === 4) for (const one of held.splice(0)) send(one, 'ok');
    };
    const { get, url, sessions } = await http2Site(answer, { settings: { maxConcurrentStreams: 2 } });
    await get(url);
    await Promise.all([get(url), get(url), get(url)]);
    expect(sessions).toHaveLength(2);
  });

  test('streams a large compressed body, and archives it as HTTP/1.1', async () => {
    const text = randomBytes(3e6).toString('hex');
    const packed = gzipSync(text, { level: 1 });
    const headers = { 'content-encoding': 'gzip', link: ['a', 'b'] };
    const { get, url } = await http2Site((stream) => send(stream, packed, headers));
    const result = await get(url, { keepWire: true });
    expect([result.text === text, result.headers.link, result.wire.body.length]).toEqual([true, 'a, b', packed.length]);
    expect(String(result.wire.responseHead)).toMatch(/^HTTP\/1.1 200 \r\ncontent-encoding: gzip\r\n/);
  });

  test('takes a body that ends with its head, or with trailers, as whole', async () => {
    const { get, url } = await http2Site((stream, path) => {
      stream.respond({ ':status': 200 }, path === '/empty' ? { endStream: true } : { waitForTrailers: true });
      if (path !== '/empty') stream.end('ok');
    });
    expect([(await get(`${url}empty`)).text, (await get(url)).text]).toEqual(['', 'ok']);
  });

  test('carries a payload, and answers that have no body', async () => {
    const { get, url } = await http2Site((stream, path) => {
      stream.respond({ ':status': path === '/same' ? 304 : 200, 'content-length': 3 });
      if (!stream.writableEnded) stream.pipe(stream);
    });
    expect((await get(url, { method: 'POST', payload: Buffer.from('abc') })).text).toBe('abc');
    expect(await get(`${url}same`)).toMatchObject({ status: 304, text: '' });
    expect(await get(url, { method: 'HEAD' })).toMatchObject({ status: 200, text: '' });
  });

  test.each([
    ['a reset stream', (stream) => stream.destroy(new Error('gone'))],
    ['a stream reset with no error', (stream) => stream.destroy()],
    ['a closed session', (stream) => stream.session.destroy()],
    ['a lost socket', (_, sockets) => sockets[0].destroy()],
  ])('never takes half a body for a page after %s', async (_, spoil) => {
    const sockets = [];
    const server = createSecureServer(selfSigned()).on('secureConnection', (socket) => sockets.push(socket));
    let open;
    server.on('session', (session) => session.on('error', () => {}));
    server.on('stream', (stream) => {
      open = stream.on('error', () => {});
      stream.respond({ ':status': 200 });
      stream.write('half');
    });
    const url = `https://127.0.0.1:${await listenOn(server)}/`;
    const bodyUse = () => (setTimeout(spoil, 20, open, sockets), 'keep');
    expect(await newFetcher({ insecure: true }).get(url, { bodyUse })).toMatchObject({ code: 'connection' });
  });

  test.each([
    ['refuses the stream', (stream) => stream.close(constants.NGHTTP2_REFUSED_STREAM), 'ok'],
    ['goes away', (stream) => stream.session.goaway(0, 1), 'ok'],
    ['drops a kept connection', (stream) => stream.session.destroy(), 'ok'],
    ['asks for HTTP/1.1', (stream) => stream.close(constants.NGHTTP2_HTTP_1_1_REQUIRED), 'by HTTP/1.1'],
  ])('asks again when the server %s', async (_, spoil, text) => {
    const { get, url } = await http2Site((stream, _, nth) => (nth === 2 ? spoil(stream) : send(stream, 'ok')));
    await get(url);
    expect(await get(url)).toMatchObject({ text });
  });

  test.each([
    ['resets the stream', (stream) => stream.close(constants.NGHTTP2_INTERNAL_ERROR)],
    ['cancels the stream', (stream) => stream.close(constants.NGHTTP2_CANCEL)],
    ['always refuses the stream', (stream) => stream.close(constants.NGHTTP2_REFUSED_STREAM)],
    ['goes away', (stream) => stream.session.destroy(constants.NGHTTP2_ENHANCE_YOUR_CALM)],
    ['hangs up', (stream) => stream.session.destroy()],
    ['stays silent', () => {}],
    ['breaks off its body', (stream) => (stream.respond(), stream.write('half', () => stream.session.destroy()))],
  ])('falls back to HTTP/1.1, and stays there, with a server that only ever %s', async (_, spoil) => {
    const { url, sessions } = await http2Site((stream) => spoil(stream.on('error', () => {})));
    const { get } = newFetcher({ insecure: true, idleTimeoutMs: 1500 });
    expect((await get(url, { method: 'POST', payload: Buffer.from('q') })).text).toBe('by HTTP/1.1');
    const before = sessions.length;
    const results = await Promise.all([get(url), get(url)]);
    expect([results.map(({ text }) => text), sessions.length]).toEqual([['by HTTP/1.1', 'by HTTP/1.1'], before]);
  });

  test('stays with HTTP/2 after one fault of a server that speaks nothing else', async () => {
    const answer = (stream, _, nth) => (nth === 1 ? stream.session.destroy() : send(stream, 'ok'));
    const { get, url } = await http2Site(answer, { allowHTTP1: false });
    expect([(await get(url)).code, (await get(url)).text]).toEqual(['connection', 'ok']);
  });

  test.each(['location', 'content-encoding', 'set-cookie', 'x-robots-tag'])(
    'asks again by HTTP/1.1 when Node has dropped a %s that ends in a blank',
    async (name) => {
      const { get, url } = await http2Site((stream, path) => {
        stream.on('error', () => {}).additionalHeaders({ ':status': 103, link: ['</a>', '</b>', '</c>', '</d>'] });
        send(stream, 'ok', { 'x-long': 'é'.repeat(20_000), [name]: path === '/blank' ? 'value ' : 'value' });
      });
      expect([(await get(url)).text, (await get(`${url}blank`)).text]).toEqual(['ok', 'by HTTP/1.1']);
    },
  );

  test('gives up an endless stream and keeps the connection', async () => {
    const { get, url, sessions } = await http2Site((stream, path) => {
      if (path === '/fine') return send(stream, 'ok');
      stream.respond({ ':status': 200 });
      pour(stream, Buffer.alloc(65_536));
    });
    expect((await get(url)).code).toBe('too-large');
    expect((await get(url, { use: 'skip' })).status).toBe(200);
    expect([(await get(`${url}fine`)).text, sessions.length]).toEqual(['ok', 1]);
  });
});
