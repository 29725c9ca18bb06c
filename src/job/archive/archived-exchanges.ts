// Lists every exchange in a job's archive, including those that have no record: robots.txt and rendered pages' requests.
import type { WarcLocation } from '../../warc/location.js';
import { WarcFile, type WarcHead } from '../../warc/reader.js';
import type { OpenedJob } from '../opened-job.js';
import { heldArchives } from './held-archives.js';

export interface ArchivedExchange {
  url: string;
  method: string;
  requestBody: Buffer | undefined;
  /** The head of the response or revisit record. */
  head: WarcHead;
  location: WarcLocation;
}

/** Yields the committed exchanges in the files that this directory holds, oldest first. */
export async function* exchangesIn(job: OpenedJob): AsyncGenerator<ArchivedExchange> {
  const { here } = await heldArchives(job);
  for (const { file, path, committedBytes } of here) {
    const warc = new WarcFile(path);
    try {
      for await (const { request, head, offset, length } of warc.exchanges(committedBytes)) {
        const { url, method, body } = request;
        yield { url, method, requestBody: body, head, location: { file, offset, length } };
      }
    } finally {
      warc.close();
    }
  }
}
