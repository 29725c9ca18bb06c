// Keeps the cookies that servers set in the job, so that they last across runs, kills and workers. A change goes into
// the next commit, which is no later than the one that records the response that made it.
// A job with secrets has no use for this: if you log in, the cookies that the site sets are as good as your password.
import { type CookieJar, domainsOf } from '../../fetch/cookies/cookie-jar.js';
import { withoutBrackets } from '../../policy/identity.js';
import type { Store } from '../../store/store.js';

const domainsOfHost = (host: string): string[] => domainsOf(withoutBrackets(host));

export class SavedCookies {
  constructor(
    private readonly jar: CookieJar,
    private readonly store: Pick<Store, 'cookies'>,
  ) {
    jar.trackChanges();
  }

  /** For hosts that have just been claimed, whose cookies another worker may have changed. Not during a commit. */
  async reload(hosts: readonly string[]): Promise<void> {
    const domains = [...new Set(hosts.flatMap(domainsOfHost))];
    const saved = await this.store.cookies(domains);
    domains.forEach((domain, n) => this.jar.restore(domain, saved[n]));
  }

  /** The jar lacks the cookies of a host that has no queue, or that it has evicted. */
  lacks(host: string): boolean {
    return domainsOfHost(host).some((domain) => !this.jar.knows(domain));
  }

  /** Makes sure that the jar has a host's cookies. */
  async load(host: string): Promise<void> {
    const domains = domainsOfHost(host).filter((domain) => !this.jar.knows(domain));
    if (domains.length === 0) return;
    const saved = await this.store.cookies(domains);
    domains.forEach((domain, n) => {
      if (!this.jar.knows(domain)) this.jar.restore(domain, saved[n]);
    });
  }
}
