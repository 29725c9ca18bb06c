// The crawl's side of the WARC files. Exchanges are packed as they arrive, and written and synced just before the
// commit that counts them. Loaded only for `warc`.
import type { Response } from '../../fetch/exchange.js';
import type { PageRecord } from '../../record.js';
import type { Store } from '../../store/store.js';
import type { Original } from '../../warc/format.js';
import { type PackedExchange, packExchange } from '../../warc/pack.js';
import { Repeats } from '../../warc/repeats.js';
import { WarcWriter } from '../../warc/writer.js';
import type { Sealed } from './batch.js';

export class Archive {
  private readonly repeats = new Repeats();

  private constructor(
    private readonly writer: WarcWriter,
    private readonly dir: string,
    /** Only rendered pages ask for one thing again and again, so no repeats are looked for before the first. */
    private readonly isRendering: () => boolean,
  ) {}

  /** The caller holds the lease, since this cuts the files back to what was committed. */
  static async open(store: Store, dir: string, isRendering: () => boolean, operator?: string): Promise<Archive> {
    const all = await store.archives();
    const own = all.filter(({ heldBy }) => heldBy === undefined);
    const others = all.filter(({ heldBy }) => heldBy !== undefined);
    return new Archive(await WarcWriter.open(dir, own, { others, operator }), dir, isRendering);
  }

  pack(url: string, startedAt: number, { wire }: Response, revisitOf?: Original): Promise<PackedExchange> {
    return packExchange({ url, date: new Date(startedAt).toISOString(), wire: wire!, revisitOf }, this.dir);
  }

  async write({ exchanges, group }: Sealed): Promise<void> {
    if (exchanges.length === 0) return;
    const { locations, grown } = await this.writer.write(
      exchanges.map(({ exchange }) => exchange),
      this.isRendering() ? this.repeats : undefined,
    );
    // A page's own exchange comes with its record. What its rendering added follows it.
    let page: PageRecord | undefined;
    for (const [n, { exchange, record }] of exchanges.entries()) {
      page = record ?? page;
      if (record) record.warc = locations[n];
      else if (exchange.isRendered) page!.renderedWarc = locations[n];
    }
    group.archives = grown;
  }

  close(): Promise<void> {
    return this.writer.close();
  }
}
