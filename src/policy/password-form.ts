// Whether a page asks for a password. Every page is searched, so this builds no tree.

const PASSWORD_INPUT = /<input\b[^>]{0,500}\stype\s*=\s*["']?password/i;
const LOG_IN = /\b(?:log|sign)[ _-]?(?:in|on)\b/i;

export function asksForPassword(html: Buffer): boolean {
  // The end of the word, since it is written with a capital too.
  if (!html.includes('ssword', 0, 'latin1') && !html.includes('SSWORD', 0, 'latin1')) return false;
  return PASSWORD_INPUT.test(html.toString('latin1'));
}

/** For a page that asks for a password: whether that is all it is for, as opposed to a page with a form in its margin. */
export function isOnlyForLoggingIn(html: Buffer): boolean {
  const source = html.toString('latin1');
  const title = /<title[^>]{0,200}>([^<]*)/i.exec(source)?.[1];
  return title === undefined ? !/<(?:a|p)[\s>]/i.test(source) : LOG_IN.test(title);
}
