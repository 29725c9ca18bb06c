import { counted } from '../../base/units.js';
import { hostRows } from '../gaps/hosts.js';
import { Rows } from '../rows.js';
import { chosenRecords } from './chosen-records.js';
import type { Format } from './format.js';

/** JSON leaves some codes raw that a terminal acts on or YAML forbids. Escaped, they parse to the same values. */
export const withCodesEscaped = (json: string): string =>
  json.replace(
    /[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]/g,
    (code) => `\\u${code.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

export const format: Format = {
  async write(job, output) {
    const { batches, warnings } = await chosenRecords(job, output);
    const write = output.begin();
    const rows = output.rows ? new Rows(batches) : undefined;
    let count = 0;
    for await (const batch of output.hosts ? hostRows(job) : (rows ?? batches)) {
      count += batch.length;
      await write(withCodesEscaped(batch.map((each) => `${JSON.stringify(each)}\n`).join('')));
    }
    return {
      what: counted(count, output.hosts ? 'host' : rows ? 'row' : 'record'),
      onlyHeaderLines: count === 0 ? 0 : undefined,
      warnings: [...warnings, ...(rows?.warnings ?? [])],
    };
  },
};
