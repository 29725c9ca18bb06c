// Copying objects between threads is slow, and a site's pages repeat each other's links. So both threads number the
// links that have crossed, and a page's plain links cross as numbers. Where links seldom repeat, they cross as bare URLs.
import { CacheGauge } from '../../base/cache-gauge.js';
import type { Link, ReadSettings, Reading } from '../reading.js';

/** Past this many links, both threads forget them all and start again. */
const MAX_LINKS = 25_000;

interface NumberedLinks {
  /** Numbers start again from 0 with this page. */
  restart: boolean;
  /** The links that get the next numbers. */
  added: string[];
  numbers: number[];
}

type SentLinks = Link[] | NumberedLinks | { urls: string[] };

export type SentReading = Omit<Reading, 'links'> & { links: SentLinks };

/** The side thread's half. */
export class LinkNumberer {
  private readonly numbers = new Map<string, number>();
  private readonly gauge = new CacheGauge(MAX_LINKS);
  private readonly linksArePlain: boolean;

  constructor({ linkDetails, unsafeLinks }: Partial<ReadSettings> = {}) {
    this.linksArePlain = !linkDetails && !unsafeLinks;
  }

  /** If any link has more to it than its URL, they all go as they are. */
  toSend(links: Link[]): SentLinks {
    if (!this.linksArePlain || links.some(({ asset }) => asset)) return links;
    return this.gauge.restsFor(links.length) ? { urls: links.map(({ url }) => url) } : this.number(links);
  }

  private number(links: readonly Link[]): NumberedLinks {
    const restart = this.gauge.isFull;
    if (restart) {
      this.numbers.clear();
      this.gauge.startRound();
    }
    const added: string[] = [];
    const numbers = links.map(({ url }) => {
      let number = this.numbers.get(url);
      if (number === undefined) {
        number = this.numbers.size;
        this.numbers.set(url, number);
        added.push(url);
        this.gauge.noteMiss(1);
      } else this.gauge.noteHit();
      return number;
    });
    return { restart, added, numbers };
  }
}

/** The main thread's half. It must be given every page that the numberer numbered, in order. */
export class LinkTable {
  private links: Link[] = [];

  linksOf(sent: SentLinks): Link[] {
    if (Array.isArray(sent)) return sent;
    if ('urls' in sent) return sent.urls.map((url) => ({ url }));
    const { restart, added, numbers } = sent;
    if (restart) this.links = [];
    for (const url of added) this.links.push({ url });
    return numbers.map((number) => this.links[number]!);
  }
}
