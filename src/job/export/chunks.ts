// The chunks of every page, as JSON Lines. With `--changed` it gives the difference from the round before, so that
// whoever applies it to that round's chunks has this round's.
import { DiskMap } from '../../base/disk-map.js';
import { counted } from '../../base/units.js';
import { chunksOf } from '../chunks/chunks.js';
import { DistinctPages } from '../distinct/distinct-pages.js';
import type { OpenedJob } from '../opened-job.js';
import { requireJobBefore } from '../rounds.js';
import type { Format, Output } from './format.js';
import { withCodesEscaped } from './jsonl.js';

const linesOf = (rows: object[]): string => withCodesEscaped(rows.map((row) => `${JSON.stringify(row)}\n`).join(''));

async function addEarlierIds(ids: DiskMap<string>, job: OpenedJob, { all, chunkSize }: Output): Promise<void> {
  const before = await requireJobBefore(job);
  try {
    for await (const page of new DistinctPages(before, 'markdown', all))
      for (const { id } of chunksOf(page, chunkSize)) ids.add(id, id);
  } finally {
    await before.store.close();
  }
}

export const format: Format = {
  async write(job, output) {
    const pages = new DistinctPages(job, 'markdown', output.all);
    const earlier = new DiskMap<string>();
    const kept = new DiskMap<true>();
    let [count, gone] = [0, 0];
    try {
      if (output.changed) await addEarlierIds(earlier, job, output);
      const write = output.begin();
      for await (const page of pages) {
        const chunks = chunksOf(page, output.chunkSize).filter(({ id }) => !(earlier.get(id) && kept.add(id, true)));
        count += chunks.length;
        await write(linesOf(chunks));
      }
      // A chunk that is missing here may be on a page that another worker holds.
      for (const id of pages.isWhole ? earlier.values() : []) {
        if (kept.get(id)) continue;
        gone++;
        await write(linesOf([{ id, change: 'gone' }]));
      }
    } finally {
      earlier.close();
      kept.close();
    }
    return {
      what: output.changed
        ? `${counted(count, 'new chunk')} and ${counted(gone, 'gone one')}`
        : counted(count, 'chunk'),
      onlyHeaderLines: count === 0 ? 0 : undefined,
      warnings: pages.warnings,
    };
  },
};
