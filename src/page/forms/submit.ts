// The request that a browser with scripts off sends for a form (HTML §4.10.21.3). No error here quotes a value, since it
// may be a password.
import { createHash } from 'node:crypto';
import { charsetNamed, percentEncodeFormField, toUtf8 } from '../../base/charset.js';
import { usageError } from '../../base/errors.js';
import { originOf } from '../../policy/identity.js';
import { refererOf } from '../../policy/request.js';
import { detectCharset } from '../detect-charset.js';
import { type Document, type Element, parseDocument } from '../html/dom.js';
import { findAll } from '../html/query.js';
import { assertSelector } from '../html/select.js';
import { formatOf, parseContentType } from '../media-type.js';
import type { PageSource } from '../reading.js';
import { baseUrl, hasUtf8Queries, resolveUrl } from '../resolve.js';
import {
  type FormEntry,
  type FormValues,
  controlsOf,
  entriesOf,
  fieldNamesOf,
  passwordAmong,
  submitterOf,
} from './entries.js';

export type { FormValues } from './entries.js';

/** A GET has its fields in `url`. */
export interface FormRequest {
  url: string;
  method?: 'POST';
  body?: string;
  headers?: Record<string, string>;
}

export interface ParsedPage {
  url: string;
  charset: string;
  document: Document;
}

export function parsePage({ url, headers, body }: PageSource): ParsedPage {
  const format = formatOf(headers['content-type'], body);
  const charset = detectCharset(body, format, parseContentType(headers['content-type']).charset);
  return { url, charset, document: parseDocument(toUtf8(body, charset), format === 'xhtml') };
}

const withCrlf = (text: string): string => text.replace(/\r\n?|\n/g, '\r\n');

function urlEncoded(entries: FormEntry[], charset: string): string {
  const encode = (text: string): string => percentEncodeFormField(withCrlf(text), charset);
  return entries.map(({ name, value }) => `${encode(name)}=${encode(value)}`).join('&');
}

/** The boundary comes from the content instead of chance, so that the same form is the same request each time. */
function multipart(entries: FormEntry[]): { type: string; body: string } {
  const parts = entries.map(({ name, value, isFile }) => {
    const quoted = withCrlf(name).replace(/["\r\n]/g, (character) => encodeURIComponent(character));
    const file = isFile ? '; filename=""\r\nContent-Type: application/octet-stream' : '';
    return `Content-Disposition: form-data; name="${quoted}"${file}\r\n\r\n${withCrlf(value)}\r\n`;
  });
  const boundary = `----FormBoundary${createHash('sha256').update(parts.join('')).digest('hex').slice(0, 24)}`;
  const body = `${parts.map((part) => `--${boundary}\r\n${part}`).join('')}--${boundary}--\r\n`;
  return { type: `multipart/form-data; boundary=${boundary}`, body };
}

function encodedBody(
  entries: FormEntry[],
  enctype: string | undefined,
  charset: string,
): { type: string; body: string } {
  if (enctype === 'multipart/form-data') return multipart(entries);
  if (enctype === 'text/plain')
    return {
      type: enctype,
      body: entries.map(({ name, value }) => `${withCrlf(name)}=${withCrlf(value)}\r\n`).join(''),
    };
  return { type: 'application/x-www-form-urlencoded', body: urlEncoded(entries, charset) };
}

function charsetFor(form: Element, pageCharset: string): string {
  const labels = form.attribs['accept-charset']?.split(/[\s,]+/) ?? [];
  const charset = labels.map(charsetNamed).find((name) => name !== undefined) ?? pageCharset;
  return hasUtf8Queries(charset) ? 'utf-8' : charset;
}

/** A charset's name with the capitals that the Encoding standard gives it. */
function standardSpelling(charset: string): string {
  if (charset === 'shift_jis') return 'Shift_JIS';
  if (charset === 'big5') return 'Big5';
  return /^(?:windows-|x-|gb18030|macintosh)/.test(charset) ? charset : charset.toUpperCase();
}

function requestFor(
  form: Element,
  { url: pageUrl, charset: pageCharset, document }: ParsedPage,
  values: FormValues,
): FormRequest {
  const controls = controlsOf(form, document);
  const submitter = submitterOf(controls, values);
  const setting = (name: string): string | undefined => submitter?.attribs[`form${name}`] ?? form.attribs[name];
  const charset = charsetFor(form, pageCharset);
  const entries = entriesOf(controls, submitter, values, standardSpelling(charset));

  const base = baseUrl(findAll(document, 'base[href]')[0]?.attribs.href, pageUrl, pageCharset);
  const url = resolveUrl(setting('action')?.trim() || pageUrl, base, pageCharset);
  const method = setting('method')?.toLowerCase();
  if (url === undefined || method === 'dialog')
    throw usageError(`The form on ${pageUrl} is not sent to an http or https address. Only a script can send it.`);
  if (method !== 'post') return { url: `${url.split('?', 1)[0]}?${urlEncoded(entries, charset)}` };
  const { type, body } = encodedBody(entries, setting('enctype')?.toLowerCase(), charset);
  return { url, method: 'POST', body, headers: { 'content-type': type } };
}

/** Sites check `Referer` and `Origin` against forged requests. Django refuses a form by https that has neither. */
export function sentFrom(pageUrl: string, request: FormRequest): FormRequest {
  const referer = refererOf(pageUrl, request.url);
  const origin = referer === undefined ? 'null' : originOf(pageUrl);
  return {
    ...request,
    headers: { ...request.headers, ...(referer && { referer }), ...(request.method && { origin }) },
  };
}

/** For the first form that `css` matches. It is a usage error if there is none, or if it lacks a field that is given. */
export function formRequest(page: ParsedPage, css: string, values: FormValues): FormRequest {
  assertSelector(css, 'page.form');
  const matches = findAll(page.document, css);
  const form = matches.find(({ name }) => name === 'form') ?? matches.flatMap((match) => findAll(match, 'form'))[0];
  if (!form) throw usageError(`page.form: "${css}" matches no form on ${page.url}.`);
  const password = passwordAmong(controlsOf(form, page.document), values);
  if (password !== undefined)
    throw usageError(
      `page.form: "${password}" is a password field, and a request is stored. Use the crawl's login option, which is not.`,
    );
  return sentFrom(page.url, requestFor(form, page, values));
}

interface FoundForm {
  form: Element;
  controls: Element[];
  /** The names of its fields. */
  names: string[];
}

function formsOf({ document }: ParsedPage): FoundForm[] {
  return findAll(document, 'form').map((form) => {
    const controls = controlsOf(form, document);
    return { form, controls, names: fieldNamesOf(controls) };
  });
}

/** The names of the fields of each form in a response. */
export const formFieldsIn = (source: PageSource): string[][] => formsOf(parsePage(source)).map(({ names }) => names);

/** Of several it takes the one with the fewest fields, since a form for signing up has those for logging in, and more. */
function formHaving(page: ParsedPage, values: FormValues): FoundForm | undefined {
  const fitting = formsOf(page).filter(({ names }) => Object.keys(values).every((name) => names.includes(name)));
  return fitting.sort((a, b) => a.names.length - b.names.length)[0];
}

/** The request for the form that has a field for each of `values`. Returns undefined if there is none. */
export function formWithFields(source: PageSource, values: FormValues): FormRequest | undefined {
  const page = parsePage(source);
  const found = formHaving(page, values);
  return found && requestFor(found.form, page, values);
}

/** The names of that form's visible fields. They are the same on any page that shows it, while hidden ones may vary. */
export function visibleFieldsOf(source: PageSource, values: FormValues): string[] | undefined {
  const controls = formHaving(parsePage(source), values)?.controls;
  return controls && fieldNamesOf(controls.filter(({ attribs }) => attribs.type?.toLowerCase() !== 'hidden'));
}
