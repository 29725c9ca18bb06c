// The thread that reading-threads.ts starts. It answers each batch of pages, in order, with their readings.
import { parentPort, workerData } from 'node:worker_threads';
import { serve } from '../../side-thread.js';
import { LinkNumberer } from './link-table.js';
import { PageReader } from '../reader.js';
import type { SentReading, SentSource } from './reading-threads.js';
import type { ReadSettings, Reading } from '../reading.js';

const reader = await PageReader.create(workerData as ReadSettings);
const numberer = new LinkNumberer();

const toSend = (reading: Reading): SentReading => ({
  ...reading,
  links: numberer.number(reading.links) ?? reading.links,
});

serve(parentPort!, (sources, bodies) => ({
  answer: (sources as SentSource[]).map(([url, contentType, refresh, robotsTag], n) => {
    const headers = { 'content-type': contentType, refresh, 'x-robots-tag': robotsTag };
    return toSend(reader.read({ url, headers, body: bodies[n]! }));
  }),
}));
