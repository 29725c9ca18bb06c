// How the bot checks of the big providers show themselves. A page that only talks about them must match no row.
// Several providers also add a script to ordinary pages, so a row names only what the check's own page has.

type Headers = Record<string, string | undefined>;

interface BotCheck {
  name: string;
  /** Believed at any status. */
  headers?: (headers: Headers, status: number) => boolean;
  /** Believed at any status, if a page with next to no content has it in a script, a frame or the like. */
  markup?: RegExp;
  /** Believed anywhere in the body, but only at a status that refuses the request. */
  words?: RegExp;
}

const BOT_CHECKS: BotCheck[] = [
  {
    // developers.cloudflare.com/cloudflare-challenges/challenge-types/challenge-pages/detect-response
    name: "Cloudflare's",
    headers: (headers) => headers['cf-mitigated'] === 'challenge',
    markup: /\b_cf_chl_opt\s*=|\/cdn-cgi\/challenge-platform\/[\w/]{0,20}orchestrate\//,
    words: /<title>\s*(?:just a moment|attention required)/i,
  },
  {
    // The AWS WAF Developer Guide, "CAPTCHA and Challenge action behavior". The status is 202 or 405.
    name: "AWS WAF's",
    headers: (headers) => headers['x-amzn-waf-action'] !== undefined,
    markup: /\bwindow\.gokuProps\s*=/,
    words: /\.awswaf\.com\//,
  },
  {
    // As the users of Vercel's firewall report it, with a 403 or a 429.
    name: "Vercel's",
    headers: (headers) => headers['x-vercel-mitigated'] === 'challenge' || 'x-vercel-challenge-token' in headers,
    markup: /\/\.well-known\/vercel\/security\//,
    words: /<title>\s*Vercel Security Checkpoint/i,
  },
  {
    // As other crawlers know Bot Manager's pages. Its "Access Denied" spells punctuation as character references.
    name: "Akamai's",
    markup: /id=["']?sec-(?:if-cpt-container|cpt-if)\b|[?&]bm-verify=|\/_sec\/cp_challenge\/(?!sec-cpt-int)/,
    words:
      /errors(?:\.|&#46;)edgesuite(?:\.|&#46;)net|Access Denied[^]{0,1000}Reference(?: #|&#32;&#35;)\d+(?:\.|&#46;)/,
  },
  {
    // As other crawlers know it. Every answer of a protected site has `x-datadome`.
    name: "DataDome's",
    headers: (headers, status) => status >= 400 && ('x-dd-b' in headers || (status === 403 && 'x-datadome' in headers)),
    markup: /\.captcha-delivery\.com\b/,
    words: /captcha-delivery\.com/,
  },
  {
    // web/index.templ in github.com/TecharoHQ/anubis. The status is 200, or a proxy redirects to the check.
    name: "Anubis's",
    headers: ({ location = '' }) => location.includes('/.within.website/?'),
    markup: /id=["']?anubis_(?:challenge|version)\b|\/\.within\.website\/x\/cmd\/anubis\//,
    words: /<title>\s*Making sure you.{1,6}re not a bot/i,
  },
  { name: "HUMAN's", markup: /id=["']?px-captcha\b/, words: /px-captcha/ },
  { name: "Imperva's", markup: /<iframe[^>]{0,300}\/_Incapsula_Resource\?/, words: /Incapsula incident ID/ },
  { name: "Fastly's", markup: /\/_fs-ch-\w+\/script\.js/ },
  { name: "DDoS-Guard's", words: /<title>\s*ddos-guard/i },
  { name: "The site's", words: /<title>\s*checking your browser|verify (?:that )?you are (?:a )?human/i },
];

const REFUSING_STATUSES = new Set([202, 401, 403, 405, 428, 429, 503]);
/** No more than this of a body is looked at, and a longer one that answers 200 is a page. */
export const BOT_CHECK_BYTES = 128_000;
const MAX_LINKS = 8;
const LINK_START = Buffer.from('<a ');
const MAX_TEXT_LENGTH = 2000;

/** A comment, an element that shows no text, or a tag. Each may run to the end, so that the search stays linear. */
const MARKUP = /<!--[^]*?(?:-->|$)|<(script|style|textarea)\b[^]*?(?:<\/\1>|$)|<[a-z/!][^>]*(?:>|$)/gi;
const ACTIVE_MARKUP = /^<(?:script(?![^>]{0,200}ld\+json)|iframe|div|form|meta http-equiv)/i;

/** Whether an HTML body at this status could be a bot check's. */
export const mayBeBotCheck = (status: number): boolean => status === 200 || REFUSING_STATUSES.has(status);

/** Nearly every page fails this within its first lines, and so costs no search. */
function hasFewLinks(html: Buffer): boolean {
  let at = -1;
  for (let count = 0; count <= MAX_LINKS; count++) {
    at = html.indexOf(LINK_START, at + 1);
    if (at < 0) return true;
  }
  return false;
}

/** The scripts, frames and the like of a page that has next to no text. */
function activeMarkupOf(html: string): string {
  const active: string[] = [];
  const text = html.replace(MARKUP, (markup) => {
    if (ACTIVE_MARKUP.test(markup)) active.push(markup);
    return '';
  });
  return text.replace(/\s+/g, ' ').length <= MAX_TEXT_LENGTH ? active.join('\n') : '';
}

function checkInBody(status: number, html: Buffer): BotCheck | undefined {
  const isRefused = REFUSING_STATUSES.has(status);
  if (!isRefused && (html.length > BOT_CHECK_BYTES || !hasFewLinks(html))) return undefined;
  const source = html.toString('latin1', 0, BOT_CHECK_BYTES);
  const marked = BOT_CHECKS.filter(({ markup }) => markup?.test(source));
  const active = marked.length > 0 ? activeMarkupOf(source) : '';
  const worded = isRefused ? BOT_CHECKS.find(({ words }) => words?.test(source)) : undefined;
  return marked.find(({ markup }) => markup!.test(active)) ?? worded;
}

/** Whose bot check this answer is, such as "Cloudflare's". `html` is absent for a body of another type. */
export function botCheckIn(status: number, headers: Headers, html: Buffer | undefined): string | undefined {
  for (const check of BOT_CHECKS) if (check.headers?.(headers, status)) return check.name;
  return html && mayBeBotCheck(status) ? checkInBody(status, html)?.name : undefined;
}
