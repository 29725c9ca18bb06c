// Only whoever was told the dashboard's address gets an answer. Every user of the machine can reach loopback, and so can
// any web page through the user's browser, directly or by DNS rebinding. Neither must be able to read or change anything.
import { hash, timingSafeEqual } from 'node:crypto';
import type { MiddlewareHandler } from 'hono';

/** Any port, since a tunnel may bring the dashboard to another. */
const LOOPBACK_HOST = /^(?:127\.0\.0\.1|localhost|\[::1\])(?::\d{1,5})?$/i;

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'x-dns-prefetch-control': 'off',
  'cache-control': 'no-store',
};

const digestOf = (text: string): Buffer => hash('sha256', text, 'buffer');

/** Every path but `/metrics` must begin with `token`. It is not kept in a cookie, which would go to every port of the host. */
export const guard =
  (token: string): MiddlewareHandler =>
  async (context, next) => {
    const { req: request } = context;
    for (const [name, value] of Object.entries(HEADERS)) context.header(name, value);
    const host = request.header('host') ?? '';
    const origin = request.header('origin');
    // A browser sends no Origin for an image or a link, but it does send Sec-Fetch-Site. A link may still open the page.
    const isFromElsewhere =
      request.header('sec-fetch-site')?.endsWith('-site') === true && request.path !== `/${token}/`;
    if (!LOOPBACK_HOST.test(host) || isFromElsewhere || (origin !== undefined && origin !== `http://${host}`))
      return context.text('The dashboard answers only its own page, at 127.0.0.1 or localhost.\n', 403);
    if (request.path !== '/metrics' && !timingSafeEqual(digestOf(request.path.split('/')[1]!), digestOf(token)))
      return context.text('Open the whole address that Dragline printed. It is a new one each time.\n', 403);
    if (request.method === 'POST' && !/^application\/json\s*(?:;|$)/i.test(request.header('content-type') ?? ''))
      return context.json({ error: 'Send JSON, with Content-Type: application/json.' }, 415);
    return next();
  };
