// What a recrawl knows from the job before it. A 304 brings no body, so a request is conditional only where that job
// kept all that this one would have taken from the body: the record must come out as if the page had been sent.
import { DraglineError, usageError } from '../../../base/errors.js';
import { ArchiveChain, MAX_JOBS_BACK } from '../../../job/archive/archive-chain.js';
import { type OpenedJob, openJobAt } from '../../../job/opened-job.js';
import { dirOfSince } from '../../../job/rounds.js';
import { isReadable } from '../../../page/media-type.js';
import { type PageSource, linkUrls } from '../../../page/reading.js';
import { type Target, targetOfRecord, targetOfRequest } from '../../../policy/candidate.js';
import { identityOf } from '../../../policy/identity.js';
import type { Settings } from '../../../options/settings.js';
import { carriedFields, keptAsMuch } from '../../../kept.js';
import { type PageNotes, type PageRecord, isSuccess, pickFields } from '../../../record.js';
import type { MigrationWatcher } from '../../../store/store.js';
import type { Original } from '../../../warc/format.js';
import { ContentComparer } from './compare-content.js';

export interface Recollection {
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
  isRead(contentType: string | undefined, url: string): boolean;
}

/** Returns undefined for a page that was not HTML, or whose `data` came from a handler instead. */
function selectedFrom({ data }: PageRecord, { select, each }: Settings): unknown {
  if (each !== undefined) return Array.isArray(data) ? data : undefined;
  const entries = Object.keys(select).map((name) => [name, (data as Record<string, unknown> | null)?.[name]] as const);
  return entries.length > 0 && entries.every(([, values]) => Array.isArray(values))
    ? Object.fromEntries(entries)
    : undefined;
}

function notesFor({ links, malformed, anchors, nofollow }: PageNotes, settings: Settings): PageNotes {
  return {
    links: settings.assets ? links : links.filter(({ asset }) => !asset),
    ...(malformed && { malformed }),
    ...(settings.checkLinks && anchors && { anchors }),
    ...(nofollow && { nofollow }),
  };
}

const isAnswerSame = (a: PageRecord, b: PageRecord): boolean => a.status === b.status && a.redirect === b.redirect;

/** A link that was only checked has no body to compare. */
const isOnlyChecked = (a: PageRecord, b: PageRecord): boolean => a.role === 'check' || b.role === 'check';

export class EarlierJob {
  private readonly archives: ArchiveChain;
  private readonly keptResponses: boolean;

  private constructor(
    private readonly job: OpenedJob,
    private readonly settings: Settings,
    private readonly bodies: BodyUses,
    private readonly readAsMuch: boolean,
    private readonly comparer: ContentComparer | undefined,
  ) {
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
    const dir = dirOfSince(settings.since!, ownDir);
    if (dir === undefined) {
      const cure = ownDir ? `Put it back, or beside ${ownDir}` : 'Name the directory of an earlier crawl';
      throw usageError(`--since: there is no job in ${settings.since}. ${cure}.`);
    }
    const job = await openJobAt({ dir, ...watcher });
    try {
      const { secrets, hooks = [] } = (await job.store.saved())!;
      const mayHaveHandlersData = hooks.includes('onPage') && Object.keys(settings.select).length > 0;
      // The path of a cookies file is not saved, but it decides whether links were marked as unsafe.
      const before = { ...job.settings, cookies: secrets.find((name) => name === '--cookies') };
      const readAsMuch = !mayHaveHandlersData && !before.render && keptAsMuch(before, settings, 'reading');
      const comparer = settings.compare === 'content' ? new ContentComparer(job, settings) : undefined;
      return new EarlierJob(job, settings, bodies, readAsMuch, comparer);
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
    const states = await this.job.store.lookUp(targets, { notes: true });
    const state = states.find((each) => each?.record && targetOfRecord(each.record, settings.ignoreParam).id === id);
    if (!state?.record) return undefined;

    const { record } = state;
    const earlier: Recollection = { record, notes: state.notes && notesFor(state.notes, settings), conditions: [] };
    const hasValidator = record.method === undefined && Boolean(record.etag ?? record.lastModified);
    if (!hasValidator || !this.keptEnough(earlier)) return earlier;
    if (settings.warc) earlier.original = await this.originalOf(record);
    if (settings.warc && !earlier.original) return earlier;
    earlier.fields = carriedOver(earlier, settings);
    if (record.etag) earlier.conditions.push(['If-None-Match', record.etag]);
    if (record.lastModified) earlier.conditions.push(['If-Modified-Since', record.lastModified]);
    return earlier;
  }

  /** Marks the record by its status, its redirect and the bytes of its body. */
  markChange(record: PageRecord, earlier: Recollection | undefined): void {
    if (!earlier) record.change = 'new';
    else {
      const before = earlier.record;
      const isSame = isAnswerSame(record, before) && (isOnlyChecked(record, before) || record.digest === before.digest);
      record.change = isSame ? 'unchanged' : 'changed';
    }
  }

  /** With `--compare content`, marks the record again by its content. `source` is what was read, if anything was. */
  async markContentChange(record: PageRecord, earlier: Recollection, source: PageSource | undefined): Promise<void> {
    const before = earlier.record;
    if (!this.comparer || !isAnswerSame(record, before) || isOnlyChecked(record, before)) return;
    const isSame = await this.comparer.isSame(record, before, source);
    if (isSame !== undefined) record.change = isSame ? 'unchanged' : 'changed';
  }

  async close(): Promise<void> {
    await this.comparer?.close();
    await this.archives.close();
    await this.job.store.close();
  }

  private keptEnough({ record, notes }: Recollection): boolean {
    const isWhole = record.outcome === 'fetched' && isSuccess(record.status) && record.digest !== undefined;
    if (this.bodies.needsAll || !this.keptResponses || !isWhole || record.bytes! > this.settings.maxSize) return false;
    if (!this.bodies.isRead(record.contentType, record.url)) return true;
    const wantsData = Object.keys(this.settings.select).length > 0 && /html/.test(record.contentType ?? 'html');
    return this.readAsMuch && notes !== undefined && (!wantsData || selectedFrom(record, this.settings) !== undefined);
  }

  /** Returns undefined if the body can no longer be had, so that it is archived again. */
  private async originalOf(record: PageRecord): Promise<Original | undefined> {
    if (!record.warc) return undefined;
    try {
      const { read, jobsBack } = await this.archives.findResponse(record);
      if (jobsBack === MAX_JOBS_BACK) return undefined;
      const { fields } = read;
      return {
        date: fields['warc-date']!,
        url: fields['warc-target-uri'],
        recordId: fields['warc-record-id'],
        payloadDigest: fields['warc-payload-digest'],
      };
    } catch (error) {
      if (error instanceof DraglineError) return undefined;
      throw error;
    }
  }
}

/** After a 304: the fields of the earlier record that a job with these settings would have taken from the response. */
function carriedOver({ record, notes }: Recollection, settings: Settings): Partial<PageRecord> {
  const links = settings.links ? notes && linkUrls(notes.links) : undefined;
  const asThisJobReadsIt = { ...record, links, data: selectedFrom(record, settings) };
  return pickFields(asThisJobReadsIt, [...carriedFields(settings), 'links']);
}
