// A job's pages with each content once. Which page stays depends only on the pages, and never on the order of the crawl.
// They wait in a temporary file until all have been seen, so memory holds one byte for each.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { DiskMap } from '../../base/disk-map.js';
import { LineSorter } from '../../base/line-sorter.js';
import { counted } from '../../base/units.js';
import { targetOf } from '../../policy/candidate.js';
import type { PageRecord } from '../../record.js';
import type { OpenedJob } from '../opened-job.js';
import { type PageField, type PageWith, Pages } from '../pages.js';
import { contentKey, withoutDestinations } from './content-key.js';
import { WordRuns } from './word-runs.js';

/** A page that disowns itself is left out if less than this share of its runs of words is on no other page. */
const LEAST_NEW_SHARE = 0.25;
/** The temporary file is read synchronously, and a signal must still get its turn. */
const PAGES_PER_TURN = 20;

/**
 * What is known of a page while the others are read. `disowned` says that it is noindex, or names another as canonical.
 * `alias` is a canonical that may only be another address of the same page.
 */
type Entry = [key: string, plainness: string, number: number, identity: string, disowned: boolean, alias: string];

/** A preview of a site names the real host as canonical, and many sites spell a folder's URL in two ways. */
function isAlias(canonical: string, url: string): boolean {
  const placeOf = ({ pathname, search }: URL): string => pathname.replace(/\/(?:index\.html?)?$|\.html?$/, '') + search;
  return placeOf(new URL(canonical)) === placeOf(new URL(url));
}

const padded = (number: number): string => String(number).padStart(5, '0');

/** Sorts the plainest URL first: a GET, with the fewest parameters, and then the shortest. */
function plainnessOf({ url, method, requestBody = '' }: PageRecord): string {
  const parameters = url.split(/[?&]/).length + (method === undefined ? 0 : 10_000);
  return `${padded(parameters)} ${padded(url.length)} ${url} ${requestBody.slice(0, 1000)}`;
}

class Choice<Field extends PageField> {
  readonly waiting = new DiskMap<PageWith<Field>>();
  private readonly byContent = new LineSorter();
  private readonly disowned = new LineSorter();
  /** Each content with the URLs that its copies name as canonical. */
  private readonly canonicals = new DiskMap<true>();
  private readonly identities = new DiskMap<true>();
  private count = 0;
  private characters = 0;

  constructor(
    private readonly field: Field,
    private readonly ignoredParams: readonly string[],
  ) {}

  add(page: PageWith<Field>): void {
    const { length } = this.textOf(page);
    const key = contentKey(page[this.field], length);
    const { id } = targetOf(page.url, this.ignoredParams);
    const canonical = page.canonical && targetOf(page.canonical, this.ignoredParams).id;
    if (canonical) this.canonicals.add(`${key} ${canonical}`, true);
    this.identities.add(id, true);
    const other = canonical === id ? undefined : canonical;
    const disowned = page.noindex === true || other !== undefined;
    const alias = other !== undefined && !page.noindex && isAlias(page.canonical!, page.url) ? other : '';
    this.byContent.add(JSON.stringify([key, plainnessOf(page), this.count, id, disowned, alias] satisfies Entry));
    this.waiting.add(String(this.count++), page);
    this.characters += length;
  }

  /** 1 for each page that stays, in the order in which they were added. */
  async decide(): Promise<Uint8Array> {
    const stays = new Uint8Array(this.count);
    let hasDisowned = false;
    for await (const [, plainness, number, , disowned, alias] of this.bestOfEachContent()) {
      const isOnlyCopy = alias !== '' && !this.identities.get(alias);
      if (disowned && !isOnlyCopy) this.disowned.add(JSON.stringify([plainness, number]));
      else stays[number] = 1;
      hasDisowned ||= !stays[number];
    }
    if (hasDisowned) await this.addThoseWithNews(stays);
    return stays;
  }

  close(): void {
    for (const open of [this.waiting, this.byContent, this.disowned, this.canonicals, this.identities]) open.close();
  }

  private async *bestOfEachContent(): AsyncGenerator<Entry> {
    const standingOf = ([key, , , id, disowned]: Entry): number =>
      (disowned ? 0 : 2) + (this.canonicals.get(`${key} ${id}`) ? 1 : 0);
    let best: Entry | undefined;
    for await (const lines of this.byContent.sorted()) {
      for (const line of lines) {
        const entry = JSON.parse(line) as Entry;
        if (best && best[0] !== entry[0]) yield best;
        if (best?.[0] !== entry[0] || standingOf(entry) > standingOf(best)) best = entry;
      }
    }
    if (best) yield best;
  }

  /** Only pages that stay count as having shown their words, so two near copies never push each other out. */
  private async addThoseWithNews(stays: Uint8Array): Promise<void> {
    const shown = new WordRuns(this.characters);
    let next = 0;
    for (const page of this.waiting.values()) {
      if (stays[next++]) shown.add(shown.runsOf(this.textOf(page)));
      if (next % PAGES_PER_TURN === 0) await nextTurn();
    }
    for await (const lines of this.disowned.sorted()) {
      for (const line of lines) {
        const [, number] = JSON.parse(line) as [string, number];
        const page = this.waiting.get(String(number))!;
        // A wiki's tools say the same of each page but for its name, which is in their query.
        const runs = shown.runsOf(this.textOf(page), [...new URL(page.url).searchParams.values()].join(' '));
        if (shown.shareOfNew(runs) < LEAST_NEW_SHARE) continue;
        stays[number] = 1;
        shown.add(runs);
      }
    }
  }

  private textOf(page: PageWith<Field>): string {
    return withoutDestinations(page[this.field]);
  }
}

export class DistinctPages<Field extends PageField> implements AsyncIterable<PageWith<Field>> {
  /** The job's first page, even if it is left out. */
  first: PageWith<Field> | undefined;
  /** Is told of each page that is left out because others have its content. */
  onRepeat: ((page: PageWith<Field>) => void) | undefined;
  private readonly pages: Pages<Field>;
  private readonly leftOut = { repeats: 0, empty: 0 };

  /** With `all`, only pages that have no content are left out. */
  constructor(
    private readonly job: OpenedJob,
    private readonly field: Field,
    private readonly all = false,
    private readonly signal?: AbortSignal,
  ) {
    this.pages = new Pages(job, field);
  }

  /** False if other workers hold some of the pages. Known once the pages have been read. */
  get isWhole(): boolean {
    return this.pages.lacking.length === 0;
  }

  /** The warnings about pages that could not be read. */
  get remarks(): string[] {
    return this.pages.warnings;
  }

  /** Complete once the pages have been read. */
  get warnings(): string[] {
    const { repeats, empty } = this.leftOut;
    return [
      ...this.remarks,
      ...(repeats > 0
        ? [`Left out ${counted(repeats, 'page')} whose content other pages have. --all keeps them.`]
        : []),
      ...(empty > 0 ? [`Left out ${counted(empty, 'page')} with no content.`] : []),
    ];
  }

  /** In the order of their records. */
  async *[Symbol.asyncIterator](): AsyncGenerator<PageWith<Field>> {
    if (this.all) return yield* this.withContent();
    const choice = new Choice(this.field, this.job.settings.ignoreParam);
    try {
      for await (const page of this.withContent()) choice.add(page);
      const stays = await choice.decide();
      let next = 0;
      for (const page of choice.waiting.values()) {
        if (stays[next++]) yield page;
        else {
          this.leftOut.repeats++;
          this.onRepeat?.(page);
        }
        if (next % PAGES_PER_TURN === 0) await nextTurn();
      }
    } finally {
      choice.close();
    }
  }

  private async *withContent(): AsyncGenerator<PageWith<Field>> {
    for await (const page of this.pages) {
      this.signal?.throwIfAborted();
      this.first ??= page;
      if (/\S/.test(page[this.field])) yield page;
      else this.leftOut.empty++;
    }
  }
}
