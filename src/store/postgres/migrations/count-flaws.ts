// Older formats did not count their records' flaws. The server groups the records by what decides a flaw.
import type { PageRecord } from '../../../record.js';
import { countFlaw } from '../../rules/flaws.js';
import type { Sql } from '../connection.js';
import { parseTotals } from '../job-row.js';

const ALIKE_RECORDS = `
  select count(*)::integer as count, json_strip_nulls(json_build_object(
    'outcome', outcome, 'role', role, 'status', status, 'contentType', pdf, 'truncated', cut, 'error', json_build_object('code', code))) as record
  from (select f.outcome, f.role, f.status, f.error->>'code' as code,
          case when f."contentType" = 'application/pdf' then f."contentType" end as pdf,
          case when f.truncated is not null then array[]::text[] end as cut
        from dragline.urls u join dragline.records r on r.job = u.job and r.id = u.record,
          json_to_record(r.record) f (outcome text, role text, status integer, "contentType" text, truncated json, error json)
        where u.job = $1 and u.state <> 'pending') fields
  group by outcome, role, status, pdf, cut, code`;

/** The totals are the sum of the job's part and each worker's, so the job's part takes the new counts whole. */
export async function countSharedFlaws(sql: Sql): Promise<void> {
  for (const job of await sql<{ id: number; totals: string | null }>('select id, totals from dragline.jobs')) {
    const totals = parseTotals(job.totals);
    for (const { record, count } of await sql<{ record: PageRecord; count: number }>(ALIKE_RECORDS, [job.id]))
      countFlaw(totals.counts, record, count);
    await sql('update dragline.jobs set totals = $2 where id = $1', [job.id, JSON.stringify(totals)]);
  }
}
