// Crawls one site again and again, killing the crawler with SIGKILL at seeded moments and running the same command
// after each. Every job that ends is held against the site: one record and one archived response for each URL.
import { existsSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { dragline, launch, summaryOf } from './lib/measure.js';
import { seededRandom } from './lib/random.js';
import { figure, giveUp, printHardware, printTable, readArguments } from './lib/script.js';
import { pageTree, startSite } from './lib/site.js';
import { inScratch, WORK } from './lib/work.js';

const options = readArguments(
  `Usage: node bench/soak.js [--kills 1000] [--seed 1] [--hosts 10] [--pages 500] [--within 1000] [--records-only]

  --pages N       on each host
  --within MS     each kill comes at most this long after the start, so some hit the job's creation or recovery
  --records-only  crawl without --warc`,
  { kills: 1000, seed: 1, hosts: 10, pages: 500, within: 1000, 'records-only': false },
);
const isArchived = !options['records-only'];
const random = seededRandom(options.seed);
const site = await startSite(pageTree(options.pages), { hosts: options.hosts, latencyMs: 10 });
const seeds = Array.from({ length: options.hosts }, (_, host) => site.url('/0', host));
const urls = seeds.flatMap((_, host) => Array.from({ length: options.pages }, (_, n) => site.url(`/${n}`, host)));

const totals = { kills: 0, 'kills after a request': 0, jobs: 0, URLs: 0, 'requests made again': 0 };
const faults = {};
while (totals.kills < options.kills) await inScratch((dir) => soak(join(dir, 'job')));
site.stop();
printTable(
  ['count', `seed ${options.seed}`],
  Object.entries({ ...totals, ...faults }).map(([name, count]) => [name, figure(count)]),
);
printHardware();
if (Object.values(faults).some((count) => count > 0)) process.exitCode = 1;

async function soak(dir) {
  const command = dragline('crawl', ...seeds, '--dir', dir, '--delay', 0, '--per-host', 4, '--quiet');
  if (isArchived) command.push('--warc');
  site.requests.length = 0;
  for (;;) {
    const requestsBefore = site.requests.length;
    const { child, ended } = launch(command);
    const isDoomed = totals.kills < options.kills;
    const timer = isDoomed ? setTimeout(() => child.kill('SIGKILL'), random() * options.within) : undefined;
    const { code, signal, stderr } = await ended;
    clearTimeout(timer);
    if (code === 0) break;
    if (signal !== 'SIGKILL') giveUp(`After ${totals.kills} kills: ${signal ?? code}, ${keep(dir)}\n${stderr}`);
    if (site.requests.length > requestsBefore) totals['kills after a request']++;
    if (++totals.kills % 50 === 0) console.error(`${totals.kills} kills`);
  }
  totals.jobs++;
  totals.URLs += urls.length;
  totals['requests made again'] += site.requests.filter(({ status }) => status === 200).length - urls.length;

  const { fetched, pending } = await summaryOf(dir);
  const found = {
    ...tally('records', recordedUrls(dir)),
    ...(isArchived && tally('archived responses', archivedUrls(dir))),
    'summaries with wrong counts': Number(fetched !== urls.length || pending !== 0),
  };
  for (const [name, count] of Object.entries(found)) faults[name] = (faults[name] ?? 0) + count;
  if (Object.values(found).some((count) => count > 0)) console.error(`Job ${totals.jobs} is wrong, ${keep(dir)}`);
}

function keep(dir) {
  const kept = join(WORK, `soak-failure-${Date.now()}`);
  if (existsSync(dir)) renameSync(dir, kept);
  return `kept in ${kept}`;
}

function tally(what, found) {
  const distinct = new Set(found);
  const lost = urls.filter((url) => !distinct.has(url)).length;
  return { [`${what} lost`]: lost, [`${what} repeated`]: found.length - (urls.length - lost) };
}

/** From the file itself, since `export` would hide a repeat. */
function recordedUrls(dir) {
  const lines = readFileSync(join(dir, 'pages.jsonl'), 'utf8').trimEnd().split('\n');
  return lines.map((line) => JSON.parse(line)).flatMap(({ url, status }) => (status === 200 ? url : []));
}

function archivedUrls(dir) {
  const files = readdirSync(join(dir, 'warc')).filter((name) => name.endsWith('.warc.gz'));
  return files
    .map((name) => readFileSync(join(dir, 'warc', name)))
    .flatMap((bytes) => (bytes.length > 0 ? gunzipSync(bytes).toString('latin1').split('\r\n\r\n') : []))
    .filter((head) => head.startsWith('WARC/') && /^WARC-Type: response/m.test(head))
    .map((head) => /^WARC-Target-URI: (\S+)/m.exec(head)[1])
    .filter((url) => !url.endsWith('/robots.txt'));
}
