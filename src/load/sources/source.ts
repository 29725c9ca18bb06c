// What answers a crawl's requests in place of the network, as an archive or a folder does. A source keeps no pace and
// has no outages, and what it cannot answer is a failure with a code of its own.
import type { FetchResult } from '../../fetch/exchange.js';
import type { Request } from '../requester.js';

export interface AnswerSource {
  holds(url: string): boolean;
  fetch(request: Request): Promise<FetchResult>;
  /** Present if the source knows its own pages. Its job then needs no seeds, and obeys no robots.txt of the source's. */
  readonly inventory?: Inventory;
}

export interface Inventory {
  baseUrl: string;
  /** What is in scope, and which host the user has named. */
  seedRules: string[];
  sitemapUrl: string;
  /** The URL of each page, as the source has them now. */
  pages(): Iterable<string>;
}
