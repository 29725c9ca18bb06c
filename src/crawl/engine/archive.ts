// The crawl's side of the WARC files. Exchanges are packed as they arrive, and written and synced just before the
// commit that counts them. Loaded only for `warc`.
import type { Response } from '../../fetch/exchange.js';
import type { Original } from '../../warc/format.js';
import { type PackedExchange, packExchange } from '../../warc/pack.js';
import { WarcWriter } from '../../warc/writer.js';
import type { Store } from '../../store/store.js';
import type { Sealed } from './batch.js';

export class Archive {
  private constructor(
    private readonly writer: WarcWriter,
    private readonly dir: string,
  ) {}

  /** The caller holds the lease, since this cuts the files back to what was committed. */
  static async open(store: Store, dir: string): Promise<Archive> {
    const all = await store.archives();
    const [own, others] = [
      all.filter(({ heldBy }) => heldBy === undefined),
      all.filter(({ heldBy }) => heldBy !== undefined),
    ];
    return new Archive(await WarcWriter.open(dir, own, { others }), dir);
  }

  pack(url: string, startedAt: number, { wire }: Response, revisitOf?: Original): Promise<PackedExchange> {
    return packExchange({ url, date: new Date(startedAt).toISOString(), wire: wire!, revisitOf }, this.dir);
  }

  async write({ exchanges, group }: Sealed): Promise<void> {
    if (exchanges.length === 0) return;
    const { locations, grown } = await this.writer.write(exchanges.map(({ exchange }) => exchange));
    exchanges.forEach(({ record }, n) => record && (record.warc = locations[n]));
    group.archives = grown;
  }

  close(): Promise<void> {
    return this.writer.close();
  }
}
