// Many hosts, each with a delay: how near the crawl comes to the least time that politeness allows, and whether the
// servers really saw that delay. A host's robots.txt is its first request, so each of its pages waits for one delay.
import { join } from 'node:path';
import { dragline, measure } from './lib/measure.js';
import { figure, giveUp, holds, printHardware, printTable, readArguments } from './lib/script.js';
import { pageTree, seedFile, startSite } from './lib/site.js';
import { inScratch } from './lib/work.js';

const { hosts, pages, delay } = readArguments(
  'Usage: node bench/polite.js [--hosts 1000] [--pages 20 (on each host)] [--delay 1000 (ms)]',
  { hosts: 1000, pages: 20, delay: 1000 },
);
/** The server notes a request when its event loop gets to it, so the gaps that it sees vary by some milliseconds. */
const LEAST_GAP_SHARE = 0.9;

const site = await startSite(pageTree(pages), { hosts });
const seeds = Array.from({ length: hosts }, (_, host) => site.url('/0', host));
const { wallMs, cpuMs, peakMb } = await inScratch((dir) => {
  const args = ['--seeds', seedFile(dir, seeds), '--dir', join(dir, 'job'), '--delay', `${delay}ms`, '--quiet'];
  return measure(dragline('crawl', ...args));
});
const requests = site.stop();
const distinct = new Set(requests.map(({ host, path }) => host + path)).size;
const expected = hosts * (pages + 1);
if (distinct !== expected || requests.length !== expected)
  giveUp(`The servers saw ${requests.length} requests for ${distinct} URLs, not one each for ${expected}.`);

const lastAt = new Map();
let leastGapMs = Infinity;
for (const { host, at } of requests) {
  leastGapMs = Math.min(leastGapMs, at - (lastAt.get(host) ?? -Infinity));
  lastAt.set(host, at);
}

const leastMs = pages * delay;
const ratio = wallMs / leastMs;
console.log(`${figure(hosts)} hosts of ${pages} pages, ${figure(delay)} ms apart:`);
console.log(`${figure(wallMs / 1000, 1)} s, ${figure(cpuMs / 1000, 1)} s of CPU, ${figure(peakMb)} MB.\n`);
printTable(
  ['target', 'measured', 'holds'],
  [
    [
      `within 1.15 times the least time, ${figure(leastMs / 1000, 1)} s`,
      `${figure(ratio, 3)} times`,
      holds(ratio <= 1.15),
    ],
    [
      `no host sees a gap under ${figure(delay * LEAST_GAP_SHARE)} ms`,
      `${figure(leastGapMs)} ms at the least`,
      holds(leastGapMs >= delay * LEAST_GAP_SHARE),
    ],
  ],
);
printHardware();
