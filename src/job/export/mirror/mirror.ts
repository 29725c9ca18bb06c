// Exports a copy of a site that can be browsed from files or from any folder of a server. It is made from the archive in
// two passes: the first names every file, and the second writes them with their references rewritten.
import { usageError } from '../../../base/errors.js';
import { counted } from '../../../base/units.js';
import { ArchivedBodies } from '../../archive/archived-bodies.js';
import type { OpenedJob } from '../../opened-job.js';
import { assertArchived, copyBody } from '../bodies/archived-responses.js';
import type { Exported, Format } from '../format.js';
import { warningsOfAssets, warningsOfRefusals, warningsOfSession } from '../bodies/copy-warnings.js';
import type { StagedOutput } from '../staged-output.js';
import { type Destination, FRONT_PAGE, MirrorContents } from './contents.js';
import { relativeHref } from './references.js';
import { mirroredText, textKindOf } from './text-files.js';

/** A longer script or text is copied as it is, so that it need not fit in memory. */
const MAX_TEXT_BYTES = 32_000_000;

function frontPage(destination: Omit<Destination, 'url'>): string {
  const href = relativeHref(FRONT_PAGE, destination).replaceAll('&', '&amp;');
  return (
    `<!doctype html>\n<meta charset="utf-8">\n<meta http-equiv="refresh" content="0; url=${href}">\n` +
    `<title>Mirror</title>\n<a href="${href}">Open the mirror</a>\n`
  );
}

class Mirror {
  private pages = 0;
  private otherFiles = 0;
  private pagesWithModules = 0;
  private firstPage: string | undefined;

  constructor(
    private readonly job: OpenedJob,
    private readonly bodies: ArchivedBodies,
    private readonly contents: MirrorContents,
    private readonly staged: StagedOutput,
  ) {}

  async write(): Promise<Exported> {
    const { job, bodies, contents } = this;
    const warnings = [
      ...bodies.held.warnings,
      ...(await warningsOfRefusals(job)),
      ...warningsOfAssets(job),
      ...(await warningsOfSession(job)),
    ];
    await contents.fill(bodies);
    await this.writeFiles();
    const seed = job.firstSeed === undefined ? undefined : contents.find(job.firstSeed);
    const front = seed ?? (this.firstPage === undefined ? undefined : { name: this.firstPage, fragment: '' });
    if (!front) throw usageError([`${job.label} holds no archived page yet.`, ...bodies.held.warnings].join(' '));
    this.staged.add(FRONT_PAGE, frontPage(front));

    if (!seed) warnings.push(`The archive lacks the first seed, so ${FRONT_PAGE} leads to ${front.name}.`);
    if (this.pagesWithModules > 0) {
      const pages = counted(this.pagesWithModules, 'page');
      warnings.push(
        `Module scripts cannot run from a file, and were taken out of ${pages}. If any looks empty, crawl again with --fresh and --render.`,
      );
    }
    return { what: `${counted(this.pages, 'page')} and ${counted(this.otherFiles, 'other file')}`, warnings };
  }

  private async writeFiles(): Promise<void> {
    const { bodies, contents } = this;
    for (const file of contents.files()) {
      const { name, response } = file;
      const kind = textKindOf(name);
      const isPage = kind === 'html' || kind === 'xhtml';
      if (isPage) this.firstPage ??= name;
      if (isPage) this.pages++;
      else this.otherFiles++;
      const hasReferences = kind !== 'script' && kind !== 'text';
      if (kind === undefined || (!hasReferences && (response.bytes ?? 0) > MAX_TEXT_BYTES)) {
        await copyBody(bodies, response, this.staged, name);
        continue;
      }
      const { bytes, lostModules } = await mirroredText(file, bodies, contents);
      if (lostModules) this.pagesWithModules++;
      this.staged.add(name, bytes);
    }
  }
}

export const format: Format = {
  listing: { name: '.dragline-mirror' },
  async write(job, { staged }) {
    assertArchived(job);
    const bodies = await ArchivedBodies.open(job);
    const contents = new MirrorContents(job);
    try {
      return await new Mirror(job, bodies, contents, staged!).write();
    } finally {
      contents.close();
      await bodies.close();
    }
  },
};
