// A notice of maintenance may come with a 200 and the site's own menu. What gives it away is that pages which had different
// content have all changed to the same.
import { hash } from 'node:crypto';
import { DiskMap } from '../../base/disk-map.js';
import { type PageRecord, isSuccess } from '../../record.js';
import type { CopySource } from '../inheritance/inherited-file.js';
import type { OpenedJob } from '../opened-job.js';
import { readRecords } from '../records.js';
import { wasThere } from './answers.js';
import { isTemporary } from './in-place.js';

const wordsOf = ({ markdown, text }: PageRecord): string | undefined => markdown ?? text;

/** Ways for two answers to be alike. The looser one is, the more pages it takes before they count as a notice. */
const LIKENESSES: { pages: number; of: (record: PageRecord) => unknown }[] = [
  { pages: 3, of: (record) => [record.title, wordsOf(record) ?? record.renderedDigest ?? record.digest] },
  // Each page may keep its title, or each body have a token of its own.
  { pages: 10, of: (record) => wordsOf(record) ?? (record.title ? [record.title, record.bytes] : record.digest) },
];

/** A key for each likeness. A redirect's query often names the page that it came from, so it does not count. */
const keysOf = (record: PageRecord): string[] =>
  LIKENESSES.map(({ of }, n) =>
    hash('sha1', JSON.stringify([n, record.redirect?.split('?')[0] ?? of(record)]), 'base64'),
  );

const mayBeNotice = (record: PageRecord): boolean =>
  record.change === 'changed' && wasThere(record) && (record.redirect === undefined || isTemporary(record));

export class Notices {
  /** `KEY N` is set once N different pages have changed to that key, and `KEY OLD_KEY` for each of them. */
  private readonly seen = new DiskMap<true>();
  private counting: Promise<void> | undefined;

  constructor(
    private readonly job: OpenedJob,
    private readonly before: CopySource,
    private readonly stop: AbortSignal | undefined,
  ) {}

  /** Whether `record` is a notice that has come in place of `last`. */
  async hides(last: PageRecord, record: PageRecord): Promise<boolean> {
    if (!mayBeNotice(record) || !isSuccess(last.status)) return false;
    await (this.counting ??= this.count());
    const oldKeys = keysOf(last);
    return keysOf(record).some((key, n) => key !== oldKeys[n] && this.seen.get(`${key} ${LIKENESSES[n]!.pages}`));
  }

  close(): void {
    this.seen.close();
  }

  private async count(): Promise<void> {
    for await (const batch of readRecords(this.job)) {
      this.stop?.throwIfAborted();
      const records = batch.filter(mayBeNotice);
      for (const [index, last] of (await this.before.lookUp(records)).entries()) {
        if (!last || !isSuccess(last.record.status)) continue;
        const oldKeys = keysOf(last.record);
        for (const [n, key] of keysOf(records[index]!).entries()) {
          if (key === oldKeys[n] || !this.seen.add(`${key} ${oldKeys[n]}`, true)) continue;
          for (let pages = 1; pages <= LIKENESSES[n]!.pages; pages++) if (this.seen.add(`${key} ${pages}`, true)) break;
        }
      }
    }
  }
}
