// What a visit gives back.
import type { Link } from '../../page/reading.js';
import type { Group, Result } from '../../store/lease.js';
import type { PackedExchange } from '../../warc/pack.js';
import type { Showing } from './novelty.js';

/** One step that is committed whole. Any part may be absent: robots.txt has only an exchange, a sitemap's URLs only `found`. */
export interface Step {
  result?: Result;
  found?: Group['found'][number];
  /** Those of the page's links that readers may leave out from now on, since this step queues them. */
  newlyKnown?: Link[] | undefined;
  skipped?: Record<string, number>;
  /** To add to the summary's `counts`. */
  counts?: Record<string, number>;
  /** Of a page, unless the crawl is exhaustive. */
  showing?: Showing;
  exchange?: PackedExchange;
  /** The exchanges of a rendered page's own requests. */
  requested?: PackedExchange[];
}

/** `pending` means that the URL is not to blame, as in an outage, so it keeps all its tries. */
export type VisitEnd = { kind: 'result'; step: Step & { result: Result } } | { kind: 'retry' } | { kind: 'pending' };

/** Takes what has to be committed before a visit ends, such as each part of a long sitemap. */
export interface Outbox {
  add(step: Step): void;
  /** Resolves when more may be added. Rejects at a stop. */
  room(): Promise<void>;
}
