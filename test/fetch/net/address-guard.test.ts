import { once } from 'node:events';
import { expect, test } from 'vitest';
import { refusePrivate, isPrivateAddress } from '../../../src/fetch/net/address-guard.ts';
import { newFetcher, rawServer, reply } from '../rig.ts';

const words = (text) => text.trim().split(/\s+/);

test.each(
  words(`0.0.0.0 0.9.9.9 10.255.0.1 100.64.0.1 100.127.255.255 127.8.8.8 169.254.1.1 172.16.0.0 172.31.255.255
    192.168.4.4 198.19.0.1 224.0.0.251 255.255.255.255 :: ::1 0:0:0:0:0:0:0:1 ::10.0.0.1 ::ffff:10.0.0.1 ::FFFF:7f00:1
    ::ffff:0:a00:1 64:ff9b::c0a8:101 64:ff9b:1::1 2002:a9fe:101::1 fd12::1 fe80::1 fe80::1%eth0 ff02::1 nonsense`),
)('counts %s as private', (address) => expect(isPrivateAddress(address)).toBe(true));

test.each(
  words(`9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 203.0.113.9 2001:db8::1
    ::ffff:203.0.113.9 64:ff9b::cb00:7109 2002:cb00:7109::1`),
)('counts %s as public', (address) => expect(isPrivateAddress(address)).toBe(false));

test('refuses a name if any of its addresses is private', () => {
  expect(() => refusePrivate('mixed.example', ['203.0.113.9', '10.0.0.7'])).toThrow(/10\.0\.0\.7.*--allow-private/);
  expect(() => refusePrivate('open.example', ['203.0.113.9'])).not.toThrow();
});

test('dials no private host, however it is spelt', async () => {
  const { port, sockets } = await rawServer(() => reply('inside'));
  const { get, fetcher } = newFetcher();
  for (const host of words('127.0.0.1 2130706433 0177.1 localhost app.localhost. [::ffff:127.0.0.1]'))
    for (const scheme of ['http', 'https']) {
      const url = new URL(`${scheme}://${host}:${port}/`);
      expect((await get(url.href, { allowPrivate: false })).code, host).toBe('private-address');
      await expect(fetcher.tunnel(url, false)).rejects.toMatchObject({ code: 'private-address' });
    }
  expect(sockets).toEqual([]);
});

test('lends no allowed connection to a request that is not allowed', async () => {
  const { url, heads } = await rawServer(() => reply('inside'));
  const { get } = newFetcher();
  await get(url);
  expect([(await get(url, { allowPrivate: false })).code, heads.length]).toEqual(['private-address', 1]);
});

test('opens a tunnel where it is allowed', async () => {
  const { url } = await rawServer(() => 'pong');
  const socket = await newFetcher().fetcher.tunnel(new URL(url), true);
  socket.write('ping\r\n\r\n');
  expect(String(await once(socket, 'data'))).toBe('pong');
});
