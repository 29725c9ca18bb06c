// What a round has found out about each page of the round before. A page is gone only if the server says so, or if the
// pages that were read no longer lead to it. Where the round cannot tell, the page is undecided.
import { targetOfRecord } from '../../policy/candidate.js';
import { type PageRecord, isSuccess } from '../../record.js';
import type { Summary } from '../../store/summary.js';
import type { CopySource, GoodCopy } from '../inheritance/inherited-file.js';
import type { OpenedJob } from '../opened-job.js';
import { type DeadEnd, type RedirectChain, deadEndOf, follow, hopOf, leadsOn } from '../redirect-chain.js';
import { haveSameBody, isUndecided, wasThere } from './answers.js';
import { isInPlaceOf, isTemporary } from './in-place.js';
import { Notices } from './notices.js';
import { Reach } from './reach.js';

export interface Gone extends DeadEnd {
  /** `unlinked`: the pages that were read no longer lead to it. */
  reason: 'broken' | 'unlinked';
  /** The title that the page had in the earlier job. */
  title?: string;
}

/**
 * - `decided`: the round's own record tells what is there, or nothing was there and nothing leads to it now.
 * - `unsought`: the job's options rule the page out, so it is neither gone nor inherited.
 */
export type Fate = Gone | 'decided' | 'undecided' | 'unsought';

export interface Judged {
  /** The page's last good copy. */
  last: PageRecord;
  fate: Fate;
  /** The round's own record of the page. */
  record: PageRecord | undefined;
}

export class Fates {
  private readonly reach: Reach;
  private readonly notices: Notices;

  constructor(
    private readonly job: OpenedJob,
    private readonly summary: Summary,
    private readonly before: CopySource,
    private readonly stop?: AbortSignal,
  ) {
    this.notices = new Notices(job, before, stop);
    this.reach = new Reach(job, summary, before, () => this.undecidedByAnswer(), stop);
  }

  async *all(): AsyncGenerator<Judged[]> {
    for await (const copies of this.copies()) yield await this.of(copies);
  }

  async of(copies: PageRecord[]): Promise<Judged[]> {
    const judged: Judged[] = [];
    for (const { last, fate, record } of await this.byAnswer(copies)) {
      if (record === undefined && !this.reach.isSought(last)) judged.push({ last, record, fate: 'unsought' });
      else if (fate) judged.push({ last, record, fate });
      else {
        // An inherited copy keeps this `via`, so it stays undecided for as long as that page does.
        const copy = { ...last, via: await this.reach.viaNow(last.via) };
        judged.push({ last: copy, record, fate: await this.byLinks(copy) });
      }
    }
    return judged;
  }

  close(): void {
    this.reach.close();
    this.notices.close();
  }

  /** An asset is no concern of a job that takes none. */
  private async *copies(): AsyncGenerator<PageRecord[]> {
    const { assets } = this.job.settings;
    for await (const copies of this.before.all()) {
      this.stop?.throwIfAborted();
      yield assets ? copies : copies.filter(({ role }) => role === undefined);
    }
  }

  private async *undecidedByAnswer(): AsyncGenerator<PageRecord[]> {
    for await (const copies of this.copies())
      yield (await this.byAnswer(copies)).flatMap(({ last, fate }) => (fate === 'undecided' ? last : []));
  }

  /** A page that the round has never seen a link to gets no fate here. */
  private async byAnswer(copies: PageRecord[]): Promise<(Omit<Judged, 'fate'> & { fate: Fate | undefined })[]> {
    const { store, settings } = this.job;
    const states = await store.lookUp(copies.map((copy) => targetOfRecord(copy, settings.ignoreParam)));
    const chains = states.map((state): RedirectChain | undefined => state?.record && { hops: [hopOf(state.record)] });
    await follow(
      this.job,
      chains.filter((chain) => chain !== undefined),
    );
    const judged = [];
    for (const [n, last] of copies.entries()) {
      const [state, chain] = [states[n], chains[n]];
      const fate = chain ? await this.fateOf(last, state!.record!, chain) : state && 'undecided';
      judged.push({ last, fate, record: state?.record } as const);
    }
    return judged;
  }

  private async fateOf(last: PageRecord, record: PageRecord, chain: RedirectChain): Promise<Fate> {
    if (isUndecided(record) || (record.unrendered && last.rendered && !last.unrendered)) return 'undecided';
    // A redirect that still leads where it did has not gone, even if its target has.
    const isSame = record.redirect === last.redirect && (record.redirect !== undefined || haveSameBody(record, last));
    if (!wasThere(last) || (isSame && wasThere(record))) return 'decided';
    if (record.status === 404 && wasThere(record)) return 'decided';
    const { hops } = chain;
    const end = hops.at(-1)!;
    if (isUndecided(end) || chain.loopsTo !== undefined) return 'undecided';
    // The target has no record. It may be pending, or be a log-in page on another site.
    if (leadsOn(end)) return this.summary.pending > 0 || hops.some(isTemporary) ? 'undecided' : 'decided';
    const deadEnd = deadEndOf(chain);
    if (deadEnd) return { ...deadEnd, url: last.url, reason: 'broken', title: last.title };
    if (!isSuccess(end.status)) return 'decided';
    if (await this.notices.hides(last, record)) return 'undecided';

    const { store, settings } = this.job;
    const [now] = await store.lookUp([targetOfRecord(end, settings.ignoreParam)], { notes: true });
    const [copy = { record: last }] = await this.before.lookUp([last]);
    return isInPlaceOf(copy, now as GoodCopy, hops.slice(0, -1)) ? 'undecided' : 'decided';
  }

  private async byLinks(last: PageRecord): Promise<Fate> {
    if (await this.reach.isCutOff(last)) return 'undecided';
    return wasThere(last) ? { url: last.url, reason: 'unlinked', title: last.title } : 'decided';
  }
}
