// Dragline beside other crawlers. They take turns within each round, every figure is a median over the rounds, and a
// time is that of the whole process. A target is judged only if the server's log shows that all did the same work.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { printProfile } from './lib/profile.js';
import { figure, giveUp, holds, median, printHardware, printTable, readArguments } from './lib/script.js';
import { hostAddress } from './lib/site.js';
import { startupVerdicts } from './lib/startup.js';
import { inScratch, WORK } from './lib/work.js';
import { WORKLOADS } from './lib/workloads.js';
import { CRAWLERS as PEERS, build } from './peers/crawlers.js';

const ALL_WORKLOADS = [...Object.keys(WORKLOADS), 'startup'];
const USUAL_WORKLOADS = Object.keys(WORKLOADS).filter((name) => WORKLOADS[name].crawlers.includes('wget2'));
const USAGE = `Usage: npm run bench -- [WORKLOAD…] [options]

Workloads: ${ALL_WORKLOADS.join(', ')}
Without a name it runs those that have wget2 beside them: ${USUAL_WORKLOADS.join(', ')}

  --release DIR  also compare with this built checkout; on the two long workloads, only if they are named
  --only A,B     of ${Object.keys(PEERS).join(', ')}, release, release-warc
  --rounds N     default 1
  --hosts N      instead of each workload's own number; the targets are set for that one
  --profile      run Dragline alone, once, and print where its CPU time goes
  --install      only install the named workloads' peers; nothing after that needs a network`;

/** Requests besides the pages and robots.txt (broken links, downloads), as a share of the pages. */
const MAX_EXTRA_SHARE = 0.02;

const options = readArguments(USAGE, { release: '', only: '', rounds: 1, hosts: 0, profile: false, install: false });
const CRAWLERS = {
  ...PEERS,
  ...(options.release && {
    release: build('The release', resolve(options.release)),
    'release-warc': build('The release', resolve(options.release), '--warc'),
  }),
};
const chosenWorkloads = options.names.length > 0 ? chosen(options.names, ALL_WORKLOADS) : USUAL_WORKLOADS;
const chosenCrawlers = options.profile ? ['dragline'] : chosen(options.only.split(','), Object.keys(CRAWLERS));
const crawls = chosenWorkloads
  .filter((name) => name in WORKLOADS)
  .map((name) => ({
    ...WORKLOADS[name],
    name,
    hosts: options.hosts || WORKLOADS[name].hosts,
    crawlers: WORKLOADS[name].crawlers.filter((crawler) => takesPart(crawler, name)),
  }))
  .filter(({ crawlers }) => crawlers.length > 0);

const versions = [...new Set(crawls.flatMap(({ crawlers }) => crawlers))]
  .filter((name) => !name.endsWith('warc'))
  .map((name) => `${CRAWLERS[name].label} ${CRAWLERS[name].prepare()}`);
if (options.install) console.log(`Ready: ${versions.join(', ')}.`);
else if (options.profile) for (const crawl of crawls) await profile(crawl);
else await compare();

function takesPart(crawler, workload) {
  const isSpared = crawler === 'release' && WORKLOADS[workload].isLong && !options.names.includes(workload);
  return chosenCrawlers.includes(crawler) && !isSpared;
}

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
    const { runs, medians, pages, faults } = await race(crawl);
    const title = `${crawl.title} (${figure(pages)} pages, ${figure(crawl.hosts)} hosts)`;
    for (const [n, [name, { rate, cpuMs, peakMb, requests }]] of Object.entries(medians).entries()) {
      const ratio = runs.dragline && name !== 'dragline' ? ratioOf(runs.dragline, runs[name]) : '';
      const costs = [figure(cpuMs * 1000), figure(peakMb), figure(requests)];
      rows.push([n === 0 ? title : '', CRAWLERS[name].label, figure(rate), ratio, ...costs]);
    }
    const judged = medians.dragline ? crawl.judge(medians) : [];
    const refused = faults.map((measured) => ({ target: 'the same work', measured, isMet: false }));
    verdicts.push(...(faults.length > 0 ? refused : judged).map((verdict) => ({ title, ...verdict })));
    if (faults.length > 0) process.exitCode = 1;
  }
  if (chosenWorkloads.includes('startup') && chosenCrawlers.includes('dragline'))
    verdicts.push(...(await startupVerdicts(options.rounds)));

  const header = ['workload', 'crawler', 'pages/s', 'Dragline ÷ it', 'CPU µs a page', 'peak MB', 'requests'];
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
  return { runs, medians, pages, faults };
}

function mediansOf(runs) {
  const medians = ['rate', 'cpuMs', 'peakMb', 'requests'].map((key) => [key, median(runs.map((run) => run[key]))]);
  return Object.fromEntries(medians);
}

/** The ratio of the median rates, with the range of the rounds' own ratios. */
function ratioOf(ours, theirs) {
  const ratio = figure(mediansOf(ours).rate / mediansOf(theirs).rate, 2);
  const ratios = ours.map(({ rate }, round) => rate / theirs[round].rate);
  return ours.length > 1 ? `${ratio} (${figure(Math.min(...ratios), 2)}–${figure(Math.max(...ratios), 2)})` : ratio;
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
