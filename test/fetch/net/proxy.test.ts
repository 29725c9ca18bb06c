import { createServer } from 'node:http';
import { createSecureServer } from 'node:http2';
import { createServer as createSecureProxy } from 'node:https';
import { once } from 'node:events';
import { connect, createServer as createTcpServer } from 'node:net';
import { describe, expect, test } from 'vitest';
import { endpointOf, proxyChooser } from '../../../src/fetch/net/proxy.ts';
import { listenOn } from '../../support/site.ts';
import { hasOpenssl, newFetcher, rawServer, selfSigned } from '../rig.ts';

const CREDENTIALS = `Basic ${Buffer.from('kim:p@ss').toString('base64')}`;

/** Answers plain requests itself, and leads every tunnel to `port` on loopback. */
async function startProxy(scheme, port) {
  const log = [];
  const server = scheme === 'https' ? createSecureProxy(selfSigned()) : createServer();
  const note = ({ method, url, headers }) => log.push(`${method} ${url} ${headers['proxy-authorization']}`);
  server.on('request', (request, response) => response.end(`forwarded ${note(request)}`));
  server.on('connect', (request, client) => {
    note(request);
    const upstream = connect(port, '127.0.0.1').on('error', () => client.destroy());
    client.on('error', () => upstream.destroy()).write('HTTP/1.0 200 Connected\r\nContent-Length: 5\r\n\r\n');
    client.pipe(upstream).pipe(client);
  });
  return { log, proxy: `${scheme}://kim:p%40ss@127.0.0.1:${await listenOn(server)}` };
}

describe.runIf(hasOpenssl()).each(['http', 'https'])('an %s proxy', (scheme) => {
  test('is given whole http URLs, and its credentials stay out of the archive', async () => {
    const { log, proxy } = await startProxy(scheme);
    const result = await newFetcher({ proxy, insecure: true }).get('http://far.test/a?b', {
      allowPrivate: false,
      keepWire: true,
    });
    expect([result.text, log]).toEqual(['forwarded 1', [`GET http://far.test/a?b ${CREDENTIALS}`]]);
    expect(String(result.wire.requestHead)).not.toContain('Basic');
  });

  test.each([true, false])(
    'tunnels https (HTTP/2: %s), and its credentials stay out of the tunnel',
    async (isHttp2) => {
      const answer = ({ httpVersion, headers }, response) =>
        response.end(`${httpVersion} ${headers['proxy-authorization']}`);
      const port = await listenOn((isHttp2 ? createSecureServer : createSecureProxy)(selfSigned(), answer));
      const { log, proxy } = await startProxy(scheme, port);
      const { get } = newFetcher({ env: { HTTPS_PROXY: proxy }, insecure: true });
      for (const path of 'ab')
        expect((await get(`https://far.test/${path}`)).text).toBe(`${isHttp2 ? '2.0' : '1.1'} undefined`);
      expect(log).toEqual([`CONNECT far.test:443 ${CREDENTIALS}`]);
    },
  );
});

test('judges literal addresses and localhost behind a proxy', async () => {
  const { log, proxy } = await startProxy('http');
  const { get } = newFetcher({ proxy });
  for (const url of ['http://127.0.0.2/', 'https://[::1]/', 'http://localhost/'])
    expect((await get(url, { allowPrivate: false })).code).toBe('private-address');
  expect(log).toEqual([]);
});

test.each(['http', 'https'])("never takes a proxy's demand for a password as an %s page", async (scheme) => {
  const { port } = await rawServer(() => 'HTTP/1.1 407 Who\r\nContent-Length: 2\r\n\r\nno');
  const { code, message } = await newFetcher({ proxy: `kim:hush@127.0.0.1:${port}` }).get(`${scheme}://far.test/`);
  expect([code, /proxy.*407.*password/.test(message), message.includes('hush')]).toEqual(['connection', true, false]);
});

test('fails when a proxy hangs up on a tunnel', async () => {
  const { url } = await rawServer(({ socket }) => void socket.end());
  expect(await newFetcher({ proxy: url }).get('https://far.test/')).toMatchObject({
    message: expect.stringContaining('proxy'),
  });
});

test.each(['socks4://kim:hush@gate:1080', 'http://kim:hush@', 'http://kim:80#hush@gate', 'kim:hush@gate:port'])(
  'refuses %s without repeating its password',
  (proxy) => {
    const refusal = { kind: 'usage', message: expect.stringMatching(/^--proxy (?!.*hush)/) };
    expect(() => proxyChooser(proxy, {})).toThrow(expect.objectContaining(refusal));
  },
);

test('chooses by scheme, lower case first, and --proxy before all', () => {
  const env = { http_proxy: 'a:1', HTTP_PROXY: 'b:1', https_proxy: '', HTTPS_PROXY: 'c:1' };
  const hosts = (given) =>
    ['http://x/', 'https://x/'].map((url) => proxyChooser(given, env)(endpointOf(new URL(url)))[0].host);
  expect([hosts(undefined), hosts('d:1')]).toEqual([
    ['a', 'c'],
    ['d', 'd'],
  ]);
});

test.each([
  ['*', 'any.test', true],
  ['a.test, Shop.Test', 'www.shop.test', true],
  ['.shop.test', 'shop.test', true],
  ['*.shop.test', 'a.shop.test.', true],
  ['shop.test', 'workshop.test', false],
  ['shop.test:80', 'shop.test', true],
  ['shop.test:81', 'shop.test', false],
  ['10.1.0.0/16', '10.1.2.3', true],
  ['10.1.0.0/16', '10.2.0.1', false],
  ['::1', '[::1]', true],
  ['[::1]:81', '[::1]:81', true],
])('NO_PROXY=%s exempts %s: %s', (list, host, isExempt) => {
  expect(proxyChooser('gate:1', { NO_PROXY: list })(endpointOf(new URL(`http://${host}/`))).length === 0).toBe(
    isExempt,
  );
});

test('falls back on ALL_PROXY for a scheme that has none of its own', () => {
  const choose = proxyChooser(undefined, { http_proxy: 'a:1', ALL_PROXY: 'socks5h://b' });
  expect(['http://x/', 'https://x/'].flatMap((url) => choose(endpointOf(new URL(url))))).toMatchObject([
    { host: 'a' },
    { host: 'b', port: 1080 },
  ]);
});

/** Wants the password `p@ss`, and leads every tunnel to `port` on loopback. */
async function startSocks(port) {
  const asked = [];
  async function serve(client) {
    const answerTo = async (...bytes) => (client.write(Buffer.from(bytes)), (await once(client, 'data'))[0]);
    await once(client, 'data');
    if (!String(await answerTo(5, 2)).endsWith('p@ss')) return void client.end(Buffer.from([1, 1]));
    const request = await answerTo(1, 0);
    asked.push(request[3] === 3 ? String(request.subarray(5, -2)) : request.subarray(4, 8).join('.'));
    client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    client.pipe(connect(port, '127.0.0.1').on('error', () => client.destroy())).pipe(client);
  }
  return { asked, at: `127.0.0.1:${await listenOn(createTcpServer((client) => void serve(client).catch(() => {})))}` };
}

const answering = () => listenOn(createServer((_, response) => response.end('far')));

describe('a SOCKS5 proxy', () => {
  test.each([
    ['socks5h', 'localhost'],
    ['socks5', '127.0.0.1'],
  ])('by %s is asked for %s', async (scheme, host) => {
    const { asked, at } = await startSocks(await answering());
    const { text } = await newFetcher({ proxy: `${scheme}://kim:p%40ss@${at}` }).get('http://localhost/');
    expect([text, asked]).toEqual(['far', [host]]);
  });

  test.runIf(hasOpenssl())('carries https', async () => {
    const { at } = await startSocks(
      await listenOn(createSecureServer(selfSigned(), (_, response) => response.end('safe'))),
    );
    const { get } = newFetcher({ proxy: `socks5h://kim:p%40ss@${at}`, insecure: true });
    expect((await get('https://far.test/')).text).toBe('safe');
  });

  test('that refuses the password is named, and the password is not', async () => {
    const { at } = await startSocks(1);
    const { message } = await newFetcher({ proxy: `socks5h://kim:hush@${at}` }).get('http://far.test/');
    expect([/proxy.*password/.test(message), message.includes('hush')]).toEqual([true, false]);
  });
});

test('shares hosts among several proxies, keeps each host to one, and passes a dead one by', async () => {
  const port = await answering();
  const live = [await startSocks(port), await startSocks(port)];
  const hangsUp = await listenOn(createTcpServer((socket) => socket.destroy()));
  const proxy = [...live.map(({ at }) => at), `127.0.0.1:${hangsUp}`]
    .map((at) => `socks5h://kim:p%40ss@${at}`)
    .join('\n');
  const { get } = newFetcher({ proxy });
  const hosts = Array.from({ length: 40 }, (_, n) => `h${n}.test`);
  for (const host of hosts) for (const at of [80, 81]) expect((await get(`http://${host}:${at}/`)).text).toBe('far');
  const counts = live.map(({ asked }) => new Set(asked).size);
  expect([counts[0] + counts[1], Math.min(...counts) > 0]).toEqual([40, true]);
});
