// The one way to read a job's records: all of them in batches, or those of some requests.
import { targetOfRecord } from '../policy/candidate.js';
import type { PageNotes, PageRecord } from '../record.js';
import type { Store, StoredRecord } from '../store/store.js';
import type { OpenedJob } from './opened-job.js';

/** What tells one record from another. A URL alone means its GET. */
export type RecordKey = Pick<PageRecord, 'url' | 'method' | 'requestBody'>;

const parseRecord = ({ json }: StoredRecord): PageRecord => JSON.parse(json) as PageRecord;

/** Each URL's latest record, in commit order, as of the first batch. */
export async function* readRecords({ store }: { store: Pick<Store, 'records'> }): AsyncGenerator<PageRecord[]> {
  for await (const batch of store.records()) yield batch.map(parseRecord);
}

/** The same, but only the records that have notes, each with them. */
export async function* readNotedRecords({ store }: OpenedJob): AsyncGenerator<[PageRecord, PageNotes][]> {
  for await (const batch of store.records({ notes: true }))
    yield batch.flatMap((stored) => (stored.notes ? [[parseRecord(stored), stored.notes]] : []));
}

/** Only the records of requests that were no GET, which a URL alone does not find. The others are not even parsed. */
export async function* nonGetRecords({ store }: OpenedJob): AsyncGenerator<PageRecord[]> {
  for await (const batch of store.records()) {
    const likely = batch.filter(({ json }) => json.includes('"method"'));
    yield likely.map(parseRecord).filter(({ method }) => method !== undefined);
  }
}

/** The record that `job` has of each of these requests. */
export async function recordsIn(
  { store, settings }: OpenedJob,
  requests: readonly RecordKey[],
): Promise<(PageRecord | undefined)[]> {
  const states = await store.lookUp(requests.map((request) => targetOfRecord(request, settings.ignoreParam)));
  return states.map((state) => state?.record);
}
