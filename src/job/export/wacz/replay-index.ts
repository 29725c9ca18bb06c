// Chooses the one response that replay is to show for each request. Given several, a replay tool takes the nearest in time
// to the page that links to it, which may be an error that a retry has since mended.
import { LineSorter } from '../../../base/line-sorter.js';
import { type WarcLocation, originalLocationIn } from '../../../warc/location.js';
import { type WarcHead, type WarcRequest, httpHeader, isCutShort, statusOf } from '../../../warc/reader.js';
import { indexLine, lookUpUrlOf } from './cdxj.js';

/** Of a response's rivals, the highest of these wins, and then the latest. */
const RANKS = { respelt: 0, other: 1, ofRecord: 2 };

function isWhole(head: WarcHead): boolean {
  const status = statusOf(head);
  if (isCutShort(head) || status === 304) return false;
  if (status !== 206) return true;
  const [, last, length] = /^bytes 0-(\d+)\/(\d+)$/.exec(httpHeader(head, 'content-range') ?? '') ?? [];
  return Number(last) + 1 === Number(length);
}

/** Chromium escapes these in a path, where other browsers and Node leave them. Replay looks a URL up as it is spelt. */
const asChromiumSpells = (url: string): string =>
  url.replace(/^[^?#]*/, (path) => path.replace(/[|^]/g, (mark) => encodeURIComponent(mark)));

export class ReplayIndex {
  /** Each line has the look-up's URL, the rank, the date, the order of arrival and the line of the index, with tabs between. */
  private readonly offers = new LineSorter();
  private offered = 0;

  /**
   * `isOfRecord` says that the URL's record was made from this response, and is not a problem. It then also wins over what a
   * page's script got later from the same URL, which may be an error, or JSON in place of the page.
   */
  offer(request: WarcRequest, head: WarcHead, location: WarcLocation, isOfRecord: boolean): void {
    const { fields } = head;
    const isRevisit = fields['warc-type'] === 'revisit';
    // A revisit stands for its original. One in an earlier job is offered by itself.
    const place = isRevisit ? originalLocationIn(fields) : location;
    if (!place || !isWhole(head)) return;
    const date = fields[isRevisit ? 'warc-refers-to-date' : 'warc-date']!;
    const order = `${fields['warc-date']}\t${String(this.offered++).padStart(12, '0')}`;
    const add = (asked: WarcRequest, rank: number): void =>
      this.offers.add(
        [JSON.stringify(lookUpUrlOf(asked)), rank, order, indexLine(asked, head, place, date)].join('\t'),
      );
    add(request, isOfRecord ? RANKS.ofRecord : RANKS.other);
    const url = asChromiumSpells(request.url);
    if (url !== request.url) add({ ...request, url }, RANKS.respelt);
  }

  /** The text of the CDXJ file. */
  async *lines(): AsyncGenerator<string> {
    const index = new LineSorter();
    try {
      let best: string[] | undefined;
      for await (const offers of this.offers.sorted()) {
        for (const offer of offers) {
          const parts = offer.split('\t');
          if (best && best[0] !== parts[0]) index.add(best.at(-1)!);
          best = parts;
        }
      }
      if (best) index.add(best.at(-1)!);
      for await (const lines of index.sorted()) yield `${lines.join('\n')}\n`;
    } finally {
      index.close();
    }
  }

  close(): void {
    this.offers.close();
  }
}
