// What has changed on each page since the job before, word by word.
import type { RE2JS } from 're2js';
import { usageError } from '../../base/errors.js';
import { parseArguments } from '../../options/parse.js';
import { texts } from '../../options/values.js';
import { targetOfRecord } from '../../policy/candidate.js';
import { compileRe2 } from '../../policy/pattern.js';
import type { PageNotes, PageRecord } from '../../record.js';
import { linesOfMarkdown } from '../markdown-text.js';
import type { OpenedJob } from '../opened-job.js';
import { type RecordKey, recordsIn } from '../records.js';
import { progressOf } from '../rounds.js';
import { type Change, Changes, isOfPage } from './changes.js';
import { DESTINATION, comparable, comparedBy, hasWhole } from './content.js';
import type { Gone } from './fates.js';
import { JsonBodies, linesOfJson } from './json.js';
import { type Passage, type Piece, wordDiff } from './word-diff.js';
import { type PageField, Pages } from '../pages.js';

export interface DiffOptions {
  /** RE2 patterns. Text that matches one is no change. */
  ignore?: string | readonly string[];
}

/** How one page differs from the job before. */
export interface PageDiff {
  url: string;
  /** Absent for a GET. */
  method?: string;
  requestBody?: string;
  change: 'new' | 'changed' | 'gone';
  /** Each run of words that came, in the page's order. For a new page it is the whole content. */
  added?: string[];
  /** Each run of words that went. */
  removed?: string[];
}

/** The parts of a page that are compared. `links` is looked at only if the words are the same. */
export type Part = 'status' | 'redirect' | 'title' | 'content' | 'links' | 'data';

export interface DetailedDiff {
  change: PageDiff['change'];
  /** The latest record, or for a gone page its last one. */
  record: PageRecord;
  gone?: Gone;
  passages: { part: Part; pieces: Passage }[];
}

/** A page's parts as text. */
type Version = Record<Part, string>;

const NO_PAGE: Version = { status: '', redirect: '', title: '', content: '', links: '', data: '' };

export class Diff {
  private readonly contents = new Map<OpenedJob, Pages<PageField>>();
  private readonly jsonBodies: Map<OpenedJob, JsonBodies>;
  private readonly field: PageField | undefined;

  private constructor(
    private readonly job: OpenedJob,
    private readonly changes: Changes,
    private readonly ignored: RE2JS[],
  ) {
    this.field = comparedBy(job.settings, changes.before.settings);
    this.jsonBodies = new Map([job, changes.before.job].map((each) => [each, new JsonBodies(each)]));
  }

  /** A job that can get further, or has nothing to be compared with, is a usage error. */
  static async open(job: OpenedJob, ignore: readonly string[]): Promise<Diff> {
    const ignored = ignore.map((source) => compileRe2(source, '--ignore'));
    const changes = await Changes.open(job);
    if ((await progressOf(job, changes.summary)) !== 'open') return new Diff(job, changes, ignored);
    await changes.close();
    const cure = changes.summary.state === 'running' ? 'Wait for it to end' : 'Continue it with "dragline resume"';
    throw usageError(`${job.label} is not finished, so what has changed is not yet known. ${cure}.`);
  }

  /** Complete once the pages have been read. */
  get warnings(): string[] {
    const noWords = 'The words that changed are not known. To see them, crawl both times with --markdown or --warc.';
    return [...(this.field ? [] : [noWords]), ...this.changes.warnings];
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<DetailedDiff> {
    for await (const batch of this.pages()) {
      for (const change of batch) {
        const diff = await this.diffOf(change);
        if (diff) yield diff;
      }
    }
  }

  /** The pages alone, which is much quicker than with their words. Some batches are empty. */
  async *pages(): AsyncGenerator<Change[]> {
    for await (const batch of this.changes) yield batch.filter(isOfPage);
  }

  /** What differs on one of the changed pages. */
  async passagesOf(request: RecordKey): Promise<DetailedDiff['passages']> {
    const [record] = await recordsIn(this.job, [request]);
    const [copy] = await this.changes.before.lookUp([request]);
    return (record && copy && (await this.diffOf({ change: 'changed', record, last: copy.record }))?.passages) ?? [];
  }

  asPageDiff({ change, record: { url, method, requestBody }, passages }: DetailedDiff): PageDiff {
    const pieces = passages.flatMap(({ part, pieces }) => (part === 'status' ? [] : pieces));
    const diff: PageDiff = { url, ...(method !== undefined && { method, requestBody }), change };
    for (const kind of ['added', 'removed'] as const) {
      const runs = pieces.flatMap((piece) => (piece.kind === kind ? piece.text.trim() || [] : []));
      if (runs.length > 0) diff[kind] = runs;
    }
    return diff;
  }

  async close(): Promise<void> {
    for (const content of [...this.contents.values(), ...this.jsonBodies.values()]) await content.close();
    await this.changes.close();
  }

  private async diffOf(each: Change): Promise<DetailedDiff | undefined> {
    const earlier = this.changes.before.job;
    if (each.change === 'gone') {
      const passages = whole('removed', await this.versionOf(earlier, each.last));
      return { change: 'gone', record: each.last, gone: each.gone, passages };
    }
    const { record } = each;
    const after = await this.versionOf(this.job, record);
    if (each.change === 'new') return { change: 'new', record, passages: whole('added', after) };
    const before = await this.versionOf(earlier, each.last!);
    const passages = passagesBetween(this.withoutIgnored(before), this.withoutIgnored(after));
    // With no passage, what differs is the markup or a file's bytes, unless it was ignored.
    const wasIgnored = passages.length === 0 && this.ignored.length > 0 && passagesBetween(before, after).length > 0;
    return wasIgnored ? undefined : { change: 'changed', record, passages };
  }

  private async notesOf(job: OpenedJob, record: PageRecord): Promise<PageNotes | undefined> {
    if (job !== this.job) return (await this.changes.before.lookUp([record]))[0]?.notes;
    return (await job.store.lookUp([targetOfRecord(record, job.settings.ignoreParam)], { notes: true }))[0]?.notes;
  }

  private async versionOf(job: OpenedJob, record: PageRecord): Promise<Version> {
    const { status = '', redirect = '', title = '', data } = record;
    const version = { ...NO_PAGE, status: String(status), redirect, title, data: linesOfJson(data).join('\n') };
    const json = await this.jsonBodies.get(job)!.valueOf(record, () => this.notesOf(job, record));
    if (json !== undefined) return { ...version, content: linesOfJson(json).join('\n') };
    const { field } = this;
    if (!field || !hasWhole(job.settings, field)) return version;
    const selectors = { content: this.job.settings.content, drop: this.job.settings.drop };
    if (!this.contents.has(job)) this.contents.set(job, new Pages(job, field, selectors));
    const content = (await this.contents.get(job)!.read(record))?.[field] ?? '';
    // Plain text is its own Markdown, and has no marks to take out.
    if (field === 'text' || record.contentType === 'text/plain') return { ...version, content };
    const links = Array.from(comparable(content).matchAll(DESTINATION), ([, url]) => url);
    return { ...version, content: linesOfMarkdown(content).join('\n'), links: links.join('\n') };
  }

  private withoutIgnored(version: Version): Version {
    const strip = (text: string): string =>
      this.ignored.reduce((rest, pattern) => pattern.matcher(rest).replaceAll(''), text);
    const { status, redirect, title, content, links, data } = version;
    return {
      status,
      redirect: strip(redirect),
      title: strip(title),
      content: strip(content),
      links: strip(links),
      data: strip(data),
    };
  }
}

function whole(kind: Piece['kind'], { content }: Version): DetailedDiff['passages'] {
  const text = content.replace(/\n{2,}/g, '\n').trim();
  return text === '' ? [] : [{ part: 'content', pieces: [{ kind, text }] }];
}

/** An address is not split into words. */
function replaced(before: string, after: string): Passage[] {
  if (before === after) return [];
  const [old, now] = [new Set(before.split('\n')), new Set(after.split('\n'))];
  const pieces: Passage = [
    ...[...old].filter((text) => !now.has(text)).map((text): Piece => ({ kind: 'removed', text })),
    ...[...now].filter((text) => !old.has(text)).map((text): Piece => ({ kind: 'added', text })),
  ].filter(({ text }) => text !== '');
  return pieces.length > 0 ? [pieces] : [];
}

function passagesBetween(before: Version, after: Version): DetailedDiff['passages'] {
  const of = (part: Part, compare: typeof wordDiff): DetailedDiff['passages'] =>
    compare(before[part], after[part]).map((pieces) => ({ part, pieces }));
  const words = [...of('title', wordDiff), ...of('content', wordDiff), ...of('data', wordDiff)];
  return [
    ...of('status', replaced),
    ...of('redirect', replaced),
    ...(words.length > 0 ? words : of('links', replaced)),
  ];
}

/** The library's `job.diff`. */
export async function* diffJob(
  job: OpenedJob,
  warnings: string[],
  options: DiffOptions = {},
): AsyncGenerator<PageDiff> {
  const { ignore = [] } = parseArguments<DiffOptions>('diff', options, { ignore: texts });
  const diff = await Diff.open(job, [ignore].flat());
  try {
    for await (const page of diff) yield diff.asPageDiff(page);
    warnings.push(...diff.warnings);
  } finally {
    await diff.close();
  }
}
