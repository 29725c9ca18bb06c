// A request as a program describes it, for a seed or for `enqueue`, and the form in which a job stores it.
import { messageOf, usageError } from '../base/errors.js';
import { PRIORITIES, type Priority, type RequestDetails } from './candidate.js';
import { originOf, withoutRoute } from './identity.js';
import { strictJson } from './json.js';
import { schemeOf } from './scope.js';
import { isSecretHeader, namesPassword } from './secrets.js';

type FormValue = string | number | boolean;

/** What a request may have besides its URL. Giving `json`, `form` or `body` makes it a POST. */
export interface RequestOptions<Context = unknown> {
  /** Default: `'GET'`, or `'POST'` if there is a body. */
  method?: string;
  /** Sent with this request alone. They are stored with it, so none may hold a secret. */
  headers?: Record<string, string>;
  /** A body, sent as `application/json`. */
  json?: unknown;
  /** A body, sent as `application/x-www-form-urlencoded`. An array gives its name several values. */
  form?: Record<string, FormValue | readonly FormValue[]> | URLSearchParams;
  /** A body, sent as it is. */
  body?: string;
  /** Any JSON. `onPage` gets it as `page.context`, after redirects too. */
  context?: Context;
  /** How early it is served within its host's queue. Default: `'normal'`. */
  priority?: Priority;
}

/** A URL with its options. */
export interface CrawlRequest<Context = unknown> extends RequestOptions<Context> {
  url: string | URL;
}

export interface ParsedRequest {
  /** Undefined for a plain GET. */
  request: RequestDetails | undefined;
  /** As JSON. */
  context: string | undefined;
  priority: Priority;
}

/** A body is stored with its URL, and stands in its record. */
const MAX_REQUEST_BODY_BYTES = 1_000_000;

const KEYS = ['method', 'headers', 'json', 'form', 'body', 'context', 'priority'];
/** RFC 9110 §5.6.2. */
const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
/** The Fetch standard forbids these. */
const FORBIDDEN_METHODS = ['CONNECT', 'TRACE', 'TRACK'];
const FRAMING_HEADER = /^(?:host|content-length|transfer-encoding|connection|upgrade|expect|te|keep-alive)$/i;
/** The headers that go when the body does: those that describe it (Fetch standard, "request-body-header name"), and `Origin`. */
const BODY_HEADER = /^(?:content-(?:type|encoding|language|location)|origin)$/i;

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Throws a usage error that begins with `subject`, such as "enqueue" or "A seed". */
export function parseRequest(options: unknown, subject: string): ParsedRequest {
  const refuse = (problem: string): never => {
    throw usageError(`${subject}: ${problem}`);
  };
  if (!isObject(options)) return refuse('its options must be an object, such as { json: { page: 2 } }.');
  const unknown = Object.keys(options).find((key) => !KEYS.includes(key));
  if (unknown !== undefined) refuse(`"${unknown}" is not an option of a request. The options are ${KEYS.join(', ')}.`);
  const { priority = 'normal', context, method: givenMethod } = options as RequestOptions;
  if (!PRIORITIES.includes(priority)) refuse(`the priority must be one of ${PRIORITIES.join(', ')}.`);

  const content = contentIn(options, refuse);
  if (givenMethod !== undefined && (typeof givenMethod !== 'string' || !TOKEN.test(givenMethod)))
    refuse('the method must be a word, such as POST.');
  const method = givenMethod?.toUpperCase() ?? (content ? 'POST' : 'GET');
  if (FORBIDDEN_METHODS.includes(method)) refuse(`the method ${method} cannot be used.`);
  if (content && (method === 'GET' || method === 'HEAD'))
    refuse(`a ${method} has no body. Put the values in the URL's query, or leave the method out to send a POST.`);

  const headers = headersIn(options.headers, refuse);
  if (content && !headers.some(([name]) => name.toLowerCase() === 'content-type'))
    headers.push(['Content-Type', content.type]);
  const isPlain = method === 'GET' && headers.length === 0;
  return {
    request: isPlain
      ? undefined
      : { method, ...(content && { body: content.body }), ...(headers.length > 0 && { headers }) },
    context: context === undefined ? undefined : jsonOf(context, 'context', refuse),
    priority,
  };
}

type Refuse = (problem: string) => never;

function jsonOf(value: unknown, name: string, refuse: Refuse): string {
  let json: string | undefined;
  try {
    json = strictJson(value, `its ${name}`);
  } catch (error) {
    refuse(messageOf(error));
  }
  return json ?? refuse(`its ${name} must be JSON: objects, arrays, strings, numbers, booleans and null.`);
}

function contentIn({ json, form, body }: RequestOptions, refuse: Refuse): { body: string; type: string } | undefined {
  const given = [json, form, body].filter((value) => value !== undefined);
  if (given.length === 0) return undefined;
  if (given.length > 1) refuse('give only one of json, form and body.');
  const fields = form instanceof URLSearchParams ? Object.fromEntries(form) : (form ?? json);
  const [password] =
    Object.entries(isObject(fields) ? fields : {}).find(
      ([name, value]) => namesPassword(name) && typeof value === 'string' && value !== '',
    ) ?? [];
  if (password !== undefined)
    refuse(`"${password}" is a password, and a request is stored. Use the crawl's login option, which is not.`);
  let content = { body: body!, type: 'text/plain;charset=UTF-8' };
  if (json !== undefined) content = { body: jsonOf(json, 'json', refuse), type: 'application/json' };
  else if (form !== undefined) content = { body: encodeForm(form, refuse), type: 'application/x-www-form-urlencoded' };
  else if (typeof body !== 'string') refuse('its body must be a string. To send an object, give it as json or form.');
  if (Buffer.byteLength(content.body) > MAX_REQUEST_BODY_BYTES) refuse('its body is over the limit of 1 MB.');
  return content;
}

function encodeForm(form: unknown, refuse: Refuse): string {
  if (form instanceof URLSearchParams) return form.toString();
  if (!isObject(form) || Symbol.iterator in form) return refuse('its form must be an object, such as { q: "tea" }.');
  const fields = new URLSearchParams();
  for (const [name, values] of Object.entries(form)) {
    for (const value of [values].flat()) {
      if (value === undefined) continue;
      if (typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean')
        fields.append(name, String(value));
      else refuse(`the form's "${name}" must be a string, a number, a boolean or an array of those.`);
    }
  }
  return fields.toString();
}

function headersIn(given: unknown, refuse: Refuse): [string, string][] {
  if (given === undefined) return [];
  if (!isObject(given) || Symbol.iterator in given)
    return refuse('its headers must be an object, such as { Accept: "text/csv" }.');
  return Object.entries(given).map(([name, value]) => {
    if (!TOKEN.test(name)) refuse(`${JSON.stringify(name)} is not the name of a header.`);
    if (isSecretHeader(name))
      refuse(
        `the header ${name} may hold a secret, and a request is stored. Give it in the crawl's header option, which is not.`,
      );
    if (FRAMING_HEADER.test(name)) refuse(`the header ${name} is set by the crawler.`);
    if (typeof value !== 'string' || /[^\t\x20-\x7e\x80-\xff]/.test(value))
      return refuse(`the header ${name} must be a string of one line, in Latin-1.`);
    return [name, value];
  });
}

/** The request that a browser would send to a redirect's target (Fetch standard, "HTTP-redirect fetch"). */
export function requestAfterRedirect(request: RequestDetails | undefined, status: number): RequestDetails | undefined {
  if (!request) return undefined;
  const { method } = request;
  const becomesGet = status === 303 ? method !== 'HEAD' : method === 'POST' && (status === 301 || status === 302);
  if (!becomesGet) return request;
  const headers = request.headers?.filter(([name]) => !BODY_HEADER.test(name));
  return headers?.length ? { method: 'GET', headers } : undefined;
}

/** The `Referer` that a browser sends from a page, under its default policy, `strict-origin-when-cross-origin`. */
export function refererOf(page: string, url: string): string | undefined {
  if (schemeOf(page) === 'https' && schemeOf(url) === 'http') return undefined;
  return originOf(page) === originOf(url) ? withoutRoute(page) : `${originOf(page)}/`;
}
