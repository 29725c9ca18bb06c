// Writes a job directory's WARC files. Each starts with a warcinfo record, and holds only whole exchanges up to its
// committed length. A file is named `dragline-SERIES-NUMBER.warc.gz`. Each directory has its own random SERIES, so the
// files of a shared job's workers never have the same name.
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { AppendFile, assertWhole, syncDirectory } from '../base/append-file.js';
import { diskError, usageError } from '../base/errors.js';
import { WARC_FOLDER, WARC_NAME } from '../base/job-files.js';
import { removeOwnFiles } from '../base/own-files.js';
import { warcinfoMember } from './format.js';
import type { WarcLocation } from './location.js';
import type { PackedExchange } from './pack.js';
import type { Repeats } from './repeats.js';

/** The size that WARC 1.1's Annex C recommends. */
const ROTATE_BYTES = 1e9;

interface FileLength {
  file: string;
  committedBytes: number;
}

const seriesOf = (file: string): string | undefined => WARC_NAME.exec(file)?.[1];

/** `YYYYMMDDhhmmss`, as archives write times. */
export const timestampOf = (isoDate: string): string => isoDate.replace(/\D/g, '').slice(0, 14);

const newSeries = (): string => `${timestampOf(new Date().toISOString())}-${randomBytes(4).toString('hex')}`;

/** Call this before making a job in `dir`, which would delete another crawl's files as its own uncommitted ones. */
export async function assertNoArchives(dir: string): Promise<void> {
  const folder = join(dir, WARC_FOLDER);
  if ((await readdir(folder).catch(() => [])).some((file) => WARC_NAME.test(file)))
    throw usageError(`${folder} holds another crawl's WARC files. Move them, or choose another --dir.`);
}

export class WarcWriter {
  private current: { name: string; file: AppendFile } | undefined;
  /** Small members wait here, so that a group takes one write. */
  private unwritten: Uint8Array[] = [];

  private constructor(
    private readonly folder: string,
    private readonly series: string,
    private filesBegun: number,
    private readonly rotateBytes: number,
    private readonly operator: string | undefined,
  ) {}

  /**
   * `committed` lists this directory's files in order, and `others` the files of other workers. Bytes and files that
   * were written here but never committed are removed. A file before the last may have been moved to other storage.
   */
  static async open(
    dir: string,
    committed: FileLength[],
    {
      rotateBytes = ROTATE_BYTES,
      others = [],
      operator,
    }: { rotateBytes?: number; others?: FileLength[]; operator?: string } = {},
  ): Promise<WarcWriter> {
    const folder = join(dir, WARC_FOLDER);
    const held = committed.filter((each) => each === committed.at(-1) || existsSync(join(folder, each.file)));
    for (const { file, committedBytes } of held) await assertWhole(join(folder, file), committedBytes);
    const series = committed[0] && seriesOf(committed[0].file);
    const kept = new Set([...committed, ...others].map(({ file }) => file));
    try {
      await mkdir(folder, { recursive: true });
      await syncDirectory(dir);
      // Files of another series stay: the user has copied them here from another worker.
      await removeOwnFiles(
        folder,
        (file) => WARC_NAME.test(file) && !kept.has(file) && (series === undefined || seriesOf(file) === series),
      );
    } catch (error) {
      throw diskError(folder, error);
    }
    const writer = new WarcWriter(folder, series ?? newSeries(), committed.length, rotateBytes, operator);
    for (const { file, committedBytes } of held) await writer.switchTo(file, committedBytes);
    return writer;
  }

  /**
   * Appends the exchanges durably and frees them. Returns where each response is, and the new lengths to commit.
   * With `repeats`, a response that it knows is written as a revisit. After a failure the writer can only be closed.
   */
  async write(
    exchanges: PackedExchange[],
    repeats?: Repeats,
  ): Promise<{ locations: WarcLocation[]; grown: FileLength[] }> {
    const locations: WarcLocation[] = [];
    const grown: FileLength[] = [];
    let end = this.current?.file.length ?? 0;
    try {
      for (const exchange of exchanges) {
        const { request, response } = exchange;
        const { revisit, remember } = (repeats && (await repeats.lookUp(exchange))) ?? {};
        const responseBytes = (revisit ?? response).length;
        const length = request.length + responseBytes;
        if (!this.current || end + length > this.rotateBytes) {
          if (locations.length > 0) grown.push(await this.syncFile());
          end = await this.beginFile();
        }
        const location = { file: this.current!.name, offset: end + request.length, length: responseBytes };
        locations.push(location);
        remember?.(location);
        end += length;
        this.unwritten.push(request);
        const inMemory = revisit ?? response.inMemory;
        if (inMemory) this.unwritten.push(inMemory);
        else for await (const piece of response.stream()) await this.flush(piece as Buffer);
      }
      if (locations.length > 0) grown.push(await this.syncFile());
      return { locations, grown };
    } finally {
      for (const exchange of exchanges) exchange.free();
    }
  }

  async close(): Promise<void> {
    const { current } = this;
    this.current = undefined;
    await current?.file.close();
  }

  private async switchTo(name: string, committedBytes: number): Promise<void> {
    await this.close();
    this.current = { name, file: await AppendFile.open(join(this.folder, name), committedBytes) };
  }

  /** Starts the next file. Returns the offset at which the first exchange will begin. */
  private async beginFile(): Promise<number> {
    const name = `dragline-${this.series}-${String(this.filesBegun++).padStart(5, '0')}.warc.gz`;
    await this.switchTo(name, 0);
    const warcinfo = warcinfoMember(name, this.operator);
    this.unwritten.push(warcinfo);
    return warcinfo.length;
  }

  private flush(...last: Buffer[]): Promise<void> {
    return this.current!.file.append(Buffer.concat([...this.unwritten.splice(0), ...last]));
  }

  private async syncFile(): Promise<FileLength> {
    const { name, file } = this.current!;
    await this.flush();
    await file.sync();
    return { file: name, committedBytes: file.length };
  }
}
