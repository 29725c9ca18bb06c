// A thread of the pool for costly reading. Each task is a batch of pages, which it answers in order.
import { Tinypool } from 'tinypool';
import { splitPieces } from '../../base/side-thread.js';
import { PageReader } from '../reader.js';
import type { ReadSettings, Reading } from '../reading.js';
import type { PoolTask } from './reading-pool.js';
import { receivedSource } from './sent-source.js';

const settings = Tinypool.workerData as ReadSettings;
let reader = await PageReader.create(settings);

export default async function readBatch({ heads, buffer, lengths }: PoolTask): Promise<Reading[]> {
  const readings: Reading[] = [];
  for (const [n, body] of splitPieces(buffer, lengths).entries()) {
    const reading = reader.read(receivedSource(heads[n]!, body));
    readings.push(reading);
    // A reader that failed may have been left in a bad state, as PDFium is once it has run out of memory.
    if (reading.unreadable !== undefined) reader = await PageReader.create(settings);
  }
  return readings;
}
