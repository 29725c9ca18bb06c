// Whether a page asks for a password, or leads to one that does. Every page is searched, so this builds no tree.

const PASSWORD_INPUT = /<input\b[^>]{0,500}\stype\s*=\s*["']?password/i;
const LOG_IN = /\b(?:(?:log|sign)[ _-]?(?:in|on)\b|anmelden|connexion|se connecter|iniciar ses|accedi\b|inloggen)/i;
const LOG_IN_PATH = /^[^?]*[/_-](?:(?:log|sign)[_-]?(?:in|on)|sso)(?:\.\w+|\/)?(?:\?|$)/i;
/** A parameter that says where to go afterwards, such as `next=/members`, or the request of a SAML log-in. */
const RETURN_ADDRESS =
  /[?&](?:(?:next|continue|service|destination|goto|(?:re(?:turn|direct)|back)\w*)=(?:\/|%2f|https?(?::|%3a))|SAMLRequest=)/i;

/** A search stops at each byte that equals its first, and `w` is the rarest letter of "password". */
const ENDINGS = [Buffer.from('word'), Buffer.from('WORD')];

/** What stands before the ending, if the word is an attribute's value. */
const START_OF_VALUE = /(?:=|^)\s*["']?pass$/i;
const LOOK_BACK_BYTES = 8;
const LOWER_S = 0x73;

function mayNamePassword(html: Buffer): boolean {
  for (const ending of ENDINGS) {
    for (let at = html.indexOf(ending, 1); at >= 0; at = html.indexOf(ending, at + 1)) {
      const followsS = (html[at - 1]! | 0x20) === LOWER_S;
      if (followsS && START_OF_VALUE.test(html.toString('latin1', at - LOOK_BACK_BYTES, at))) return true;
    }
  }
  return false;
}

export const asksForPassword = (html: Buffer): boolean =>
  mayNamePassword(html) && PASSWORD_INPUT.test(html.toString('latin1'));

/** For a page that asks for a password: whether that is all it is for, as opposed to a page with a form in its margin. */
export function isOnlyForLoggingIn(html: Buffer): boolean {
  const source = html.toString('latin1');
  const title = /<title[^>]{0,200}>([^<]*)/i.exec(source)?.[1];
  return title === undefined ? !/<(?:a|p)[\s>]/i.test(source) : LOG_IN.test(title);
}

/** Whether a URL looks like that of a log-in page, in any language. */
export const isLogInAddress = (url: string): boolean => LOG_IN_PATH.test(url) || RETURN_ADDRESS.test(url);

const MAX_FORWARDING_BYTES = 2000;
/** A refresh within seconds, or a script that begins by leaving. */
const FORWARDS =
  /http-equiv=["']?refresh["']?\s+content=["']?\d\s*;\s*url=["']?([^"'\s>]+)|<script[^<>]*>\s*(?:[a-z]+\.)?location(?:\.[a-z]+)?\s*[=(]\s*["']([^"']+)/i;

/** Where a tiny page sends a browser on to. Older applications turn strangers away like this, and not by a redirect. */
export function forwardIn(html: Buffer, url: string): string | undefined {
  const match = html.length <= MAX_FORWARDING_BYTES ? FORWARDS.exec(html.toString()) : null;
  return match ? URL.parse(match[1] ?? match[2]!, url)?.href : undefined;
}
