// The crawl's side of rendering: which responses are run in Chromium, and what the reader is given afterwards.
// Loaded only for `render`.
import { abortable } from '../../abortable.js';
import { messageOf, usageError } from '../../errors.js';
import type { PageReply } from '../../render/page-network.js';
import type { Rendered } from '../../render/page-run.js';
import { Renderer } from '../../render/renderer.js';
import type { Response } from '../../fetch/exchange.js';
import type { PackedExchange } from '../../warc/pack.js';
import { detectCharset } from '../../page/detect-charset.js';
import { formatOf, parseContentType } from '../../page/media-type.js';
import type { PageSource } from '../../page/reading.js';
import type { Failure } from '../../policy/failure.js';
import type { Settings } from '../../policy/settings.js';
import type { Render } from './content.js';
import { PageRequests, type RequestParts, SharedReplies } from './page-requests.js';

/** What became of a page in Chromium. Whoever receives one frees `exchanges`, those of the page's own requests. */
export type Rendition = { exchanges: PackedExchange[] } & (
  | /** `charset` is that of the response. */ { kind: 'page'; source: PageSource; charset: string }
  | Exclude<Rendered, { kind: 'page' | 'failure' }>
  | ({ kind: 'failure' } & Failure)
);

const MEDIA_TYPES: Record<string, string | undefined> = { html: 'text/html', xhtml: 'application/xhtml+xml' };

/** In such a sandbox nothing runs, not even the timer that tells when the page is ready. */
const forbidsScripts = (policies = ''): boolean =>
  policies
    .split(/[;,]/)
    .some((directive) => /^\s*sandbox(?:\s|$)/i.test(directive) && !/\sallow-scripts/i.test(directive));

export class Rendering {
  private readonly renderer: Renderer;

  constructor(
    { render, browser, userAgent, insecure, timeout, maxSize, waitFor }: Settings,
    private readonly shouldRender: ((url: URL) => unknown) | undefined,
  ) {
    if (render === 'some' && !shouldRender)
      throw usageError(
        'A function chooses which pages of this job are rendered. Continue it from the program that began it.',
      );
    this.renderer = new Renderer({ browser, userAgent, insecure, timeoutMs: timeout, maxBytes: maxSize, waitFor });
  }

  get isBehind(): boolean {
    return this.renderer.isBehind;
  }

  /** Starts Chromium. A stop does not wait for it. */
  async check(stop: AbortSignal): Promise<void> {
    try {
      await abortable(this.renderer.check(), stop);
    } catch (error) {
      if (error !== stop.reason) throw error;
    }
  }

  /** Each lease has its own cache of shared replies, since a lost lease may have dropped their place in the archive. */
  forLease(parts: RequestParts): Render {
    const shared = new SharedReplies();
    return (url, response) => this.render(url, response, () => new PageRequests(parts, shared));
  }

  private async render(
    url: string,
    response: Response,
    newNetwork: () => PageRequests,
  ): Promise<Rendition | undefined> {
    const { headers } = response;
    const body = response.body!;
    const { essence, charset: label } = parseContentType(headers['content-type']);
    const format = essence === 'text/html' ? 'html' : formatOf(essence, await body.read());
    const mediaType = MEDIA_TYPES[format];
    if (mediaType === undefined || body.length === 0 || forbidsScripts(headers['content-security-policy']))
      return undefined;
    try {
      if (this.shouldRender && !(await this.shouldRender(new URL(url)))) return undefined;
    } catch (error) {
      return { kind: 'failure', code: 'handler', message: `render: ${messageOf(error)}`, exchanges: [] };
    }

    let charset = 'utf-8';
    const document = async (): Promise<PageReply> => {
      const bytes = await body.read();
      charset = detectCharset(bytes, format, label);
      const shown = { 'content-type': `${mediaType}; charset=${charset}`, 'content-disposition': 'inline' };
      return { status: 200, headers: { ...headers, ...shown }, body: bytes };
    };
    const network = newNetwork();
    const rendered = await this.renderer.render({ url, document, network }).finally(() => network.end());
    const exchanges = await network.end();
    if (rendered.kind !== 'page') return { ...rendered, exchanges };
    const asRead = { ...headers, 'content-type': `${mediaType}; charset=utf-8` };
    return { kind: 'page', source: { url: rendered.url, headers: asRead, body: rendered.html }, charset, exchanges };
  }

  close(): Promise<void> {
    return this.renderer.close();
  }
}
