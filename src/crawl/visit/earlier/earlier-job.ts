// What a recrawl knows from the job before it. A 304 brings no body, so a request is conditional only where that job
// kept all that this one would have taken from the body: the record must come out as if the page had been sent.
import { usageError } from '../../../base/errors.js';
import type { Response } from '../../../fetch/exchange.js';
import { ArchiveChain } from '../../../job/archive/archive-chain.js';
import { haveSameBody, isUndecided } from '../../../job/changes/answers.js';
import { isJsonType, isSameJson } from '../../../job/changes/json.js';
import { Copies, selectAlike } from '../../../job/inheritance/copies.js';
import { type OpenedJob, openJobAt } from '../../../job/opened-job.js';
import { dirOfSince } from '../../../job/rounds.js';
import { isReadable } from '../../../page/media-type.js';
import { type PageSource, linkUrls } from '../../../page/reading.js';
import { type Target, targetOfRecord, targetOfRequest } from '../../../policy/candidate.js';
import { identityOf } from '../../../policy/identity.js';
import { isHarmlessHeader } from '../../../policy/secrets.js';
import { type Settings, keepsContent, userAgentOf } from '../../../options/settings.js';
import { carriedFields, keptAsMuch } from '../../../kept.js';
import { selectsData } from '../../../page/selector-names.js';
import { type PageNotes, type PageRecord, isSuccess, pickFields } from '../../../record.js';
import { roundOf } from '../../../store/rounds.js';
import type { MigrationWatcher } from '../../../store/store.js';
import type { Original } from '../../../warc/format.js';
import { ContentComparer } from './compare-content.js';
import { Unexplored } from './unexplored.js';
import { asOriginal, originalHeadOf, originalOfRepeat } from './originals.js';

export interface Recollection {
  /** The page's last good copy or, if there is none, the earlier job's record. */
  record: PageRecord;
  /** Cut down to what this job would have noted. */
  notes: PageNotes | undefined;
  /** Request headers. Empty unless a 304 would do. */
  conditions: [string, string][];
  /** With conditions: what this job's record takes from the earlier one after a 304. */
  fields?: Partial<PageRecord>;
  /** With `warc` and conditions: what a revisit record refers to. */
  original?: Original;
}

/** What this job does with the bodies that it fetches. */
export interface BodyUses {
  /** A handler or a browser needs every body, so no request can be conditional. */
  needsAll: boolean;
  hasHandler?: boolean;
  isRead(contentType: string | undefined, url: string): boolean;
}

/** Returns undefined for a page that was not HTML, or whose `data` came from a handler instead. */
function selectedFrom({ data }: PageRecord, { select, each, table }: Settings): unknown {
  if ((each ?? table) !== undefined) return Array.isArray(data) ? data : undefined;
  const entries = Object.keys(select).map((name) => [name, (data as Record<string, unknown> | null)?.[name]] as const);
  return entries.length > 0 && entries.every(([, values]) => Array.isArray(values))
    ? Object.fromEntries(entries)
    : undefined;
}

function notesFor({ links, anchors, ...others }: PageNotes, settings: Settings): PageNotes {
  return {
    links: settings.assets ? links : links.filter(({ asset }) => !asset),
    ...(settings.checkLinks && anchors && { anchors }),
    ...others,
  };
}

const asJson = (value: unknown): unknown => JSON.parse(JSON.stringify(value ?? null));

const isAnswerSame = (a: PageRecord, b: PageRecord): boolean => a.status === b.status && a.redirect === b.redirect;

/** A link that was only checked has no body to compare. */
const isOnlyChecked = (a: PageRecord, b: PageRecord): boolean => a.role === 'check' || b.role === 'check';

/** Whether two jobs may have sent different values of a header, or of any for `*`. No job keeps a secret to compare. */
function mayDifferIn(name: string, before: Settings, now: Settings): boolean {
  if (!isHarmlessHeader(name) && (before.loggedIn || now.loggedIn)) return true;
  const sentBy = (settings: Settings): string =>
    JSON.stringify(
      [['User-Agent', userAgentOf(settings)], ...settings.header].filter(
        ([each]) => name === '*' || each?.toLowerCase() === name,
      ),
    );
  return sentBy(before) !== sentBy(now);
}

export class EarlierJob {
  /** Where the earlier job stopped exploring an endless site. */
  readonly unexplored: Unexplored;
  private readonly archives: ArchiveChain;
  private readonly copies: Copies;
  private readonly keptResponses: boolean;

  private constructor(
    private readonly job: OpenedJob,
    private readonly settings: Settings,
    private readonly bodies: BodyUses,
    private readonly readAsMuch: boolean,
    private readonly comparer: ContentComparer | undefined,
    /** Both jobs have a handler, or neither has. */
    private readonly handlesAlike: boolean,
  ) {
    this.copies = new Copies(job);
    this.unexplored = new Unexplored(job);
    this.archives = new ArchiveChain(job);
    this.keptResponses = keptAsMuch(job.settings, settings, 'response');
  }

  /** `ownDir` is given for a job that has begun. */
  static async open(
    settings: Settings,
    ownDir: string | undefined,
    uses: BodyUses | boolean,
    watcher: MigrationWatcher = {},
  ): Promise<EarlierJob> {
    const bodies = typeof uses === 'boolean' ? { needsAll: uses, isRead: isReadable } : uses;
    // Once `--keep 0` has deleted the round before, the job itself holds all that is left of it.
    const dir = dirOfSince(settings.since!, ownDir) ?? (roundOf(settings.since) > 1 ? ownDir : undefined);
    if (dir === undefined) {
      const cure = ownDir ? `Put it back, or beside ${ownDir}` : 'Name the directory of an earlier crawl';
      throw usageError(`--since: there is no job in ${settings.since}. ${cure}.`);
    }
    const job = await openJobAt({ dir, ...watcher });
    try {
      const { hooks = [] } = (await job.store.saved())!;
      const mayHaveHandlersData = hooks.includes('onPage') && selectsData(settings);
      const readAsMuch = !mayHaveHandlersData && keptAsMuch(job.settings, settings, 'reading');
      const comparer = settings.compare === 'content' ? new ContentComparer(job, settings) : undefined;
      return new EarlierJob(
        job,
        settings,
        bodies,
        readAsMuch,
        comparer,
        hooks.includes('onPage') === Boolean(bodies.hasHandler),
      );
    } catch (error) {
      await job.store.close();
      throw error;
    }
  }

  async recall(target: Target | string): Promise<Recollection | undefined> {
    const { settings } = this;
    const { url, id, request } =
      typeof target === 'string' ? targetOfRequest(target, undefined, settings.ignoreParam) : target;
    // The jobs may ignore different parameters. What counts as the same page is this job's to say.
    const spellings = new Set([url, identityOf(url, settings.ignoreParam)]);
    const targets = [...spellings].map((each) => targetOfRequest(each, request, this.job.settings.ignoreParam));
    const requests = [...spellings].map((each) => ({
      url: each,
      method: request?.method === 'GET' ? undefined : request?.method,
      requestBody: request?.body,
    }));
    const inherited = (await (await this.copies.inherited())?.lookUp(requests)) ?? [];
    const states = [...inherited, ...(await this.job.store.lookUp(targets, { notes: true }))];
    const state = states.find((each) => each?.record && targetOfRecord(each.record, settings.ignoreParam).id === id);
    if (!state?.record) return undefined;

    const { record } = state;
    const earlier: Recollection = { record, notes: state.notes && notesFor(state.notes, settings), conditions: [] };
    const hasValidator = record.method === undefined && Boolean(record.etag ?? record.lastModified);
    if (!hasValidator || !this.keptEnough(earlier)) return earlier;
    const head = settings.warc ? await originalHeadOf(this.archives, record) : undefined;
    if (settings.warc && !head) return earlier;
    earlier.original = head && asOriginal(head, true);
    earlier.fields = carriedOver(earlier, settings);
    if (record.etag) earlier.conditions.push(['If-None-Match', record.etag]);
    if (record.lastModified) earlier.conditions.push(['If-Modified-Since', record.lastModified]);
    return earlier;
  }

  /** Marks the record by its status, its redirect, its data and the bytes of its body. */
  markChange(record: PageRecord, earlier: Recollection | undefined): void {
    const before = earlier?.record;
    if (!before) record.change = 'new';
    else if (isOnlyChecked(record, before)) record.change = isAnswerSame(record, before) ? 'unchanged' : 'changed';
    else if (isUndecided(before) && !isUndecided(record)) record.change = 'new';
    else
      record.change = this.isSameBesidesBody(record, before) && haveSameBody(record, before) ? 'unchanged' : 'changed';
  }

  /** With `--compare content`, marks the record again by its content. `source` is what was read, if anything was. */
  async markContentChange(record: PageRecord, earlier: Recollection, source: PageSource | undefined): Promise<void> {
    const before = earlier.record;
    if (!this.comparer || record.change === 'new' || isOnlyChecked(record, before)) return;
    const isSame = this.isSameBesidesBody(record, before) && (await this.comparer.isSame(record, earlier, source));
    if (isSame !== undefined) record.change = isSame ? 'unchanged' : 'changed';
  }

  /** What the response's WARC record refers to, if it is to be a revisit. */
  async originalFor(response: Response, record: PageRecord, earlier: Recollection): Promise<Original | undefined> {
    if (response.status === 304) return earlier.original;
    // A job that `--since` named is the user's to delete, so a body that has come anyway is not left in it.
    if (roundOf(this.settings.since) === 1 || this.isItself) return undefined;
    return originalOfRepeat(this.archives, response, record, earlier.record);
  }

  async close(): Promise<void> {
    await this.comparer?.close();
    await this.archives.close();
    await this.copies.close();
    await this.job.store.close();
  }

  private keptEnough({ record, notes }: Recollection): boolean {
    const isWhole = record.outcome === 'fetched' && isSuccess(record.status) && record.digest !== undefined;
    // Nothing says by which options, or which version, an inherited copy was read.
    if (record.inherited || this.isItself) return false;
    // Only the assets of a frame were kept, and now it may be a page.
    if (record.role === 'asset' && record.contentType?.includes('html')) return false;
    // Scripts can make another page of the same body.
    if (record.rendered || (record.unrendered && this.settings.render)) return false;
    if (record.vary?.some((name) => mayDifferIn(name, this.job.settings, this.settings))) return false;
    if (this.bodies.needsAll || !this.keptResponses || !isWhole || record.bytes! > this.settings.maxSize) return false;
    if (keepsContent(this.settings) && !this.settings.warc && isJsonType(record.contentType))
      return notes !== undefined;
    if (!this.bodies.isRead(record.contentType, record.url)) return true;
    const wantsData = selectsData(this.settings) && /html/.test(record.contentType ?? 'html');
    return this.readAsMuch && notes !== undefined && (!wantsData || selectedFrom(record, this.settings) !== undefined);
  }

  /** The round before has been deleted, and the job stands in for it. */
  private get isItself(): boolean {
    return roundOf(this.settings.since) > 1 && this.job.settings.since === this.settings.since;
  }

  /** A job that has changed its selectors, or added or dropped a handler, has not found a change by doing so. */
  private isSameBesidesBody(record: PageRecord, before: PageRecord): boolean {
    if (!isAnswerSame(record, before)) return false;
    if (record.data === undefined && before.data === undefined) return true;
    const bothHaveData = record.data !== undefined && before.data !== undefined;
    const isComparable = (this.handlesAlike || bothHaveData) && selectAlike(this.job.settings, this.settings);
    return !isComparable || isSameJson(asJson(record.data), asJson(before.data));
  }
}

/** After a 304: the fields of the earlier record that a job with these settings would have taken from the response. */
function carriedOver({ record, notes }: Recollection, settings: Settings): Partial<PageRecord> {
  const links = settings.links ? notes && linkUrls(notes.links) : undefined;
  const asThisJobReadsIt = { ...record, links, data: selectedFrom(record, settings) };
  return pickFields(asThisJobReadsIt, [...carriedFields(settings), 'links', 'passwordForm']);
}
