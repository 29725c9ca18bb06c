// The WARC records that a job has taken over from earlier ones. They are copied as they are into `inherited.warc.gz`, and
// `inherited.index` has a line for each: the location that the job's record names, and where the copy is.
import { closeSync, existsSync, fstatSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { DiskMap } from '../../base/disk-map.js';
import { linesIn } from '../../base/file-lines.js';
import { INHERITED } from '../../base/job-files.js';
import { type WarcLocation, locationText } from '../../warc/location.js';

export const indexLineOf = (named: WarcLocation, offset: number, length: number): string =>
  `${locationText(named)}\t${offset}\t${length}\n`;

export class TakenBodies {
  /** Where the last copy ends. Any bytes past it are from a run that was killed. */
  committedBytes = 0;
  private readonly copies = new DiskMap<[offset: number, length: number]>();

  /** Returns undefined if the job has taken nothing over. */
  static async open(dir: string): Promise<TakenBodies | undefined> {
    const path = join(dir, INHERITED.index);
    if (!existsSync(path)) return undefined;
    const taken = new TakenBodies();
    const fd = openSync(path, 'r');
    try {
      for await (const lines of linesIn(fd, fstatSync(fd).size)) {
        for (const { text } of lines) {
          const [named, offset, length] = text.split('\t');
          taken.copies.add(named!, [Number(offset), Number(length)]);
          taken.committedBytes = Number(offset) + Number(length);
        }
      }
    } finally {
      closeSync(fd);
    }
    return taken;
  }

  copyOf(named: WarcLocation): WarcLocation | undefined {
    const copy = this.copies.get(locationText(named));
    return copy && { file: INHERITED.bodies, offset: copy[0], length: copy[1] };
  }

  close(): void {
    this.copies.close();
  }
}
