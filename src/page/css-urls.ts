// The URLs in a style sheet, by the tokens of CSS Syntax 3 §4. One pass, forwards only.

/** Whatever can start a comment, a string, an escape, a function or an at-rule of interest, or end one. */
const MARK = /\/\*|["'();{]|@(?:import|namespace)(?![\w-])|\\[^]/gi;
const ESCAPE = /\\(?:([\da-f]{1,6})(?:\r\n|[ \t\n\r\f])?|(\r\n|[\n\r\f])|([^]|$))/gi;
const NAME_BEFORE = /(?:[\w\u0080-\uffff@#-]|\\[\da-f]{1,6} ?|\\[^\da-f])*$/i;
/** Room for `-webkit-image-set`, or for `url` with every letter escaped. */
const LONGEST_NAME = 26;

const unescape = (text: string): string =>
  text.replace(ESCAPE, (_, hex?: string, _lineBreak?: string, character?: string) => {
    if (hex === undefined) return character ?? '';
    const code = Number.parseInt(hex, 16);
    return code === 0 || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? '\ufffd' : String.fromCodePoint(code);
  });

/** The offset of the first of `stops` that is no part of an escape, or the text's length. */
function findUnescaped(css: string, from: number, stops: RegExp): number {
  stops.lastIndex = from;
  for (let stop = stops.exec(css); stop; stop = stops.exec(css)) if (!stop[0].startsWith('\\')) return stop.index;
  return css.length;
}

const stopsAt = (characters: string): RegExp =>
  new RegExp(String.raw`\\(?:[\da-fA-F]{1,6}(?:\r\n|[ \t\n\r\f])?|\r\n|[^])|[${characters}]`, 'g');
const STRING_END = { '"': stopsAt('"\n\r\f'), "'": stopsAt("'\n\r\f") };
const BARE_URL_END = stopsAt(') \t\n\r\f"\'(');
const PARENTHESIS = stopsAt(')');

function skipSpace(css: string, from: number): number {
  let at = from;
  while (at < css.length && ' \t\n\r\f'.includes(css[at]!)) at++;
  return at;
}

function functionName(css: string, parenthesis: number): string {
  const before = css.slice(Math.max(0, parenthesis - LONGEST_NAME), parenthesis);
  if (!before.includes('\\')) return /(?<![\w\u0080-\uffff@#-])[a-z-]*$/i.exec(before)?.[0].toLowerCase() ?? '#';
  return unescape(NAME_BEFORE.exec(before)![0]).toLowerCase();
}

/** An unresolved URL, and where it is written in a text. */
export interface UrlSpan {
  url: string;
  start: number;
  end: number;
}

export const cssUrls = (css: string): string[] => cssReferences(css).map(({ url }) => url);

/** Every `url()`, `@import` and `image-set()` reference, unescaped. Its span lies inside its quotes or parentheses. */
export function cssReferences(css: string): UrlSpan[] {
  const urls: UrlSpan[] = [];
  /** For each open parenthesis, whether a string directly inside it is a URL. */
  const takesUrls: boolean[] = [];
  let atRule: string | undefined;
  const found = (start: number, end: number): void => {
    if (atRule !== '@namespace') urls.push({ url: unescape(css.slice(start, end)), start, end });
    if (atRule === '@import') atRule = undefined;
  };

  MARK.lastIndex = 0;
  for (let mark = MARK.exec(css); mark; mark = MARK.exec(css)) {
    const [text] = mark;
    const after = MARK.lastIndex;
    if (text === '/*') {
      const end = css.indexOf('*/', after);
      MARK.lastIndex = end < 0 ? css.length : end + 2;
    } else if (text === '"' || text === "'") {
      const end = findUnescaped(css, after, STRING_END[text]);
      const whole = end === css.length || css[end] === text;
      if (whole && (takesUrls.at(-1) ?? atRule === '@import')) found(after, end);
      MARK.lastIndex = end + 1;
    } else if (text === '(') {
      const name = functionName(css, mark.index);
      const start = skipSpace(css, after);
      if (name !== 'url' || css[start] === '"' || css[start] === "'") {
        takesUrls.push(name === 'url' || name === 'image-set' || name === '-webkit-image-set');
        continue;
      }
      const end = findUnescaped(css, start, BARE_URL_END);
      const close = findUnescaped(css, end, PARENTHESIS);
      if (skipSpace(css, end) === close) found(start, end);
      MARK.lastIndex = close + 1;
    } else if (text === ')') takesUrls.pop();
    else if (text === ';' || text === '{') atRule = undefined;
    else if (text.startsWith('@')) atRule = text.toLowerCase();
  }
  return urls;
}
