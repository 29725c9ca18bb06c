// `export --changed --format markdown`. The files are compared with the job as it stands, and not with the round
// before, so an export of any age comes up to date. A file is deleted only if nobody has edited it, and its page is gone
// or now repeats another.
import { createHash } from 'node:crypto';
import { opendirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DiskMap } from '../../../base/disk-map.js';
import { DraglineError, fileProblem } from '../../../base/errors.js';
import { counted } from '../../../base/units.js';
import { targetOfRecord } from '../../../policy/candidate.js';
import { GonePages } from '../../changes/gone-pages.js';
import type { OpenedJob } from '../../opened-job.js';
import { withoutRoute } from '../../../policy/identity.js';
import { FileNames, fileNamesFor } from '../file-name.js';
import type { Exported } from '../format.js';
import type { StagedOutput } from '../staged-output.js';
import { fetchedAtIn, fileOf, lastingPartOf, requestIn, roundLinesIn, withRoundLines } from './markdown-file.js';
import type { DistinctPages } from '../../distinct/distinct-pages.js';
import type { RecordKey } from '../../records.js';

interface PageFile {
  name: string;
  request: RecordKey;
  digest: string;
  roundLines: string;
}

/** A site that is down may still give one page, which is its notice. */
const PAGES_OF_A_SITE = 2;

const lastingDigestOf = (file: string): string => createHash('sha1').update(lastingPartOf(file)).digest('base64');

/** Whether an export would give a page this name. A copy that the user made has another. */
function isNameFor(name: string, url: string): boolean {
  const [plain, hashed] = fileNamesFor(url);
  // Version 0.1 named a route's file as its app's, with a hash.
  const [appName] = fileNamesFor(withoutRoute(url));
  if (name === appName || name === appName!.replace(/\.md$/, hashed!.slice(hashed!.lastIndexOf('-')))) return true;
  return name === plain || name === hashed || name.replace(/-\d+\.md$/, '.md') === hashed;
}

/** Symbolic links and hidden folders are not followed, since no export makes them. */
function* pageFilesIn(root: string, folder = ''): Generator<PageFile> {
  const listing = opendirSync(join(root, folder));
  try {
    for (let entry = listing.readSync(); entry; entry = listing.readSync()) {
      const name = folder + entry.name;
      if (entry.isDirectory() && !entry.name.startsWith('.')) yield* pageFilesIn(root, `${name}/`);
      if (!entry.isFile() || !name.endsWith('.md')) continue;
      const file = readFileSync(join(root, name), 'utf8');
      const request = requestIn(file);
      if (request && isNameFor(name, request.url))
        yield { name, request, digest: lastingDigestOf(file), roundLines: roundLinesIn(file) };
    }
  } finally {
    listing.closeSync();
  }
}

class Update {
  written = 0;
  deleted = 0;
  repeats = 0;
  /** The files that stay although a first crawl, which found next to nothing, lacks their pages. */
  unconfirmed = 0;
  /** The pages that had a file and still have one. */
  private current = 0;
  /** The files that would have been deleted, had nobody edited them. */
  readonly spared: string[] = [];
  /** The files that were there, by their page's identity. */
  private readonly files = new DiskMap<PageFile>();
  private readonly takenNames = new DiskMap<true>();
  private readonly currentIds = new DiskMap<true>();
  private readonly repeatIds = new DiskMap<true>();
  private readonly names = new FileNames();

  constructor(
    private readonly job: OpenedJob,
    private readonly staged: StagedOutput,
  ) {}

  readFiles(): void {
    const { destination } = this.staged;
    try {
      if (!statSync(destination, { throwIfNoEntry: false })) return;
      for (const file of pageFilesIn(destination)) {
        this.takenNames.add(file.name, true);
        this.staged.files!.adopt(file.name);
        // Two whole exports may have given one page different names.
        if (!this.files.add(this.idOf(file.request), file)) this.remove(file);
      }
    } catch (error) {
      if (error instanceof DraglineError) throw error;
      throw new DraglineError('disk', `Cannot read the export in ${destination}: ${fileProblem(error)}.`);
    }
  }

  async writePages(pages: DistinctPages<'markdown'>): Promise<void> {
    pages.onRepeat = (page) => void this.repeatIds.add(this.idOf(page), true);
    for await (const page of pages) {
      const id = this.idOf(page);
      const text = fileOf(page);
      const file = this.files.get(id);
      if (file && this.currentIds.add(id, true)) this.current++;
      if (file?.digest === lastingDigestOf(text)) continue;
      // The page is as it was, and only the user has changed its file.
      if (file && this.staged.files!.wasWritten(file.name, withRoundLines(text, file.roundLines))) continue;
      this.written++;
      if (file && isNameFor(file.name, page.url)) {
        this.staged.add(file.name, text);
        continue;
      }
      // The page is new, or is now spelt in a way that gives it another name.
      if (file) this.remove(file);
      this.names.claim(page.url, (name) => !this.takenNames.get(name) && this.staged.add(name, text));
    }
  }

  async deleteGonePages(gone: GonePages): Promise<void> {
    const hasMetSite = this.current >= PAGES_OF_A_SITE;
    // Only a job that was compared with an earlier one has told a notice from its pages.
    const trustsRepeats = hasMetSite || this.job.settings.since !== undefined;
    for (const file of this.files.values()) {
      const id = this.idOf(file.request);
      if (this.currentIds.get(id)) continue;
      if (trustsRepeats && this.repeatIds.get(id)) {
        if (this.remove(file)) this.repeats++;
      } else if (await gone.isGone(file.request, hasMetSite, fetchedAtIn(file.roundLines))) this.delete(file);
      else if (!hasMetSite && this.job.settings.since === undefined) this.unconfirmed++;
    }
  }

  close(): void {
    for (const map of [this.files, this.takenNames, this.currentIds, this.repeatIds]) map.close();
  }

  private delete(file: PageFile): void {
    if (this.remove(file)) this.deleted++;
  }

  private remove({ name }: PageFile): boolean {
    const isRemoved = this.staged.remove(name);
    if (!isRemoved) this.spared.push(name);
    return isRemoved;
  }

  private idOf(request: RecordKey): string {
    return targetOfRecord(request, this.job.settings.ignoreParam).id;
  }
}

export async function updateExport(
  job: OpenedJob,
  pages: DistinctPages<'markdown'>,
  staged: StagedOutput,
): Promise<Exported> {
  const gone = await GonePages.open(job);
  const update = new Update(job, staged);
  try {
    update.readFiles();
    await update.writePages(pages);
    await update.deleteGonePages(gone);
  } finally {
    update.close();
    await gone.close();
  }
  const warnings = [...pages.warnings];
  if (update.deleted > 0) warnings.push(`Deleted the files of ${counted(update.deleted, 'gone page')}.`);
  const { repeats, unconfirmed, spared } = update;
  if (repeats > 0) warnings.push(`Deleted the files of ${counted(repeats, 'page')} whose content other pages have.`);
  if (unconfirmed > 0)
    warnings.push(
      `Kept ${counted(unconfirmed, 'other file')}, since the crawl found too little of the site to tell what has gone.`,
    );
  if (spared.length > 0)
    warnings.push(`Kept ${counted(spared.length, 'edited file')} that the export no longer has, such as ${spared[0]}.`);
  return { what: counted(update.written, 'new or changed page'), warnings };
}
