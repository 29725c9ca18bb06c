// One try at one URL: request, read, handler, links, record. A visit changes nothing in the frontier or the batch; it
// returns how it ended. At a stop it rejects, and the URL is simply still pending.
import type { Clock } from '../../base/clock.js';
import { freeNow } from '../../fetch/body/pooled-bytes.js';
import type { Response } from '../../fetch/exchange.js';
import { freeBodies } from '../../load/answer.js';
import type { Failure } from '../../policy/failure.js';
import type { PageRecord } from '../../record.js';
import type { QueuedUrl } from '../../store/lease.js';
import type { Store } from '../../store/store.js';
import type { Pack } from '../../warc/pack.js';
import type { Permit, Refusal } from '../hosts/robots/origins.js';
import type { Slot } from '../hosts/traffic.js';
import { ByteBudget } from './byte-budget.js';
import type { ContentReader } from './content.js';
import type { EarlierJob, Recollection } from './earlier/earlier-job.js';
import type { FetchStep } from './fetch-step.js';
import type { Handler } from './hooks/handler.js';
import type { LinkFollower } from './links/link-follower.js';
import { type NoveltyMeter, withShowing } from './novelty.js';
import { type LastTry, recordOf } from './record-of.js';
import { type BodyNeeds, requestFor } from './request.js';
import type { Outbox, VisitEnd } from './result.js';
import type { Sitemaps } from './sitemaps.js';

/** A body this large waits for room in the batch before it is read, since what it gives may fill a group by itself. */
const LARGE_BODY_BYTES = 500_000;
/** How much of such bodies may be read at once. */
const LARGE_BODIES_BYTES = 8_000_000;

/** The steps of a visit, in their order. Those that a crawl's options do not call for are absent. */
export interface VisitSteps {
  earlier: EarlierJob | undefined;
  needs: BodyNeeds;
  fetch: FetchStep;
  content: ContentReader;
  handler: Handler | undefined;
  links: LinkFollower;
  novelty: NoveltyMeter | undefined;
  store: Pick<Store, 'lookUp'>;
  pack: Pack | undefined;
  sitemaps: Sitemaps | undefined;
}

/** What is known of a visit before its record is made. */
type Visit = LastTry & { earlier: Recollection | undefined };

/** A page that fails in the browser says nothing of its host, whose pace is kept. */
const mayRenderLater = (failure: Failure | undefined): boolean =>
  failure?.code === 'timeout' || failure?.code === 'browser' || failure?.code === 'incomplete';

export class Visitor {
  private readonly largeBodies = new ByteBudget(LARGE_BODIES_BYTES);

  constructor(
    private readonly steps: VisitSteps,
    private readonly outbox: Pick<Outbox, 'room'>,
    private readonly clock: Clock,
  ) {}

  /** A URL that its permit refuses has no slot, and gets its record without a request. */
  async visit(url: QueuedUrl, permit: Permit, slot: Slot | undefined): Promise<VisitEnd> {
    const { sitemaps, links } = this.steps;
    if (url.role === 'sitemap') return sitemaps!.visit(url, slot, permit.refusal);
    const isWanted = url.trail?.unasked ? await links.ask(url) : true;
    if (!isWanted)
      return { kind: 'result', step: { result: { target: url, links: [] }, skipped: { shouldFollow: 1 } } };
    const refusal = isWanted === true ? permit.refusal : { failure: isWanted, attempts: 0 };
    const earlier = this.steps.earlier && (await this.steps.earlier.recall(url));
    const end = refusal ? this.refuse(url, earlier, refusal) : await this.request(url, earlier, slot!);
    if (sitemaps && url.role === 'page' && end.kind === 'result')
      await sitemaps.announce(permit.takeSitemaps(), url, end.step.result.record);
    return end;
  }

  private refuse(url: QueuedUrl, earlier: Recollection | undefined, refusal: Refusal): VisitEnd {
    const { failure, attempts, challenge } = refusal;
    const now = this.clock.now();
    return this.failed({ url, earlier, startedAt: now, endedAt: now, attempts }, failure, challenge && { challenge });
  }

  private async request(url: QueuedUrl, earlier: Recollection | undefined, slot: Slot): Promise<VisitEnd> {
    const fetched = await this.steps.fetch.fetch(url, requestFor(url, earlier, this.steps.needs), slot);
    if (fetched.kind !== 'answer') return fetched;
    const { answer, verdict, startedAt } = fetched;
    const visit: Visit = { url, earlier, startedAt, endedAt: this.clock.now(), attempts: url.tries + 1 };
    if (answer.kind === 'failure') return this.failed(visit, answer);
    try {
      if (verdict.kind === 'stand-in') return this.stoodIn(visit, answer, verdict);
      visit.passwordForm = verdict.passwordForm;
      const bytes = answer.body?.length ?? 0;
      if (bytes < LARGE_BODY_BYTES) return await this.process(visit, answer);
      return await this.largeBodies.spend(bytes, async () => {
        await this.outbox.room();
        return this.process(visit, answer);
      });
    } finally {
      freeBodies(answer);
    }
  }

  private async process(visit: Visit, response: Response): Promise<VisitEnd> {
    const { steps } = this;
    const { url, earlier, startedAt } = visit;
    const { status, headers } = response;
    const content = await steps.content.read(url, response, earlier);
    const { page, notes, counts, requested } = content;
    let end: VisitEnd | undefined;
    try {
      if (mayRenderLater(content.failure) && steps.fetch.hasTriesLeft(url)) return { kind: 'retry' };
      const handled = page && steps.handler && (await steps.handler.run({ url, status, headers, ...page }));
      const followed = await steps.links.follow(url, content, handled?.enqueued ?? []);
      const failure = followed.failure ?? handled?.failure ?? content.failure;
      const record = recordOf(visit, { response, content, handled, failure });
      steps.earlier?.markChange(record, earlier);
      if (earlier) await steps.earlier!.markContentChange(record, earlier, page?.source);
      const original = steps.pack && earlier && (await steps.earlier!.originalFor(response, record, earlier));
      const exchange = steps.pack && (await steps.pack(url.url, startedAt, response, original));
      const { links, newlyKnown, skipped } = followed.outlinks;
      const showing = url.role === 'page' ? steps.novelty?.measure(url, record, content, links) : undefined;
      if (record.change === 'new' && (await steps.earlier!.unexplored.explains(url, showing, steps.store)))
        record.change = 'unchanged';
      const result = { target: url, record, notes: notes && showing ? withShowing(notes, showing) : notes, links };
      end = { kind: 'result', step: { result, newlyKnown, skipped, counts, showing, exchange, requested } };
      return end;
    } finally {
      if (!end) for (const exchange of requested ?? []) exchange.free();
      // A body that was read back from disk is large, and only a handler could have kept it.
      if (page && !steps.handler && !response.body!.inMemory) freeNow(page.body);
    }
  }

  /** Nothing of a stand-in is read or archived. An outside link behind a bot check is no problem of the crawl's. */
  private stoodIn(visit: Visit, { status }: Response, standIn: Failure): VisitEnd {
    if (standIn.code !== 'challenge') return this.failed(visit, standIn, { status });
    return this.failed(visit, visit.url.role === 'check' ? undefined : standIn, { status, challenge: true });
  }

  private failed(visit: Visit, failure: Failure | undefined, fields?: Partial<PageRecord>): VisitEnd {
    const record = recordOf(visit, { failure, content: { fields } });
    this.steps.earlier?.markChange(record, visit.earlier);
    return { kind: 'result', step: { result: { target: visit.url, record, links: [] } } };
  }
}
