// Which files in a folder an export has written, and nobody has edited since. While files are moved into place the saved
// list has their old digests and their new ones, so an export that is killed then can be run again.
import { closeSync, existsSync, mkdirSync, openSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { bytesAt } from '../../base/file-lines.js';
import { EXPORT_LISTS_FOLDER } from '../../base/job-files.js';
import { FileList, digestOf, digestOfFile, saveList } from '../../base/own-files.js';

const HEAD_BYTES = 65_536;

export interface ListRules {
  /** The list's name. No exported file has it, since none starts with a dot. */
  name: `.dragline-${string}`;
  /** The folder is to hold nothing but the exported files, so the job keeps the list. */
  isInJob?: boolean;
  /** How the format's files start. Version 0.1 kept no list of them, so such a file counts as unedited if it is in none. */
  opening?: RegExp;
}

function headOf(path: string): string {
  const fd = openSync(path, 'r');
  try {
    return bytesAt(fd, 0, HEAD_BYTES).toString('latin1');
  } finally {
    closeSync(fd);
  }
}

export class ExportedFiles {
  private readonly earlier = new FileList();
  private readonly staged = new FileList();

  private constructor(
    private readonly folder: string,
    private readonly listing: ListRules,
    private readonly listInJob: string | undefined,
  ) {}

  static async open(folder: string, listing: ListRules, jobDir: string | undefined): Promise<ExportedFiles> {
    const listInJob = listing.isInJob && jobDir ? join(jobDir, EXPORT_LISTS_FOLDER, digestOf(folder)) : undefined;
    const files = new ExportedFiles(folder, listing, listInJob);
    await files.earlier.read(listInJob ?? join(folder, listing.name));
    return files;
  }

  /** `path` holds what will be moved to `name`. */
  noteStaged(name: string, path: string): void {
    this.staged.add(name, digestOfFile(path));
  }

  /** Whether an earlier export wrote this very text under this name, whatever has become of the file. */
  wasWritten(name: string, text: string): boolean {
    return this.earlier.has(name, digestOf(text));
  }

  /** Lists a file that version 0.1 wrote, so that a later edit is seen. */
  adopt(name: string): void {
    const path = join(this.folder, name);
    if (!this.earlier.has(name) && this.listing.opening?.test(headOf(path))) this.earlier.add(name, digestOfFile(path));
  }

  /** For a plain file that exists. */
  isUnedited(name: string): boolean {
    this.adopt(name);
    const digest = digestOfFile(join(this.folder, name));
    return this.earlier.has(name, digest) || this.staged.has(name, digest);
  }

  /** `into` is the folder, or the one that is about to become it. */
  saveBeforeMoving(into: string): void {
    this.save(into, this.earlier.lines());
  }

  /** Returns how many files of earlier exports are still there beside this one's. */
  saveAfterMoving(): number {
    let stayed = 0;
    const hasStayed = (name: string): boolean => {
      if (this.staged.has(name) || !existsSync(join(this.folder, name))) return false;
      stayed++;
      return true;
    };
    this.save(this.folder, this.earlier.lines(hasStayed));
    return stayed;
  }

  close(): void {
    this.earlier.close();
    this.staged.close();
  }

  private save(into: string, earlier: Iterable<string>): void {
    if (!this.listing.isInJob) return saveList(join(into, this.listing.name), this.staged.lines(), earlier);
    if (this.listInJob === undefined) return;
    try {
      mkdirSync(dirname(this.listInJob), { recursive: true, mode: 0o700 });
      saveList(this.listInJob, this.staged.lines(), earlier);
    } catch {
      // A job may be read-only. Without the list, the next export only refuses more.
    }
  }
}
