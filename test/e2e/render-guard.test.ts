// 127.0.0.1 is the seed's host. 127.0.0.2 is a private address that no seed names.
import { createHash } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { warcRecords } from '../warc/warc-check.ts';
import { hasChromium } from '../support/chromium.ts';
import { render, script, scriptFile } from '../support/rendering.ts';
import { tempDir } from '../support/scratch.ts';
import { listenOn, startSite } from '../support/site.ts';

/** A page for each way of making a request. Each asks `other` for its own name. */
function waysTo(other) {
  const ask = (name) => `fetch('${other}/${name}', { mode: 'no-cors' })`;
  const socket = (name) => `new WebSocket('${other.replace('http', 'ws')}/${name}')`;
  const pages = {
    fetch: script(ask('fetch')),
    socket: script(socket('socket')),
    frame: `<iframe src="${other}/frame"></iframe>`,
    sandboxed: `<iframe sandbox="allow-scripts" srcdoc="${script(ask('sandboxed'))}"></iframe>`,
    worker: script(`new Worker('/worker.js')`),
    workerSocket: script(`new Worker('/socket.js')`),
    shared: script(`new SharedWorker('/shared.js')`),
    service: script(`navigator.serviceWorker.register('/service.js')`),
    redirect: script(`fetch('/bounce', { mode: 'no-cors' })`),
    beacon: script(`navigator.sendBeacon('${other}/beacon', 'x')`),
    prefetch: `<link rel="prefetch" href="${other}/prefetch"><link rel="preconnect" href="${other}">`,
    popup: script(`open('${other}/popup')`),
  };
  const files = {
    '/worker.js': scriptFile(ask('worker')),
    '/socket.js': scriptFile(socket('workerSocket')),
    '/shared.js': scriptFile(ask('shared')),
    '/service.js': scriptFile(ask('service')),
    '/bounce': { status: 302, headers: { location: `${other}/redirect` } },
  };
  // A slow request keeps each page open while its workers start.
  const held = Object.entries(pages).map(([name, html]) => [`/${name}`, html + script(`fetch('/slow')`)]);
  const slow = () => new Promise((resolve) => setTimeout(resolve, 4000, ''));
  return { names: Object.keys(pages), replies: { ...Object.fromEntries(held), ...files, '/slow': slow } };
}

async function crawlEveryWay(args) {
  const reached = { paths: new Set(), connections: 0 };
  const other = createServer((request, response) => void (reached.paths.add(request.url), response.end()));
  other.on('connection', () => reached.connections++);
  const { names, replies } = waysTo(`http://127.0.0.2:${await listenOn(other, 2)}`);
  const site = await startSite(replies);
  const { pages } = await render([...names.map((name) => site.url(`/${name}`)), '--max-depth', 0, ...args]);
  expect(Object.values(pages).map(({ outcome }) => outcome)).toEqual(names.map(() => 'fetched'));
  return { ...reached, names };
}

describe.runIf(hasChromium)("a rendered page's own requests", () => {
  test('cannot reach a private address by any way', async () => {
    expect((await crawlEveryWay([])).connections).toBe(0);
  });

  test('reach it by every way with --allow-private', async () => {
    const { paths, names } = await crawlEveryWay(['--allow-private']);
    expect(paths).toEqual(new Set(names.map((name) => `/${name}`)));
  });

  test('send nothing by WebRTC', async () => {
    let heard = 0;
    const udp = createSocket('udp4').on('message', () => heard++);
    onTestFinished(() => void udp.close());
    await once(udp.bind(0, '127.0.0.2'), 'listening');
    const tcpPort = await listenOn(
      createServer().on('connection', () => heard++),
      2,
    );
    const urls = [`stun:127.0.0.2:${udp.address().port}`, `turn:127.0.0.2:${tcpPort}?transport=tcp`];
    const site = await startSite({
      '/': script(`
        const peer = new RTCPeerConnection({ iceServers: [{ urls: ${JSON.stringify(urls)}, username: 'u', credential: 'c' }] });
        peer.createDataChannel('x');
        peer.setLocalDescription().then(() => setTimeout(() => { document.body.innerHTML = '<p>tried</p>'; }, 1500));`),
    });
    const { pages } = await render([site.url(), '--wait-for', 'p']);
    expect([pages['/'].text, heard]).toEqual(['tried', 0]);
  });

  test('carry messages over a WebSocket, with the cookies of the crawl', async () => {
    const server = createServer((_, response) => {
      response.writeHead(200, { 'content-type': 'text/html', 'set-cookie': 'who=me; HttpOnly' });
      response.end(
        script(`new WebSocket('ws://' + location.host).onmessage = ({ data }) => { document.body.innerHTML = data; }`),
      );
    });
    server.on('upgrade', ({ headers }, socket) => {
      // RFC 6455 §4.2.2
      const key = `${headers['sec-websocket-key']}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`;
      const accept = createHash('sha1').update(key).digest('base64');
      socket.write(
        `HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Accept: ${accept}\r\n\r\n`,
      );
      const message = `<p>${headers.cookie}</p>`;
      socket.write(Buffer.from([0x81, message.length, ...Buffer.from(message)]));
    });
    const { pages } = await render([`http://127.0.0.1:${await listenOn(server)}/`, '--wait-for', 'p']);
    expect(pages['/'].text).toBe('who=me');
  });

  test("carry secrets to the seeds' hosts only, and never into the archive", async () => {
    const site = await startSite(
      ({ path }) => {
        if (path === '/bounce') return { status: 307, headers: { location: site.url('/bounced', 2) } };
        const asks = `fetch('/own', { method: 'POST', body: document.cookie, headers: { 'X-Token': 'from-page' } }); fetch('/bounce'); fetch('${site.url('/other', 2)}')`;
        return path === '/' ? script(asks) : '';
      },
      { hosts: 2 },
    );
    const cookies = join(tempDir(), 'cookies.txt');
    writeFileSync(cookies, '127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\thush-cookie\n');
    const secrets = ['--header', 'X-Token: hush-token', '--cookies', cookies];
    const { dir } = await render([site.url(), ...secrets, '--allow-private', '--warc']);
    const sent = site.requests().map(({ path, headers }) => [path, [headers['x-token'], headers.cookie]]);
    const [both, neither] = [
      ['hush-token', 'sid=hush-cookie'],
      [undefined, undefined],
    ];
    expect(Object.fromEntries(sent)).toEqual({
      '/': both,
      '/own': both,
      '/bounce': both,
      '/bounced': neither,
      '/other': neither,
    });
    expect((await warcRecords(dir)).map(({ block }) => block).join()).not.toContain('hush');
  });

  test('go through --proxy, where Chromium asks for nothing of its own', async () => {
    const asked = new Set();
    const proxy = createServer(({ url }, response) => {
      asked.add(url);
      const html = script(`fetch('/api'); new WebSocket('ws://socket.test:81/')`);
      response.writeHead(url.endsWith('.test/') ? 200 : 404, { 'content-type': 'text/html' }).end(html);
    });
    proxy.on('connect', ({ url }, socket) => void (asked.add(url), socket.destroy()));
    await render(['http://site.test/', '--proxy', `http://127.0.0.1:${await listenOn(proxy)}`]);
    const onSite = ['/', '/api', '/robots.txt'].map((path) => `http://site.test${path}`);
    expect(asked).toEqual(new Set([...onSite, 'socket.test:81']));
  });
});
