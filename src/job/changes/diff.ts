// What has changed on each page since the job before, word by word.
import type { RE2JS } from 're2js';
import { usageError } from '../../base/errors.js';
import { parseArguments } from '../../options/parse.js';
import { texts } from '../../options/values.js';
import { compileRe2 } from '../../policy/pattern.js';
import type { PageRecord } from '../../record.js';
import { linesOfMarkdown } from '../markdown-text.js';
import type { OpenedJob } from '../opened-job.js';
import type { Held } from '../rounds.js';
import { type Change, Changes } from './changes.js';
import { comparable, comparedBy, hasWhole } from './content.js';
import type { Gone } from './gone.js';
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
const DESTINATION = /(?<=\]\()(?:\\.|[^\s\\)]){1,10000}(?=\))/g;

/** A line for each value, with the path that leads to it, as in `price: 12`. */
function linesOfData(value: unknown, path = '', lines: string[] = []): string[] {
  if (Array.isArray(value)) for (const item of value) linesOfData(item, path, lines);
  else if (typeof value === 'object' && value !== null)
    for (const [key, item] of Object.entries(value)) linesOfData(item, path ? `${path}.${key}` : key, lines);
  else if (value !== undefined) lines.push(`${path && `${path}: `}${String(value as string)}`);
  return lines;
}

export class Diff {
  private readonly contents = new Map<OpenedJob, Pages<PageField>>();
  private readonly field: PageField | undefined;

  private constructor(
    private readonly job: OpenedJob,
    private readonly changes: Changes,
    private readonly ignored: RE2JS[],
  ) {
    this.field = comparedBy(job.settings, changes.history.before.settings);
  }

  /** A job that is unfinished, or has nothing to be compared with, is a usage error. */
  static async open(job: OpenedJob, ignore: readonly string[]): Promise<Diff> {
    const ignored = ignore.map((source) => compileRe2(source, '--ignore'));
    const changes = await Changes.open(job);
    if (changes.summary.state === 'finished') return new Diff(job, changes, ignored);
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
    for await (const batch of this.changes) {
      for (const change of batch) {
        const diff = await this.diffOf(change);
        if (diff) yield diff;
      }
    }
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
    for (const content of this.contents.values()) await content.close();
    await this.changes.close();
  }

  private async diffOf(each: Change): Promise<DetailedDiff | undefined> {
    if (each.change === 'gone') {
      const passages = whole('removed', await this.versionOf(each.last));
      return { change: 'gone', record: each.last.record, gone: each.gone, passages };
    }
    const { record } = each;
    // A link that was only checked is no page of the site.
    if (record.role === 'check') return undefined;
    const after = await this.versionOf({ job: this.job, record });
    const { history, finder } = this.changes;
    // A record is also marked as new if an outage hid its page from the job before.
    const last = await finder.lastKnown(record);
    if (!last) return { change: 'new', record, passages: whole('added', after) };
    const before = await this.versionOf(last);
    const passages = passagesBetween(this.withoutIgnored(before), this.withoutIgnored(after));
    if (passages.length > 0) return { change: 'changed', record, passages };
    // What differs is the markup or a file's bytes, unless it was ignored or the page is only back after an outage.
    const wasIgnored = this.ignored.length > 0 && passagesBetween(before, after).length > 0;
    const isBack = last.job !== history.before && (after.content !== '' || last.record.digest === record.digest);
    return wasIgnored || isBack ? undefined : { change: 'changed', record, passages };
  }

  private async versionOf({ job, record }: Held): Promise<Version> {
    const { status = '', redirect = '', title = '', data } = record;
    const version = { ...NO_PAGE, status: String(status), redirect, title, data: linesOfData(data).join('\n') };
    const { field } = this;
    if (!field || !hasWhole(job.settings, field)) return version;
    const selectors = { content: this.job.settings.content, drop: this.job.settings.drop };
    if (!this.contents.has(job)) this.contents.set(job, new Pages(job, field, selectors));
    const content = (await this.contents.get(job)!.read(record))?.[field] ?? '';
    // Plain text is its own Markdown, and has no marks to take out.
    if (field === 'text' || record.contentType === 'text/plain') return { ...version, content };
    const links = comparable(content).match(DESTINATION) ?? [];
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
export async function* diffJob(job: OpenedJob, options: DiffOptions = {}): AsyncGenerator<PageDiff> {
  const { ignore = [] } = parseArguments<DiffOptions>('diff', options, { ignore: texts });
  const diff = await Diff.open(job, [ignore].flat());
  try {
    for await (const page of diff) yield diff.asPageDiff(page);
  } finally {
    await diff.close();
  }
}
