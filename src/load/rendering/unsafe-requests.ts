// Keeps a rendered page, in a crawl with a session, from requesting what the crawl itself would not: by a script, a
// prefetch, a frame or a click. Each refusal is handed on as a link of the page, so that it is set aside or counted.
// A page that is rendered unasked may change nothing either, even with no session.
import { PageReader } from '../../page/reader.js';
import type { Link, PageSource } from '../../page/reading.js';
import { type Unsafe, logsOut, namesAction, queryNamesAction, unsafeUrl } from '../../policy/actions.js';
import type { BrowserRequest } from '../../render/page-network.js';

const ONLY_LINKS = { text: false, markdown: false, assets: false, linkDetails: false, anchors: false, robotsAgent: '' };
/** A form names its action among its first fields. */
const FORM_BYTES = 4000;

let reader: Promise<PageReader> | undefined;

/** A script fetches the page's data with a nonce too, and by words such as `run`, so only a plain action counts for it. */
function unsafeData({ url, method, headers, payload }: BrowserRequest): Unsafe | undefined {
  if (logsOut(url)) return 'skipped';
  const has = (header: RegExp): boolean => headers.some((field) => header.test(field.join(':')));
  if (has(/^accept:text\/html/i) && method === 'GET') return unsafeUrl(url);
  const form = has(/^content-type:application\/x-www-form/i) ? payload?.toString('latin1', 0, FORM_BYTES) : undefined;
  return namesAction(url, true) || (form && queryNamesAction(form, true)) ? 'aside' : undefined;
}

const WRITING_METHOD = /^\s*(?:DELETE|PUT|PATCH)\b/i;

/** Some clients send these as a POST, with the method in a header. */
const hasWritingMethod = ({ method, headers }: BrowserRequest): boolean =>
  WRITING_METHOD.test(method) ||
  headers.some(([name, value]) => /^x-(?:http-)?method(?:-override)?$/i.test(name) && WRITING_METHOD.test(value));

/** A POST counts only if it names an action, since many apps ask for their data by one. */
export const changesSite = (request: BrowserRequest): boolean =>
  hasWritingMethod(request) || (request.method === 'POST' && unsafeData(request) !== undefined);

export class UnsafeRequests {
  readonly refused = new Map<string, Link>();

  private constructor(private readonly links: Map<string, Unsafe | undefined>) {}

  /** `page` is as the server sent it. */
  static async of(page: PageSource): Promise<UnsafeRequests> {
    reader ??= PageReader.create({ ...ONLY_LINKS, unsafeLinks: true });
    const { links } = (await reader).read(page);
    return new UnsafeRequests(new Map(links.map(({ url, unsafe }) => [url, url === page.url ? undefined : unsafe])));
  }

  refuses(request: BrowserRequest): boolean {
    const { url, method, kind, builds } = request;
    const unsafe = hasWritingMethod(request)
      ? 'skipped'
      : (this.links.get(url) ?? (builds === 'data' ? unsafeData(request) : unsafeUrl(url, kind !== 'other')));
    if (unsafe) this.refused.set(`${method} ${url}`, { url, unsafe: method === 'GET' ? unsafe : 'skipped' });
    return unsafe !== undefined;
  }
}
