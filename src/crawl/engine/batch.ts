// What has happened since the last commit. A group is cut from its front, bounded so that no commit takes long.
import { abortable } from '../../base/abortable.js';
import type { Clock } from '../../base/clock.js';
import type { Ticket } from '../../frontier/host-queue.js';
import { weightOf } from '../../kept.js';
import type { KnownLinks } from '../../page/known-links.js';
import type { PageRecord } from '../../record.js';
import { type Group, emptyGroup } from '../../store/lease.js';
import { addCounts } from '../../store/summary.js';
import type { PackedExchange } from '../../warc/pack.js';
import type { Outbox, Step } from '../visit/result.js';

const GROUP_RECORDS = 1000;
const GROUP_LINKS = 20_000;
const GROUP_BYTES = 8_000_000;
/** A step that fills this much of a group is a heavy one. */
const HEAVY_FILL = 0.01;

/** A group that is ready to be committed. */
export interface Sealed {
  group: Group;
  records: PageRecord[];
  /** The tickets whose results it holds. */
  recorded: Ticket[];
  exchanges: { exchange: PackedExchange; record: PageRecord | undefined }[];
}

/** As a share of one group, by whichever bound it uses most of. */
function fillOf({ result, found, exchange, requested }: Step): number {
  const links = (result?.links.length ?? 0) + (found?.links.length ?? 0);
  const bytes =
    (result?.record ? weightOf(result.record) : 0) +
    100 * (result?.notes?.links.length ?? 0) +
    (exchange?.length ?? 0) +
    (requested?.reduce((sum, { length }) => sum + length, 0) ?? 0);
  return Math.max(1 / GROUP_RECORDS, links / GROUP_LINKS, bytes / GROUP_BYTES);
}

function free({ exchange, requested = [] }: Step): void {
  for (const packed of [exchange, ...requested]) packed?.free();
}

export class Batch implements Outbox {
  private entries: { step: Step; ticket: Ticket | undefined; fill: number }[] = [];
  private fill = 0;
  private firstAddedAt = Infinity;
  private holdsLinks = false;
  private lastFill = 0;
  private readonly waitingForRoom: (() => void)[] = [];

  /** Whatever is added after `signal` has aborted is dropped, and so stays pending in the store. */
  constructor(
    private readonly clock: Clock,
    private readonly signal: AbortSignal,
    private readonly knownLinks?: KnownLinks,
  ) {}

  get size(): number {
    return this.entries.length;
  }

  get isFull(): boolean {
    return this.fill >= 1;
  }

  get isEmpty(): boolean {
    return this.entries.length === 0;
  }

  /** When it last stopped being empty. */
  get since(): number {
    return this.firstAddedAt;
  }

  get hasLinks(): boolean {
    return this.holdsLinks;
  }

  /** Its pages are so rich in links or text that a few more in flight would be a lot of memory. */
  get fillsQuickly(): boolean {
    return this.lastFill > HEAVY_FILL;
  }

  add(step: Step, ticket?: Ticket): void {
    if (this.signal.aborted) return free(step);
    if (this.isEmpty) this.firstAddedAt = this.clock.now();
    const fill = fillOf(step);
    this.entries.push({ step, ticket, fill });
    if (ticket && step.newlyKnown) this.knownLinks?.add(step.newlyKnown, ticket.url.depth + 1);
    // Or they would stay in memory until the commit.
    step.newlyKnown = undefined;
    this.fill += fill;
    this.lastFill = fill;
    this.holdsLinks ||= step.found !== undefined || (step.result?.links.length ?? 0) > 0;
  }

  async room(): Promise<void> {
    this.signal.throwIfAborted();
    while (this.isFull) await abortable(new Promise<void>((resume) => this.waitingForRoom.push(resume)), this.signal);
  }

  seal(): Sealed {
    const group = emptyGroup();
    const sealed: Sealed = { group, records: [], recorded: [], exchanges: [] };
    let taken = 0;
    let groupFill = 0;
    for (const { step, ticket, fill } of this.entries) {
      if (groupFill >= 1) break;
      groupFill += fill;
      taken++;
      const { result, found, skipped, counts, showing, exchange, requested } = step;
      if (ticket) sealed.recorded.push(ticket);
      if (result) group.results.push(result);
      if (result?.record) sealed.records.push(result.record);
      if (found) group.found.push(found);
      if (skipped) addCounts(group.skipped, skipped);
      if (counts) addCounts(group.counts, counts);
      if (showing) for (const hash of showing.hashes) group.shown.push(hash);
      if (exchange) sealed.exchanges.push({ exchange, record: result?.record });
      if (requested) for (const packed of requested) sealed.exchanges.push({ exchange: packed, record: undefined });
    }
    this.keep(this.entries.slice(taken));
    return sealed;
  }

  discard(): void {
    for (const { step } of this.entries) free(step);
    this.keep([]);
  }

  private keep(entries: Batch['entries']): void {
    this.entries = entries;
    this.fill = entries.reduce((sum, { fill }) => sum + fill, 0);
    if (this.isEmpty) {
      this.firstAddedAt = Infinity;
      this.holdsLinks = false;
    }
    for (const resume of this.waitingForRoom.splice(0)) resume();
  }
}
