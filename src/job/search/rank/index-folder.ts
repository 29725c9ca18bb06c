// The files of a job's search index: segments, and a manifest that says which of their pages the job now has.
//
// It is only a cache, and takes no lock. A file gets its name once it is whole, and whoever uses a segment holds it open,
// so another process may delete any file at any time. A segment that is missing only has its pages indexed again.
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { JOB_FILE, SEARCH_INDEX_FOLDER, SEARCH_MANIFEST, SEARCH_SEGMENT_NAME } from '../../../base/job-files.js';
import { openNameless } from '../../../base/line-sorter.js';
import { VERSION } from '../../../base/version.js';
import { Segment } from './segment.js';

/** Raise the number when the same page would be indexed differently. */
export const INDEX_VERSION = `1 ${VERSION}`;

interface Manifest {
  /** The state of the job that it was made from. */
  stamp: string;
  /** By segment, its `live` pages in base64. */
  live: Record<string, string>;
  warnings: string[];
}

export interface Indexed {
  segments: Segment[];
  /** What reading the pages had to tell. */
  warnings: string[];
}

/** For a step whose failure costs only a later indexing. */
function orNothing<Result>(step: () => Result): Result | undefined {
  try {
    return step();
  } catch {
    return undefined;
  }
}

export class IndexFolder {
  private readonly path: string | undefined;
  /** The files that were there at the start. Later ones are another process's, or this one's. */
  private readonly names: string[];
  private readonly manifest: Manifest | undefined;

  /** Without a directory, nothing is kept. */
  constructor(jobDir: string | undefined) {
    this.path = jobDir === undefined ? undefined : join(jobDir, SEARCH_INDEX_FOLDER);
    this.names = orNothing(() => fs.readdirSync(this.path!))?.filter((name) => SEARCH_SEGMENT_NAME.test(name)) ?? [];
    this.manifest = orNothing(() => JSON.parse(fs.readFileSync(join(this.path!, SEARCH_MANIFEST), 'utf8')) as Manifest);
  }

  /** The index, if it is whole and was made from the job as it stands. */
  openCurrent(stamp: string): Indexed | undefined {
    const { manifest } = this;
    if (manifest?.stamp !== stamp) return undefined;
    const names = Object.keys(manifest.live);
    const segments = names.flatMap((name) => this.open(name) ?? []);
    for (const segment of segments) segment.live = Buffer.from(manifest.live[segment.name!]!, 'base64');
    if (segments.length === names.length) return { segments, warnings: manifest.warnings };
    for (const segment of segments) segment.close();
    return undefined;
  }

  /**
   * The segments to build on, even those that an indexing which was killed has left. None has a live page yet. One that was
   * mostly of pages which had changed is not worth its room.
   */
  openReusable(): Segment[] {
    return this.names.flatMap((name) => {
      const live = Buffer.from(this.manifest?.live?.[name] ?? '', 'base64');
      const wasMostlyDead = live.reduce((sum, isLive) => sum + isLive, 0) < live.length / 2;
      return name.endsWith('.segment') && !wasMostlyDead ? (this.open(name) ?? []) : [];
    });
  }

  /** Begins a file. Where the job cannot be written to, it is a temporary one. `publish` returns its name, if it has one. */
  begin(): { fd: number; publish(name?: string): string | undefined; discard(): void } {
    const id = randomUUID();
    const part = this.path && join(this.path, `${id}.part`);
    // The index holds the pages' text, so whoever may not read the job may not read it.
    orNothing(() =>
      fs.mkdirSync(this.path!, fs.statSync(join(this.path!, '..', JOB_FILE)).mode & 0o044 ? 0o777 : 0o700),
    );
    const own = orNothing(() => fs.openSync(part!, 'wx+'));
    const fd = own ?? openNameless();
    return {
      fd,
      publish: (name = `${id}.segment`) =>
        orNothing(() => {
          fs.renameSync(part!, join(this.path!, name));
          return name;
        }),
      discard() {
        fs.closeSync(fd);
        if (own !== undefined) fs.rmSync(part!, { force: true });
      },
    };
  }

  /** Writes the manifest, and deletes the older files that it does not name. */
  save(stamp: string, { segments, warnings }: Indexed): void {
    if (this.path === undefined || segments.some(({ name }) => name === undefined)) return;
    const live = Object.fromEntries(segments.map((each) => [each.name!, Buffer.from(each.live).toString('base64')]));
    const file = this.begin();
    try {
      fs.writeFileSync(file.fd, JSON.stringify({ stamp, live, warnings } satisfies Manifest));
      file.publish(SEARCH_MANIFEST);
    } finally {
      file.discard();
    }
    this.delete(this.names.filter((name) => !(name in live)));
  }

  remove(): void {
    this.delete([SEARCH_MANIFEST, ...this.names]);
    orNothing(() => fs.rmdirSync(this.path!));
  }

  private delete(names: string[]): void {
    for (const name of names) orNothing(() => fs.unlinkSync(join(this.path!, name)));
  }

  private open(name: string): Segment | undefined {
    const fd = orNothing(() => fs.openSync(join(this.path!, name), 'r'));
    if (fd === undefined) return undefined;
    const segment = orNothing(() => new Segment(fd, name));
    if (segment?.head.version === INDEX_VERSION) return segment;
    fs.closeSync(fd);
    return undefined;
  }
}
