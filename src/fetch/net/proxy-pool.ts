// Takes a connection through the first of its proxies that works, so that a dead proxy costs no page a try. A proxy counts
// as dead only once another has done what it could not, since until then the fault may be the host's.
import { isShortage } from '../fetch-error.js';
import { type Endpoint, type Proxy, proxyChooser } from './proxy.js';

/** How long a dead proxy comes last. */
const DEAD_MS = 5 * 60_000;
/** How long a proxy that neither answers nor refuses is waited for, while there is another to try. */
const PATIENCE_MS = 5000;

export class ProxyPool {
  private readonly proxiesFor: (endpoint: Endpoint) => Proxy[];
  private readonly deadUntil = new Map<Proxy, number>();

  constructor(given: string | undefined) {
    this.proxiesFor = proxyChooser(given, process.env);
  }

  carries(endpoint: Endpoint): boolean {
    return this.proxiesFor(endpoint).length > 0;
  }

  /** `use` must give up when its signal aborts. Rejects as the first proxy's try did. */
  async through<Value>(
    endpoint: Endpoint,
    signal: AbortSignal,
    use: (proxy: Proxy, signal: AbortSignal) => Promise<Value>,
  ): Promise<Value> {
    const now = Date.now();
    const isDead = (proxy: Proxy): number => Number((this.deadUntil.get(proxy) ?? 0) > now);
    const proxies = this.proxiesFor(endpoint).toSorted((a, b) => isDead(a) - isDead(b));
    const errors: unknown[] = [];
    for (const proxy of proxies) {
      const patience = new AbortController();
      const timer = proxy === proxies.at(-1) ? undefined : setTimeout(() => patience.abort(), PATIENCE_MS);
      try {
        const value = await use(proxy, AbortSignal.any([signal, patience.signal]));
        for (const failed of proxies.slice(0, errors.length)) this.deadUntil.set(failed, now + DEAD_MS);
        return value;
      } catch (error) {
        if (signal.aborted || isShortage(error)) throw error;
        errors.push(error);
      } finally {
        clearTimeout(timer);
      }
    }
    throw errors[0];
  }
}
