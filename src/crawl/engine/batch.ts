// What has happened since the last commit. A group is cut from its front, bounded so that no commit takes long.
import type { Ticket } from '../../frontier/host-queue.js';
import type { PackedExchange } from '../../warc/pack.js';
import type { PageRecord } from '../../record.js';
import { type Group, type Result, emptyGroup } from '../../store/lease.js';
import { addCounts } from '../../store/summary.js';

const GROUP_RECORDS = 1000;
const GROUP_LINKS = 20_000;
const RICH_AS_RECORDS = 10;
const GROUP_BYTES = 8_000_000;

/** One step that is committed whole. Any part may be absent: robots.txt has only an exchange, a sitemap's URLs only `found`. */
export interface Entry {
  ticket?: Ticket;
  result?: Result;
  found?: Group['found'][number];
  skipped?: Record<string, number>;
  exchange?: PackedExchange;
  /** Those of a rendered page's own requests. */
  requested?: PackedExchange[];
}

export interface Sealed {
  group: Group;
  records: PageRecord[];
  recorded: Ticket[];
  letGo: Ticket[];
  exchanges: { exchange: PackedExchange; record: PageRecord | undefined }[];
}

/** Roughly what a record holds in memory. */
export function weightOf({ text, markdown, links, data }: PageRecord): number {
  return (
    400 +
    (text?.length ?? 0) +
    (markdown?.length ?? 0) +
    80 * (links?.length ?? 0) +
    (data === undefined ? 0 : JSON.stringify(data).length)
  );
}

/** As a share of one group, by whichever bound it uses most of. */
function fillOf({ result, found, exchange, requested }: Entry): number {
  const links = (result?.links.length ?? 0) + (found?.links.length ?? 0);
  const bytes =
    (result?.record ? weightOf(result.record) : 0) +
    100 * (result?.notes?.links.length ?? 0) +
    (exchange?.length ?? 0) +
    (requested?.reduce((sum, { length }) => sum + length, 0) ?? 0);
  return Math.max(1 / GROUP_RECORDS, links / GROUP_LINKS, bytes / GROUP_BYTES);
}

export class Batch {
  /** When the oldest uncommitted thing happened. */
  since = Infinity;
  hasLinks = false;
  /** Its pages are so rich in links or text that a few more in flight would be a lot of memory. */
  fillsQuickly = false;
  /** The run is stopping. Whatever ends from now on stays pending in the store. */
  isShut = false;
  private entries: { entry: Entry; fill: number }[] = [];
  private fill = 0;
  private tries: Group['tries'] = [];
  private letGo: Ticket[] = [];
  private retries = 0;
  private readonly waitingForRoom: (() => void)[] = [];

  get size(): number {
    return this.entries.length;
  }

  get isFull(): boolean {
    return this.fill >= 1;
  }

  get isEmpty(): boolean {
    return this.since === Infinity;
  }

  add(entry: Entry): void {
    if (this.isShut) return [entry.exchange, ...(entry.requested ?? [])].forEach((packed) => packed?.free());
    const fill = fillOf(entry);
    this.entries.push({ entry, fill });
    this.fill += fill;
    this.fillsQuickly = fill * GROUP_RECORDS > RICH_AS_RECORDS;
    this.hasLinks ||= entry.found !== undefined || (entry.result?.links.length ?? 0) > 0;
    this.touch();
  }

  /** Saves the ticket's tries, so that they outlive a stop. */
  noteTries({ url }: Ticket, isRetry: boolean): void {
    this.tries.push({ target: url, tries: url.tries, retryAt: url.retryAt });
    if (isRetry) this.retries++;
    this.touch();
  }

  /** These stay pending. They are held until the commit, or they would be read back with their old tries. */
  release(tickets: readonly Ticket[]): void {
    for (const ticket of tickets) this.letGo.push(ticket);
    if (tickets.length > 0) this.touch();
  }

  async room(): Promise<void> {
    while (this.isFull) await new Promise<void>((resume) => this.waitingForRoom.push(resume));
  }

  seal(): Sealed {
    const group = { ...emptyGroup(), tries: this.tries, retries: this.retries };
    const sealed: Sealed = { group, records: [], recorded: [], letGo: this.letGo, exchanges: [] };
    let taken = 0;
    for (let fill = 0; fill < 1 && taken < this.entries.length; taken++) {
      const { ticket, result, found, skipped, exchange, requested } = this.entries[taken]!.entry;
      fill += this.entries[taken]!.fill;
      if (ticket) sealed.recorded.push(ticket);
      if (result) group.results.push(result);
      if (result?.record) sealed.records.push(result.record);
      if (found) group.found.push(found);
      if (skipped) addCounts(group.skipped, skipped);
      if (exchange) sealed.exchanges.push({ exchange, record: result?.record });
      if (requested) for (const packed of requested) sealed.exchanges.push({ exchange: packed, record: undefined });
    }
    this.entries = this.entries.slice(taken);
    this.fill = this.entries.reduce((sum, { fill }) => sum + fill, 0);
    [this.tries, this.letGo, this.retries] = [[], [], 0];
    if (this.entries.length === 0) [this.since, this.hasLinks] = [Infinity, false];
    for (const resume of this.waitingForRoom.splice(0)) resume();
    return sealed;
  }

  discard(): void {
    while (!this.isEmpty) for (const { exchange } of this.seal().exchanges) exchange.free();
  }

  private touch(): void {
    if (this.since === Infinity) this.since = Date.now();
  }
}
