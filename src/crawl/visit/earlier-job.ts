// What a recrawl knows from the job before it. A 304 brings no body, so a request is conditional only where that job
// kept all that this one would have taken from the body: the record must come out as if the page had been sent.
import { isDeepStrictEqual } from 'node:util';
import { DraglineError, usageError } from '../../errors.js';
import { ArchiveChain, MAX_JOBS_BACK } from '../../job/archive-chain.js';
import { type OpenedJob, findEarlierJob, openJobAt } from '../../job/opened-job.js';
import { type PageNotes, type PageRecord, carriedFields, isSuccess, pickFields } from '../../record.js';
import type { Original } from '../../warc/format.js';
import { isReadable } from '../../page/media-type.js';
import { linkUrls } from '../../page/reading.js';
import { targetOf } from '../../policy/candidate.js';
import { identityOf } from '../../policy/identity.js';
import type { Settings } from '../../policy/settings.js';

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

const searchOf = ({ find, regex, ignoreCase, word, in: where }: Settings): unknown[] => [
  new Set(find),
  regex,
  ignoreCase,
  word,
  where,
];

/** Whether a page read under `before` gave all that reading it under `now` would. */
function readsAsMuch(before: Settings, now: Settings): boolean {
  return (
    !before.render &&
    before.robotsAgent === now.robotsAgent &&
    (now.ignoreRobots || !before.ignoreRobots) &&
    (['assets', 'checkLinks', 'text', 'markdown'] as const).every((option) => before[option] || !now[option]) &&
    Object.entries(now.select).every(([name, selector]) => before.select[name] === selector) &&
    (now.find.length === 0 || isDeepStrictEqual(searchOf(before), searchOf(now)))
  );
}

/** Nothing for a page that was not HTML, or whose `data` came from a handler instead. */
function selectedFrom({ data }: PageRecord, { select }: Settings): Record<string, unknown> | undefined {
  const entries = Object.keys(select).map((name) => [name, (data as Record<string, unknown> | null)?.[name]] as const);
  return entries.length > 0 && entries.every(([, values]) => Array.isArray(values))
    ? Object.fromEntries(entries)
    : undefined;
}

function notesFor({ links, anchors, nofollow }: PageNotes, settings: Settings): PageNotes {
  return {
    links: settings.assets ? links : links.filter(({ asset }) => !asset),
    ...(settings.checkLinks && anchors && { anchors }),
    ...(nofollow && { nofollow }),
  };
}

export class EarlierJob {
  private readonly archives: ArchiveChain;
  private readonly readAsMuch: boolean;

  private constructor(
    private readonly job: OpenedJob,
    private readonly settings: Settings,
    private readonly needsBodies: boolean,
  ) {
    this.archives = new ArchiveChain(job);
    this.readAsMuch = readsAsMuch(job.settings, settings);
  }

  /** `ownDir` is given for a job that has begun. With `needsBodies`, as for a handler or a browser, no request is conditional. */
  static async open(settings: Settings, ownDir: string | undefined, needsBodies: boolean): Promise<EarlierJob> {
    const dir = findEarlierJob(settings.since!, ownDir);
    if (dir === undefined) {
      const cure = ownDir ? `Put it back, or beside ${ownDir}` : 'Name the directory of an earlier crawl';
      throw usageError(`--since: there is no job in ${settings.since}. ${cure}.`);
    }
    return new EarlierJob(await openJobAt({ dir }), settings, needsBodies);
  }

  async recall(url: string): Promise<Recollection | undefined> {
    const { settings } = this;
    // The jobs may ignore different parameters. What counts as the same page is this job's to say.
    const id = identityOf(url, settings.ignoreParam);
    const targets = [...new Set([url, id])].map((spelling) => targetOf(spelling, this.job.settings.ignoreParam));
    const states = await this.job.store.lookUp(targets, { notes: true });
    const state = states.find((each) => each?.record && identityOf(each.record.url, settings.ignoreParam) === id);
    if (!state?.record) return undefined;

    const { record } = state;
    const earlier: Recollection = { record, notes: state.notes && notesFor(state.notes, settings), conditions: [] };
    if (!(record.etag ?? record.lastModified) || !this.keptEnough(earlier)) return earlier;
    if (settings.warc) earlier.original = await this.originalOf(record);
    if (settings.warc && !earlier.original) return earlier;
    earlier.fields = carriedOver(earlier, settings);
    if (record.etag) earlier.conditions.push(['If-None-Match', record.etag]);
    if (record.lastModified) earlier.conditions.push(['If-Modified-Since', record.lastModified]);
    return earlier;
  }

  markChange(record: PageRecord, earlier: Recollection | undefined): void {
    record.change = changeOf(record, earlier?.record);
  }

  async close(): Promise<void> {
    await this.archives.close();
    await this.job.store.close();
  }

  private keptEnough({ record, notes }: Recollection): boolean {
    const isWhole = record.outcome === 'fetched' && isSuccess(record.status) && record.digest !== undefined;
    if (this.needsBodies || !isWhole || record.bytes! > this.settings.maxSize) return false;
    if (!isReadable(record.contentType)) return true;
    const wantsData = Object.keys(this.settings.select).length > 0 && /html/.test(record.contentType ?? 'html');
    return this.readAsMuch && notes !== undefined && (!wantsData || selectedFrom(record, this.settings) !== undefined);
  }

  /** Nothing if the body can no longer be had, so that it is archived again. */
  private async originalOf(record: PageRecord): Promise<Original | undefined> {
    if (!record.warc) return undefined;
    try {
      const { read, jobsBack } = await this.archives.responseOf(record, (file, { offset, length }) =>
        file.headAt(offset, length),
      );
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

function changeOf(record: PageRecord, earlier: PageRecord | undefined): NonNullable<PageRecord['change']> {
  if (!earlier) return 'new';
  // A link that was only checked has no body to compare.
  const isBodySame = record.digest === earlier.digest || record.role === 'check' || earlier.role === 'check';
  const isSame = isBodySame && record.status === earlier.status && record.redirect === earlier.redirect;
  return isSame ? 'unchanged' : 'changed';
}
