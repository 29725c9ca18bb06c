// A row for each record, with a column for each field that the job's options can give.
import { counted } from '../../../base/units.js';
import type { Settings } from '../../../options/settings.js';
import { columnFields } from '../../../kept.js';
import type { FieldName, PageRecord } from '../../../record.js';
import { CsvWriter } from '../../csv-writer.js';
import { HOST_COLUMNS, hostRows } from '../../gaps/hosts.js';
import { chosenRecords } from '../chosen-records.js';
import type { Exported, Format, Output } from '../format.js';
import { writeRows } from './csv-rows.js';

type Column<Row = PageRecord> = [name: string, valueIn: (row: Row) => unknown];

const ownValue = (object: unknown, key: string): unknown =>
  Object.hasOwn(object ?? {}, key) ? (object as Record<string, unknown>)[key] : undefined;

/** The counts of `find` and the values of `select` also get a column each. */
function columnsOf(field: FieldName, { find, select }: Settings): Column[] {
  if (field === 'error') return [['error', ({ error }) => error && `${error.code}: ${error.message}`]];
  const keys = field === 'matches' ? find : field === 'data' ? Object.keys(select) : [];
  return [
    [field, (record) => record[field]],
    ...keys.map((key): Column => [`${field}.${key}`, (record) => ownValue(record[field], key)]),
  ];
}

async function writeTable<Row>(
  batches: AsyncIterable<Row[]>,
  columns: Column<Row>[],
  noun: string,
  output: Output,
): Promise<Exported> {
  const csv = new CsvWriter();
  const write = output.begin();
  const names = columns.map(([name]) => name);
  await write(csv.header(names, output.isSaved));
  let count = 0;
  for await (const batch of batches) {
    count += batch.length;
    await write(csv.lines(batch.map((row) => columns.map(([, valueIn]) => valueIn(row)))));
  }
  return { what: counted(count, noun), warnings: csv.warnings, onlyHeaderLines: count === 0 ? 1 : undefined };
}

export const format: Format = {
  async write(job, output) {
    if (output.hosts) {
      const columns = HOST_COLUMNS.map((name): Column<unknown> => [name, (row) => ownValue(row, name)]);
      return writeTable<unknown>(hostRows(job), columns, 'host', output);
    }
    const { batches, warnings } = await chosenRecords(job, output);
    const columns = columnFields(job.settings).flatMap((field) => columnsOf(field, job.settings));
    const exported = await (output.rows ? writeRows(batches, output) : writeTable(batches, columns, 'record', output));
    return { ...exported, warnings: [...warnings, ...exported.warnings] };
  },
};
