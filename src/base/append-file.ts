// A file that only grows. Bytes past its committed length belong to a commit that never happened: opening cuts them off.
import { constants } from 'node:fs';
import { type FileHandle, open, rename, rm, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { DraglineError, codeOf, diskError } from './errors.js';

/** A new or renamed file survives a power cut only once its directory is synced. */
export async function syncDirectory(path: string): Promise<void> {
  if (process.platform === 'win32') return;
  let directory: FileHandle | undefined;
  try {
    directory = await open(path, 'r');
    await directory.sync();
  } catch (error) {
    // Some network and virtual file systems cannot sync a directory at all.
    if (codeOf(error) !== 'EINVAL' && codeOf(error) !== 'ENOTSUP') throw diskError(path, error);
  } finally {
    await directory?.close();
  }
}

/** The file appears whole or not at all, and outlives a power cut. Only one process at a time may call this for a path. */
export async function replaceFile(path: string, write: (fd: number) => Promise<void>): Promise<void> {
  const temporary = join(dirname(path), `.${basename(path)}.new`);
  try {
    const file = await open(temporary, 'w');
    try {
      await write(file.fd);
      await file.sync();
    } finally {
      await file.close();
    }
    await rename(temporary, path);
    await syncDirectory(dirname(path));
  } catch (error) {
    await rm(temporary, { force: true }).catch(() => {});
    throw (error as NodeJS.ErrnoException).syscall ? diskError(path, error) : error;
  }
}

export async function assertWhole(path: string, committedBytes: number): Promise<void> {
  const size = (await stat(path).catch(() => undefined))?.size;
  if ((size ?? 0) >= committedBytes) return;
  const state = size === undefined ? 'is missing' : `holds only ${size} bytes`;
  throw new DraglineError(
    'damaged',
    `${path} ${state}, but ${committedBytes} bytes were committed to it. Put the whole file back, or start over with --fresh.`,
  );
}

export class AppendFile {
  private constructor(
    readonly path: string,
    private readonly handle: FileHandle,
    private bytes: number,
  ) {}

  static async open(path: string, committedBytes: number): Promise<AppendFile> {
    await assertWhole(path, committedBytes);
    let handle: FileHandle | undefined;
    try {
      handle = await open(path, constants.O_WRONLY | constants.O_CREAT);
      if ((await handle.stat()).size > committedBytes) await handle.truncate(committedBytes);
      if (committedBytes === 0) await syncDirectory(dirname(path));
      return new AppendFile(path, handle, committedBytes);
    } catch (error) {
      await handle?.close();
      throw diskError(path, error);
    }
  }

  get length(): number {
    return this.bytes;
  }

  async append(data: Buffer): Promise<void> {
    try {
      for (let at = 0; at < data.length;) {
        const { bytesWritten } = await this.handle.write(data, at, data.length - at, this.bytes);
        at += bytesWritten;
        this.bytes += bytesWritten;
      }
    } catch (error) {
      throw diskError(this.path, error);
    }
  }

  async sync(): Promise<void> {
    await this.handle.datasync().catch((error: unknown) => {
      throw diskError(this.path, error);
    });
  }

  close(): Promise<void> {
    return this.handle.close();
  }
}
