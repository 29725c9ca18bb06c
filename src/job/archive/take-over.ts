// Copies into a job the bodies that its records have left in earlier jobs. The copies are synced before the index that
// names them is replaced, so a kill leaves all of them taken over or none.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { AppendFile, replaceFile } from '../../base/append-file.js';
import { DraglineError } from '../../base/errors.js';
import type { PageRecord } from '../../record.js';
import { INHERITED } from '../../base/job-files.js';
import { warcinfoMember } from '../../warc/format.js';
import type { WarcLocation } from '../../warc/location.js';
import type { OpenedJob } from '../opened-job.js';
import { ArchiveChain, type FoundRecord } from './archive-chain.js';
import { indexLineOf } from './taken-bodies.js';

const WRITE_BYTES = 1024 * 1024;

/** A body that is lost already must not keep old rounds on the disk for ever. Whoever reads it is told. */
function unlessLost(error: unknown): undefined {
  if (error instanceof DraglineError && error.kind === 'damaged') return undefined;
  throw error;
}

/** Yields each WARC record that is in an earlier job, with the location that leads to it. */
async function* leftBehind(
  chain: ArchiveChain,
  records: AsyncIterable<PageRecord[]>,
): AsyncGenerator<[WarcLocation, FoundRecord]> {
  for await (const batch of records) {
    for (const record of batch) {
      const { warc, renderedWarc } = record;
      const response = warc && (await chain.findResponse(record).catch(unlessLost));
      if (response?.jobsBack) yield [warc!, response];
      const rendered = renderedWarc && (await chain.find(renderedWarc, record.url).catch(unlessLost));
      if (rendered?.jobsBack) yield [renderedWarc!, rendered];
    }
  }
}

export async function takeOverBodies(
  job: OpenedJob,
  records: AsyncIterable<PageRecord[]>,
  stop?: AbortSignal,
): Promise<void> {
  const chain = new ArchiveChain(job);
  const wanted = leftBehind(chain, records);
  const indexPath = join(job.dir!, INHERITED.index);
  let bodies: AppendFile | undefined;
  try {
    let next = await wanted.next();
    if (next.done) return;
    const file = (bodies = await AppendFile.open(
      join(job.dir!, INHERITED.bodies),
      (await chain.takenBodies())?.committedBytes ?? 0,
    ));
    if (file.length === 0) await file.append(warcinfoMember(INHERITED.bodies));
    await replaceFile(indexPath, async (index) => {
      if (existsSync(indexPath)) writeFileSync(index, readFileSync(indexPath));
      const unwritten: Buffer[] = [];
      let end = file.length;
      for (; !next.done; next = await wanted.next()) {
        const [named, { file: source, location }] = next.value;
        writeFileSync(index, indexLineOf(named, end, location.length));
        for await (const piece of source.pieces(location.offset, location.offset + location.length)) {
          stop?.throwIfAborted();
          unwritten.push(piece);
          end += piece.length;
          if (end - file.length >= WRITE_BYTES) await file.append(Buffer.concat(unwritten.splice(0)));
        }
      }
      await file.append(Buffer.concat(unwritten));
      await file.sync();
    });
  } finally {
    await wanted.return(undefined);
    await bodies?.close();
    await chain.close();
  }
}
