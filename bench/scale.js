// What a URL costs in time, memory and disk as the frontier grows, on a site whose links are scattered.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { articleAt, linksOfArticle, pathOfArticle } from './lib/encyclopedia.js';
import { dragline, measure, summaryOf } from './lib/measure.js';
import { figure, giveUp, holds, printHardware, printTable, readArguments } from './lib/script.js';
import { pageWith, seedFile, startSite } from './lib/site.js';
import { diskBytes, inScratch } from './lib/work.js';

const options = readArguments(
  `Usage: node bench/scale.js [PART…] [--pages 5000] [--urls 3000000] [--seeds 500000] [--hosts 100000]

pages   crawls that many pages of an encyclopedia, without and with --max-depth
urls    drives the store directly until it knows that many URLs, and a thirtieth as many; then times some commands
depth   drives the store directly to a third of --urls under --max-depth, which keeps every page's links
seeds   reads that many seeds in no order
broad   drives the store directly, with a third of --urls spread over that many hosts
hosts   starts a crawl on that many hosts, and on a tenth as many`,
  { pages: 5000, urls: 3_000_000, seeds: 500_000, hosts: 100_000 },
);

const FILL_STORE = fileURLToPath(new URL('lib/fill-store.js', import.meta.url));
const ARTICLES = 20_000_000;
const HOSTS_PER_FETCHED_PAGE = 20;
const TARGETS = { writtenBytes: 800, diskBytes: 220, diskBytesWithDepth: 260, pageMs: 2.5, memoryMb: 350, growth: 1.5 };
const PARTS = {
  pages: crawlPages,
  urls: growStore,
  depth: keepLinks,
  seeds: readSeeds,
  broad: spreadOverHosts,
  hosts: crawlHosts,
};

const jobs = [];
const verdicts = [];
const atMost = (what, measured, limit, decimals = 0) =>
  verdicts.push([what, limit, figure(measured, decimals), holds(measured <= limit)]);
const crawl = (dir, ...args) => dragline('crawl', '--dir', dir, '--delay', 0, '--quiet', ...args);

/** By this process and its children that have ended. */
const bytesWritten = () => Number(/^write_bytes: (\d+)/m.exec(readFileSync('/proc/self/io', 'utf8'))[1]);

if (options.names.some((name) => !Object.hasOwn(PARTS, name)))
  giveUp(`The parts are ${Object.keys(PARTS).join(', ')}.`);
for (const [name, part] of Object.entries(PARTS)) {
  if (options.names.length === 0 || options.names.includes(name)) await inScratch(part);
}
printTable(['job', 'URLs', 'seconds', 'CPU µs a URL', 'bytes written a URL', 'disk a URL', 'anonymous MB'], jobs);
printTable(['target', 'at most', 'measured', 'holds'], verdicts);
printHardware();

/** Runs a command that builds the job in `dir`, and lists its cost. `count` gives the URLs that the job knows. */
async function measureJob(title, dir, command, count = ({ fetched, pending }) => fetched + pending) {
  const before = bytesWritten();
  const result = await measure(command);
  const written = bytesWritten() - before;
  const summary = await summaryOf(dir);
  const urls = count(summary);
  // A driver of the store reports the store's own share of its time.
  const driven = result.stdout === '' ? undefined : JSON.parse(result.stdout);
  const cost = {
    cpuUs: (driven?.cpuUs ?? result.cpuMs * 1000) / urls,
    written: written / urls,
    disk: diskBytes(dir) / urls,
    memoryMb: result.peakAnonymousMb,
  };
  const figures = [figure(cost.cpuUs, 1), figure(cost.written), figure(cost.disk), figure(cost.memoryMb)];
  jobs.push([title, figure(urls), figure(result.wallMs / 1000, 1), ...figures]);
  return { ...cost, cpuMs: result.cpuMs, summary, driven };
}

/** `named` holds the articles that the pages served so far link to. */
async function startEncyclopedia() {
  const named = new Set([0]);
  const site = await startSite(({ path }) => {
    const links = linksOfArticle(articleAt(path), ARTICLES);
    for (const article of links) named.add(article);
    return pageWith(links.map(pathOfArticle));
  });
  return { ...site, named, seed: site.url(pathOfArticle(0)) };
}

async function crawlPages(scratch) {
  for (const limit of [[], ['--max-depth', 2]]) {
    const site = await startEncyclopedia();
    const title = [`${figure(options.pages)} pages`, ...limit].join(' ');
    const dir = join(scratch, `job${limit.length}`);
    const command = crawl(dir, site.seed, '--max-pages', options.pages, ...limit);
    const { written, disk, cpuMs, summary } = await measureJob(title, dir, command, () => site.named.size);
    site.stop();
    const hasLimit = limit.length > 0;
    if (!hasLimit && summary.fetched + summary.pending !== site.named.size) giveUp(`${title}: URLs were lost.`);
    atMost(`${title}: bytes written a URL`, written, TARGETS.writtenBytes);
    atMost(`${title}: disk a URL`, disk, hasLimit ? TARGETS.diskBytesWithDepth : TARGETS.diskBytes);
    if (!hasLimit) atMost(`${title}: CPU ms a page`, cpuMs / summary.fetched, TARGETS.pageMs, 2);
  }
}

/** The command begins the job, so that it can also go on with it. */
async function fillJob(title, dir, site, urls, hosts, flags = []) {
  await measure(crawl(dir, site.seed, '--max-pages', 1, ...flags));
  return measureJob(title, dir, [process.execPath, FILL_STORE, dir, urls, hosts, new URL(site.seed).port]);
}

async function growStore(scratch) {
  const site = await startEncyclopedia();
  const dir = join(scratch, 'large');
  const small = await fillJob('the store alone', join(scratch, 'small'), site, Math.ceil(options.urls / 30), 1);
  const large = await fillJob('the store alone', dir, site, options.urls, 1);
  const title = `${figure(options.urls)} URLs`;
  atMost(`${title}: bytes written a URL`, large.written, TARGETS.writtenBytes);
  atMost(`${title}: disk a URL`, large.disk, TARGETS.diskBytes);
  atMost(`${title}: CPU a URL, against a thirtieth as many`, large.cpuUs / small.cpuUs, TARGETS.growth, 2);
  atMost(`${title}: anonymous MB`, large.memoryMb, TARGETS.memoryMb);
  atMost(`${title}: the longest commit, ms`, large.driven.longestCommitMs, 1000);
  await timeCommands(title, site, dir, large.summary.fetched);
  site.stop();
}

async function timeCommands(title, site, dir, fetched) {
  const withinASecond = (what, ms) => atMost(`${title}: ${what}, ms`, ms, 1000);
  withinASecond('`status`', (await measure(dragline('status', dir))).wallMs);
  const listed = await measure(dragline('frontier', 'ls', dir, '--limit', 10, '--json'));
  const lines = listed.stdout.trim().split('\n');
  if (lines.length !== 10) giveUp(`frontier ls --limit 10 gave:\n${listed.stdout}`);
  withinASecond('`frontier ls --limit 10`', listed.wallMs);
  const why = await measure(dragline('why', JSON.parse(lines[9]).url, dir, '--json'));
  if (JSON.parse(why.stdout).state !== 'pending') giveUp(`why gave:\n${why.stdout}`);
  withinASecond('`why`', why.wallMs);
  const before = site.requests.length;
  const { startedAt } = await measure(dragline('resume', dir, '--max-pages', fetched + 1, '--quiet'));
  withinASecond('the first request after `resume`', (site.requests[before]?.at ?? Infinity) - startedAt);
}

async function keepLinks(scratch) {
  const site = await startEncyclopedia();
  const title = 'the store alone, --max-depth 99';
  const urls = Math.ceil(options.urls / 3);
  const { written, disk } = await fillJob(title, join(scratch, 'job'), site, urls, 1, ['--max-depth', 99]);
  site.stop();
  atMost(`${title}: bytes written a URL`, written, TARGETS.writtenBytes);
  atMost(`${title}: disk a URL`, disk, TARGETS.diskBytesWithDepth);
}

async function spreadOverHosts(scratch) {
  const site = await startEncyclopedia();
  const title = `the store alone, ${figure(options.hosts)} hosts`;
  await fillJob(title, join(scratch, 'job'), site, Math.ceil(options.urls / 3), options.hosts);
  site.stop();
}

async function readSeeds(scratch) {
  const site = await startSite(() => pageWith([]));
  const seeds = Array.from({ length: options.seeds }, (_, article) => site.url(pathOfArticle(article)));
  const dir = join(scratch, 'job');
  const command = crawl(dir, '--seeds', seedFile(scratch, seeds), '--max-pages', 1);
  const { written, disk, summary } = await measureJob('seeds in no order', dir, command);
  site.stop();
  if (summary.fetched + summary.pending !== seeds.length) giveUp('Seeds were lost.');
  atMost(`${figure(seeds.length)} seeds: bytes written a URL`, written, TARGETS.writtenBytes);
  atMost(`${figure(seeds.length)} seeds: disk a URL`, disk, TARGETS.diskBytes);
}

/** One listener stands in for all the hosts, as their proxy. */
async function crawlHosts(scratch) {
  const site = await startSite(() => pageWith([]));
  const memoryMb = [];
  for (const count of [Math.ceil(options.hosts / 10), options.hosts]) {
    const seeds = Array.from({ length: count }, (_, host) => site.url('/', host));
    const pages = Math.ceil(count / HOSTS_PER_FETCHED_PAGE);
    const dir = join(scratch, `job${count}`);
    const command = crawl(dir, '--seeds', seedFile(scratch, seeds), '--max-pages', pages, '--proxy', site.url(''));
    const job = await measureJob('one seed on each host', dir, command);
    if (job.summary.fetched !== pages || job.summary.pending !== count - pages) giveUp('Hosts were lost.');
    memoryMb.push(job.memoryMb);
  }
  site.stop();
  atMost(`${figure(options.hosts)} hosts: anonymous MB`, memoryMb[1], TARGETS.memoryMb);
  atMost('memory, against a tenth as many hosts', memoryMb[1] / memoryMb[0], TARGETS.growth, 2);
}
