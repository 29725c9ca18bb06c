// The rows that a job has scraped: each record's `data` if that is an object, or each element if it is an array.
import { counted } from '../base/units.js';
import { isPlainObject } from '../options/values.js';
import type { PageRecord } from '../record.js';

type Fields<Element> = Element extends readonly unknown[] | string | number | boolean | null
  ? { value: Element }
  : Element;

/** A row of a job whose records hold `Data`, with the URL of the page that it came from. */
export type Row<Data = unknown> = { pageUrl: string } & (unknown extends Data
  ? Record<string, unknown>
  : Data extends readonly (infer Element)[]
    ? Fields<Element>
    : Extract<Data, object>);

/** A batch this small is gone before the garbage collector would move it, which keeps the heap small. */
const ROWS_PER_BATCH = 200;

export const elementsOf = ({ data }: PageRecord): unknown[] =>
  Array.isArray(data) ? data : isPlainObject(data) ? [data] : [];

const hasBareValue = ({ data }: PageRecord): boolean =>
  data !== undefined && data !== null && !Array.isArray(data) && !isPlainObject(data);

export function rowOf(element: unknown, url: string): Row {
  if (!isPlainObject(element)) return { value: element, pageUrl: url };
  if (!Object.hasOwn(element, 'pageUrl')) return Object.assign(element, { pageUrl: url });
  const { pageUrl: own, ...fields } = element;
  return own === url ? { ...fields, pageUrl: url } : { ...fields, 'data.pageUrl': own, pageUrl: url };
}

/** The rows of some records, a batch at a time. */
export class Rows implements AsyncIterable<Row[]> {
  /** How many rows have been given so far. */
  count = 0;
  private pagesWithBareValue = 0;

  constructor(private readonly records: AsyncIterable<PageRecord[]> | PageRecord[][]) {}

  async *[Symbol.asyncIterator](): AsyncGenerator<Row[]> {
    let rows: Row[] = [];
    for await (const records of this.records) {
      for (const record of records) {
        if (hasBareValue(record)) this.pagesWithBareValue++;
        for (const element of elementsOf(record)) {
          this.count++;
          rows.push(rowOf(element, record.url));
          if (rows.length < ROWS_PER_BATCH) continue;
          yield rows;
          rows = [];
        }
      }
    }
    if (rows.length > 0) yield rows;
  }

  /** What the user should know once every row has been given. */
  get warnings(): string[] {
    const { count, pagesWithBareValue } = this;
    return [
      count + pagesWithBareValue === 0 &&
        'There are no rows. They come from --select or --table, or from what onPage returns.',
      pagesWithBareValue > 0 &&
        `Left out ${counted(pagesWithBareValue, 'page')} whose data is neither an object nor an array.`,
    ].filter((warning) => warning !== false);
  }
}
