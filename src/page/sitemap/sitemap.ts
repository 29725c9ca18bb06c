// Sitemaps in every form of sitemaps.org's protocol, streamed in bounded memory. Bad content gives what can be read of
// it, and a URL that was cut short is never given. Only a failure of the stream itself is thrown.
import type { Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { resolveUrl } from '../resolve.js';
import { isGzip, peek, utf16Of, type Chunks } from './byte-stream.js';
import type { OnLocation, SitemapReader } from './sitemap-xml.js';

/** The protocol's limit, after decompression. */
export const SITEMAP_MAX_BYTES: number = 50 * 1024 * 1024;
const BATCH_SIZE = 1000;
const HEAD_BYTES = 2048;
const SLICE_BYTES = 64 * 1024;
/** Deflate expands a thousand times at most, so this much input gives 4 MB at most. */
const ZIPPED_SLICE_BYTES = 4096;
const MAX_LINE_LENGTH = 16 * 1024;

export interface SitemapEntry {
  /** Absolute http(s), in WHATWG form, without fragment or credentials. */
  url: string;
  isSitemap: boolean;
}

/** The content stops before its end: at the limit, or where its gzip is damaged. */
class CutShort extends Error {}

/** `url` is where `body` came from. The stream is destroyed if it is not read to its end. */
export async function* readSitemap(body: Readable, url: string): AsyncIterable<SitemapEntry[]> {
  const entries: SitemapEntry[] = [];
  const onLocation: OnLocation = (location, isSitemap, base) => {
    const href = resolveUrl(location, base);
    if (href) entries.push({ url: href, isSitemap });
  };
  const progress = { isWhole: true };
  // A .gz file that the server compresses again, without saying so, has two layers.
  const { head, chunks } = await peek(untilCut(limited(unzipped(unzipped(body))), progress), HEAD_BYTES);
  const decoder = await decoderFor(head);
  const start = (await decoderFor(head)).decode(head).trimStart();
  // Scripts print warnings ahead of their XML, so it need not start with a tag.
  const isMarkup = start === '' || (!/^https?:/i.test(start) && /<[a-z?!]/i.test(start));
  const xml = isMarkup ? await import('./sitemap-xml.js') : undefined;
  const reader = xml ? new xml.XmlSitemapReader(url, onLocation) : textReader(url, onLocation);

  for await (const chunk of chunks) {
    reader.write(decoder.decode(chunk, { stream: true }));
    while (entries.length >= BATCH_SIZE) yield entries.splice(0, BATCH_SIZE);
  }
  if (progress.isWhole) reader.end();
  if (entries.length > 0) yield entries;
}

function textReader(url: string, onLocation: OnLocation): SitemapReader {
  let unfinished = '';
  return {
    write(text) {
      const lines = (unfinished + text).split(/[\r\n]+/);
      unfinished = lines.pop()!.slice(0, MAX_LINE_LENGTH);
      for (const line of lines)
        if (line.length < MAX_LINE_LENGTH && /^\s*https?:\/\//i.test(line)) onLocation(line.trim(), false, url);
    },
    end() {
      this.write('\n');
    },
  };
}

/** The protocol asks for UTF-8; feeds often declare something else. */
async function decoderFor(head: Buffer): Promise<{ decode(bytes: Buffer, options?: { stream: boolean }): string }> {
  const declared = /^\s*<\?xml[^>]*encoding\s*=\s*["']([\w-]+)/.exec(head.toString('latin1', 0, HEAD_BYTES))?.[1];
  const utf16 = utf16Of(head);
  if (!utf16 && (!declared || /^utf/i.test(declared))) return new TextDecoder();
  const bytes = await import('@exodus/bytes/encoding.js');
  const label = utf16 ?? bytes.normalizeEncoding(declared!);
  const isUsable = label && label !== 'replacement' && (utf16 || !label.startsWith('utf-16'));
  return new bytes.TextDecoder(isUsable ? label : 'utf-8');
}

async function* untilCut(chunks: Chunks, progress: { isWhole: boolean }): Chunks {
  try {
    yield* chunks;
  } catch (error) {
    if (!(error instanceof CutShort)) throw error;
    progress.isWhole = false;
  }
}

async function* limited(chunks: Chunks): Chunks {
  let room = SITEMAP_MAX_BYTES;
  for await (const chunk of chunks) {
    yield* slicesOf(chunk.subarray(0, room), SLICE_BYTES);
    room -= chunk.length;
    if (room < 0) throw new CutShort();
  }
}

function* slicesOf(bytes: Buffer, size: number): Generator<Buffer> {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

/** Gunzips the stream if it is gzip. It does not use a pipe, which would drop its buffered output on meeting damage. */
async function* unzipped(source: Chunks): Chunks {
  const { head, chunks } = await peek(source, 2);
  if (!isGzip(head)) return yield* chunks;
  const output: Buffer[] = [];
  let settle = (): void => {};
  const gunzip = createGunzip()
    .on('data', (chunk: Buffer) => output.push(chunk))
    .on('error', () => {})
    .on('close', () => settle());
  async function* outputOf(step: () => void): Chunks {
    if (!gunzip.destroyed) {
      await new Promise<void>((resolve) => {
        settle = resolve;
        step();
      });
    }
    yield* output.splice(0);
    if (gunzip.errored) throw new CutShort();
  }
  try {
    for await (const chunk of limited(chunks)) {
      for (const slice of slicesOf(chunk, ZIPPED_SLICE_BYTES)) {
        yield* outputOf(() => gunzip.write(slice, () => settle()));
        if (gunzip.readableEnded) return;
      }
    }
    yield* outputOf(() => gunzip.end());
  } finally {
    gunzip.destroy();
  }
}
