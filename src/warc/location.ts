// How records, and revisit records, say where a WARC record is.
import type { PageRecord } from '../record.js';

/** Where one record is in a job's WARC files. */
export type WarcLocation = NonNullable<PageRecord['warc']>;

/** A revisit names its original by date and id, which takes an index to look up. This field of ours gives the location. */
export const ORIGINAL_FIELD = 'Dragline-Refers-To-Location';

export const locationText = ({ file, offset, length }: WarcLocation): string => `${file} ${offset} ${length}`;

/** Returns undefined unless the record is a revisit of a response in the same job. */
export function originalLocationIn(fields: Record<string, string | undefined>): WarcLocation | undefined {
  const [, file, offset, length] = /^([\w.-]+) (\d+) (\d+)$/.exec(fields[ORIGINAL_FIELD.toLowerCase()] ?? '') ?? [];
  return file === undefined ? undefined : { file, offset: Number(offset), length: Number(length) };
}
