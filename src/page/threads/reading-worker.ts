// A thread that reads pages. It answers each batch of them, in order, with their readings.
import { parentPort, workerData } from 'node:worker_threads';
import { serve } from '../../base/thread-messages.js';
import { PageReader } from '../reader.js';
import type { Reading } from '../reading.js';
import { type ReadingWorkerData, type SentHead, receivedSource } from './reading-work.js';

const { settings, formats } = workerData as ReadingWorkerData;
let reader = await PageReader.create(settings, formats);

await serve(parentPort!, async (heads, bodies) => {
  const readings: Reading[] = [];
  for (const [n, head] of (heads as SentHead[]).entries()) {
    const reading = reader.read(receivedSource(head, bodies[n]!));
    readings.push(reading);
    // A reader that failed may have been left in a bad state, as PDFium is once it has run out of memory.
    if (reading.unreadable !== undefined) reader = await PageReader.create(settings, formats);
  }
  return { answer: readings };
});
