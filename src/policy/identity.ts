// Which spellings are one page. These functions take URLs in WHATWG form, which is ASCII, without credentials. They
// have no fragment either, unless it is the route of a rendered page.

const TRACKING = /^(?:utm_.*|gclid|fbclid|jsessionid|phpsessid)$/i;
const MAY_HAVE_SPELLINGS = /[%?;]|\/\./;
const DOT_SEGMENT = /\/\.(?=\.?(?:\/|$))/g;
const UNRESERVED = /[\w.~-]/;

const tidyEscapes = (text: string): string =>
  text.replace(/%[\da-f]{2}/gi, (escape) => {
    const character = String.fromCharCode(Number.parseInt(escape.slice(1), 16));
    return UNRESERVED.test(character) ? character : escape.toUpperCase();
  });

function decodedName(name: string): string {
  try {
    return decodeURIComponent(name.replaceAll('+', ' '));
  } catch {
    return name;
  }
}

/**
 * Evens out how versions of Node parse a path. Node 24 escapes `^`, and Node 20 leaves `.` and `..` unresolved after a
 * name that starts with a dot, unless they are escaped.
 */
function withPlainPath(url: string): string {
  const escaped = url.replace(DOT_SEGMENT, '/%2e');
  return (escaped === url ? url : (URL.parse(escaped)?.href ?? url)).replaceAll('%5E', '^');
}

/** Equal for two URLs exactly when they count as the same page. */
export const identityOf = (url: string, ignoredParams: readonly string[]): string =>
  MAY_HAVE_SPELLINGS.test(url) ? plainestSpelling(url, ignoredParams) : url;

function plainestSpelling(url: string, ignoredParams: readonly string[]): string {
  const routeAt = url.indexOf('#');
  if (routeAt >= 0)
    return identityOf(url.slice(0, routeAt), ignoredParams) + plainestRoute(url.slice(routeAt), ignoredParams);
  const tidy = tidyEscapes(url);
  const queryAt = tidy.indexOf('?');
  const base = withPlainPath(queryAt < 0 ? tidy : tidy.slice(0, queryAt)).replace(/;jsessionid=[^/;]*/gi, '');
  return queryAt < 0 ? base : base + keptQuery(tidy.slice(queryAt + 1), ignoredParams);
}

function plainestRoute(route: string, ignoredParams: readonly string[]): string {
  const queryAt = route.indexOf('?');
  return queryAt < 0 ? route : routeIn(route.slice(0, queryAt) + keptQuery(route.slice(queryAt + 1), ignoredParams));
}

/** With its `?`, unless no parameter is left. */
function keptQuery(query: string, ignoredParams: readonly string[]): string {
  const kept = query.split('&').filter((parameter) => {
    const name = parameter.split('=', 1)[0]!;
    if (TRACKING.test(name)) return false;
    return ignoredParams.length === 0 || !(ignoredParams.includes(name) || ignoredParams.includes(decodedName(name)));
  });
  return kept.length > 0 ? `?${kept.join('&')}` : '';
}

const hostStart = (url: string): number => (url.charCodeAt(4) === 0x73 ? 8 : 7);

const pathStart = (url: string): number => url.indexOf('/', 8);

export const originOf = (url: string): string => url.slice(0, pathStart(url));

/** With the query. */
export const pathOf = (url: string): string => url.slice(pathStart(url));

/** The host name, which is also the name of the URL's queue. */
export function hostOf(url: string): string {
  const start = hostStart(url);
  const end = pathStart(url);
  const colon = url.indexOf(':', url.charCodeAt(start) === 0x5b ? url.indexOf(']', start) : start);
  return url.slice(start, colon >= 0 && colon < end ? colon : end);
}

/** A URL puts an IPv6 address in brackets; sockets and cookies do not. */
export const withoutBrackets = (host: string): string => host.replace(/^\[|]$/g, '');

/** `:8080`, or the empty string for the scheme's default. */
export const portOf = (url: string, host = hostOf(url)): string =>
  url.slice(hostStart(url) + host.length, pathStart(url));

/**
 * The route that a fragment (with its `#`) names in a page whose scripts choose what to show by it, such as `#/about` or
 * `#!about`. Returns the empty string for an ordinary fragment, and for the root route, which is the page itself.
 */
export const routeIn = (fragment: string): string => (/^#(?:!?\/.|![^/])/.test(fragment) ? fragment : '');

/** The URL as it is requested. */
export function withoutRoute(url: string): string {
  const routeAt = url.indexOf('#');
  return routeAt < 0 ? url : url.slice(0, routeAt);
}

/** The WHATWG form of an http(s) URL, without credentials or fragment. Returns undefined if `text` is no such URL. */
export function crawlableUrl(text: string, base?: string, { keepsRoute = false } = {}): string | undefined {
  const url = URL.parse(text, base);
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') return undefined;
  url.hash = keepsRoute ? routeIn(url.hash) : '';
  url.username = '';
  url.password = '';
  return url.href;
}
