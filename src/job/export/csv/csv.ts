// A row for each record, with a column for each field that the job's options can give.
import { counted } from '../../../base/units.js';
import type { Settings } from '../../../policy/settings.js';
import { type FieldName, type PageRecord, columnFields } from '../../../record.js';
import { CsvWriter } from '../../csv-writer.js';
import { chosenRecords } from '../chosen-records.js';
import type { Format } from '../format.js';
import { writeRows } from './csv-rows.js';

type Column = [name: string, valueIn: (record: PageRecord) => unknown];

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

export const format: Format = {
  async write(job, output) {
    const { settings } = job;
    const { batches, warnings } = await chosenRecords(job, output);
    if (output.rows) {
      const exported = await writeRows(batches, output);
      return { ...exported, warnings: [...warnings, ...exported.warnings] };
    }
    const columns = columnFields(settings).flatMap((field) => columnsOf(field, settings));
    const csv = new CsvWriter();
    const write = output.begin();
    await write(
      csv.header(
        columns.map(([name]) => name),
        output.isSaved,
      ),
    );
    let records = 0;
    for await (const batch of batches) {
      records += batch.length;
      await write(csv.lines(batch.map((record) => columns.map(([, valueIn]) => valueIn(record)))));
    }
    return { what: counted(records, 'record'), warnings: [...warnings, ...csv.warnings] };
  },
};
