// Character references. The usual ones are decoded here, so that most crawls never load the table of all 2,231.
import { lazy } from '../../base/lazy.js';

const fullTable = lazy<typeof import('entities/decode')>('entities/decode');

const USUAL = new Map([
  ['&amp;', '&'],
  ['&lt;', '<'],
  ['&gt;', '>'],
  ['&quot;', '"'],
  ['&apos;', "'"],
  ['&nbsp;', '\xa0'],
  ['&copy;', '©'],
]);

/** `candidate` is a `&`, perhaps a `#`, the letters and digits that follow, and perhaps a `;`. */
export function decodeReference(candidate: string): string {
  if (candidate.length < '&lt'.length) return candidate;
  return USUAL.get(candidate) ?? decodePlainNumber(candidate) ?? fullTable().decodeHTML(candidate);
}

/** Returns undefined for the numbers that HTML §13.2.5.80 replaces with other characters. */
function decodePlainNumber(candidate: string): string | undefined {
  if (!/^&#(?:\d+|x[\da-f]+);$/i.test(candidate)) return undefined;
  const code = Number(`0${candidate.slice(2, -1)}`);
  return (code > 0 && code < 0x80) || (code >= 0xa0 && code < 0xd800) ? String.fromCharCode(code) : undefined;
}

export function decodeAttribute(value: string): string {
  return value.replace(/&#?[a-z\d]+[;=]?|\0/gi, (candidate) => {
    if (candidate === '\0') return '\ufffd';
    // A name before `=` is a query parameter, as in `?a=1&copy=2` (HTML §13.2.5.73).
    if (candidate.endsWith('=') && candidate[1] !== '#') return candidate;
    return USUAL.get(candidate) ?? decodePlainNumber(candidate) ?? fullTable().decodeHTMLAttribute(candidate);
  });
}

export const decodeText = (text: string): string => text.replace(/&#?[a-z\d]+;?/gi, decodeReference);
