// An export is written into a hidden folder beside its destination and moved into place when it is whole, so one that
// fails or is stopped changes nothing. The calls are synchronous: a signal then never finds one half done.
import * as fs from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { DraglineError, codeOf, fileProblem, usageError } from '../../base/errors.js';
import { isJobsOwn } from '../../base/job-files.js';
import { isJobDirectory } from '../../store/job-file.js';
import { OWNER_ONLY } from '../../store/private-job.js';
import { ExportedFiles, type ListRules } from './exported-files.js';

const STAGING_PREFIX = '.dragline-export-';
const MAX_NAMES_SHOWN = 5;

export type Write = (data: string | Uint8Array) => void | Promise<void>;

const statOf = (path: string): fs.Stats | undefined => fs.statSync(path, { throwIfNoEntry: false });

/** On Windows a root may not exist, as with a drive that is not there. */
const isRoot = (path: string): boolean => dirname(path) === path;

const nearestExisting = (path: string): string =>
  statOf(path) || isRoot(path) ? path : nearestExisting(dirname(path));

/** With every symbolic link followed, as far as the path exists. */
function realPath(path: string): string {
  return statOf(path) || isRoot(path) ? fs.realpathSync(path) : join(realPath(dirname(path)), basename(path));
}

const isOwnEntry = (path: string): boolean => isJobsOwn(basename(path)) && isJobDirectory(dirname(path));

const belongsToJob = (path: string): boolean => isOwnEntry(path) || isOwnEntry(dirname(path));

function hasEnded(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return codeOf(error) === 'ESRCH';
  }
}

/** Only kill -9 or a power cut leaves a staging folder behind. */
function removeAbandoned(folder: string): void {
  try {
    for (const name of fs.readdirSync(folder))
      if (name.startsWith(STAGING_PREFIX) && hasEnded(Number.parseInt(name.slice(STAGING_PREFIX.length))))
        fs.rmSync(join(folder, name), { recursive: true, force: true });
  } catch {
    // Such a folder may be another user's, and does no harm.
  }
}

function* namesIn(folder: string): Generator<string> {
  const listing = fs.opendirSync(folder);
  try {
    for (let entry = listing.readSync(); entry; entry = listing.readSync()) yield entry.name;
  } finally {
    listing.closeSync();
  }
}

/** The names of all files under `root`, with `/` on every system. */
function* filesUnder(root: string, folder = ''): Generator<string> {
  for (const name of namesIn(join(root, folder))) {
    if (fs.statSync(join(root, folder, name)).isDirectory()) yield* filesUnder(root, `${folder}${name}/`);
    else yield folder + name;
  }
}

/** Calls `visit` for each file or whole folder of `from` that can be moved into `to` with one rename. */
function pairUp(from: string, to: string, visit: (from: string, to: string, inTheWay?: fs.Stats) => void): void {
  const inTheWay = fs.lstatSync(to, { throwIfNoEntry: false });
  if (!inTheWay?.isDirectory() || !fs.statSync(from).isDirectory()) return visit(from, to, inTheWay);
  for (const name of namesIn(from)) pairUp(join(from, name), join(to, name), visit);
}

export class StagedOutput {
  /** The name of the file that was asked for. */
  readonly name: string;
  /** The folder that the files will be moved into, with symbolic links resolved. */
  readonly destination: string;
  /** How many files `publish` has replaced. */
  replaced = 0;
  /** The files of earlier exports that `publish` neither replaced nor deleted. */
  leftOver = 0;
  /** Absent if only the file that was asked for is written. */
  files: ExportedFiles | undefined;
  private readonly target: string;
  private readonly hidden: string;
  private readonly content: string;
  private readonly unwanted: string[] = [];
  private fd: number | undefined;

  /**
   * `out` is the file or folder to make. If it cannot be made, that is a usage error here. With `isPrivate`, only its owner
   * can read what is new there. What is replaced keeps its mode.
   */
  constructor(
    private readonly out: string,
    kind: 'file' | 'folder',
    private readonly isPrivate = false,
  ) {
    const refusal = (reason: string): DraglineError => usageError(`Cannot write to ${out}: ${reason}.`);
    try {
      this.target = realPath(resolve(out));
      const existing = statOf(this.target);
      if (belongsToJob(this.target)) throw refusal("it is among a job's own files. Choose another path");
      if (kind === 'file' && (existing?.isDirectory() || out.endsWith('/') || out.endsWith(sep)))
        throw refusal('it is a directory. Name a file in it');
      if (kind === 'folder' && existing?.isDirectory() === false) throw refusal('it is a file. Name a directory');
      if (existing) fs.accessSync(this.target, fs.constants.W_OK);
      this.name = basename(this.target);
      this.destination = kind === 'file' ? dirname(this.target) : this.target;
      const home = kind === 'file' ? this.destination : nearestExisting(this.destination);
      removeAbandoned(home);
      this.hidden = fs.mkdtempSync(join(home, `${STAGING_PREFIX}${process.pid}-`));
      this.content = join(this.hidden, 'content');
      fs.mkdirSync(this.content);
    } catch (error) {
      throw error instanceof DraglineError ? error : refusal(fileProblem(error));
    }
  }

  /** Call this before adding any file but the one that was asked for. */
  async readList(listing: ListRules, jobDir: string | undefined): Promise<void> {
    this.files = await ExportedFiles.open(this.destination, listing, jobDir).catch((error: unknown) => {
      throw this.failure(error);
    });
  }

  /** Ends the file that was being written, and begins another. */
  begin(name: string): Write {
    this.guarded(() => {
      this.endFile();
      const path = join(this.content, name);
      fs.mkdirSync(dirname(path), { recursive: true });
      this.fd = fs.openSync(path, 'wx');
    });
    return (data) => this.guarded(() => fs.writeFileSync(this.fd!, data));
  }

  rename(from: string, to: string): void {
    this.guarded(() => fs.renameSync(join(this.content, from), join(this.content, to)));
  }

  /** Adds a whole file, and the folders that it needs. Returns false if that name has been added already. */
  add(name: string, data: string | Uint8Array): boolean {
    const path = join(this.content, name);
    return this.guarded(() => {
      if (fs.existsSync(path)) return false;
      fs.mkdirSync(dirname(path), { recursive: true });
      fs.writeFileSync(path, data);
      return true;
    });
  }

  /** Has `publish` delete this file of the destination, and the folders that this leaves empty. Returns false if it is edited. */
  remove(name: string): boolean {
    const isUnedited = this.guarded(() => this.files!.isUnedited(name));
    if (isUnedited) this.unwanted.push(name);
    return isUnedited;
  }

  /** Moves everything into place, or nothing if a file of the user's is in the way. The one file that `out` names is always replaced. */
  publish(): void {
    this.guarded(() => {
      const { content, destination, files } = this;
      this.endFile();
      let isOneFile = destination !== this.target;
      for (const name of filesUnder(content)) {
        if (join(destination, name) === this.target) continue;
        files!.noteStaged(name, join(content, name));
        isOneFile = false;
      }
      this.assertNothingInTheWay();
      fs.mkdirSync(dirname(destination), { recursive: true });
      if (!isOneFile) files!.saveBeforeMoving(statOf(destination) ? destination : content);
      for (const name of this.unwanted) this.deleteFromDestination(name);
      pairUp(content, destination, (from, to, inTheWay) => {
        if (inTheWay) fs.chmodSync(from, inTheWay.mode);
        else if (this.isPrivate) fs.chmodSync(from, fs.statSync(from).mode & OWNER_ONLY);
        fs.renameSync(from, to);
        if (inTheWay) this.replaced++;
      });
      if (!isOneFile) this.leftOver = files!.saveAfterMoving();
    });
  }

  /** Removes whatever has not been published. */
  discard(): void {
    if (this.fd !== undefined) fs.closeSync(this.fd);
    this.fd = undefined;
    this.files?.close();
    fs.rmSync(this.hidden, { recursive: true, force: true });
  }

  private assertNothingInTheWay(): void {
    const shown: string[] = [];
    let count = 0;
    pairUp(this.content, this.destination, (from, to, inTheWay) => {
      if (!inTheWay || to === this.target) return;
      const name = relative(this.destination, to).replaceAll(sep, '/');
      if (inTheWay.isFile() && fs.statSync(from).isFile() && this.files!.isUnedited(name)) return;
      if (++count <= MAX_NAMES_SHOWN) shown.push(to);
    });
    if (count === 0) return;
    const names = shown.join(', ') + (count > shown.length ? ` and ${count - shown.length} more` : '');
    const [is, it] = count === 1 ? ['is', 'it'] : ['are', 'them'];
    throw usageError(
      `${names} ${is} in the way: someone has edited ${it}, or no such export wrote ${it} there. Nothing was changed. Move or delete ${it}, or choose another --out.`,
    );
  }

  private deleteFromDestination(name: string): void {
    fs.rmSync(join(this.destination, name), { force: true });
    try {
      for (let folder = dirname(name); folder !== '.'; folder = dirname(folder))
        fs.rmdirSync(join(this.destination, folder));
    } catch {
      // The folder still holds something.
    }
  }

  private endFile(): void {
    if (this.fd === undefined) return;
    fs.fdatasyncSync(this.fd);
    fs.closeSync(this.fd);
    this.fd = undefined;
  }

  private guarded<Value>(step: () => Value): Value {
    try {
      return step();
    } catch (error) {
      throw this.failure(error);
    }
  }

  private failure(error: unknown): DraglineError {
    if (error instanceof DraglineError) return error;
    return new DraglineError('disk', `Cannot write to ${this.out}: ${fileProblem(error)}.`, { cause: error });
  }
}
