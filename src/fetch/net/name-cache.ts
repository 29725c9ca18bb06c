// Looks host names up, and remembers their addresses. Queries go first to c-ares, which uses no threads and can be
// cancelled, so that slow names hold up neither other names nor file writes. The system's resolver takes a thread and
// cannot be cancelled, so it is asked only when c-ares finds nothing. It has the last word, since it may know the name
// from a search domain, mDNS or a VPN's own server.
import dns from 'node:dns';
import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { BoundedCache } from '../../base/bounded-cache.js';
import { codeOf } from '../../base/errors.js';
import { FetchError, isShortage } from '../fetch-error.js';
import { isLocalhost } from './address-guard.js';

const MAX_NAMES = 10_000;
const MIN_TTL_MS = 30_000;
const MAX_TTL_MS = 600_000;
/** How long the answer for one family waits for that of the other (RFC 8305 §3). IPv6 alone is often of no use. */
const WAIT_FOR_V6_MS = 50;
const WAIT_FOR_V4_MS = 2000;
/** A request that was just told of a failure, for its host's pace, need not wait for the same failure again. */
const FAILURE_TTL_MS = 500;
/** A resolver reads the system's name servers when it is made. A new one notices that the machine has changed network. */
const RESOLVER_LIFE_MS = 1000;
/** How long a name waits for its turn with the system's resolver. After that, the answer of c-ares stands. */
const MAX_SYSTEM_WAIT_MS = 8000;
const QUERY_TIMEOUT_MS = 3000;
const MAX_TRIES = 2;

export interface NameSources {
  hostsFile: string;
  /** Makes a resolver that uses the name servers which the system has now. */
  newResolver(options: dns.ResolverOptions): dns.promises.Resolver;
  askSystem(name: string): Promise<{ address: string }[]>;
}

const SYSTEM_SOURCES: NameSources = {
  hostsFile: process.platform === 'win32' ? `${process.env['SystemRoot']}/System32/drivers/etc/hosts` : '/etc/hosts',
  newResolver: (options) => new dns.promises.Resolver(options),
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
  /**
   * The ends of two queues for the system's resolver, each of which takes one of libuv's four threads. Names whose
   * servers are silent have their own, so that they do not hold up the rest.
   */
  private readonly systemQueues: Record<'quick' | 'slow', Promise<unknown>> = {
    quick: Promise.resolve(),
    slow: Promise.resolve(),
  };
  private hosts: Map<string, string[]> | undefined;
  private resolver: dns.promises.Resolver | undefined;
  private resolverMadeAt = 0;
  /** The resolver of each query that is waiting for its answer. */
  private readonly queries = new Map<Promise<unknown>, dns.promises.Resolver>();
  private isClosed = false;

  constructor(private readonly sources = SYSTEM_SOURCES) {}

  /** Gives the addresses in the order in which to try them, or rejects with a `FetchError`. */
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
          entry.expiresAt = Date.now() + FAILURE_TTL_MS;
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
    for (const resolver of this.queries.values()) resolver.cancel();
  }

  private async lookUp(name: string): Promise<dns.RecordWithTtl[]> {
    // c-ares would take a name with no dot for a top-level domain, where the system tries its search domains first.
    if (!name.includes('.')) return this.askSystem(name, undefined);
    for (let tries = 1; ; tries++) {
      try {
        return await this.askServers(name);
      } catch (error) {
        if (this.isClosed || isShortage(error)) throw error;
        if (codeOf(error) !== 'ETIMEOUT' || tries === MAX_TRIES) return this.askSystem(name, error);
      }
    }
  }

  /** `earlierError` is what c-ares said, if it was asked. */
  private async askSystem(name: string, earlierError: unknown): Promise<dns.RecordWithTtl[]> {
    const queue = codeOf(earlierError) === 'ETIMEOUT' ? 'slow' : 'quick';
    const queuedAt = performance.now();
    const asked = this.systemQueues[queue].then(() => {
      const isTooLate = earlierError !== undefined && performance.now() - queuedAt > MAX_SYSTEM_WAIT_MS;
      if (this.isClosed || isTooLate) throw earlierError;
      return this.sources.askSystem(name);
    });
    this.systemQueues[queue] = asked.catch(() => {});
    return (await asked).map(({ address }) => ({ address, ttl: 0 }));
  }

  private currentResolver(): dns.promises.Resolver {
    const now = performance.now();
    if (!this.resolver || now - this.resolverMadeAt > RESOLVER_LIFE_MS) {
      this.resolver = this.sources.newResolver({ timeout: QUERY_TIMEOUT_MS, tries: 1 });
      this.resolverMadeAt = now;
    }
    return this.resolver;
  }

  private async askServers(name: string): Promise<dns.RecordWithTtl[]> {
    const resolver = this.currentResolver();
    const records: dns.RecordWithTtl[] = [];
    const ask = async (query: Promise<dns.RecordWithTtl[]>, graceMs: number): Promise<void> => {
      this.queries.set(query, resolver);
      const found = await query.finally(() => this.queries.delete(query));
      if (found.length === 0) throw Object.assign(new Error('no addresses'), { code: 'ENODATA' });
      records.push(...found);
      setTimeout(stopWaiting, graceMs).unref();
    };
    let stopWaiting: () => void;
    const graceOver = new Promise<void>((resolve) => (stopWaiting = resolve));
    const v4 = ask(resolver.resolve4(name, { ttl: true }), WAIT_FOR_V6_MS);
    const v6 = ask(resolver.resolve6(name, { ttl: true }), WAIT_FOR_V4_MS);
    await Promise.race([Promise.allSettled([v4, v6]), graceOver]);
    // Both queries have failed. The error of the IPv4 one is the one to report.
    if (records.length === 0) await v4;
    return records;
  }
}
