// From a response to what it holds. The body is read as it came and, if that shows a shell, as Chromium left it. After a
// 304 it is recalled.
import { bodyDigest } from '../../base/body-digest.js';
import type { Response } from '../../fetch/exchange.js';
import { MAX_JSON_BYTES, isJsonType } from '../../job/changes/json.js';
import { redirectIn } from '../../load/answer.js';
import { outsideAnchors } from '../../load/outside-page.js';
import type { RenderedPage } from '../../load/rendering/browser.js';
import type { Render } from '../../load/rendering/rendering.js';
import { type Settings, keepsContent, keepsNotes, keepsRoutes, wantsText } from '../../options/settings.js';
import { isUnreadDocument } from '../../page/documents/unread.js';
import { indexingOf } from '../../page/headers.js';
import { takeLinesOfFile } from '../../page/lines.js';
import { saysNotFound } from '../../page/html/shell.js';
import { type PageSource, type Reading, linkUrls, needsOtherAssets } from '../../page/reading.js';
import type { Failure } from '../../policy/failure.js';
import { routeIn, withoutRoute } from '../../policy/identity.js';
import { asksForPassword, isOnlyForLoggingIn } from '../../policy/password-form.js';
import { isStream } from '../../policy/streams.js';
import { MAX_FRAME_DEPTH } from '../../policy/traps.js';
import { NO_SESSION } from '../../policy/verdict.js';
import { readingFields } from '../../kept.js';
import { type FieldName, type PageNotes, type PageRecord, isSuccess, pickFields } from '../../record.js';
import type { QueuedUrl } from '../../store/lease.js';
import type { PackedExchange } from '../../warc/pack.js';
import type { Recollection } from './earlier/earlier-job.js';
import { signsOf } from './earlier/page-signs.js';
import type { RedirectAnswer } from './links/redirects.js';

/** Every part is absent where it does not apply. */
export interface Content {
  /** What it adds to the record. */
  fields?: Partial<PageRecord>;
  failure?: Failure;
  redirect?: RedirectAnswer;
  /** The links to follow. */
  leads?: PageNotes;
  /** The links and anchors to keep for reports and recrawls. */
  notes?: PageNotes;
  /** What it adds to the summary's `counts`. */
  counts?: Record<string, number>;
  /** What a handler is shown. `source` is what was read, which is not the body if the page was rendered. */
  page?: { body: Buffer; source: PageSource; reading: Reading };
  /** The exchanges of a rendered page's own requests. */
  requested?: PackedExchange[];
}

export type Read = (source: PageSource) => Reading | Promise<Reading>;

/** Whether a response says that the earlier job's copy still stands. */
const isNotModified = ({ status }: Response, earlier: Recollection | undefined): earlier is Recollection =>
  status === 304 && earlier !== undefined && earlier.conditions.length > 0;

const leadsOf = ({ links, malformed, anchors, nofollow }: Reading): PageNotes => ({
  links,
  malformed,
  anchors,
  nofollow: nofollow || undefined,
});

/** A frame that is no page of the crawl leads to its assets, and to where it refreshes, but not to its links. */
function neededByFrame({ links, refresh }: Reading): Reading['links'] {
  const assets = links.filter(({ asset }) => asset);
  const unsafe = links.find(({ url }) => url === refresh)?.unsafe;
  return refresh === undefined ? assets : [...assets, { url: refresh, asset: true, frame: true, unsafe }];
}

/** Any other asset leads only to further assets, and never if it is a page. Some sites answer every path with one. */
const leadsOn = (role: QueuedUrl['role'], reading: Reading): boolean =>
  reading.kind !== 'other' && (role === 'page' || needsOtherAssets(reading));

/** Whether an app's scripts built a log-in screen. A form that the server sent has had its verdict already. */
const becameLogInPage = (sent: Buffer, rendered: Buffer, { shell }: Reading): boolean =>
  asksForPassword(rendered) && !asksForPassword(sent) && (shell !== undefined || isOnlyForLoggingIn(rendered));

function countsOf({ loadsModules, matchedSelectors }: Reading): Content['counts'] {
  if (!loadsModules && !matchedSelectors) return undefined;
  const names = [...(loadsModules ? ['modules'] : []), ...(matchedSelectors ?? []).map((name) => `matched ${name}`)];
  return Object.fromEntries(names.map((name) => [name, 1]));
}

export class ContentReader {
  private readonly fieldNames: FieldName[];

  constructor(
    private readonly settings: Settings,
    private readonly readSource: Read,
    private readonly render: Render | undefined,
    /** True if there is a handler, which may hold on to a body after its visit has ended. */
    private readonly bodyMayBeKept: boolean,
  ) {
    this.fieldNames = readingFields(settings);
  }

  /** It also gives the response its digest, if the fetcher left that to the reading. */
  async read(url: QueuedUrl, response: Response, earlier: Recollection | undefined): Promise<Content> {
    const { status, headers } = response;
    if (isNotModified(response, earlier)) {
      const { fields, notes } = earlier;
      return { fields, leads: notes, notes, counts: { notModified: 1 } };
    }
    const to = redirectIn(response, url.url);
    if (to !== undefined) {
      const redirect = { to: to + this.routeAfter(url, response), status, setsCookie: 'set-cookie' in headers };
      const setsFragment = this.settings.checkLinks && headers.location!.includes('#');
      return setsFragment ? { redirect, notes: { links: [], setsFragment } } : { redirect };
    }
    if (url.role === 'check') return this.readChecked(url, response);
    if (!response.body)
      return isSuccess(status)
        ? {
            fields: {
              ...indexingOf({ url: url.url, headers }, this.settings.robotsAgent),
              ...this.unreadOf(url.url, headers),
            },
          }
        : {};
    const body = (this.bodyMayBeKept ? undefined : response.body.inMemory) ?? (await response.body.read());
    const sent = { url: url.url, headers, body };
    if (!isSuccess(status)) return this.readMissingPage(url, sent);
    const { render } = this.settings;
    const isPage = url.role === 'page';
    const linkDepth = url.depth + 1;
    const isAlwaysRendered = isPage && render === true;
    const reading = isAlwaysRendered ? undefined : await this.readSource({ url: url.url, headers, body, linkDepth });
    response.digest ??= reading?.digest ?? bodyDigest(body);
    if (reading === undefined || (isPage && (reading.shell || render === 'some')))
      return this.readRendered(url, sent, reading);
    return this.contentOf(url, body, sent, reading);
  }

  /** A browser keeps the fragment through a redirect, unless the target has one of its own. */
  private routeAfter({ url }: QueuedUrl, { headers }: Response): string {
    return keepsRoutes(this.settings) ? routeIn(new URL(headers.location!, url).hash || new URL(url).hash) : '';
  }

  private async readChecked({ url }: QueuedUrl, response: Response): Promise<Content> {
    const anchors = await outsideAnchors(url, response, this.readSource);
    return { notes: anchors && { links: [], anchors } };
  }

  /** A static host knows nothing of an app's routes, and answers them with the app's shell and a 404. */
  private async readMissingPage(url: QueuedUrl, sent: PageSource): Promise<Content> {
    const reading = saysNotFound(sent.body) ? undefined : await this.readSource(sent);
    if (reading?.shell !== 'empty') return {};
    const content = await this.readRendered(url, sent, reading);
    const { page, fields, failure, redirect, requested } = content;
    const isRoute = fields?.rendered && page!.reading.shell !== 'empty' && !saysNotFound(page!.source.body);
    return isRoute || redirect || failure?.code === 'incomplete' ? content : { requested };
  }

  /** `known` is the reading of the page as it was sent, if there is one already. */
  private async readRendered(url: QueuedUrl, sent: PageSource, known: Reading | undefined): Promise<Content> {
    const rendition = await this.render?.(sent);
    const content = await this.readRendition(url, sent, known, rendition);
    const refused = typeof rendition === 'object' && rendition.refused;
    if (!refused || !content.leads) return content;
    return { ...content, leads: { ...content.leads, links: [...content.leads.links, ...refused] } };
  }

  private async readRendition(
    url: QueuedUrl,
    sent: PageSource,
    known: Reading | undefined,
    rendition: Awaited<ReturnType<Render>>,
  ): Promise<Content> {
    const requested = typeof rendition === 'object' ? rendition.exchanges : undefined;
    try {
      if (typeof rendition === 'object' && rendition.kind === 'page')
        return { ...(await this.readAsScriptsLeftIt(url, sent, rendition)), requested };
      const reading = known ?? (await this.readSource(sent));
      const content = this.contentOf(url, sent.body, sent, reading);
      if (rendition === 'needless') return content;
      // The links of the page as it was sent still lead on. A redirect may turn out to be a download.
      const { leads, notes } = content;
      if (rendition?.kind === 'failure')
        return { failure: rendition, leads, notes: notes && { ...leads!, anchors: undefined }, requested };
      if (rendition?.kind === 'redirect') {
        const to = keepsRoutes(this.settings) ? rendition.to : withoutRoute(rendition.to);
        return { redirect: { ...rendition, to }, leads, requested };
      }
      const lacksContent = rendition ? reading.shell === 'empty' : reading.shell !== undefined;
      return { ...content, fields: lacksContent ? { ...content.fields, unrendered: true } : content.fields, requested };
    } catch (error) {
      for (const exchange of requested ?? []) exchange.free();
      throw error;
    }
  }

  private async readAsScriptsLeftIt(url: QueuedUrl, sent: PageSource, rendition: RenderedPage): Promise<Content> {
    const { charset, screenshot, truncated, lacksReply } = rendition;
    const source = { ...rendition.source, keepsRoutes: keepsRoutes(this.settings) };
    const reading = await this.readSource(source);
    if (this.settings.loggedIn && url.trail?.seed && becameLogInPage(sent.body, source.body, reading))
      return { failure: NO_SESSION };
    const headingLinks = new Set(rendition.headingLinks);
    reading.links = reading.links.filter((link) => !headingLinks.has(link.url));
    // A player loads only the start of a stream. Where the page names one, the rendition is not left to the player.
    if (this.settings.assets && !reading.links.some((link) => link.asset && isStream(link)))
      for (const stream of rendition.streams) reading.links.push({ url: stream, asset: true });
    if (this.settings.check?.folder) takeLinesOfFile(reading, await this.readSource(sent));
    const content = this.contentOf(url, sent.body, source, reading);
    if (content.failure) return content;
    const fields: Partial<PageRecord> = {
      ...content.fields,
      charset,
      renderedDigest: reading.digest,
    };
    fields.rendered = true;
    if (lacksReply && reading.shell === 'empty') fields.unrendered = true;
    if (screenshot !== undefined) fields.screenshot = screenshot;
    return { ...content, fields: withTruncated(fields, truncated), counts: { ...content.counts, rendered: 1 } };
  }

  private contentOf({ role, trail }: QueuedUrl, body: Buffer, source: PageSource, reading: Reading): Content {
    if (reading.unreadable !== undefined) return { failure: { code: 'unreadable', message: reading.unreadable } };
    const fields = pickFields(reading, this.fieldNames);
    if (reading.kind === 'other') Object.assign(fields, this.unreadOf(source.url, source.headers));
    if (fields.snippets?.length === 0) delete fields.snippets;
    if (this.settings.links && reading.kind !== 'other') fields.links = linkUrls(reading.links);
    let leads = leadsOn(role, reading) ? leadsOf(reading) : undefined;
    if (role === 'asset' && trail?.frame && reading.kind === 'html') {
      const needed = neededByFrame(reading);
      leads = { links: trail.frame < MAX_FRAME_DEPTH ? needed : needed.filter(({ frame }) => !frame) };
      if (leads.links.length < needed.length) Object.assign(fields, withTruncated(fields, ['links']));
      // A frame outside the scope is no part of the site that is searched.
      delete fields.matches;
      delete fields.snippets;
    }
    const notes = this.notesOf(source, reading, leads);
    return { fields, leads, notes, counts: countsOf(reading), page: { body, source, reading } };
  }

  /** For a body that no reader took. */
  private unreadOf(url: string, headers: PageSource['headers']): Pick<PageRecord, 'unread'> | undefined {
    if (!wantsText(this.settings) || !isUnreadDocument(url, headers)) return undefined;
    return { unread: 'It is in a format that this crawl does not read.' };
  }

  /** A job that keeps content keeps each page's links too, so that its next round knows every way to a page. */
  private notesOf(source: PageSource, reading: Reading, leads: PageNotes | undefined): PageNotes | undefined {
    const { settings } = this;
    const { headers, body } = source;
    if (!keepsContent(settings) && !keepsNotes(settings)) return undefined;
    const notes = leads && Object.assign(signsOf(source, reading), leads);
    const keepsJson = keepsContent(settings) && !settings.warc && body.length <= MAX_JSON_BYTES;
    return keepsJson && isJsonType(headers['content-type']) ? { links: [], ...notes, json: body.toString() } : notes;
  }
}

/** Marks further fields as incomplete. */
export function withTruncated(fields: Partial<PageRecord>, names: readonly string[]): Partial<PageRecord> {
  return names.length === 0 ? fields : { ...fields, truncated: [...new Set([...(fields.truncated ?? []), ...names])] };
}
