// Host names to addresses. Queries go through c-ares, which uses no threads and can be cancelled, so that slow names
// hold up neither other names nor file writes. The system's resolver, which is neither, only gets a second look.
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
/** Of libuv's four threads. */
const MAX_SYSTEM_LOOKUPS = 2;
/** Quick refusals. The system may still know the name: from a search domain, mDNS or a VPN's own resolver. */
const WORTH_A_SECOND_LOOK = new Set(['ENOTFOUND', 'ENODATA', 'ECONNREFUSED', 'EREFUSED', 'EBADNAME', 'EFILE']);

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
  const [v4, v6] = [4, 6].map((family) => addresses.filter((address) => isIP(address) === family));
  return addresses.flatMap((_, n) => [v4![n] ?? [], v6![n] ?? []].flat());
}

export class NameCache {
  readonly #sources: NameSources;
  readonly #entries = new BoundedCache<Entry>(MAX_NAMES);
  readonly #systemTurns: Promise<unknown>[] = Array.from({ length: MAX_SYSTEM_LOOKUPS }, () => Promise.resolve());
  #hosts: Map<string, string[]> | undefined;
  #resolver: dns.promises.Resolver | undefined;
  #isClosed = false;

  constructor(sources = SYSTEM_SOURCES) {
    this.#sources = sources;
  }

  /** At least one address, in the order in which to try them; else a `FetchError`. Failures are not remembered. */
  async addressesOf(host: string): Promise<string[]> {
    if (isIP(host)) return [host];
    if (isLocalhost(host)) return ['127.0.0.1', '::1'];
    const listed = (this.#hosts ??= readHosts(this.#sources.hostsFile)).get(host.replace(/\.$/, ''));
    if (listed) return inDialOrder(listed);
    const known = this.#entries.get(host);
    if (known && known.expiresAt > Date.now()) return known.addresses;
    const entry: Entry = {
      expiresAt: Infinity,
      addresses: this.#lookUp(host).then(
        (records) => {
          const ttlMs = Math.min(MAX_TTL_MS, ...records.map(({ ttl }) => ttl * 1000));
          entry.expiresAt = Date.now() + Math.max(ttlMs, MIN_TTL_MS);
          return inDialOrder(records.map(({ address }) => address));
        },
        (cause: unknown) => {
          this.#entries.delete(host);
          const isUnknown = codeOf(cause) === 'ENOTFOUND' || codeOf(cause) === 'ENODATA';
          const problem = isUnknown ? 'was not found in DNS' : `could not be looked up in DNS (${codeOf(cause)})`;
          throw new FetchError('dns', `The host name ${host} ${problem}.`, { cause });
        },
      ),
    };
    this.#entries.set(host, entry);
    return entry.addresses;
  }

  close(): void {
    this.#isClosed = true;
    this.#resolver?.cancel();
  }

  async #lookUp(name: string): Promise<dns.RecordWithTtl[]> {
    try {
      return await this.#askServers(name);
    } catch (error) {
      if (!WORTH_A_SECOND_LOOK.has(codeOf(error) ?? '')) throw error;
      const asked = this.#systemTurns.shift()!.then(() => {
        if (this.#isClosed) throw error;
        return this.#sources.askSystem(name);
      });
      this.#systemTurns.push(asked.catch(() => {}));
      return (await asked).map(({ address }) => ({ address, ttl: 0 }));
    }
  }

  async #askServers(name: string): Promise<dns.RecordWithTtl[]> {
    if (!this.#resolver) {
      this.#resolver = new dns.promises.Resolver({ timeout: 2000, tries: 3 });
      this.#resolver.setServers(this.#sources.servers());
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
    const v4 = ask(this.#resolver.resolve4(name, { ttl: true }), WAIT_FOR_V6_MS);
    const v6 = ask(this.#resolver.resolve6(name, { ttl: true }), WAIT_FOR_V4_MS);
    await Promise.race([Promise.allSettled([v4, v6]), graceOver]);
    if (records.length === 0) await v4;
    return records;
  }
}
