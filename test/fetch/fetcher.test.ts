import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { needs } from '../support/programs.ts';
import { tempDir, waitFor } from '../support/scratch.ts';
import { startSite } from '../support/site.ts';
import { bytesOf, fetchBytes, inChild, newFetcher, pour, rawServer, reply } from './rig.ts';

const hasPrlimit =
  process.platform === 'linux' && needs('prlimit', !spawnSync('prlimit').error, 'apt install util-linux');
const failure = (code, words = '') => ({ kind: 'failure', code, message: expect.stringContaining(words) });

describe('requests', () => {
  test('are sent as spelt, with given headers in place of the defaults', async () => {
    const { url, port, heads } = await rawServer(() => reply('ok'));
    await newFetcher().get(`${url}a%2fb?x=%&y`, {
      headers: [
        ['accept', 'text/plain'],
        ['X-Town', 'Łódź'],
      ],
    });
    expect(Buffer.from(heads[0], 'latin1').toString().split('\r\n')).toEqual([
      'GET /a%2fb?x=%&y HTTP/1.1',
      `Host: 127.0.0.1:${port}`,
      'User-Agent: test-agent',
      'Accept-Encoding: gzip, deflate, br',
      'accept: text/plain',
      'X-Town: Łódź',
      '',
      '',
    ]);
  });

  test('gain no line and no framing from what a caller passes', async () => {
    const { url, heads } = await rawServer(() => reply('ok'));
    const headers = [
      ['A', '1\r\nEvil: 1'],
      ['B\r\nEvil', '1'],
      ['C', '\u010d\u010aEvil: 1'],
      ['Content-Length', '9'],
    ];
    await newFetcher({ userAgent: 'x\nEvil: 1' }).get(`${url} \r\nEvil: 1`, { headers, method: 'GET\r\nEvil:' });
    expect(heads[0]).not.toMatch(/^(Evil|Content-Length)/m);
    expect(heads[0]).toMatch(/^GET \/%20%0D%0AEvil:%201 HTTP/);
  });

  test.each([
    ['gzip, deflate, br, zstd', 'gzip, deflate, br'],
    ['zstd;q=1, GZIP;q=0.5, dcb', 'GZIP;q=0.5'],
    ['*', 'identity'],
  ])('offer only codings that can be read, given %s', async (given, sent) => {
    const site = await startSite(({ headers }) => headers['accept-encoding']);
    expect((await newFetcher().get(site.url(), { headers: [['accept-encoding', given]] })).text).toBe(sent);
  });

  test.each([
    ['stalls', () => {}],
    ['is cut', (socket) => socket.end()],
  ])('give the head alone when an optional body %s', async (_, spoil) => {
    const { url } = await rawServer(({ socket }) => {
      socket.write('HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf');
      spoil(socket);
    });
    const result = await newFetcher().get(url, { use: { prefixBytes: 100, withinMs: 50 } });
    expect(result).toMatchObject({ status: 200, text: undefined, digest: undefined });
  });

  test("can be preceded by a look-up of their host's address, except behind a proxy", async () => {
    expect(await newFetcher().fetcher.addressOf('http://shop.localhost/')).toBe('127.0.0.1');
    expect(await newFetcher({ proxy: '127.0.0.1:3128' }).fetcher.addressOf('http://shop.localhost/')).toBeUndefined();
  });

  test('carry a payload', async () => {
    const site = await startSite((_, response) => void response.req.pipe(response));
    expect((await newFetcher().get(site.url(), { method: 'POST', payload: bytesOf('q=1') })).text).toBe('q=1');
  });
});

describe('connections', () => {
  test('are used again, and a body outlives the reads after it', async () => {
    const { url, sockets } = await rawServer(({ nth }) => reply(`page ${nth}`));
    const { fetcher, get } = newFetcher();
    const first = await fetcher.fetch({ url, allowPrivate: true, bodyUse: () => 'keep' });
    await get(url, { use: 'skip' });
    expect([(await get(url)).text, String(first.body.inMemory), sockets.length]).toEqual(['page 3', 'page 1', 1]);
  });

  test('are dropped after bytes that belong to no response', async () => {
    const { url, sockets } = await rawServer(() => bytesOf(reply('real'), reply('forged')));
    const { get } = newFetcher();
    expect([(await get(url)).text, (await get(url)).text, sockets.length]).toEqual(['real', 'real', 2]);
  });

  test.each([
    ['closes', (socket) => socket.end()],
    ['resets', (socket) => socket.resetAndDestroy()],
    ['times out', (socket) => socket.end('HTTP/1.1 408 Timeout\r\nConnection: close\r\n\r\n')],
    ['is out of step', (socket) => socket.write('the tail of the last page')],
  ])('cost no try when a kept one %s', async (_, spoil) => {
    const { url, heads } = await rawServer(({ nth, socket }) => (nth === 1 ? reply('ok') : void spoil(socket)));
    const { get } = newFetcher();
    expect([(await get(url)).text, (await get(url)).text, heads.length]).toEqual(['ok', 'ok', 3]);
  });

  test('are tried again only once, whatever the method', async () => {
    const { url, heads } = await rawServer(({ head, socket }) =>
      head.includes('/up') ? reply('') : void socket.end(),
    );
    const { get } = newFetcher();
    for (const method of ['GET', 'POST']) {
      await get(`${url}up`);
      expect(await get(url, { method })).toMatchObject(failure('connection'));
    }
    expect(heads.map((head) => head.split(' HTTP')[0])).toEqual([
      'GET /up',
      'GET /',
      'GET /',
      'GET /up',
      'POST /',
      'POST /',
    ]);
  });

  test('say so when refused', async () => {
    const server = createServer().listen(0, '127.0.0.77');
    await once(server, 'listening');
    const url = `http://127.0.0.77:${server.address().port}/`;
    await once(server.close(), 'close');
    expect(await newFetcher().get(url)).toMatchObject(failure('connection', 'refused'));
  });

  test.runIf(hasPrlimit)('wait, and leave room for files, when descriptors run out', async () => {
    const site = await startSite(() => 'ok', { hosts: 60 });
    const script = `
      const { closeSync, openSync } = await import('node:fs');
      (await import('node:child_process')).execFileSync('prlimit', ['--nofile=300', '--pid', String(process.pid)]);
      const hoard = [];
      try { for (;;) hoard.push(openSync('/dev/null')); } catch {}
      const fetches = Array.from({ length: 600 }, (_, n) => get('http://127.0.0.' + (n % 60 + 1) + ':${site.port}/'));
      setTimeout(() => hoard.splice(0, 40).forEach((file) => closeSync(file)), 300);
      const statuses = (await Promise.all(fetches)).map(({ status }) => status);
      openSync('/dev/null');
      return [...new Set(statuses)];`;
    expect(await inChild(script)).toEqual([200]);
    expect(site.log).toHaveLength(600);
  });
});

describe('limits', () => {
  test('refuse a stated length at once, and allow a body of just the limit', async () => {
    const { url } = await rawServer(() => 'HTTP/1.1 200 OK\r\nContent-Length: 11\r\n\r\n');
    expect(await newFetcher({ maxBytes: 10 }).get(url)).toMatchObject(failure('too-large', '--max-size'));
    expect((await fetchBytes(reply('0123456789'), { maxBytes: 10 }, { maxBytes: 1 })).bytes).toBe(10);
  });

  test('end an endless body, or keep its start, or skip it', async () => {
    const { url, sockets } = await rawServer(({ socket }) => {
      socket.write('HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n');
      pour(socket, '1\r\nz\r\n'.repeat(9000));
    });
    const { get } = newFetcher({ maxBytes: 200_000 });
    expect(await get(url)).toMatchObject(failure('too-large'));
    expect(await get(url, { use: { prefixBytes: 3 } })).toMatchObject({ text: 'zzz', digest: undefined });
    expect(await get(url, { use: 'skip' })).toMatchObject({ status: 200, body: undefined, digest: undefined });
    await waitFor('the hang-ups', () => sockets.every(({ destroyed }) => destroyed));
  });

  test('end silence', async () => {
    const { url } = await rawServer(() => 'HTTP/1.1 200 OK\r\n\r\nand then');
    expect(await newFetcher({ idleTimeoutMs: 100 }).get(url)).toMatchObject(failure('timeout', '--idle-timeout'));
  });

  test('end a drip', async () => {
    const { url } = await rawServer(({ socket }) => {
      const timer = setInterval(() => socket.write('.'), 10);
      onTestFinished(() => clearInterval(timer));
      return 'HTTP/1.1 200 OK\r\nX: ';
    });
    const { get } = newFetcher({ idleTimeoutMs: 400, timeoutMs: 900 });
    expect(await get(url)).toMatchObject(failure('timeout', ' --timeout'));
  });

  test('do not blame the server for a stall of this process', async () => {
    const { url } = await rawServer(({ socket }) => {
      setTimeout(() => {
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1200);
        setTimeout(() => socket.write(reply('late')), 1);
      }, 150);
    });
    expect((await newFetcher({ idleTimeoutMs: 1000 }).get(url)).text).toBe('late');
  });

  test('make a body cut short a network error, but not that of a redirect', async () => {
    const rest = 'Location: /b\r\nContent-Length: 50\r\n\r\nhalf';
    expect(await fetchBytes(`HTTP/1.1 200 OK\r\n${rest}`)).toMatchObject(failure('connection'));
    expect(await fetchBytes(`HTTP/1.1 302 Found\r\n${rest}`)).toMatchObject({ status: 302, digest: undefined });
  });
});

describe('large bodies', () => {
  const large = reply(Buffer.alloc(6e6, 'large'));

  test('go to a file that has no name', async () => {
    const spoolDir = join(tempDir(), 'not', 'yet');
    const { body, text } = await fetchBytes(large, {}, { spoolDir });
    expect([body.inMemory, text === 'large'.repeat(12e5), readdirSync(spoolDir)]).toEqual([undefined, true, []]);
  });

  test('reject when they cannot be written, unless they are only counted', async () => {
    const spoolDir = join(tempDir(), 'file');
    writeFileSync(spoolDir, '');
    await expect(fetchBytes(large, {}, { spoolDir })).rejects.toMatchObject({ kind: 'disk' });
    expect(await fetchBytes(large, { use: 'count' }, { spoolDir })).toMatchObject({ bytes: 6e6, body: undefined });
  });
});

describe('the wire', () => {
  test('keeps the body in its coding, under a head that is true of it', async () => {
    const packed = gzipSync('squeezed');
    const head = 'HTTP/1.1 200\nContent-Length: 1\njunk\nContent-Encoding : gzip\nTransfer-Encoding: chunked\n\n';
    const { wire, text } = await fetchBytes(bytesOf(head, `${packed.length.toString(16)}\n`, packed, '\n0\n\n'), {
      keepWire: true,
    });
    expect([text, await wire.body.read(), wire.truncated, wire.address]).toEqual([
      'squeezed',
      packed,
      false,
      '127.0.0.1',
    ]);
    expect(String(wire.responseHead).split('\r\n')).toEqual([
      'HTTP/1.1 200 ',
      'X-Archive-Orig-Content-Length: 1',
      'Content-Encoding: gzip',
      'X-Archive-Orig-Transfer-Encoding: chunked',
      `Content-Length: ${packed.length}`,
      '',
      '',
    ]);
  });

  test('holds no secret', async () => {
    const headers = [
      ['Authorization', 'hush'],
      ['X-Api-Key', 'hush'],
      ['Cookie', 'a=hush'],
      ['X-Team', 'blue'],
    ];
    const { wire } = await fetchBytes(reply('', 'Set-Cookie: a=hush', 'X-Csrf-Token: hush'), {
      headers,
      keepWire: true,
    });
    expect(`${wire.requestHead}${wire.responseHead}`).not.toContain('hush');
    expect(String(wire.requestHead)).toMatch(/^GET \/ HTTP\/1.1\r\nHost: .*X-Team: blue\r\n\r\n$/s);
  });

  test.each([
    ['keep', 'whole', false],
    ['count', 'whole', false],
    ['skip', '', true],
    [{ prefixBytes: 2 }, 'wh', true],
  ])('has what was read for %j', async (use, kept, truncated) => {
    const { wire } = await fetchBytes(reply('whole'), { use, keepWire: true });
    expect([String(await wire.body.read()), wire.truncated]).toEqual([kept, truncated]);
    expect(String(wire.responseHead)).toContain(`\nContent-Length: ${kept.length}\r`);
  });
});

describe('closing', () => {
  test('aborts what is in flight and what comes later', async () => {
    const { url, heads } = await rawServer(() => 'HTTP/1.1 200 OK\r\n\r\nnever whole');
    const { fetcher, get } = newFetcher({ idleTimeoutMs: Infinity, timeoutMs: Infinity, maxBytes: Infinity });
    const reading = get(url);
    await waitFor('the request', () => heads.length === 1);
    const dialling = get(url);
    fetcher.close();
    expect((await Promise.all([reading, dialling, get(url)])).map(({ kind }) => kind)).toEqual(
      Array(3).fill('aborted'),
    );
  });

  test('leaves nothing to keep the process alive', async () => {
    const { url, port } = await rawServer(({ head }) => (head.includes('/kept') ? reply('') : undefined));
    const script = `get('${url}'); get('https://127.0.0.1:${port}/'); await fetcher.tunnel(new URL('${url}'), true);
      return (await get('${url}kept')).status;`;
    expect(await inChild(script, { settings: { idleTimeoutMs: 1e9, timeoutMs: 1e9 } })).toBe(200);
  });
});
