import { createSocket } from 'node:dgram';
import { Resolver } from 'node:dns/promises';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { NameCache } from '../../../src/fetch/net/name-cache.ts';
import { connectToAny } from '../../../src/fetch/net/tcp.ts';
import { tempDir, waitFor } from '../../support/scratch.ts';
import { rawServer } from '../rig.ts';

const TYPES = { 1: 'v4', 28: 'v6' };
const V6 = [...Array(15).fill(0), 1];

/** A DNS server on loopback. `zone` maps a name's first label to `{v4, v6}`: lists of address bytes, or `silent`. */
async function cacheWith(zone, { hosts = '', system = {} } = {}) {
  const asked = [];
  const server = createSocket('udp4').on('message', (query, { port, address }) => {
    const label = query.toString('latin1', 13, 13 + query[12]);
    const nameEnd = query.indexOf(0, 12);
    const type = query[nameEnd + 2];
    const records = zone[label]?.[TYPES[type]] ?? [];
    asked.push(label);
    if (records === 'silent') return;
    const head = [
      query[0],
      query[1],
      0x81,
      0x80 | (zone[label] ? (zone[label].rcode ?? 0) : 3),
      0,
      1,
      0,
      records.length,
      0,
      0,
      0,
      0,
    ];
    const answers = records.flatMap((bytes) => [0xc0, 12, 0, type, 0, 1, 0, 0, 0, 0, 0, bytes.length, ...bytes]);
    server.send(Buffer.from([...head, ...query.subarray(12, nameEnd + 5), ...answers]), port, address);
  });
  await once(server.bind(0, '127.0.0.1'), 'listening');
  const hostsFile = join(tempDir(), 'hosts');
  writeFileSync(hostsFile, hosts);
  const network = { port: server.address().port };
  const cache = new NameCache({
    hostsFile,
    newResolver(options) {
      const resolver = new Resolver(options);
      resolver.setServers([`127.0.0.1:${network.port}`]);
      return resolver;
    },
    askSystem: async (name) => system[name] ?? Promise.reject(Object.assign(new Error(name), { code: 'ENOTFOUND' })),
  });
  onTestFinished(() => {
    vi.useRealTimers();
    cache.close();
    server.close();
  });
  return { cache, asked, network };
}

test('asks once for a name until its time is up', async () => {
  const { cache, asked } = await cacheWith({ six: { v6: [V6] } });
  const answers = await Promise.all([cache.addressesOf('six.test'), cache.addressesOf('six.test')]);
  expect([...answers, await cache.addressesOf('six.test'), asked.length]).toEqual([['::1'], ['::1'], ['::1'], 2]);
  vi.setSystemTime(Date.now() + 31_000);
  await cache.addressesOf('six.test');
  expect(asked).toHaveLength(4);
});

test('reads the hosts file first, and orders the families by turns', async () => {
  const hosts = '::1 Wiki # the old one\r\n127.0.0.5\twiki wiki.test\n127.0.0.6 wiki\n#127.0.0.7 wiki';
  const { cache, asked } = await cacheWith({}, { hosts });
  expect([await cache.addressesOf('wiki'), asked]).toEqual([['127.0.0.5', '::1', '127.0.0.6'], []]);
});

test('is held up neither by silent names nor by a silent family, and ends look-ups on closing', async () => {
  const zone = { slow: { v4: 'silent', v6: 'silent' }, half: { v4: [[127, 0, 0, 9]], v6: 'silent' } };
  const { cache, asked } = await cacheWith(zone);
  const codes = [];
  for (let n = 0; n < 20; n++) cache.addressesOf(`slow.n${n}.test`).catch(({ cause }) => codes.push(cause.code));
  expect([await cache.addressesOf('half.test'), codes]).toEqual([['127.0.0.9'], []]);
  expect(asked).toContain('slow');
  cache.close();
  await waitFor('the look-ups to end', () => codes.length === 20);
  expect(new Set(codes)).toEqual(new Set(['ECANCELLED']));
});

test('asks the system about a name that DNS does not know', async () => {
  const { cache } = await cacheWith({}, { system: { 'printer.test': [{ address: '127.0.0.4' }] } });
  expect(await cache.addressesOf('printer.test')).toEqual(['127.0.0.4']);
  await expect(cache.addressesOf('typo.test')).rejects.toMatchObject({
    code: 'dns',
    message: expect.stringContaining('typo.test'),
  });
});

test('dials the next address when one refuses', async () => {
  const { port } = await rawServer(() => {});
  const socket = await connectToAny(['127.0.0.78', '127.0.0.79', '127.0.0.1'], port, new AbortController().signal);
  expect(socket.remoteAddress).toBe('127.0.0.1');
  socket.destroy();
});

test('gives the system the last word after SERVFAIL, and the first on a name with no dot', async () => {
  const system = { 'vpn.test': [{ address: '127.0.0.4' }], nas: [{ address: '127.0.0.5' }] };
  const { cache } = await cacheWith({ vpn: { rcode: 2 }, nas: { v4: [[127, 0, 0, 99]] } }, { system });
  expect([await cache.addressesOf('vpn.test'), await cache.addressesOf('nas')]).toEqual([['127.0.0.4'], ['127.0.0.5']]);
});

test('finds a name in one look-up when the machine changes its name server meanwhile', async () => {
  const home = await cacheWith({ shop: { v4: 'silent', v6: 'silent' } });
  const office = await cacheWith({ shop: { v4: [[127, 0, 0, 8]] } });
  const addresses = home.cache.addressesOf('shop.test');
  home.network.port = office.network.port;
  expect(await addresses).toEqual(['127.0.0.8']);
});
