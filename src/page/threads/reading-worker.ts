// A thread that reads pages. It answers each batch of them, in order, with their readings.
import { parentPort, workerData } from 'node:worker_threads';
import { serve } from '../../base/thread-messages.js';
import { PageReader } from '../reader.js';
import type { Reading } from '../reading.js';
import { type ReadingWorkerData, type SentHead, readingToSend, receivedSource } from './reading-work.js';

const { settings, formats } = workerData as ReadingWorkerData;
const reader = await PageReader.create(settings, formats);

await serve(parentPort!, async (heads, bodies) => {
  const readings: Reading[] = [];
  for (const [n, head] of (heads as SentHead[]).entries()) {
    const source = receivedSource(head, bodies[n]!);
    readings.push(formats === 'all' ? await reader.readAny(source) : reader.read(source));
  }
  return { answer: readings.map(readingToSend) };
});
