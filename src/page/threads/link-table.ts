// Copying objects between threads is slow, and a site's pages repeat each other's links. So both threads number the
// links that have crossed, and a page's plain links cross as numbers.
import { CacheSize } from '../../cache-size.js';
import type { Link, ReadSettings, Reading } from '../reading.js';

/** Past this many links, both threads forget them all and start again. */
const MAX_LINKS = 25_000;

export interface NumberedLinks {
  /** Numbers start again from 0 with this page. */
  restart: boolean;
  /** The links that get the next numbers. */
  added: string[];
  numbers: number[];
}

export type SentReading = Omit<Reading, 'links'> & { links: Link[] | NumberedLinks };

/** The side thread's half. */
export class LinkNumberer {
  private readonly numbers = new Map<string, number>();
  private readonly size = new CacheSize(MAX_LINKS);
  private readonly linksArePlain: boolean;

  constructor({ linkDetails, unsafeLinks }: Partial<ReadSettings> = {}) {
    this.linksArePlain = !linkDetails && !unsafeLinks;
  }

  /** Returns undefined if any link has more to it than its URL. */
  number(links: readonly Link[]): NumberedLinks | undefined {
    if (!this.linksArePlain || links.some(({ asset }) => asset)) return undefined;
    const restart = this.size.isFull;
    if (restart) {
      this.numbers.clear();
      this.size.startRound();
    }
    const added: string[] = [];
    const numbers = links.map(({ url }) => {
      let number = this.numbers.get(url);
      if (number === undefined) {
        number = this.numbers.size;
        this.numbers.set(url, number);
        added.push(url);
        this.size.noteMiss(1);
      } else this.size.noteHit();
      return number;
    });
    return { restart, added, numbers };
  }
}

/** The main thread's half. It must be given every page that the numberer numbered, in order. */
export class LinkTable {
  private links: Link[] = [];

  linksOf({ restart, added, numbers }: NumberedLinks): Link[] {
    if (restart) this.links = [];
    for (const url of added) this.links.push({ url });
    return numbers.map((number) => this.links[number]!);
  }
}
