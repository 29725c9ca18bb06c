// Memory, time and disk as the frontier grows: a small and a large job by URLs, then by hosts.
import { join } from 'node:path';
import { dragline, measure, summaryOf } from './lib/measure.js';
import { figure, giveUp, holds, printHardware, printTable, readArguments } from './lib/script.js';
import { pageWith, seedFile, startSite } from './lib/site.js';
import { diskBytes, inScratch } from './lib/work.js';

const options = readArguments(
  `Usage: node bench/scale.js [urls] [hosts] [--urls 10000000] [--hosts 500000] [--scattered]

Each size is that of the large job; the small one is a tenth of it. A page's links lie in one folder, chosen at random.
With --scattered each link has a place of its own in the seen set, which is the store's worst case.`,
  { urls: 10_000_000, hosts: 500_000, scattered: false },
);

const LINKS_PER_PAGE = 1000;
const LINKING_HOSTS = 100;
const HOSTS_PER_FETCHED_PAGE = 20;
const MEMORY_LIMIT_MB = 300;
/** Caches fill up to their limits, so flat allows for that much growth. */
const FLAT_RATIO = 1.5;

const shuffled = (n) => (Math.imul(n + 1, 0x9e3779b1) >>> 0).toString(36);
const jobs = [];
const verdicts = [];
const verdict = (target, measured, isMet) => verdicts.push([target, measured, holds(isMet)]);
const crawl = (dir, seeds, ...args) =>
  measure(dragline('crawl', '--seeds', seeds, '--dir', dir, '--delay', 0, '--quiet', ...args));

if (options.names.some((name) => name !== 'urls' && name !== 'hosts')) giveUp('The parts are urls and hosts.');
for (const [name, build] of Object.entries({ urls: queueUrls, hosts: queueHosts })) {
  if (options.names.length > 0 && !options.names.includes(name)) continue;
  const small = await inScratch((dir) => build(dir, Math.ceil(options[name] / 10), false));
  const large = await inScratch((dir) => build(dir, options[name], true));
  const [from, to] = [small.peakAnonymousMb, large.peakAnonymousMb];
  const noun = name === 'urls' ? 'URLs' : name;
  verdict(`anonymous memory under ${MEMORY_LIMIT_MB} MB, by ${noun}`, `${figure(to)} MB`, to < MEMORY_LIMIT_MB);
  const growth = `${figure(to / from, 2)} times`;
  verdict(`ten times the ${noun} take at most ${FLAT_RATIO} times the memory`, growth, to / from <= FLAT_RATIO);
  const ratio = large.wallMs / small.wallMs;
  verdict(`ten times the ${noun} take at most 15 times as long`, `${figure(ratio, 1)} times`, ratio <= 15);
}
printTable(['job', 'pending', 'seconds', 'queued/s', 'anonymous MB', 'disk bytes a URL'], jobs);
printTable(['target', 'measured', 'holds'], verdicts);
printHardware();

/** Checks that the job is as large as it should be, and lists it. */
async function account(title, dir, result, expected) {
  const { fetched, pending } = await summaryOf(dir);
  if (fetched !== expected.fetched || pending !== expected.pending)
    giveUp(`${title}: ${fetched} fetched and ${pending} pending, not ${expected.fetched} and ${expected.pending}.`);
  const bytesPerUrl = diskBytes(dir) / pending;
  const seconds = result.wallMs / 1000;
  const rates = [figure(seconds, 1), figure(pending / seconds)];
  jobs.push([title, figure(pending), ...rates, figure(result.peakAnonymousMb), figure(bytesPerUrl)]);
  return bytesPerUrl;
}

/** Folders and names come in no order, since URLs that arrive in key order flatter a B-tree. */
async function queueUrls(scratch, count, isLarge) {
  let made = 0;
  const newUrl = () => {
    const folder = options.scattered ? shuffled(made).slice(-2) : shuffled(Math.floor(made / LINKS_PER_PAGE));
    return site.url(`/catalogue/${folder}/item-${shuffled(made)}.html`, made++ % LINKING_HOSTS);
  };
  const site = await startSite(() => pageWith(Array.from({ length: LINKS_PER_PAGE }, newUrl)), {
    hosts: LINKING_HOSTS,
  });
  const seeds = Array.from({ length: LINKING_HOSTS }, (_, host) => site.url('/', host));
  const pages = Math.ceil(count / LINKS_PER_PAGE);
  const dir = join(scratch, 'job');
  const result = await crawl(dir, seedFile(scratch, seeds), '--max-pages', pages);
  const pending = pages * LINKS_PER_PAGE + LINKING_HOSTS - pages;
  const bytesPerUrl = await account(`${figure(count)} URLs`, dir, result, { fetched: pages, pending });
  if (isLarge) {
    verdict('at most 300 bytes of disk a queued URL', figure(bytesPerUrl), bytesPerUrl <= 300);
    await timeCommands(site, dir, pages);
  }
  site.stop();
  return result;
}

async function timeCommands(site, dir, pages) {
  const withinASecond = (what, ms) => verdict(`${what} within a second`, `${figure(ms)} ms`, ms <= 1000);
  withinASecond('`status`', (await measure(dragline('status', dir))).wallMs);
  const listed = await measure(dragline('frontier', 'ls', dir, '--limit', 10, '--json'));
  if (listed.stdout.trim().split('\n').length !== 10) giveUp(`frontier ls --limit 10 gave:\n${listed.stdout}`);
  withinASecond('`frontier ls --limit 10`', listed.wallMs);
  const before = site.requests.length;
  const { startedAt } = await measure(dragline('resume', dir, '--max-pages', pages + 1, '--quiet'));
  withinASecond('the first request after `resume`', (site.requests[before]?.at ?? Infinity) - startedAt);
}

/** One listener stands in for all the hosts, as their proxy. */
async function queueHosts(scratch, count) {
  const site = await startSite(() => pageWith([]));
  const seeds = Array.from({ length: count }, (_, host) => site.url('/', host));
  const fetched = Math.ceil(count / HOSTS_PER_FETCHED_PAGE);
  const dir = join(scratch, 'job');
  const result = await crawl(dir, seedFile(scratch, seeds), '--max-pages', fetched, '--proxy', site.url(''));
  await account(`${figure(count)} hosts`, dir, result, { fetched, pending: count - fetched });
  site.stop();
  return result;
}
