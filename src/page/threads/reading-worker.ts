// A side thread for cheap reading. It answers each batch of pages, in order, with their readings.
import { parentPort, workerData } from 'node:worker_threads';
import { serve } from '../../base/side-thread.js';
import { PageReader } from '../reader.js';
import type { ReadSettings } from '../reading.js';
import { LinkNumberer, type SentReading } from './link-table.js';
import { type SentHead, receivedSource } from './sent-source.js';

const settings = workerData as ReadSettings;
const reader = await PageReader.create(settings, 'cheap');
const numberer = new LinkNumberer(settings);

serve(parentPort!, (heads, bodies) => ({
  answer: (heads as SentHead[]).map((head, n): SentReading => {
    const reading = reader.read(receivedSource(head, bodies[n]!));
    return { ...reading, links: numberer.toSend(reading.links) };
  }),
}));
