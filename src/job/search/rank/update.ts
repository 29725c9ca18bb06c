// Brings a job's search index up to date. Every page is read again, since a new one may repeat an old one, but only a page
// that no segment has in this form is indexed.
import { createHash } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { DiskMap } from '../../../base/disk-map.js';
import { paragraphOf } from '../../../page/markdown/markdown.js';
import { packed, roomOf } from '../../chunks/blocks.js';
import { CHUNK_SIZE, chunksOf } from '../../chunks/chunks.js';
import { DistinctPages } from '../../distinct/distinct-pages.js';
import type { OpenedJob } from '../../opened-job.js';
import { type PageWith, sourceOf } from '../../pages.js';
import { INDEX_VERSION, type IndexFolder, type Indexed } from './index-folder.js';
import { SegmentWriter } from './segment-writer.js';
import { Segment } from './segment.js';

/** Each question to a growing job adds a small segment. Past this many, their pages are indexed again together. */
const MAX_SMALL_SEGMENTS = 8;
const PAGES_PER_REPORT = 20;

export interface IndexWatcher {
  signal?: AbortSignal | undefined;
  /** Called now and then with the number of pages that have been indexed so far. */
  onIndexing?: ((pages: number) => void) | undefined;
}

/** A job that kept only text has no headings, and each page is one line. */
function asMarkdown(page: PageWith<'text'>): PageWith<'markdown'> {
  const paragraphs = packed(page.text.match(/\S{1,500}/gu) ?? [], ' ', roomOf(CHUNK_SIZE / 2)).map(paragraphOf);
  return { ...page, contentType: 'text/html', markdown: paragraphs.join('\n\n') };
}

const keyOf = ({
  url,
  method,
  requestBody,
  title,
  contentType,
  lang,
  headingIds,
  markdown,
}: PageWith<'markdown'>): string =>
  createHash('sha1')
    .update(JSON.stringify([url, method, requestBody, title, contentType, lang, headingIds]))
    .update(markdown)
    .digest('base64');

class Update {
  readonly segments: Segment[] = [];
  indexed = 0;
  private readonly places = new DiskMap<[segment: number, page: number]>();
  private writing: { file: ReturnType<IndexFolder['begin']>; writer: SegmentWriter } | undefined;

  constructor(private readonly folder: IndexFolder) {}

  reuse(found: Segment[]): void {
    const mergesSmall = found.filter(({ head }) => !head.isFull).length > MAX_SMALL_SEGMENTS;
    for (const segment of found) {
      if (mergesSmall && !segment.head.isFull) segment.close();
      else this.segments.push(segment);
    }
    for (const [n, segment] of this.segments.entries())
      for (const [page, key] of segment.pageKeys().entries()) this.places.add(key, [n, page]);
  }

  add(page: PageWith<'markdown'>): void {
    const key = keyOf(page);
    const place = this.places.get(key);
    if (place) return void (this.segments[place[0]]!.live[place[1]] = 1);
    if (!this.writing) {
      const file = this.folder.begin();
      this.writing = { file, writer: new SegmentWriter(file.fd, INDEX_VERSION) };
    }
    this.writing.writer.add(key, page.lang ?? page.meta?.lang, chunksOf(page));
    this.indexed++;
    if (this.writing.writer.isFull) this.endSegment();
  }

  endSegment(): void {
    if (!this.writing) return;
    const { file, writer } = this.writing;
    writer.finish();
    const segment = new Segment(file.fd, file.publish());
    this.writing = undefined;
    segment.live.fill(1);
    this.segments.push(segment);
  }

  /** Closes all but the segments in `kept`. */
  close(kept: Segment[]): void {
    this.places.close();
    this.writing?.file.discard();
    for (const segment of this.segments) if (!kept.includes(segment)) segment.close();
  }
}

export async function updateIndex(
  job: OpenedJob,
  folder: IndexFolder,
  { stamp, all }: { stamp: string; all: boolean },
  { signal, onIndexing }: IndexWatcher,
): Promise<Indexed> {
  const hasMarkdown = job.settings.markdown || sourceOf(job.settings, 'markdown') === 'archive';
  const pages = new DistinctPages(job, hasMarkdown ? 'markdown' : 'text', all, signal);
  const update = new Update(folder);
  let kept: Segment[] = [];
  try {
    update.reuse(folder.openReusable());
    let count = 0;
    for await (const page of pages) {
      update.add(hasMarkdown ? page : asMarkdown(page));
      if (++count % PAGES_PER_REPORT > 0) continue;
      onIndexing?.(count);
      await nextTurn();
      signal?.throwIfAborted();
    }
    update.endSegment();
    const index = { segments: update.segments.filter(({ live }) => live.includes(1)), warnings: pages.remarks };
    folder.save(stamp, index);
    kept = index.segments;
    return index;
  } finally {
    update.close(kept);
  }
}
