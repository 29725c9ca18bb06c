// Dragline deletes or replaces only what it wrote and nobody has edited. This file says which files those are:
//
//   a job's store and archives   have the names in `job-files.ts`, and are not for editing
//   a screenshot                 has its digest in its name
//   a file of an export          is in that export's `FileList`, with its digest
//
// No folder is deleted with its contents, except a temporary one that the same task has made.
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { opendir, rm, rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import { syncDirectory } from './append-file.js';
import { DiskMap } from './disk-map.js';
import { codeOf, diskError } from './errors.js';
import { linesIn } from './file-lines.js';
import {
  INHERITED,
  ROUND_UNDER_WAY,
  SCREENSHOTS_FOLDER,
  SCREENSHOT_NAME,
  SEARCH_INDEX_FOLDER,
  SEARCH_MANIFEST,
  SEARCH_SEGMENT_NAME,
  WARC_FOLDER,
  WARC_NAME,
} from './job-files.js';

const LINE = /^([\da-f]{40}) {2}(.+)$/;
const LINES_PER_WRITE = 1000;
const piece = Buffer.allocUnsafeSlow(65_536);

export const digestOf = (data: string | Uint8Array): string => createHash('sha1').update(data).digest('hex');

export function digestOfFile(path: string): string {
  const hash = createHash('sha1');
  const fd = fs.openSync(path, 'r');
  try {
    for (let length = fs.readSync(fd, piece); length > 0; length = fs.readSync(fd, piece))
      hash.update(piece.subarray(0, length));
  } finally {
    fs.closeSync(fd);
  }
  return hash.digest('hex');
}

/** Deletes the plain files in `folder` that `isOwn` knows. A link is never Dragline's. */
export async function removeOwnFiles(folder: string, isOwn: (name: string) => boolean): Promise<void> {
  try {
    for await (const entry of await opendir(folder))
      if (entry.isFile() && isOwn(entry.name)) await rm(join(folder, entry.name), { force: true });
    await syncDirectory(folder);
  } catch (error) {
    if (codeOf(error) !== 'ENOENT' && codeOf(error) !== 'ENOTDIR') throw diskError(folder, error);
  }
}

export const removeIfEmpty = (folder: string): Promise<void> => rmdir(folder).catch(() => {});

export function isOwnScreenshot(dir: string, name: string): boolean {
  const [isOwnName, digest] = SCREENSHOT_NAME.exec(name) ?? [];
  if (digest !== undefined) return digestOfFile(join(dir, SCREENSHOTS_FOLDER, name)).startsWith(digest);
  // Other tools end a picture's name in the time, which has as many digits.
  return isOwnName !== undefined && !/-\d+\.png$/.test(name);
}

/** Deletes what one round has written in `dir` beside its store. */
export async function removeOutputs(dir: string): Promise<void> {
  const folders = {
    [WARC_FOLDER]: (name: string) => WARC_NAME.test(name),
    [SCREENSHOTS_FOLDER]: (name: string) => isOwnScreenshot(dir, name),
    [SEARCH_INDEX_FOLDER]: (name: string) => name === SEARCH_MANIFEST || SEARCH_SEGMENT_NAME.test(name),
  };
  for (const [folder, isOwn] of Object.entries(folders)) {
    await removeOwnFiles(join(dir, folder), isOwn);
    await removeIfEmpty(join(dir, folder));
  }
  // An index must not outlive the bodies that it points into.
  for (const own of [INHERITED.index, INHERITED.bodies, INHERITED.copies, `.${INHERITED.copies}.new`, ROUND_UNDER_WAY])
    await removeOwnFiles(dir, (name) => name === own);
}

/** Files with their digests, in the format of `sha1sum`. A name has two while its file is being replaced. */
export class FileList {
  /** The key is a line, or a bare name to say that some line has it. */
  private readonly entries = new DiskMap<[name: string, digest?: string]>();

  /** Adds the lines of a saved list, if there is one. */
  async read(path: string): Promise<void> {
    if (!fs.statSync(path, { throwIfNoEntry: false })?.isFile()) return;
    const fd = fs.openSync(path, 'r');
    try {
      for await (const lines of linesIn(fd, fs.fstatSync(fd).size)) {
        for (const { text } of lines) {
          const [, digest, name] = LINE.exec(text.trimEnd()) ?? [];
          if (name !== undefined) this.add(name, digest!);
        }
      }
    } finally {
      fs.closeSync(fd);
    }
  }

  add(name: string, digest: string): void {
    this.entries.add(name, [name]);
    this.entries.add(`${digest}  ${name}`, [name, digest]);
  }

  has(name: string, digest?: string): boolean {
    return this.entries.get(digest === undefined ? name : `${digest}  ${name}`) !== undefined;
  }

  *lines(isWanted: (name: string) => boolean = () => true): Generator<string> {
    for (const [name, digest] of this.entries.values()) if (digest && isWanted(name)) yield `${digest}  ${name}\n`;
  }

  close(): void {
    this.entries.close();
  }
}

/** The list appears whole or not at all. */
export function saveList(path: string, ...parts: Iterable<string>[]): void {
  const temporary = `${path}.new`;
  fs.rmSync(temporary, { force: true });
  const fd = fs.openSync(temporary, 'wx');
  try {
    const unwritten: string[] = [];
    for (const lines of parts)
      for (const line of lines)
        if (unwritten.push(line) === LINES_PER_WRITE) fs.writeFileSync(fd, unwritten.splice(0).join(''));
    fs.writeFileSync(fd, unwritten.join(''));
    fs.fdatasyncSync(fd);
  } catch (error) {
    fs.rmSync(temporary, { force: true });
    throw error;
  } finally {
    fs.closeSync(fd);
  }
  fs.renameSync(temporary, path);
}
