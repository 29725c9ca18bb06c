// JSON is compared by its values, so neither the order of an object's keys nor its layout is a change.
import { isDeepStrictEqual } from 'node:util';
import { DraglineError } from '../../base/errors.js';
import { type PageNotes, type PageRecord, isSuccess } from '../../record.js';
import type { ArchivedBodies } from '../archive/archived-bodies.js';
import type { OpenedJob } from '../opened-job.js';

/** A longer body is compared by its bytes. */
export const MAX_JSON_BYTES = 4_000_000;
const MAX_NESTING = 100;
/** A string, or a number that has more digits than JavaScript keeps. */
const STRING_OR_LONG_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.]{15,}(?:[eE][+-]?\d+)?/g;

export const isJsonType = (contentType: string | undefined): boolean => /[/+]json\s*(?:;|$)/i.test(contentType ?? '');

/** Returns undefined if the text is no JSON. Long numbers become strings, so that none of their digits is lost. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text.trim().replace(STRING_OR_LONG_NUMBER, (token) => (token[0] === '"' ? token : `"${token}"`)));
  } catch {
    return undefined;
  }
}

/** Values that are nested too deeply for the stack count as different. */
export function isSameJson(a: unknown, b: unknown): boolean {
  try {
    return isDeepStrictEqual(a, b);
  } catch {
    return false;
  }
}

/** A line for each value, with the path that leads to it, as in `price: 12`. Keys are in the order of the alphabet. */
export function linesOfJson(value: unknown, path = '', lines: string[] = [], nesting = 0): string[] {
  const entries = typeof value === 'object' && value !== null ? Object.entries(value) : undefined;
  if (!entries) {
    if (value !== undefined) lines.push(`${path && `${path}: `}${String(value as string)}`);
  } else if (nesting === MAX_NESTING) lines.push(`${path}: …`);
  else if (Array.isArray(value)) for (const item of value) linesOfJson(item, path, lines, nesting + 1);
  else {
    for (const [key, item] of entries.sort(([a], [b]) => (a < b ? -1 : 1)))
      linesOfJson(item, path ? `${path}.${key}` : key, lines, nesting + 1);
  }
  return lines;
}

/** The JSON bodies of one job: from its notes, or else from its archive. */
export class JsonBodies {
  private archive: Promise<ArchivedBodies> | undefined;

  constructor(private readonly job: OpenedJob) {}

  /** Returns undefined if the record's body is no JSON, or the job does not have it. */
  async valueOf(record: PageRecord, notes: () => Promise<PageNotes | undefined>): Promise<unknown> {
    if (!isJsonType(record.contentType) || !isSuccess(record.status) || record.bytes! > MAX_JSON_BYTES)
      return undefined;
    const text = (await notes())?.json ?? (await this.archived(record));
    return text === undefined ? undefined : parseJson(text);
  }

  async close(): Promise<void> {
    const { archive } = this;
    this.archive = undefined;
    await (await archive?.catch(() => undefined))?.close();
  }

  private async archived(record: PageRecord): Promise<string | undefined> {
    if (!record.warc || this.job.dir === undefined) return undefined;
    this.archive ??= import('../archive/archived-bodies.js').then(({ ArchivedBodies }) =>
      ArchivedBodies.open(this.job),
    );
    try {
      const bodies = await this.archive;
      return bodies.holds(record) ? (await bodies.read(record)).body.toString() : undefined;
    } catch (error) {
      if (error instanceof DraglineError && error.kind === 'damaged') return undefined;
      throw error;
    }
  }
}
