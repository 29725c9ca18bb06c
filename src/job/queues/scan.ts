// A long scan is split over many requests. Each step ends when it has enough rows or its time is up, and gives a
// cursor.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { compilePattern } from '../../policy/pattern.js';

/** The embedded store reads synchronously, so a crawl in the same process pauses for the length of one batch. */
const BATCH = 500;
export const STEP_MS = 50;

export interface ScanStep<Row> {
  rows: Row[];
  /** How many items were looked at. */
  scanned: number;
  /** The cursor to go on from; absent at the end. */
  next?: string;
}

export interface Source<Item> {
  /** The items past a cursor: `limit` of them, or fewer at the end. */
  read(after: string | undefined, limit: number): Promise<Item[]>;
  cursorOf(item: Item): string;
}

export interface ScanRequest<Item> {
  after: string | undefined;
  limit: number;
  keep: ((item: Item) => boolean) | undefined;
}

export function matching(match: string | undefined): ((item: { url: string }) => boolean) | undefined {
  if (match === undefined) return undefined;
  const pattern = compilePattern(match, 'The pattern');
  return ({ url }) => pattern.test(url);
}

export async function scan<Item>(
  source: Source<Item>,
  { after, limit, keep }: ScanRequest<Item>,
): Promise<ScanStep<Item>> {
  const giveUpAt = performance.now() + STEP_MS;
  const rows: Item[] = [];
  let scanned = 0;
  do {
    // One more than is wanted shows whether there is a next page.
    const asked = keep ? BATCH : Math.min(limit - rows.length + 1, BATCH);
    const items = await source.read(after, asked);
    for (const item of items) {
      if (!keep || keep(item)) {
        if (rows.length === limit) return { rows, scanned, next: after };
        rows.push(item);
      }
      scanned++;
      after = source.cursorOf(item);
    }
    if (items.length < asked) return { rows, scanned };
    await nextTurn();
  } while (performance.now() < giveUpAt);
  return { rows, scanned, next: after };
}
