// Crawls one site again and again, killing the crawler with SIGKILL at seeded moments and running the same command
// after each. Every job that ends is held against an unbroken crawl: its records, its archive and its summary.
// How many of a calendar's empty days are fetched depends on timing. Each of its events must be, and none of its URLs twice.
import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { MIXED_FLAGS, resultOf, startMixedSite } from '../test/support/mixed-site.js';
import { dragline, launch, summaryOf } from './lib/measure.js';
import { seededRandom } from './lib/random.js';
import { figure, giveUp, printHardware, printTable, readArguments } from './lib/script.js';
import { Walls, startShellsAndCalendar } from './lib/soak-sites.js';
import { inScratch, WORK } from './lib/work.js';

const options = readArguments(
  `Usage: node bench/soak.js [--kills 1000] [--seed 1] [--hosts 10] [--pages 300] [--within 3000] [options]

  --pages N       on each host, besides redirects, assets and broken links
  --within MS     each kill comes at most this long after the start, so some hit the job's creation or recovery
  --shells N      pages that need Chromium (20)
  --no-shells     leave those out
  --records-only  crawl without --warc`,
  { kills: 1000, seed: 1, hosts: 10, pages: 300, within: 3000, shells: 20, 'no-shells': false, 'records-only': false },
);
/** Of the hosts, in a run that is to be killed. */
const WALLED_SHARE = 0.3;

const random = seededRandom(options.seed);
const walls = new Walls();
const { hosts, pages } = options;
const shells = options['no-shells'] ? 0 : options.shells;
const site = await startMixedSite({ hosts, pages, latencyMs: 10, instead: (request) => walls.replyTo(request) });
const others = await startShellsAndCalendar(shells);
const requests = () => site.requests() + others.requests();

const totals = { kills: 0, 'kills after a request': 0, jobs: 0, records: 0 };
const faults = {};
const unbroken = await inScratch((dir) => crawlToTheEnd(join(dir, 'job'), 0));
const rendered = unbroken.records.filter((line) => JSON.parse(line).rendered).length;
if (rendered !== shells)
  giveUp(`${rendered} of ${shells} shells were rendered. Install Chromium, or give --no-shells.`);
while (totals.kills < options.kills) await inScratch((dir) => soak(join(dir, 'job')));
site.stop();
others.stop();
printTable(
  ['count', `seed ${options.seed}`],
  Object.entries({ ...totals, walls: walls.raised, ...faults }).map(([name, count]) => [name, figure(count)]),
);
printHardware();
if (Object.values(faults).some((count) => count > 0)) process.exitCode = 1;

/** Kills each run until `killsWanted` have been made in all. */
async function crawlToTheEnd(dir, killsWanted) {
  const flags = [...MIXED_FLAGS, '--max-delay', '20ms', ...(options['records-only'] ? [] : ['--warc'])];
  const command = dragline(
    'crawl',
    ...site.seeds,
    ...others.seeds,
    '--dir',
    dir,
    '--delay',
    0,
    '--per-host',
    4,
    '--quiet',
    ...flags,
  );
  for (;;) {
    const requestsBefore = requests();
    const isDoomed = totals.kills < killsWanted;
    walls.plan(site.seeds, isDoomed ? WALLED_SHARE : 0, pages / 3, random);
    const { child, ended } = launch(command);
    const timer = isDoomed ? setTimeout(() => child.kill('SIGKILL'), random() * options.within) : undefined;
    const { code, signal, stderr } = await ended;
    clearTimeout(timer);
    if (code === 0) return withCalendarApart(resultOf(dir, await summaryOf(dir)));
    // A run that has parked a host ends with 1.
    if (code === 1 && walls.isAnyUp) continue;
    if (signal !== 'SIGKILL') giveUp(`After ${totals.kills} kills: ${signal ?? code}, ${keep(dir)}\n${stderr}`);
    if (requests() > requestsBefore) totals['kills after a request']++;
    if (++totals.kills % 50 === 0) console.error(`${totals.kills} kills`);
  }
}

/** The summary is left with only the counts that the calendar's days do not change, and with `fetched` less its pages. */
function withCalendarApart({ records, responses, summary }) {
  const urlOf = (line) => JSON.parse(line).url;
  const calendar = records.map(urlOf).filter((url) => url.startsWith(others.calendar));
  const { state, fetched, failed, blocked, pending, problems, retries, matches, statuses } = summary;
  const counts = { state, failed, blocked, pending, problems, retries, matches };
  return {
    calendar,
    records: records.filter((line) => !urlOf(line).startsWith(others.calendar)),
    responses: responses.filter((line) => !line.startsWith(others.calendar)),
    summary: { ...counts, fetched: fetched - calendar.length, ...statuses, 200: statuses[200] - calendar.length },
  };
}

async function soak(dir) {
  const { records, responses, summary, calendar } = await crawlToTheEnd(dir, options.kills);
  totals.jobs++;
  totals.records += records.length + calendar.length;
  const found = {
    ...differences('records', records, unbroken.records),
    ...differences('archived responses', responses, unbroken.responses),
    'events lost': others.events - new Set(calendar.filter((url) => url.includes('/event?'))).size,
    "calendar's pages repeated": calendar.length - new Set(calendar).size,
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
