// One try at one URL, from its request to its place in the batch. A visit ends in exactly one of three ways: a result,
// a wait for a retry, or nothing at all (a stop or an outage), and then the URL is simply still pending.
import type { BodyUse, Response, ResponseHead } from '../../fetch/exchange.js';
import type { Ticket } from '../../frontier/host-queue.js';
import { isSuccess } from '../../record.js';
import type { PackedExchange } from '../../warc/pack.js';
import { isReadable } from '../../page/media-type.js';
import type { Failure } from '../../policy/failure.js';
import { originOf } from '../../policy/identity.js';
import type { Admission } from './admission.js';
import type { Archive } from '../engine/archive.js';
import type { Batch } from '../engine/batch.js';
import { ByteBudget } from './byte-budget.js';
import type { Recollection } from './earlier-job.js';
import type { Equipment } from '../equipment.js';
import { type Gate, type Standing, mayBeOutage } from '../hosts/gate.js';
import { type Outcome, type Outcomes, fail, newOutcome, noteResponse, redirectIn } from './outcome.js';
import type { Rendition } from './rendering.js';
import type { Request, Requester } from '../hosts/requester.js';
import type { Sitemaps } from './sitemaps.js';
import { type Answer, type Traffic, freeBodies, isTransient } from '../hosts/traffic.js';

/** For bodies that were too large for memory and are read back into it. */
const LARGE_BODY_BYTES = 32_000_000;

export interface VisitParts {
  equipment: Equipment;
  requester: Requester;
  traffic: Traffic;
  gate: Gate;
  admission: Admission;
  outcomes: Outcomes;
  batch: Batch;
  sitemaps: Sitemaps | undefined;
  archive: Archive | undefined;
}

/** What is known before the request is made. */
interface Plan {
  ticket: Ticket;
  standing: Standing;
  /** An asset or an outside link is read as a page too, if a link to it would have been followed. */
  isPage: boolean;
  earlier: Recollection | undefined;
  startedAt: number;
}

export class Visitor {
  private readonly largeBodies = new ByteBudget(LARGE_BODY_BYTES);

  constructor(private readonly parts: VisitParts) {}

  /** For a URL that robots.txt forbids, or whose origin cannot be reached. It takes no slot. */
  async turnAway(ticket: Ticket, standing: Standing, failure: Failure): Promise<void> {
    const plan = await this.plan(ticket, standing);
    if (ticket.url.role === 'sitemap') return this.dropSitemap(ticket, { sitemap: 1 });
    const outcome = newOutcome(ticket.url, plan.startedAt);
    fail(outcome, failure);
    outcome.record.attempts = 'attempts' in standing ? standing.attempts : 0;
    return this.submit(plan, outcome, undefined);
  }

  /** The caller has started the request in `traffic`. */
  async visit(ticket: Ticket, standing: Standing): Promise<void> {
    const { equipment, requester, traffic, gate, sitemaps } = this.parts;
    const { url, queue } = ticket;
    const plan = await this.plan(ticket, standing);
    const result = await requester.send(url.role === 'sitemap' ? sitemaps!.request(url.url) : this.requestFor(plan));
    traffic.finish(queue, url.url, result, plan.startedAt);
    let holdsSlot = true;
    try {
      if (result.kind === 'aborted') return;
      if (isTransient(result) && url.tries < equipment.settings.retries) return traffic.retryLater(ticket);
      const outcome = newOutcome(url, plan.startedAt);
      if (result.kind === 'failure' && mayBeOutage(result)) {
        // The probe needs a slot of its own.
        holdsSlot = false;
        traffic.freeSlot();
        if (await gate.isOutage(queue, originOf(url.url), result, plan.startedAt)) return traffic.spare([ticket]);
      }
      if (url.role === 'sitemap') return await sitemaps!.read(url, result).then(() => this.dropSitemap(ticket));
      await this.conclude(plan, outcome, result);
    } finally {
      freeBodies(result);
      if (holdsSlot) traffic.freeSlot();
    }
  }

  private async plan(ticket: Ticket, standing: Standing): Promise<Plan> {
    const { equipment, admission } = this.parts;
    const { url } = ticket;
    if (url.role === 'sitemap') return { ticket, standing, isPage: false, earlier: undefined, startedAt: Date.now() };
    const isPage = url.role === 'page' || (await admission.isPage(url));
    const earlier = equipment.earlier && (await equipment.earlier.recall(url.url));
    return { ticket, standing, isPage, earlier, startedAt: Date.now() };
  }

  private requestFor({ ticket: { url }, isPage, earlier }: Plan): Request {
    const { hooks, settings } = this.parts.equipment;
    const onlyHead = url.role === 'check' && !isPage;
    const bodyUse = ({ status, headers }: ResponseHead): BodyUse => {
      if (onlyHead) return 'skip';
      return isSuccess(status) && (hooks.onPage || isReadable(headers['content-type'])) ? 'keep' : 'count';
    };
    return { url: url.url, headers: earlier?.conditions, bodyUse, keepWire: settings.warc };
  }

  private async conclude(plan: Plan, outcome: Outcome, result: Answer): Promise<void> {
    const { equipment, outcomes, archive, batch } = this.parts;
    const { ticket, isPage, earlier, startedAt } = plan;
    if (isPage) delete outcome.record.role;
    if (result.kind === 'failure') {
      fail(outcome, result);
      return this.submit(plan, outcome, undefined);
    }
    const { body, status, headers } = result;
    const isUnchanged = status === 304 && earlier !== undefined && earlier.conditions.length > 0;
    const redirect = redirectIn(result, ticket.url.url);
    noteResponse(outcome, result);
    const rendition =
      equipment.rendering &&
      isPage &&
      body &&
      (await equipment.rendering.render(ticket.url.url, result, body, this.parts));
    if (rendition) {
      if (!(await this.useRendition(plan, outcome, result, rendition))) return;
    } else if (isUnchanged) {
      equipment.earlier!.carryOver(earlier, outcome.record);
      outcome.notes = earlier.notes;
      if (earlier.notes) await outcomes.follow(outcome, earlier.notes.links, earlier.notes.nofollow === true);
    } else if (redirect !== undefined) await outcomes.redirect(outcome, ticket.url, redirect, 'set-cookie' in headers);
    else if (body?.inMemory) await this.read(plan, outcome, result, body.inMemory);
    else if (body) {
      await this.largeBodies.spend(body.length, async () => {
        await batch.room();
        await this.read(plan, outcome, result, await body.read());
      });
    }
    const hookFailure = equipment.hooks.shouldFollow && (await outcomes.consult(outcome));
    if (hookFailure) fail(outcome, hookFailure);
    return this.submit(
      plan,
      outcome,
      archive && (await archive.pack(ticket.url.url, startedAt, result, isUnchanged ? earlier.original : undefined)),
    );
  }

  /** False if the URL stays pending. A page that fails in the browser says nothing of its host, whose pace is kept. */
  private async useRendition(
    { ticket }: Plan,
    outcome: Outcome,
    response: Response,
    rendition: Rendition,
  ): Promise<boolean> {
    const { equipment, outcomes, traffic, batch } = this.parts;
    const { url } = ticket;
    const { status, headers } = response;
    const mayPassLater = rendition.kind === 'failure' && (rendition.code === 'timeout' || rendition.code === 'browser');
    if (batch.isShut || (mayPassLater && url.tries < equipment.settings.retries)) {
      for (const exchange of rendition.exchanges) exchange.free();
      if (!batch.isShut) traffic.retryLater(ticket);
      return false;
    }
    outcome.requested = rendition.exchanges;
    if (rendition.kind === 'failure') fail(outcome, rendition);
    else if (rendition.kind === 'redirect') {
      await outcomes.redirect(outcome, url, rendition.to, rendition.setsCookie);
      // The target may turn out to be a download, which leaves a browser on the page and its links.
      const { links, nofollow } = await equipment.reader.read({
        url: url.url,
        headers,
        body: await response.body!.read(),
      });
      await outcomes.follow(outcome, links, nofollow);
    } else if (rendition.kind === 'unshown')
      await this.read({ ticket, isPage: true }, outcome, response, await response.body!.read());
    else {
      const { source, charset } = rendition;
      const reading = await equipment.reader.read(source);
      await outcomes.read(outcome, { url, status, headers, body: await response.body!.read(), source, reading }, true);
      outcome.record.charset = charset;
    }
    return true;
  }

  private async read(
    { ticket: { url }, isPage }: Pick<Plan, 'ticket' | 'isPage'>,
    outcome: Outcome,
    { status, headers }: Response,
    body: Buffer,
  ): Promise<void> {
    const source = { url: url.url, headers, body };
    const reading = await this.parts.equipment.reader.read(source);
    return this.parts.outcomes.read(outcome, { url, status, headers, body, source, reading }, isPage);
  }

  /** An origin's sitemaps wait for one of its pages to end: a seed's redirect may bring what they list into scope. */
  private async submit(
    { ticket, standing, isPage, earlier }: Plan,
    { record, notes, links, skipped, requested }: Outcome,
    exchange: PackedExchange | undefined,
  ): Promise<void> {
    const { equipment, admission, batch, sitemaps } = this.parts;
    if (isPage && 'sitemaps' in standing && standing.sitemaps.length > 0)
      await sitemaps!.announce(standing.sitemaps.splice(0), originOf(ticket.url.url));
    equipment.earlier?.markChange(record, earlier);
    const result = { target: ticket.url, record, notes, links: admission.withoutKnown(links, ticket.url.depth + 1) };
    batch.add({ ticket, result, skipped, exchange, requested });
  }

  private dropSitemap(ticket: Ticket, skipped?: Outcome['skipped']): void {
    this.parts.batch.add({ ticket, skipped, result: { target: ticket.url, links: [] } });
  }
}
