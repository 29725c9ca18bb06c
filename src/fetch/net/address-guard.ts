// Keeps a link on someone else's page from leading the crawler to this machine or into its private networks.
import { BlockList, isIP } from 'node:net';
import { FetchError } from '../fetch-error.js';

/** From IANA's special-purpose registries (RFC 6890): what is not reachable across the internet. */
const PRIVATE_V4: [string, number][] = [
  ['0.0.0.0', 8],
  ['10.0.0.0', 8],
  ['100.64.0.0', 10],
  ['127.0.0.0', 8],
  ['169.254.0.0', 16],
  ['172.16.0.0', 12],
  ['192.0.0.0', 24],
  ['192.168.0.0', 16],
  ['198.18.0.0', 15],
  ['224.0.0.0', 3],
];
const PRIVATE_V6: [string, number][] = [
  ['::', 96],
  ['64:ff9b:1::', 48],
  ['fc00::', 7],
  ['fe80::', 10],
  ['fec0::', 10],
  ['ff00::', 8],
];

let privateRanges: BlockList | undefined;

function buildRanges(): BlockList {
  const ranges = new BlockList();
  for (const [network, bits] of PRIVATE_V6) ranges.addSubnet(network, bits, 'ipv6');
  for (const [network, bits] of PRIVATE_V4) {
    // BlockList matches the mapped form (::ffff:a.b.c.d) by itself. The others are SIIT, NAT64 and 6to4.
    ranges.addSubnet(network, bits, 'ipv4');
    ranges.addSubnet(`::ffff:0:${network}`, 96 + bits, 'ipv6');
    ranges.addSubnet(`64:ff9b::${network}`, 96 + bits, 'ipv6');
    const hex = Buffer.from(network.split('.').map(Number)).toString('hex');
    ranges.addSubnet(`2002:${hex.slice(0, 4)}:${hex.slice(4)}::`, 16 + bits, 'ipv6');
  }
  return ranges;
}

/** Text that is not an IP address counts as private, since it cannot be shown to be safe. */
export function isPrivateAddress(address: string): boolean {
  const family = isIP(address);
  if (family === 0 || address.includes('%')) return true;
  return (privateRanges ??= buildRanges()).check(address, family === 4 ? 'ipv4' : 'ipv6');
}

/** RFC 6761 §6.3. */
export const isLocalhost = (host: string): boolean => /(?:^|\.)localhost\.?$/.test(host);

/** Throws if `host`, or any of the addresses found for it, is private. */
export function refusePrivate(host: string, addresses: readonly string[]): void {
  const found = addresses.find(isPrivateAddress);
  const isPrivateItself = isIP(host) ? isPrivateAddress(host) : isLocalhost(host);
  if (!isPrivateItself && found === undefined) return;
  const what = isPrivateItself ? 'is a private address' : `resolves to the private address ${found}`;
  throw new FetchError('private-address', `${host} ${what}, and no seed names it. Pass --allow-private to fetch it.`);
}
