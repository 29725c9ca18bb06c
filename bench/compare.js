// Dragline beside other crawlers. They take turns within each round, every figure is a median over the rounds, and a
// time is that of the whole process. A target is judged only if the server's log shows that all did the same work.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { printProfile } from './lib/profile.js';
import { figure, giveUp, holds, median, printHardware, printTable, readArguments } from './lib/script.js';
import { hostAddress } from './lib/site.js';
import { startupVerdicts } from './lib/startup.js';
import { inScratch, WORK } from './lib/work.js';
import { WORKLOADS } from './lib/workloads.js';
import { CRAWLERS } from './peers/crawlers.js';

const ALL_WORKLOADS = [...Object.keys(WORKLOADS), 'startup'];
const USAGE = `Usage: npm run bench -- [WORKLOAD…] [options]

Workloads: ${ALL_WORKLOADS.join(', ')} (default: all)

  --only A,B   of ${Object.keys(CRAWLERS).join(', ')}
  --rounds N   default 3
  --hosts N    instead of each workload's own number; the targets are set for that one
  --profile    run Dragline alone, once, and print where its CPU time goes
  --install    only install the peers; nothing after that needs a network`;

/** Requests besides the pages and robots.txt (broken links, downloads), as a share of the pages. */
const MAX_EXTRA_SHARE = 0.02;

const options = readArguments(USAGE, { only: '', rounds: 3, hosts: 0, profile: false, install: false });
const chosenWorkloads = chosen(options.names, ALL_WORKLOADS);
const chosenCrawlers = options.profile ? ['dragline'] : chosen(options.only.split(','), Object.keys(CRAWLERS));
const crawls = chosenWorkloads
  .filter((name) => name in WORKLOADS)
  .map((name) => ({
    ...WORKLOADS[name],
    name,
    hosts: options.hosts || WORKLOADS[name].hosts,
    crawlers: WORKLOADS[name].crawlers.filter((crawler) => chosenCrawlers.includes(crawler)),
  }))
  .filter(({ crawlers }) => crawlers.length > 0);

const versions = [...new Set(crawls.flatMap(({ crawlers }) => crawlers))].map(
  (name) => `${CRAWLERS[name].label} ${CRAWLERS[name].prepare()}`,
);
if (options.install) console.log(`Ready: ${versions.join(', ')}.`);
else if (options.profile) for (const crawl of crawls) await profile(crawl);
else await compare();

function chosen(names, known) {
  const given = names.filter(Boolean);
  const unknown = given.find((name) => !known.includes(name));
  if (unknown) giveUp(`${unknown} is not one of ${known.join(', ')}.\n\n${USAGE}`);
  return given.length > 0 ? given : known;
}

async function compare() {
  const rows = [];
  const verdicts = [];
  for (const crawl of crawls) {
    const { medians, pages, faults } = await race(crawl);
    const title = `${crawl.title} (${figure(pages)} pages, ${figure(crawl.hosts)} hosts)`;
    for (const [n, [name, { rate, range, cpuMs, peakMb, requests }]] of Object.entries(medians).entries()) {
      const ratio = medians.dragline && name !== 'dragline' ? figure(medians.dragline.rate / rate, 2) : '';
      const costs = [figure(cpuMs, 2), figure(peakMb), figure(requests)];
      rows.push([n === 0 ? title : '', CRAWLERS[name].label, figure(rate), range, ...costs, ratio]);
    }
    const judged = medians.dragline ? crawl.judge(medians) : [];
    const refused = faults.map((measured) => ({ target: 'the same work', measured, isMet: false }));
    verdicts.push(...(faults.length > 0 ? refused : judged).map((verdict) => ({ title: crawl.title, ...verdict })));
    if (faults.length > 0) process.exitCode = 1;
  }
  if (chosenWorkloads.includes('startup') && chosenCrawlers.includes('dragline'))
    verdicts.push(...(await startupVerdicts(options.rounds)));

  const header = ['workload', 'crawler', 'pages/s', 'range', 'CPU ms/page', 'peak MB', 'requests', 'Dragline ÷ it'];
  if (rows.length > 0) printTable(header, rows);
  const outcomes = verdicts.map(({ title, target, measured, isMet }) => [title, target, measured, holds(isMet)]);
  if (outcomes.length > 0) printTable(['workload', 'target', 'measured', 'holds'], outcomes);
  console.log(`Rounds: ${options.rounds}. ${versions.join(', ')}`);
  printHardware();
}

async function race(crawl) {
  const site = await crawl.site();
  const pages = crawl.firstPages ?? site.paths.length * crawl.hosts;
  const runs = Object.fromEntries(crawl.crawlers.map((name) => [name, []]));
  for (let round = 1; round <= options.rounds; round++) {
    for (const name of round % 2 ? crawl.crawlers : crawl.crawlers.toReversed()) {
      const run = await runOnce(crawl, site, name);
      const rates = `${figure(run.rate)} pages/s, ${figure(run.cpuMs, 2)} ms of CPU a page`;
      console.error(`${crawl.name}, round ${round}, ${name}: ${rates}. ${run.fault ?? ''}`);
      runs[name].push(run);
    }
  }
  const all = Object.values(runs).flat();
  const faults = [...new Set(all.flatMap(({ fault }) => fault ?? []))];
  const totals = new Set(all.map(({ matches }) => matches));
  if (totals.size > 1) faults.push(`the word's totals differ: ${[...totals].join(', ')}`);
  const medians = Object.fromEntries(crawl.crawlers.map((name) => [name, mediansOf(runs[name])]));
  return { medians, pages, faults };
}

function mediansOf(runs) {
  const rates = runs.map(({ rate }) => rate);
  const medians = ['rate', 'cpuMs', 'peakMb', 'requests'].map((key) => [key, median(runs.map((run) => run[key]))]);
  return { ...Object.fromEntries(medians), range: `${figure(Math.min(...rates))}–${figure(Math.max(...rates))}` };
}

function runOnce(crawl, { paths, meanPageBytes, serve }, name, nodeOptions) {
  const { hosts, concurrency, word, firstPages } = crawl;
  const limit = firstPages && { pages: firstPages, bytes: Math.round(firstPages * meanPageBytes) };
  return inScratch(async (dir) => {
    // Or this crawler's fsyncs would wait for the files that the last one left unwritten.
    execFileSync('sync', ['--file-system', dir]);
    const server = await serve(dir, hosts);
    const seeds = Array.from({ length: hosts }, (_, host) => server.url(paths[0], host));
    const { certificate } = server;
    const result = await CRAWLERS[name].run({ seeds, dir, concurrency, word, limit, certificate, nodeOptions });
    const log = await server.stop();
    const pages = limit
      ? new Set(log.filter(({ status }) => status === 200).map(({ path }) => path)).size
      : paths.length * hosts;
    const fault = limit ? faultInCount(pages, firstPages) : faultIn(log, paths, crawl);
    const rate = (pages * 1000) / result.wallMs;
    return {
      ...result,
      rate,
      cpuMs: result.cpuMs / pages,
      requests: log.length,
      fault: fault && `${CRAWLERS[name].label} ${fault}`,
    };
  });
}

function faultInCount(pages, wanted) {
  return Math.abs(pages - wanted) > wanted * MAX_EXTRA_SHARE ? `fetched ${figure(pages)} pages` : undefined;
}

/** How the requests that a server saw differ from the workload, if they do. */
function faultIn(log, paths, { hosts, isGzipped }) {
  const served = log.filter((request) => request.status === 200 && (request.isGzipped || !isGzipped));
  const fetched = new Set(served.map(({ host, path }) => host + path));
  const wanted = Array.from({ length: hosts }, (_, n) => paths.map((path) => hostAddress(n) + path)).flat();
  const missed = wanted.filter((page) => !fetched.has(page));
  if (missed.length > 0) return `missed ${figure(missed.length)} pages, such as ${missed[0]}`;
  const extra = log.filter(({ path }) => path !== '/robots.txt').length - wanted.length;
  return extra > wanted.length * MAX_EXTRA_SHARE ? `made ${figure(extra)} requests too many` : undefined;
}

async function profile(crawl) {
  const dir = join(WORK, 'profiles', crawl.name);
  rmSync(dir, { recursive: true, force: true });
  mkdirSync(dir, { recursive: true });
  const run = await runOnce(crawl, await crawl.site(), 'dragline', ['--cpu-prof', `--cpu-prof-dir=${dir}`]);
  if (run.fault) giveUp(run.fault);
  console.log(`${crawl.title}: ${figure(run.rate)} pages/s, ${figure(run.cpuMs, 2)} ms of CPU a page. Kept in ${dir}`);
  printProfile(readdirSync(dir).map((name) => join(dir, name)));
}
