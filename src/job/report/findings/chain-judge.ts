// Decides what a link's chain means for the site's owner. A link is called broken only if a visitor would find it so.
import { compileIgnore } from '../../../policy/check.js';
import { type DeadEnd, type Hop, type RedirectChain, deadEndOf } from '../../redirect-chain.js';
import type { ReportRules, StatusRange } from '../options.js';
import type { Site } from './site.js';

/** 999 is LinkedIn's answer to whatever is no browser. */
const TURNS_ROBOTS_AWAY = new Set([429, 999]);
/** Cloudflare hides mail addresses behind this path, and its script turns the links back. */
const DISGUISED_MAIL = '/cdn-cgi/l/email-protection';

export interface Fault {
  /** `unverified`: an outside site would not tell a robot. `blocked`: the crawl was not allowed to ask. */
  kind: 'broken' | 'unverified' | 'blocked';
  end: DeadEnd;
}

/**
 * An outside URL is not requested if its robots.txt fails. A 500 or 501 there says nothing of the link itself,
 * while 502 to 504 show that the whole site is down.
 */
const mayWorkUnasked = ({ error, status = 0 }: Hop): boolean =>
  error?.code === 'unavailable' && (status === 500 || status === 501);

export class ChainJudge {
  private readonly ignoredBy: (url: string) => string | undefined;
  private readonly accepted: StatusRange[];

  constructor(
    private readonly site: Site,
    { ignore = [], accept = [] }: ReportRules,
  ) {
    this.ignoredBy = compileIgnore(ignore, site.folder);
    this.accepted = accept;
  }

  isIgnored(url: string): boolean {
    return url.includes(DISGUISED_MAIL) || this.ignoredBy(url) !== undefined;
  }

  /** A chain is ignored if any URL on it is, even the one that it was not followed to. */
  ignores({ hops }: RedirectChain): boolean {
    return hops.some(
      ({ url, redirect }) => this.isIgnored(url) || (redirect !== undefined && this.isIgnored(redirect)),
    );
  }

  /** The chain from the first redirect that the site itself makes, without the other names of files. It may be empty. */
  redirectsIn({ hops }: RedirectChain): Hop[] {
    const own = hops.filter((hop) => !this.site.isOtherName(hop));
    return own[0]?.redirect === undefined ? [] : own;
  }

  /** Returns undefined if the link works, as far as the crawl has followed it, or is not to be reported. */
  faultOf(chain: RedirectChain): Fault | undefined {
    const last = chain.hops.at(-1)!;
    const { url, status, error } = last;
    if (this.ignores(chain) || error?.code === 'too-large' || error?.code === 'needs-browser') return undefined;
    if (this.isAccepted(last)) return undefined;
    if (this.turnsRobotsAway(last)) {
      const challenge: DeadEnd['error'] = { code: 'challenge', message: 'A bot check answered in place of the page.' };
      return { kind: 'unverified', end: { url, status, error: last.challenge ? challenge : error } };
    }
    if (last.outcome === 'blocked' || mayWorkUnasked(last)) return { kind: 'blocked', end: { url, error } };
    const end = deadEndOf(chain);
    return end && { kind: 'broken', end };
  }

  /** A status below 400 is never the fault, so accepting it must not hide a loop or a page that could not be read. */
  private isAccepted({ status = 0 }: Hop): boolean {
    return status >= 400 && this.accepted.some(([least, most]) => least <= status && status <= most);
  }

  private turnsRobotsAway({ url, role, status = 0, challenge }: Hop): boolean {
    // A `link` element may name an address that takes only POST, as `rel=pingback` does.
    if (role === 'asset' && status === 405) return true;
    const isOutside = role === 'check' || (role === 'asset' && !this.site.isOwn(url));
    return isOutside && (challenge === true || TURNS_ROBOTS_AWAY.has(status));
  }
}
