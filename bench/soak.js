// Crawls one site again and again, killing the crawler with SIGKILL at seeded moments and running the same command
// after each. Every job that ends is held against an unbroken crawl: its records, its archive and its summary.
import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { MIXED_FLAGS, resultOf, startMixedSite } from '../test/support/mixed-site.js';
import { dragline, launch, summaryOf } from './lib/measure.js';
import { seededRandom } from './lib/random.js';
import { figure, giveUp, printHardware, printTable, readArguments } from './lib/script.js';
import { inScratch, WORK } from './lib/work.js';

const options = readArguments(
  `Usage: node bench/soak.js [--kills 1000] [--seed 1] [--hosts 10] [--pages 300] [--within 1000] [--records-only]

  --pages N       on each host, besides redirects, assets and broken links
  --within MS     each kill comes at most this long after the start, so some hit the job's creation or recovery
  --records-only  crawl without --warc`,
  { kills: 1000, seed: 1, hosts: 10, pages: 300, within: 1000, 'records-only': false },
);
const random = seededRandom(options.seed);
const site = await startMixedSite({ hosts: options.hosts, pages: options.pages, latencyMs: 10 });

const totals = { kills: 0, 'kills after a request': 0, jobs: 0, records: 0 };
const faults = {};
const unbroken = await inScratch((dir) => crawlToTheEnd(join(dir, 'job'), 0));
while (totals.kills < options.kills) await inScratch((dir) => soak(join(dir, 'job')));
site.stop();
printTable(
  ['count', `seed ${options.seed}`],
  Object.entries({ ...totals, ...faults }).map(([name, count]) => [name, figure(count)]),
);
printHardware();
if (Object.values(faults).some((count) => count > 0)) process.exitCode = 1;

/** Kills each run until `killsWanted` have been made in all. */
async function crawlToTheEnd(dir, killsWanted) {
  const flags = [...MIXED_FLAGS, ...(options['records-only'] ? [] : ['--warc'])];
  const command = dragline('crawl', ...site.seeds, '--dir', dir, '--delay', 0, '--per-host', 4, '--quiet', ...flags);
  for (;;) {
    const requestsBefore = site.requests();
    const { child, ended } = launch(command);
    const isDoomed = totals.kills < killsWanted;
    const timer = isDoomed ? setTimeout(() => child.kill('SIGKILL'), random() * options.within) : undefined;
    const { code, signal, stderr } = await ended;
    clearTimeout(timer);
    if (code === 0) return resultOf(dir, await summaryOf(dir));
    if (signal !== 'SIGKILL') giveUp(`After ${totals.kills} kills: ${signal ?? code}, ${keep(dir)}\n${stderr}`);
    if (site.requests() > requestsBefore) totals['kills after a request']++;
    if (++totals.kills % 50 === 0) console.error(`${totals.kills} kills`);
  }
}

async function soak(dir) {
  const { records, responses, summary } = await crawlToTheEnd(dir, options.kills);
  totals.jobs++;
  totals.records += records.length;
  const found = {
    ...differences('records', records, unbroken.records),
    ...differences('archived responses', responses, unbroken.responses),
    'summaries that differ': Number(!isDeepStrictEqual(summary, unbroken.summary)),
  };
  for (const [name, count] of Object.entries(found)) faults[name] = (faults[name] ?? 0) + count;
  if (Object.values(found).some((count) => count > 0)) console.error(`Job ${totals.jobs} is wrong, ${keep(dir)}`);
}

function keep(dir) {
  const kept = join(WORK, `soak-failure-${Date.now()}`);
  if (existsSync(dir)) renameSync(dir, kept);
  return `kept in ${kept}`;
}

function differences(what, found, expected) {
  const distinct = new Set(found);
  const lost = expected.filter((line) => !distinct.has(line)).length;
  return { [`${what} lost`]: lost, [`${what} repeated or wrong`]: found.length - (expected.length - lost) };
}
