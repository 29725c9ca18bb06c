// RFC 4180, for spreadsheets: no cell is ever taken for a formula, and none is too long to stay in its row.
import { stringify } from 'csv-stringify/sync';
import type { PageRecord } from '../../record.js';
import type { Settings } from '../../policy/settings.js';
import { counted, formatCount } from '../../units.js';
import type { Format } from './format.js';

/** Excel's limit. It spills the rest of a longer cell into new rows, where it could start a formula. */
const MAX_CELL_LENGTH = 32_767;
/** Without it Excel reads UTF-8 in the system's code page. */
const BYTE_ORDER_MARK = '\ufeff';
/** OWASP's list for CSV injection, with the full-width forms. Some spreadsheets trim a cell first. */
const FORMULA = /^(?:[\t\r\n]|\s*[=+\-@＝＋－＠])/;
const CONTROL_CODE = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]/g;

type Column = [name: string, valueIn: (record: PageRecord) => unknown];

const fields = (...names: (keyof PageRecord)[]): Column[] => names.map((name) => [name, (record) => record[name]]);

const keysOf = (field: 'matches' | 'data', keys: string[]): Column[] =>
  keys.map((key) => [
    `${field}.${key}`,
    (record) => (Object.hasOwn(record[field] ?? {}, key) ? (record[field] as Record<string, unknown>)[key] : undefined),
  ]);

function columnsFor(settings: Settings): Column[] {
  const patterns = [...new Set(settings.find)];
  return [
    ...fields('url', 'depth', 'via', 'outcome', 'status', 'contentType', 'charset', 'bytes', 'title'),
    ...fields('fetchedAt', 'durationMs', 'attempts', 'redirect'),
    ['error', ({ error }) => error && `${error.code}: ${error.message}`],
    ...fields('role', 'digest', 'etag', 'lastModified'),
    ...(settings.since === undefined ? [] : fields('change')),
    ...(patterns.length > 0 ? [...fields('matches'), ...keysOf('matches', patterns), ...fields('snippets')] : []),
    ...fields('data'),
    ...keysOf('data', Object.keys(settings.select)),
    ...fields(...(['links', 'text', 'markdown'] as const).filter((name) => settings[name])),
  ];
}

/** A list of strings has a line for each. */
function textOf(value: unknown): string {
  if (typeof value === 'string') return value;
  return Array.isArray(value) && value.every((item) => typeof item === 'string')
    ? value.join('\n')
    : JSON.stringify(value);
}

export const format: Format = {
  async write({ store, settings }, output) {
    let records = 0;
    let cut = 0;
    function cellOf(value: unknown): string | number | undefined {
      if (value === undefined || typeof value === 'number') return value;
      const text = textOf(value).replace(CONTROL_CODE, '\ufffd');
      const cell = FORMULA.test(text) ? `'${text}` : text;
      if (cell.length <= MAX_CELL_LENGTH) return cell;
      cut++;
      return `${cell.slice(0, MAX_CELL_LENGTH - 1).replace(/[\ud800-\udbff]$/, '')}…`;
    }
    // Where the list separator is a semicolon, one outside quotes would begin a cell.
    const lines = (rows: unknown[][]): string =>
      stringify(rows, { record_delimiter: 'windows', quoted_match: /[;\t\r\n]/ });

    const columns = columnsFor(settings);
    const write = output.begin();
    await write((output.isSaved ? BYTE_ORDER_MARK : '') + lines([columns.map(([name]) => cellOf(name))]));
    for await (const batch of store.records()) {
      records += batch.length;
      const parsed = batch.map(({ json }) => JSON.parse(json) as PageRecord);
      await write(lines(parsed.map((record) => columns.map(([, valueIn]) => cellOf(valueIn(record))))));
    }
    const warning =
      `Cut ${counted(cut, 'cell')} at ${formatCount(MAX_CELL_LENGTH)} characters, the most that a spreadsheet takes. ` +
      '--format jsonl cuts nothing.';
    return { what: counted(records, 'record'), warnings: cut > 0 ? [warning] : [] };
  },
};
