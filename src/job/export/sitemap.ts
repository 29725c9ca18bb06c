// The pages that search engines should index, as a sitemap (sitemaps.org 0.9).
// Past the protocol's limits, the file that was asked for is an index
// of numbered files beside it.
import { parse } from 'node:path';
import { usageError } from '../../base/errors.js';
import { counted } from '../../base/units.js';
import { identityOf, originOf } from '../../policy/identity.js';
import { parseHttpDate } from '../../policy/retry.js';
import type { PageRecord } from '../../record.js';
import type { OpenedJob } from '../opened-job.js';
import type { Exported, Format, Output } from './format.js';
import { isListed } from './listed-pages.js';
import { readCopies } from '../inheritance/copies.js';

const MAX_URLS = 50_000;
/** The protocol allows 52,428,800, and calls that 50 MB. This is within either reading. */
const MAX_BYTES = 50_000_000;
const MAX_URL_LENGTH = 2047;

const LINES_OF_EMPTY_SITEMAP = 3;
const XML = '<?xml version="1.0" encoding="UTF-8"?>\n';
const NAMESPACE = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"';
const OPENING = `${XML}<urlset ${NAMESPACE}>\n`;
const CLOSING = '</urlset>\n';
const ENTITIES: Record<string, string> = { '&': '&amp;', "'": '&apos;', '"': '&quot;', '<': '&lt;', '>': '&gt;' };

const locOf = (url: string): string => `<loc>${url.replace(/[&'"<>]/g, (character) => ENTITIES[character]!)}</loc>`;

/** The entry is all ASCII, as URLs are, so its length is its size in bytes. */
function entryOf({ url, lastModified }: PageRecord): string {
  const time = parseHttpDate(lastModified ?? '');
  const isPlausible = time > 0 && time < Date.UTC(10_000, 0);
  const lastmod = isPlausible ? `<lastmod>${new Date(time).toISOString().slice(0, 19)}Z</lastmod>` : '';
  return `<url>${locOf(url)}${lastmod}</url>\n`;
}

/** Returns undefined for a page that is noindex or a copy of another. A page's own spelling of its URL is preferred. */
function addressToIndex({ url, canonical = url, noindex }: PageRecord, ignoredParams: string[]): string | undefined {
  return !noindex && identityOf(canonical, ignoredParams) === identityOf(url, ignoredParams) ? canonical : undefined;
}

/** Divides a job's pages among files that are within the protocol's limits. */
class Parts {
  count = 1;
  pages = 0;
  tooLong = 0;
  unindexed = 0;
  origin: string | undefined;
  elsewhere = 0;

  /** The text of the files, with `undefined` wherever the next file begins. */
  async *pieces(job: OpenedJob): AsyncGenerator<string | undefined> {
    const { settings } = job;
    let text = OPENING;
    let urls = 0;
    let bytes = OPENING.length + CLOSING.length;
    for await (const batch of readCopies(job)) {
      for (const record of batch) {
        if (!isListed(record, settings) || record.method !== undefined) continue;
        const url = addressToIndex(record, settings.ignoreParam);
        if (url === undefined) this.unindexed++;
        if (url === undefined || !this.admits(url)) continue;
        const entry = entryOf({ ...record, url });
        if (urls === MAX_URLS || bytes + entry.length > MAX_BYTES) {
          yield text + CLOSING;
          this.count++;
          yield undefined;
          text = OPENING;
          urls = 0;
          bytes = OPENING.length + CLOSING.length;
        }
        text += entry;
        bytes += entry.length;
        urls++;
      }
      yield text;
      text = '';
    }
    yield text + CLOSING;
  }

  get exported(): Exported {
    const warnings = [];
    if (this.unindexed > 0)
      warnings.push(`Left out ${counted(this.unindexed, 'page')} marked noindex or with another canonical URL.`);
    if (this.tooLong > 0) warnings.push(`Left out ${counted(this.tooLong, 'URL')} too long for a sitemap.`);
    if (this.elsewhere > 0)
      warnings.push(
        `Besides ${this.origin} it lists ${counted(this.elsewhere, 'page')} elsewhere, which search engines may ignore.`,
      );
    return {
      what: counted(this.pages, 'page') + (this.count > 1 ? ` in ${this.count} sitemaps and an index` : ''),
      warnings,
      onlyHeaderLines: this.pages === 0 ? LINES_OF_EMPTY_SITEMAP : undefined,
    };
  }

  private admits(url: string): boolean {
    if (url.length > MAX_URL_LENGTH) {
      this.tooLong++;
      return false;
    }
    this.pages++;
    this.origin ??= originOf(url);
    if (originOf(url) !== this.origin) this.elsewhere++;
    return true;
  }
}

async function toStream(job: OpenedJob, output: Output): Promise<Exported> {
  const tooMany = usageError(
    'These pages need more than one sitemap. Name the file for their index: --out sitemap.xml',
  );
  // A first pass, so that the refusal comes before any output.
  for await (const piece of new Parts().pieces(job)) if (piece === undefined) throw tooMany;
  const parts = new Parts();
  const write = output.begin();
  for await (const piece of parts.pieces(job)) {
    if (piece === undefined) throw tooMany;
    await write(piece);
  }
  return parts.exported;
}

export const format: Format = {
  listing: { name: '.dragline-sitemap', opening: /^<\?xml .*\n<urlset xmlns=\S*\n<url><loc>/ },
  async write(job, output) {
    const { staged, baseUrl } = output;
    if (!staged) return toStream(job, output);
    const { name, ext } = parse(staged.name);
    const partName = (number: number): string => `${name}-${number}${ext}`;
    const parts = new Parts();
    let write = output.begin();
    for await (const piece of parts.pieces(job)) {
      if (piece === undefined) write = staged.begin(partName(parts.count));
      else await write(piece);
    }
    if (parts.count > 1) {
      staged.rename(staged.name, partName(1));
      const folder = (baseUrl ?? parts.origin!).replace(/\/?$/, '/');
      const urls = Array.from({ length: parts.count }, (_, index) => folder + encodeURIComponent(partName(index + 1)));
      const entries = urls.map((url) => `<sitemap>${locOf(url)}</sitemap>\n`).join('');
      await output.begin()(`${XML}<sitemapindex ${NAMESPACE}>\n${entries}</sitemapindex>\n`);
    }
    return parts.exported;
  },
};
