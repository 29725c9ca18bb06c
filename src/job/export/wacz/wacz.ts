// Exports a WACZ 1.1.1 file: a ZIP of the committed WARC files, their index, a list of pages, and a manifest of hashes.
// The file replays by itself. For a recrawl, it therefore also holds the earlier responses that it has inherited, or that revisit records refer to.
import { createHash } from 'node:crypto';
import { basename } from 'node:path';
import { Readable } from 'node:stream';
import { ZipFile } from 'yazl';
import { DiskMap } from '../../../base/disk-map.js';
import { usageError } from '../../../base/errors.js';
import { counted } from '../../../base/units.js';
import { VERSION } from '../../../base/version.js';
import { type PageRecord, isProblem } from '../../../record.js';
import { warcinfoMember } from '../../../warc/format.js';
import { WarcFile } from '../../../warc/reader.js';
import { ArchiveChain } from '../../archive/archive-chain.js';
import { type HeldArchives, heldArchives } from '../../archive/held-archives.js';
import type { OpenedJob } from '../../opened-job.js';
import { assertArchived } from '../bodies/archived-responses.js';
import type { Format } from '../format.js';
import { warningsOfAssets, warningsOfRefusals, warningsOfSession } from '../bodies/copy-warnings.js';
import { isListed } from '../listed-pages.js';
import type { Write } from '../staged-output.js';
import { ReplayIndex } from './replay-index.js';
import { Copies } from '../../inheritance/copies.js';

const EARLIER_FILE = 'earlier.warc.gz';
const MANIFEST = 'datapackage.json';

type Content = AsyncIterable<Buffer | string> | Iterable<string>;
type Entry = [path: string, content: Content];

interface Resource {
  name: string;
  path: string;
  hash: string;
  bytes: number;
}

/** The entries of one package. Each is generated after the ones before it, because it lists or hashes them. */
class Package {
  pages = 0;
  readonly index = new ReplayIndex();
  /** The file and offset of each response that made a record which is no problem. */
  readonly ofRecords = new DiskMap<true>();
  readonly chain: ArchiveChain;
  readonly copies: Copies;
  private readonly resources: Resource[] = [];
  private mainPage: PageRecord | undefined;

  constructor(
    private readonly job: OpenedJob,
    private readonly archives: HeldArchives['here'],
  ) {
    this.chain = new ArchiveChain(job);
    this.copies = new Copies(job);
  }

  async entries(): Promise<Entry[]> {
    for await (const records of this.records()) {
      for (const record of records)
        if (!isProblem(record)) this.ofRecords.add(`${record.warc!.file} ${record.warc!.offset}`, true);
    }
    const entries = this.archives.map((archive): Entry => [`archive/${archive.file}`, this.archive(archive)]);
    if (this.job.settings.since !== undefined) entries.push([`archive/${EARLIER_FILE}`, this.earlierResponses()]);
    entries.push(['indexes/index.cdx', this.index.lines()], ['pages/pages.jsonl', this.pageLines()]);
    entries.push([MANIFEST, this.manifest()], ['datapackage-digest.json', this.manifestDigest()]);
    return entries.map(([path, content]) => [path, this.measured(path, content)]);
  }

  private async *measured(path: string, content: Content): AsyncGenerator<Buffer> {
    const hash = createHash('sha256');
    let bytes = 0;
    for await (const piece of content) {
      const data = typeof piece === 'string' ? Buffer.from(piece) : piece;
      hash.update(data);
      bytes += data.length;
      yield data;
    }
    this.resources.push({ name: basename(path), path, hash: `sha256:${hash.digest('hex')}`, bytes });
  }

  private async *archive({ file, path, committedBytes }: HeldArchives['here'][number]): AsyncGenerator<Buffer> {
    const inherited = await this.copies.inherited();
    const warc = new WarcFile(path);
    try {
      for await (const exchange of warc.exchanges(committedBytes)) {
        const { request, head, offset, length } = exchange;
        // Replay must show the last good copy, and not what came in its place.
        if (request.method === 'GET' && (await inherited?.lookUp([{ url: request.url }]))?.[0]) continue;
        this.index.offer(request, head, { file, offset, length }, this.ofRecords.get(`${file} ${offset}`) === true);
      }
      yield* warc.pieces(0, committedBytes);
    } finally {
      warc.close();
    }
  }

  private async *earlierResponses(): AsyncGenerator<Buffer> {
    const warcinfo = warcinfoMember(EARLIER_FILE, this.job.settings.contact);
    yield warcinfo;
    let end = warcinfo.length;
    for await (const records of this.records()) {
      for (const record of records.filter(({ method }) => method === undefined)) {
        const { file, location, isOwn } = await this.chain.findResponse(record);
        if (isOwn) continue;
        const { offset, length } = location;
        for await (const { head } of file.members(offset, offset + length)) {
          const request = {
            url: head.fields['warc-target-uri']!,
            method: 'GET',
            contentType: undefined,
            body: undefined,
          };
          this.index.offer(request, head, { file: EARLIER_FILE, offset: end, length }, true);
        }
        yield* file.pieces(offset, offset + length);
        end += length;
      }
    }
  }

  private async *pageLines(): AsyncGenerator<string> {
    yield `${JSON.stringify({ format: 'json-pages-1.0', id: 'pages', title: 'All Pages' })}\n`;
    for await (const records of this.records()) {
      const pages = records.filter((record) => record.method === undefined && isListed(record, this.job.settings));
      this.mainPage ??= pages[0];
      yield pages
        .map(({ url, fetchedAt, title, bytes, text }) => {
          const page = { id: String(++this.pages), url, ts: fetchedAt, title, size: bytes, text };
          return `${JSON.stringify(page)}\n`;
        })
        .join('');
    }
  }

  private *manifest(): Generator<string> {
    const manifest = {
      profile: 'data-package',
      wacz_version: '1.1.1',
      title: this.mainPage?.title ?? this.mainPage?.url,
      created: new Date().toISOString(),
      software: `Dragline ${VERSION}`,
      mainPageUrl: this.mainPage?.url,
      mainPageDate: this.mainPage?.fetchedAt,
      resources: this.resources,
    };
    yield `${JSON.stringify(manifest, null, 2)}\n`;
  }

  private *manifestDigest(): Generator<string> {
    yield `${JSON.stringify({ path: MANIFEST, hash: this.resources.at(-1)!.hash })}\n`;
  }

  /** The records whose responses are in the package. A running crawl may have committed more since it was begun. */
  private async *records(): AsyncGenerator<PageRecord[]> {
    const ends = new Map(this.archives.map(({ file, committedBytes }) => [file, committedBytes]));
    for await (const batch of this.copies.records())
      yield batch.filter(({ warc, inherited }) => warc && (inherited || warc.offset < (ends.get(warc.file) ?? 0)));
  }
}

async function writeZip(entries: Entry[], write: Write): Promise<void> {
  const zip = new ZipFile();
  const output = zip.outputStream as Readable;
  const fail = (error: Error): void => void output.destroy(error);
  zip.on('error', fail);
  for (const [path, content] of entries) {
    // A replay tool seeks in the WARC files, so they are stored as they are.
    zip.addReadStreamLazy(path, { compress: !path.startsWith('archive/') }, (give) =>
      give(null, Readable.from(content, { objectMode: false }).on('error', fail)),
    );
  }
  zip.end();
  for await (const piece of output) await write(piece as Buffer);
}

export const format: Format = {
  async write(job, output) {
    assertArchived(job);
    const refusals = await warningsOfRefusals(job);
    const { here, warnings } = await heldArchives(job);
    const wacz = new Package(job, here);
    try {
      if (here.length === 0 && !(await wacz.copies.inherited())?.totals.pages)
        throw usageError([`${job.label} holds no archived page yet.`, ...warnings].join(' '));
      await writeZip(await wacz.entries(), output.begin());
    } finally {
      wacz.index.close();
      wacz.ofRecords.close();
      await wacz.chain.close();
      await wacz.copies.close();
    }
    return {
      what: counted(wacz.pages, 'page'),
      warnings: [...warnings, ...refusals, ...warningsOfAssets(job), ...(await warningsOfSession(job))],
    };
  },
};
