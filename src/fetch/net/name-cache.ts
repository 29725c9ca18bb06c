// Looks host names up, and remembers their addresses. Queries go first to c-ares, which uses no threads and can be
// cancelled, so that slow names hold up neither other names nor file writes. The system's resolver takes a thread and
// cannot be cancelled, so it is asked only when c-ares finds nothing.
import dns from 'node:dns';
import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { codeOf } from '../../errors.js';
import { BoundedCache } from '../../bounded-cache.js';
import { isLocalhost } from './address-guard.js';
import { FetchError, isShortage } from '../fetch-error.js';

const MAX_NAMES = 10_000;
const MIN_TTL_MS = 30_000;
const MAX_TTL_MS = 600_000;
/** How long the answer for one family waits for that of the other (RFC 8305 §3). IPv6 alone is often of no use. */
const WAIT_FOR_V6_MS = 50;
const WAIT_FOR_V4_MS = 2000;
/** Each takes one of libuv's four threads, which file writes need too. */
const MAX_SYSTEM_LOOKUPS = 2;
/** Quick refusals. The system may still know the name: from a search domain, mDNS or a VPN's own resolver. */
const ASK_SYSTEM_AFTER = new Set(['ENOTFOUND', 'ENODATA', 'ECONNREFUSED', 'EREFUSED', 'EBADNAME', 'EFILE']);

export interface NameSources {
  hostsFile: string;
  servers(): string[];
  askSystem(name: string): Promise<{ address: string }[]>;
}

const SYSTEM_SOURCES: NameSources = {
  hostsFile: process.platform === 'win32' ? `${process.env['SystemRoot']}/System32/drivers/etc/hosts` : '/etc/hosts',
  servers: () => dns.getServers(),
  askSystem: (name) => dns.promises.lookup(name, { all: true }),
};

interface Entry {
  addresses: Promise<string[]>;
  expiresAt: number;
}

function readHosts(path: string): Map<string, string[]> {
  const hosts = new Map<string, string[]>();
  let text = '';
  try {
    text = readFileSync(path, 'utf8');
  } catch (error) {
    if (isShortage(error)) throw error;
  }
  for (const line of text.toLowerCase().split('\n')) {
    const [address = '', ...names] = line.replace(/#.*/s, '').trim().split(/\s+/);
    if (isIP(address)) for (const name of names) hosts.set(name, [...(hosts.get(name) ?? []), address]);
  }
  return hosts;
}

/** IPv4 first, then the families by turns, so that a dead family costs one attempt. */
function inDialOrder(addresses: string[]): string[] {
  const v4 = addresses.filter((address) => isIP(address) === 4);
  const v6 = addresses.filter((address) => isIP(address) === 6);
  return addresses.flatMap((_, n) => [v4[n], v6[n]]).filter((address) => address !== undefined);
}

export class NameCache {
  private readonly entries = new BoundedCache<Entry>(MAX_NAMES);
  private readonly systemQueues: Promise<unknown>[] = Array.from({ length: MAX_SYSTEM_LOOKUPS }, () =>
    Promise.resolve(),
  );
  private hosts: Map<string, string[]> | undefined;
  private resolver: dns.promises.Resolver | undefined;
  private isClosed = false;

  constructor(private readonly sources = SYSTEM_SOURCES) {}

  /** Gives the addresses in the order in which to try them, or rejects with a `FetchError`, which is not cached. */
  async addressesOf(host: string): Promise<string[]> {
    if (isIP(host)) return [host];
    if (isLocalhost(host)) return ['127.0.0.1', '::1'];
    this.hosts ??= readHosts(this.sources.hostsFile);
    const listed = this.hosts.get(host.replace(/\.$/, ''));
    if (listed) return inDialOrder(listed);
    const known = this.entries.get(host);
    if (known && known.expiresAt > Date.now()) return known.addresses;
    const entry: Entry = {
      expiresAt: Infinity,
      addresses: this.lookUp(host).then(
        (records) => {
          const ttlMs = Math.min(MAX_TTL_MS, ...records.map(({ ttl }) => ttl * 1000));
          entry.expiresAt = Date.now() + Math.max(ttlMs, MIN_TTL_MS);
          return inDialOrder(records.map(({ address }) => address));
        },
        (cause: unknown) => {
          this.entries.delete(host);
          const isUnknown = codeOf(cause) === 'ENOTFOUND' || codeOf(cause) === 'ENODATA';
          const problem = isUnknown ? 'was not found in DNS' : `could not be looked up in DNS (${codeOf(cause)})`;
          throw new FetchError('dns', `The host name ${host} ${problem}.`, { cause });
        },
      ),
    };
    this.entries.set(host, entry);
    return entry.addresses;
  }

  close(): void {
    this.isClosed = true;
    this.resolver?.cancel();
  }

  private async lookUp(name: string): Promise<dns.RecordWithTtl[]> {
    try {
      return await this.askServers(name);
    } catch (error) {
      if (!ASK_SYSTEM_AFTER.has(codeOf(error) ?? '')) throw error;
      const asked = this.systemQueues.shift()!.then(() => {
        if (this.isClosed) throw error;
        return this.sources.askSystem(name);
      });
      this.systemQueues.push(asked.catch(() => {}));
      return (await asked).map(({ address }) => ({ address, ttl: 0 }));
    }
  }

  private async askServers(name: string): Promise<dns.RecordWithTtl[]> {
    if (!this.resolver) {
      this.resolver = new dns.promises.Resolver({ timeout: 2000, tries: 3 });
      this.resolver.setServers(this.sources.servers());
    }
    const records: dns.RecordWithTtl[] = [];
    const ask = async (query: Promise<dns.RecordWithTtl[]>, graceMs: number): Promise<void> => {
      const found = await query;
      if (found.length === 0) throw Object.assign(new Error('no addresses'), { code: 'ENODATA' });
      records.push(...found);
      setTimeout(stopWaiting, graceMs).unref();
    };
    let stopWaiting: () => void;
    const graceOver = new Promise<void>((resolve) => (stopWaiting = resolve));
    const v4 = ask(this.resolver.resolve4(name, { ttl: true }), WAIT_FOR_V6_MS);
    const v6 = ask(this.resolver.resolve6(name, { ttl: true }), WAIT_FOR_V4_MS);
    await Promise.race([Promise.allSettled([v4, v6]), graceOver]);
    // Both queries have failed. The error of the IPv4 one is the one to report.
    if (records.length === 0) await v4;
    return records;
  }
}
