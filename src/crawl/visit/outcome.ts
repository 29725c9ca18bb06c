// From a URL's last try to its result: the record, and the links that are admitted with it.
import { BoundedCache } from '../../bounded-cache.js';
import { messageOf } from '../../errors.js';
import type { Response } from '../../fetch/exchange.js';
import { type PageNotes, type PageRecord, isSuccess } from '../../record.js';
import type { PackedExchange } from '../../warc/pack.js';
import { mediaTypeOf } from '../../page/media-type.js';
import { type Link, type Reading, linkUrls } from '../../page/reading.js';
import { resolveLocation } from '../../page/resolve.js';
import type { Candidate, Trail } from '../../policy/candidate.js';
import type { Failure } from '../../policy/failure.js';
import { identityOf } from '../../policy/identity.js';
import { isRedirect } from '../../policy/retry.js';
import { keepsNotes } from '../../policy/settings.js';
import { MAX_REDIRECTS } from '../../policy/traps.js';
import type { FoundAs } from '../../policy/verdict.js';
import type { QueuedUrl } from '../../store/lease.js';
import { type Admission, type Outflow, skip } from './admission.js';
import type { Equipment } from '../equipment.js';
import { type Enqueued, type PageParts, handlePage } from './page.js';

const REMEMBERED_REDIRECTS = 20_000;
const MAX_MESSAGE_LENGTH = 2000;

/** A result in the making. */
export interface Outcome extends Outflow {
  record: PageRecord;
  notes?: PageNotes;
  /** The exchanges of a rendered page's own requests. */
  requested?: PackedExchange[];
}

let lastSecond = { second: 0, prefix: '' };

/** `toISOString` takes 1% of a fast crawl's time, so it is called once a second. */
function isoTime(ms: number): string {
  const second = Math.floor(ms / 1000);
  if (second !== lastSecond.second) lastSecond = { second, prefix: new Date(ms).toISOString().slice(0, -4) };
  return `${lastSecond.prefix}${String(ms % 1000).padStart(3, '0')}Z`;
}

export function newOutcome({ url, depth, via, role, tries }: QueuedUrl, startedAt: number): Outcome {
  const record: PageRecord = {
    url,
    depth,
    via,
    outcome: 'fetched',
    status: undefined,
    contentType: undefined,
    charset: undefined,
    bytes: undefined,
    title: undefined,
    fetchedAt: isoTime(startedAt),
    durationMs: Date.now() - startedAt,
    attempts: tries + 1,
  };
  if (role === 'asset' || role === 'check') record.role = role;
  return { record, links: [], skipped: {} };
}

export function fail({ record }: Outcome, { code, message }: Failure): void {
  record.outcome = code === 'robots' || code === 'private-address' ? 'blocked' : 'failed';
  record.error = { code, message: message.slice(0, MAX_MESSAGE_LENGTH) };
}

export function noteResponse({ record }: Outcome, { status, headers, bytes, digest }: Response): void {
  record.status = status;
  record.contentType = mediaTypeOf(headers['content-type']);
  if (digest !== undefined) [record.bytes, record.digest] = [bytes, digest];
  if (!isSuccess(status)) return;
  record.etag = headers.etag;
  record.lastModified = headers['last-modified'];
}

export const redirectIn = ({ status, headers }: Response, url: string): string | undefined =>
  isRedirect(status) && headers.location ? resolveLocation(headers.location, url) : undefined;

export class Outcomes {
  /** Whether a page was met that scripts would have filled in. */
  sawScriptedPage = false;
  /** Cookies last for the run, and so does this: a later run has to earn its cookie again. */
  private readonly askedAgain = new BoundedCache<true>(REMEMBERED_REDIRECTS);
  /** A URL that was pending already when a redirect led to it does not carry that redirect in its trail. */
  private readonly redirects = new BoundedCache<string>(REMEMBERED_REDIRECTS);

  constructor(
    private readonly equipment: Equipment,
    private readonly admission: Admission,
  ) {}

  /** Adds what was read to the record, and runs the handler. A page that is only an asset leads nowhere. */
  async read(outcome: Outcome, parts: PageParts, isPage: boolean): Promise<void> {
    const { settings, hooks } = this.equipment;
    const { record } = outcome;
    const { reading, url } = parts;
    this.noteReading(outcome, reading);
    if (hooks.onPage) {
      const enqueued: Enqueued[] = [];
      try {
        const data = await handlePage(hooks.onPage, parts, enqueued);
        if (data !== undefined) record.data = data;
      } catch (error) {
        fail(outcome, { code: 'handler', message: messageOf(error) });
      }
      for (const { url: href, priority, context } of enqueued) {
        await this.admission.admit(
          href,
          'link',
          { priority, trail: context === undefined ? undefined : { context } },
          outcome,
        );
      }
    }
    if (!isPage && reading.kind !== 'css') return;
    if (keepsNotes(settings) && reading.kind !== 'other') {
      outcome.notes = { links: reading.links, anchors: reading.anchors, nofollow: reading.nofollow || undefined };
    }
    if (url.depth === 0 && reading.madeByScripts) this.sawScriptedPage = true;
    await this.follow(outcome, reading.links, reading.nofollow);
  }

  async follow(outcome: Outflow, links: Link[], nofollow: boolean): Promise<void> {
    const followed = nofollow && !this.equipment.settings.ignoreRobots ? links.filter(({ asset }) => asset) : links;
    if (followed.length < links.length) skip(outcome, 'nofollow', links.length - followed.length);
    await this.admission.admitLinks(followed, outcome);
  }

  async redirect(outcome: Outcome, from: QueuedUrl, to: string, setsCookie: boolean): Promise<void> {
    outcome.record.redirect = to;
    const redirects = [...(from.trail?.redirects ?? []), from.id];
    if (redirects.length > MAX_REDIRECTS) {
      return fail(outcome, {
        code: 'redirect-loop',
        message: `More than ${MAX_REDIRECTS} redirects in a row led here.`,
      });
    }
    const trail: Trail = { ...from.trail, redirects, ...(setsCookie && { cookie: true }) };
    const id = identityOf(to, this.equipment.settings.ignoreParam);
    this.redirects.set(from.id, id);
    const again = trail.cookie && (redirects.includes(id) || this.leadsTo(id, from.id)) && !this.askedAgain.get(id);
    if (again) this.askedAgain.set(id, true);
    const foundAs: FoundAs = trail.seed ? 'seed' : from.role === 'asset' ? 'asset' : 'link';
    await this.admission.admit(
      to,
      foundAs,
      { priority: from.priority, trail, sameDepth: true, ...(again && { again }) },
      outcome,
    );
  }

  /** Leaves only the links that the program wants. One that it throws on is not wanted, and the first such fault is given. */
  async consult(outflow: Outflow): Promise<Failure | undefined> {
    const { shouldFollow } = this.equipment.hooks;
    if (!shouldFollow) return undefined;
    let failure: Failure | undefined;
    const isWanted = async ({ url }: Candidate): Promise<boolean> => {
      try {
        return await shouldFollow(new URL(url));
      } catch (error) {
        failure ??= { code: 'handler', message: `shouldFollow, for ${url}: ${messageOf(error)}` };
        return false;
      }
    };
    for (const link of outflow.links.splice(0)) {
      if (link.role === 'sitemap' || link.trail?.seed || (await isWanted(link))) outflow.links.push(link);
      else skip(outflow, 'shouldFollow');
    }
    return failure;
  }

  private leadsTo(from: string, to: string): boolean {
    let at: string | undefined = from;
    for (let hops = 0; at !== undefined && at !== to && hops < MAX_REDIRECTS; hops++) at = this.redirects.get(at);
    return at === to;
  }

  private noteReading({ record }: Outcome, reading: Reading): void {
    const { settings } = this.equipment;
    record.charset = reading.charset;
    record.title = reading.title;
    if (reading.matches) record.matches = reading.matches;
    if (reading.matchesCut) record.matchesCut = true;
    if (reading.snippets?.length) record.snippets = reading.snippets;
    if (settings.links && reading.kind !== 'other') record.links = linkUrls(reading.links);
    if (settings.text) record.text = reading.text;
    if (reading.markdown !== undefined) record.markdown = reading.markdown;
    if (reading.data) record.data = reading.data;
  }
}
