// URLs that one template of a site makes are a family: `/cal?m=5` and `/cal?m=6`, or `/log/1f3a…` and `/log/9c07…`.
// All of this goes by a URL's form. No site's or parameter's name counts.

/** A path's segment that is a number, a date, a hash or a `name=value`, with or without a file's extension. */
const VALUE = String.raw`(?:\d[\d_:,-]*|(?=[a-f-]*\d)[\da-f-]{7,}|(?=[a-z]*\d)[a-z\d]{20,})(?:\.[a-z]+)?|[^/]*(?:\b[12]\d{3}\b|=)[^/]*`;
const IS_VALUE = new RegExp(`^(?:${VALUE})$`, 'i');
const GENERATED = new RegExp(String.raw`\?|/(?:${VALUE})(?:/|$)`, 'gi');
const DEEP = /-\d|(?:[/+,][^/+,]+){4}/g;

/** Further segments tell pages apart, and not templates. */
const MAX_NAMED_SEGMENTS = 3;
const MAX_NAME_LENGTH = 200;

/**
 * How likely a URL is to be one of endlessly many.
 * - `generated`: it has a query, or a number, a date or a hash as a segment.
 * - `deep`: its path has four parts or more, as filters in a path do, or a name with a number, such as `page-2`.
 * - `plain`: any other.
 */
export type UrlForm = 'generated' | 'deep' | 'plain';

const pathStart = (url: string): number => url.indexOf('/', 'https://'.length);

/** No number or hash starts it, and it is too short to be a token. */
const WORD = String.raw`(?![a-fA-F]*\d)[a-zA-Z\d]{0,19}(?:_[a-zA-Z\d]{0,19})*`;
/** Every link is asked for its form, and this is several times as quick as the other patterns. It never errs towards plain. */
const PLAIN_AT_A_GLANCE = new RegExp(String.raw`^https?://[^/]*(?=/)(?:[/+,]${WORD}(?:[^\w/+,?=]${WORD})*){1,3}$`);

export function formOf(url: string): UrlForm {
  if (PLAIN_AT_A_GLANCE.test(url)) return 'plain';
  GENERATED.lastIndex = DEEP.lastIndex = pathStart(url);
  if (GENERATED.test(url)) return 'generated';
  return DEEP.test(url) ? 'deep' : 'plain';
}

export interface Family {
  /** The path's folders up to the first value, and the query's keys: `/harbour/diff/…?id=`. */
  name: string;
  /** How many numbers and parameters with a value the URL has. Each multiplies the URLs that a site can make. */
  variables: number;
}

/** A day has one more than its month, whether it is written `/2031/05/12` or `?date=2031-05-12`. */
const variablesIn = (value: string): number => (/^\d{4}-\d\d-\d/.test(value) ? 2 : Number(value !== ''));

export function familyOf(url: string): Family {
  const [, path, query] = /^([^?]*)\??(.*)$/s.exec(url.slice(pathStart(url) + 1))!;
  const segments = path!.split('/');
  const values = segments.filter((segment) => IS_VALUE.test(segment));
  const untilValue = values.length > 0 ? segments.indexOf(values[0]!) : Math.max(segments.length - 1, 1);
  const named = segments.slice(0, Math.min(untilValue, MAX_NAMED_SEGMENTS));
  if (named.length < segments.length) named.push('…');
  const keys = new Set<string>();
  for (const parameter of query ? query.split(/[&;]/) : []) {
    const valueAt = parameter.indexOf('=') + 1;
    keys.add(parameter.slice(0, valueAt) || '…');
    values.push(parameter.slice(valueAt));
  }
  const name = `/${named.join('/')}${query ? `?${[...keys].sort().join('&')}` : ''}`;
  return {
    name: name.length > MAX_NAME_LENGTH ? `${name.slice(0, MAX_NAME_LENGTH)}…` : name,
    variables: values.reduce((sum, value) => sum + variablesIn(value), 0),
  };
}
