// A thread of the pool for costly reading. Each task is a batch of pages, which it answers in order.
import { Tinypool } from 'tinypool';
import { splitPieces } from '../../side-thread.js';
import { PageReader } from '../reader.js';
import type { ReadSettings, Reading } from '../reading.js';
import type { PoolTask } from './reading-pool.js';
import { receivedSource } from './sent-source.js';

const reader = await PageReader.create(Tinypool.workerData as ReadSettings);

export default function readBatch({ heads, buffer, lengths }: PoolTask): Reading[] {
  return splitPieces(buffer, lengths).map((body, n) => reader.read(receivedSource(heads[n]!, body)));
}
