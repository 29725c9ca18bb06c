import { createServer } from 'node:http';
import { createSecureServer } from 'node:http2';
import { createServer as createSecureProxy } from 'node:https';
import { connect } from 'node:net';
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

test.each(['socks5://kim:hush@gate:1080', 'http://kim:hush@', 'http://kim:80#hush@gate', 'kim:hush@gate:port'])(
  'refuses %s without repeating its password',
  (proxy) => {
    const refusal = { kind: 'usage', message: expect.stringMatching(/^--proxy (?!.*hush)/) };
    expect(() => proxyChooser(proxy, {})).toThrow(expect.objectContaining(refusal));
  },
);

test('chooses by scheme, lower case first, and --proxy before all', () => {
  const env = { http_proxy: 'a:1', HTTP_PROXY: 'b:1', https_proxy: '', HTTPS_PROXY: 'c:1' };
  const hosts = (given) =>
    ['http://x/', 'https://x/'].map((url) => proxyChooser(given, env)(endpointOf(new URL(url))).host);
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
  expect(proxyChooser('gate:1', { NO_PROXY: list })(endpointOf(new URL(`http://${host}/`))) === undefined).toBe(
    isExempt,
  );
});
