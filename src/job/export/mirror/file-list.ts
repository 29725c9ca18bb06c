// A mirror lists its own files with their digests. The next export to the same folder may then replace those files,
// whatever their type, and will still refuse to replace one that the user has added or edited.
import { type Hash, createHash } from 'node:crypto';
import { closeSync, createReadStream, existsSync, openSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { DiskMap } from '../../../base/disk-map.js';
import type { StagedOutput } from '../staged-output.js';

/** In the format of `sha1sum`. No body gets this name, since none starts with a dot. */
const LIST_NAME = '.dragline-mirror';
const LINE = /^([\da-f]{40}) {2}(.+)$/;
const READ_BYTES = 256 * 1024;
const LINES_PER_WRITE = 1000;

export const newDigest = (): Hash => createHash('sha1');

function digestOfFile(path: string): string {
  const hash = newDigest();
  const piece = Buffer.allocUnsafe(READ_BYTES);
  const fd = openSync(path, 'r');
  try {
    for (let length = readSync(fd, piece); length > 0; length = readSync(fd, piece))
      hash.update(piece.subarray(0, length));
  } finally {
    closeSync(fd);
  }
  return hash.digest('hex');
}

export class FileList {
  /** Lines by name. */
  private readonly lines = new DiskMap<string>();
  private readonly earlier = new DiskMap<string>();

  /** Reads the list of an earlier export in `folder`, if there is one. */
  async readEarlier(folder: string): Promise<void> {
    const path = join(folder, LIST_NAME);
    if (!existsSync(path)) return;
    for await (const line of createInterface({ input: createReadStream(path) })) {
      const name = LINE.exec(line)?.[2];
      if (name !== undefined) this.earlier.add(name, line);
    }
  }

  add(name: string, digest: Hash): void {
    this.lines.add(name, `${digest.digest('hex')}  ${name}`);
  }

  /** The earlier export's other files stay where they are, so they stay in the list too. */
  async write(staged: StagedOutput): Promise<void> {
    for (const line of this.earlier.values()) this.lines.add(LINE.exec(line)![2]!, line);
    const write = staged.begin(LIST_NAME);
    const unwritten: string[] = [];
    for (const line of this.lines.values()) {
      unwritten.push(`${line}\n`);
      if (unwritten.length === LINES_PER_WRITE) await write(unwritten.splice(0).join(''));
    }
    await write(unwritten.join(''));
  }

  mayReplace(path: string, name: string): boolean {
    return name === LIST_NAME || this.earlier.get(name)?.startsWith(digestOfFile(path)) === true;
  }

  close(): void {
    this.lines.close();
    this.earlier.close();
  }
}
