// A round's `inherited.jsonl`: a line for each copy that it has inherited, and a last line that sums them up.
// The file is never changed, only replaced whole. It describes the round as it stood at one moment, which `asOf` names.
import { closeSync, fstatSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { DiskMap } from '../../base/disk-map.js';
import { DraglineError, codeOf, fileProblem } from '../../base/errors.js';
import { bytesAt, linesIn } from '../../base/file-lines.js';
import type { Settings } from '../../options/settings.js';
import { targetOfRecord } from '../../policy/candidate.js';
import type { PageNotes, PageRecord } from '../../record.js';
import { INHERITED } from '../../base/job-files.js';
import { type Summary, recordCount } from '../../store/summary.js';
import type { OpenedJob } from '../opened-job.js';
import type { RecordKey } from '../records.js';

export const MAX_EXAMPLE_LENGTH = 1000;
/** More than the last line can take. */
const TAIL_BYTES = 4096;

/** A record that tells what is at its URL, with the links that the page had. */
export interface GoodCopy {
  record: PageRecord;
  notes?: PageNotes | undefined;
}

export interface InheritedCopy extends GoodCopy {
  /** The round has a record of its own for the URL, which says what it met instead. */
  replaces?: true | undefined;
}

/** The good copies of one round, of which there is at most one for each request. */
export interface CopySource {
  readonly settings: Settings;
  all(): AsyncIterable<PageRecord[]>;
  lookUp(requests: readonly RecordKey[]): Promise<(GoodCopy | undefined)[]>;
}

export interface InheritedTotals {
  asOf: string;
  /** How many of the copies are of pages that were there. The others are 404s. */
  pages: number;
  /** Those of the pages whose URL gave something else, such as a blank page or a 403, which no other gap counts. */
  displaced: number;
  example?: string | undefined;
  /** Every page that the job has fetched since this time is among its copies, or has been found gone. In ISO 8601. */
  knownSince?: string | undefined;
}

/** Changes with every commit or edit that could change what a job inherits. */
export async function stateOfRound({ store }: OpenedJob, summary: Summary): Promise<string> {
  const [last] = await store.recent(1);
  return [recordCount(summary), summary.pending, summary.problems, last?.fetchedAt].join(' ');
}

export class InheritedFile implements CopySource {
  readonly totals: InheritedTotals;
  /** Where the copies end. */
  private readonly end: number;
  private readonly positions = new DiskMap<[offset: number, length: number]>();
  private indexing: Promise<void> | undefined;

  /** Takes over `fd`. */
  constructor(
    private readonly fd: number,
    private readonly path: string,
    readonly settings: Settings,
  ) {
    const { size } = fstatSync(fd);
    const tailAt = Math.max(0, size - TAIL_BYTES);
    const tail = bytesAt(fd, tailAt, TAIL_BYTES);
    const lastLineAt = tail.lastIndexOf('\n', -2) + 1;
    this.end = tailAt + lastLineAt;
    try {
      this.totals = this.parse(tail.toString('utf8', lastLineAt), 'asOf');
    } catch (error) {
      closeSync(fd);
      throw error;
    }
  }

  /** Returns undefined if the job has saved no such file. */
  static open({ dir, settings }: Pick<OpenedJob, 'dir' | 'settings'>): InheritedFile | undefined {
    if (dir === undefined || settings.since === undefined) return undefined;
    const path = join(dir, INHERITED.copies);
    let fd: number;
    try {
      fd = openSync(path, 'r');
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return undefined;
      throw new DraglineError('disk', `Cannot read ${path}: ${fileProblem(error)}.`);
    }
    return new InheritedFile(fd, path, settings);
  }

  async *copies(): AsyncGenerator<InheritedCopy[]> {
    for await (const lines of linesIn(this.fd, this.end)) yield lines.map(({ text }) => this.parseCopy(text));
  }

  async *all(): AsyncGenerator<PageRecord[]> {
    for await (const copies of this.copies()) yield copies.map(({ record }) => record);
  }

  async lookUp(requests: readonly RecordKey[]): Promise<(InheritedCopy | undefined)[]> {
    if (this.end === 0) return requests.map(() => undefined);
    await (this.indexing ??= this.index());
    return requests.map((request) => {
      const position = this.positions.get(this.idOf(request));
      return position && this.parseCopy(bytesAt(this.fd, ...position).toString());
    });
  }

  async close(): Promise<void> {
    await this.indexing?.catch(() => {});
    this.positions.close();
    closeSync(this.fd);
  }

  private async index(): Promise<void> {
    for await (const lines of linesIn(this.fd, this.end))
      for (const { text, offset, length } of lines)
        this.positions.add(this.idOf(this.parseCopy(text).record), [offset, length]);
  }

  private idOf(request: RecordKey): string {
    return targetOfRecord(request, this.settings.ignoreParam).id;
  }

  private parseCopy(line: string): InheritedCopy {
    return this.parse(line, 'record');
  }

  private parse<Value extends object>(line: string, field: keyof Value): Value {
    try {
      const value = JSON.parse(line) as Value;
      if (field in value) return value;
    } catch {
      // The error below says what to do.
    }
    const cure =
      'Put back the file as Dragline wrote it. If the round before is still there, you may delete it instead.';
    throw new DraglineError('damaged', `${this.path} was edited or damaged. ${cure}`);
  }
}

/** What the job inherited when it ended. Returns undefined for a job that has changed since, whose other gaps then tell. */
export async function inheritedTotals(job: OpenedJob, summary: Summary): Promise<InheritedTotals | undefined> {
  const saved = summary.state === 'running' ? undefined : InheritedFile.open(job);
  await saved?.close();
  return saved?.totals.pages && saved.totals.asOf === (await stateOfRound(job, summary)) ? saved.totals : undefined;
}
