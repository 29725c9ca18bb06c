// Which of the crawl's cookies a page's request may use. Chromium never sends a request itself, so the rules that would
// keep one site from acting with another's session are applied here.
import { hostOf } from '../policy/identity.js';
import { registrableDomain } from '../policy/scope.js';
import type { CookieMirror } from './cookie-mirror.js';
import type { PausedRequest } from './interception.js';
import type { BrowserRequest } from './page-network.js';

const siteOf = (url: string | undefined): string | undefined =>
  url !== undefined && /^https?:/.test(url) ? registrableDomain(hostOf(`${url}/`)) : undefined;

/** No script can forge `Origin` or `Referer`. A frame that hides both is taken for another site's. */
export function credentialsOf(
  { request: { url, headers }, frameId }: PausedRequest,
  page: { url: string; frameId: string; cookies: CookieMirror },
): Pick<BrowserRequest, 'isForeign' | 'cookies'> {
  const site = siteOf(page.url);
  if (frameId !== page.frameId && siteOf(headers.Origin ?? headers.Referer) !== site)
    return { isForeign: true, cookies: 'none' };
  if (siteOf(url) !== site) return { cookies: 'cross-site' };
  // Chromium does not report a request's `credentials`, but it lists no cookie if they are left out.
  return !('Cookie' in headers) && page.cookies.hasFor(url) ? { cookies: 'none' } : {};
}
