// Which responses are run in Chromium. By default those are the shells, and no browser is loaded, looked for or started
// before the first of them.
import { abortable } from '../../base/abortable.js';
import { toUtf8 } from '../../base/charset.js';
import { DraglineError, messageOf, usageError } from '../../base/errors.js';
import type { Settings } from '../../options/settings.js';
import { detectCharset } from '../../page/detect-charset.js';
import { shellKindOf } from '../../page/html/shell.js';
import { formatOf, parseContentType } from '../../page/media-type.js';
import type { PageSource } from '../../page/reading.js';
import { hostOf } from '../../policy/identity.js';
import type { Browser, RenderedPage, Rendition, SentPage } from './browser.js';
import { type Appearance, Lessons, appearanceOf } from './lessons.js';
import type { RequestParts } from './page-requests.js';

/** Gives `needless` where scripts would change nothing, and undefined if the program does not want the page rendered. */
export type Render = (source: PageSource) => Promise<Rendition | 'needless' | undefined>;

const MEDIA_TYPES: Record<string, string | undefined> = { html: 'text/html', xhtml: 'application/xhtml+xml' };

/** In a sandbox without scripts nothing runs, not even the timer that tells when the page is ready. */
const forbidsScripts = (policies = ''): boolean =>
  policies
    .split(/[;,]/)
    .some((directive) => /^\s*sandbox(?:\s|$)/i.test(directive) && !/\sallow-scripts/i.test(directive));

/** Returns undefined for a response in which no script can run. */
function sentPageOf(source: PageSource): SentPage | undefined {
  const { headers, body } = source;
  const { essence, charset: label } = parseContentType(headers['content-type']);
  const format = essence === 'text/html' ? 'html' : formatOf(essence, body);
  const mediaType = MEDIA_TYPES[format];
  if (mediaType === undefined || body.length === 0 || forbidsScripts(headers['content-security-policy']))
    return undefined;
  return { ...source, mediaType, charset: detectCharset(body, format, label) };
}

/** A page that stays blank may be an app that has failed, and one that asks for data may get some the next time. */
function provesNeedless(sent: Appearance, { source, hasAskedForData, lacksReply }: RenderedPage): boolean {
  if (sent.isBlank || hasAskedForData || (lacksReply && shellKindOf(source.body, false) === 'empty')) return false;
  return appearanceOf(source.body).shown === sent.shown;
}

export class Rendering {
  private readonly lessons = new Lessons();
  private browser: Browser | undefined;
  /** A start that failed is not tried again in this run. */
  private starting: Promise<Browser> | undefined;
  private isClosed = false;

  constructor(
    private readonly settings: Settings,
    private readonly shouldRender: ((url: URL) => unknown) | undefined,
    private readonly dir: string,
  ) {
    if (settings.render === 'some' && !shouldRender)
      throw usageError(
        'A function chooses which pages of this job are rendered. Continue it from the program that began it.',
      );
  }

  get hasBegun(): boolean {
    return this.browser !== undefined;
  }

  get isBehind(): boolean {
    return this.browser?.isBehind ?? false;
  }

  /** True if a page of this run has lately loaded the URL itself. */
  hasLoaded(url: string): boolean {
    return this.browser?.hasLoaded(url) ?? false;
  }

  /** Starts Chromium now if the user asked for it, so that the lack of one is told before any work. A stop does not wait. */
  async start(stop: AbortSignal): Promise<void> {
    if (this.settings.render === 'shells') return;
    try {
      await abortable(this.started(), stop);
    } catch (error) {
      if (error !== stop.reason) throw error;
    }
  }

  forLease(parts: RequestParts): Render {
    return async (source) => {
      const page = sentPageOf(source);
      if (!page) return 'needless';
      return this.settings.render === 'shells' ? this.renderShell(page, parts) : this.renderIfWanted(page, parts);
    };
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.browser?.close();
  }

  private started(): Promise<Browser> {
    return (this.starting ??= import('./browser.js').then(async ({ Browser }) => {
      this.browser = new Browser(this.settings, this.dir);
      await (this.isClosed ? this.browser.close() : this.browser.start());
      return this.browser;
    }));
  }

  private async renderIfWanted(page: SentPage, parts: RequestParts): Promise<Rendition | undefined> {
    try {
      if (this.shouldRender && !(await this.shouldRender(new URL(page.url)))) return undefined;
    } catch (error) {
      return { kind: 'failure', code: 'handler', message: `render: ${messageOf(error)}`, exchanges: [] };
    }
    return (await this.started()).render(page, parts);
  }

  private async renderShell(page: SentPage, parts: RequestParts): Promise<Rendition | 'needless'> {
    const sent = appearanceOf(toUtf8(page.body, page.charset));
    const lesson = this.lessons.of(hostOf(page.url), sent);
    if (!(await lesson.isWorthRendering())) return 'needless';
    let isUnchanged = false;
    try {
      const rendition = await this.renderIfAble(page, parts);
      isUnchanged = rendition.kind === 'page' && provesNeedless(sent, rendition);
      return rendition;
    } finally {
      lesson.note(isUnchanged);
    }
  }

  private async renderIfAble(page: SentPage, parts: RequestParts): Promise<Rendition> {
    const browser = await this.started().catch((error: unknown) => {
      if (error instanceof DraglineError) return error;
      throw error;
    });
    if (!(browser instanceof DraglineError)) return browser.render(page, parts);
    const message = browser.message;
    return { kind: 'failure', code: 'needs-browser', message, exchanges: [] };
  }
}
