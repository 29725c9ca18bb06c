// The parts of a page that a program's handler may never ask for. Each is made when it is first used, and on the calling
// thread, since a property cannot wait.
import type { CheerioAPI } from 'cheerio';
import { charsetNamed, charsetOfBom, decodeBody, toUtf8 } from '../base/charset.js';
import { messageOf } from '../base/errors.js';
import { type FormRequest, type FormValues, formRequest } from './forms/submit.js';
import { isCutShort, parseDocument, queryDocument } from './html/dom.js';
import { formatOf, parseContentType } from './media-type.js';
import { PageReader } from './reader.js';
import { type PageMeta, type PageSource, READS_NOTHING, type ReadSettings, type Reading } from './reading.js';

export interface OnDemandParts {
  html: () => string;
  json: () => unknown;
  text: () => string;
  markdown: () => string;
  meta: () => PageMeta;
  $: () => CheerioAPI;
  form: (selector: string, values: FormValues) => FormRequest;
}

type Field = keyof NonNullable<Reading['forHandler']>;

function once<Value>(make: () => Value): () => Value {
  let made: { value: Value } | undefined;
  return () => (made ??= { value: make() }).value;
}

export class OnDemandReader {
  static async create({ content, drop, routes = false, robotsAgent }: ReadSettings): Promise<OnDemandReader> {
    const nothing = { ...READS_NOTHING, robotsAgent };
    const readers = {
      text: await PageReader.create({ ...nothing, text: true }),
      markdown: await PageReader.create({ ...nothing, markdown: true, content, drop }),
      meta: await PageReader.create({ ...nothing, meta: true }),
    };
    return new OnDemandReader(readers, routes);
  }

  private constructor(
    private readonly readers: Record<Field, PageReader>,
    /** Whether a link's `#/` route makes it another page. */
    readonly keepsRoutes: boolean,
  ) {}

  /** `onCut` is called when a part is used that a limit has cut. */
  partsOf(source: PageSource, reading: Reading, onCut: () => void): OnDemandParts {
    const { url, headers, body } = source;
    const { essence, charset: label } = parseContentType(headers['content-type']);
    const charset = reading.charset ?? charsetOfBom(body) ?? charsetNamed(label) ?? 'utf-8';
    const html = once(() => decodeBody(body, charset));
    const document = once(() => {
      const tree = parseDocument(toUtf8(body, charset), formatOf(essence, body) === 'xhtml');
      if (isCutShort(tree)) onCut();
      return tree;
    });
    const field = <Name extends Field>(name: Name): Reading[Name] => {
      const known = { ...reading, ...reading.forHandler };
      const read = known[name] === undefined ? this.readers[name].read(source) : known;
      if (read.unreadable !== undefined) throw new Error(read.unreadable);
      if (read.truncated?.includes(name)) onCut();
      return read[name];
    };
    return {
      html,
      json: once(() => parseJson(html(), essence)),
      text: once(() => field('text') ?? ''),
      markdown: once(() => field('markdown') ?? ''),
      meta: once(() => field('meta') ?? {}),
      $: once(() => queryDocument(document())),
      form: (selector, values) => formRequest({ url, charset, document: document() }, selector, values),
    };
  }
}

function parseJson(text: string, mediaType = 'no type'): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`page.json: the body (${mediaType}) is not JSON: ${messageOf(error)}`, { cause: error });
  }
}
