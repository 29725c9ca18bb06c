// A site that scripts build: pages a second beside another build and Crawlee's PlaywrightCrawler, and whether memory stays
// flat. Some of each page's words come from a timer, and a crawler that misses one is disqualified. Crawlee gets the same
// Chromium as this build. CPU and memory are those of the crawler with all of its browser's processes, sampled from /proc.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { dragline, launch, measure } from './lib/measure.js';
import { figure, giveUp, holds, median, printHardware, printTable, readArguments } from './lib/script.js';
import { pageTree, startSite } from './lib/site.js';
import { WORK, inScratch } from './lib/work.js';

const options = readArguments(
  `Usage: node bench/render.js [speed] [release] [memory] [options]
  release            is as speed, but compares only with --against
  --pages N          pages of the comparison (120)
  --against FILE     also compare with this dist/bin/dragline.js of the last release
  --concurrency N    of Crawlee (four for each core, up to 16)
  --memory-pages N   pages over which memory is watched (2000)`,
  { pages: 120, against: '', 'memory-pages': 2000, concurrency: Math.min(4 * availableParallelism(), 16) },
);
const PEERS = ['@crawlee/playwright@3.18.1', 'playwright@1.66.1'];
const WORD = 'kilobyte';
const WORDS_A_PAGE = 16;
const TIMER_MS = 350;
const TIMES_THE_RELEASE = 2;
const SAMPLE_MS = 500;
const MOST_GROWTH = 1.15;
const SHELL = '<!doctype html><title>App</title><div id="root"></div><script src="/app.js"></script>';
/** About the size of a small framework. */
const APP = `${Array.from({ length: 2000 }, (_, n) => `function part${n}(props) { return [${n}, props]; }`).join('\n')}
fetch('/api' + location.pathname).then((reply) => reply.text()).then((html) => {
  root.innerHTML = html;
  setTimeout(() => root.insertAdjacentHTML('beforeend', '<p id="late">${WORD}</p>'), ${TIMER_MS});
});`;

dragline();
const chromium = (await import('../dist/render/find-chromium.js')).findChromium();
if (!chromium) giveUp('Chromium is missing. Install it with: apt-get install chromium');

function readProc(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'latin1');
  } catch {
    return '';
  }
}

/** A process and all below it, as `{pid, parent, cpuMs}`. */
function familyOf(root) {
  const all = readdirSync('/proc')
    .filter(Number)
    .map((pid) => {
      const fields = readProc(pid, 'stat').split(') ').at(-1).split(' ').map(Number);
      return { pid: Number(pid), parent: fields[1], cpuMs: (fields[11] + fields[12]) * 10 };
    });
  const family = all.filter(({ pid }) => pid === root);
  for (const { pid } of family) family.push(...all.filter(({ parent }) => parent === pid));
  return family;
}

/** Anonymous and proportional: what the system cannot take back, with what processes share counted once. */
const megabytesOf = (pid) => Number(/^Pss_Anon:\s*(\d+)/m.exec(readProc(pid, 'smaps_rollup'))?.[1] ?? 0) / 1024;

/** `start(seed, dir)` gives the command, and `count(result, dir)` the word's total. Dragline should be `target` times as fast. */
async function run({ label, start, count, target }, pages) {
  const content = pageTree(pages);
  let built = 0;
  let onLastPage;
  const site = await startSite(({ path }) => {
    if (path.startsWith('/api/') && ++built === pages) onLastPage();
    if (path.startsWith('/api/')) return content({ path: path.slice('/api'.length) });
    return path === '/app.js' ? APP : content({ path }) && SHELL;
  });
  return inScratch(async (dir) => {
    const { child, ended } = launch(start(site.url('/0'), dir), { cwd: dir });
    const cpuByPid = new Map();
    const samples = [];
    let ticks = 0;
    const sampler = setInterval(() => {
      const family = familyOf(child.pid);
      for (const { pid, cpuMs } of family) cpuByPid.set(pid, cpuMs);
      // Reading proportional memory is slow enough to disturb the crawl.
      if (++ticks % 6 === 0) sampleMemory(family);
    }, SAMPLE_MS);
    const sampleMemory = (family) =>
      samples.push({ own: megabytesOf(child.pid), all: family.reduce((sum, { pid }) => sum + megabytesOf(pid), 0) });
    // Memory grows with the pages, so a quick crawler must also be seen at its last one.
    onLastPage = () => setImmediate(() => sampleMemory(familyOf(child.pid)));
    const result = await ended.finally(() => clearInterval(sampler));
    site.stop();
    if (result.code !== 0) giveUp(`${label} ended with ${result.signal ?? result.code}:\n${result.stderr}`);
    const found = await count(result, dir);
    if (found !== pages * WORDS_A_PAGE) giveUp(`${label} counted ${found} words, not ${pages * WORDS_A_PAGE}.`);
    const cpuMs = [...cpuByPid.values()].reduce((sum, ms) => sum + ms, 0);
    return { label, target, rate: (pages * 1000) / result.wallMs, cpuMs, samples };
  });
}

const crawlArguments = (seed, dir) => [
  'crawl',
  seed,
  '--dir',
  join(dir, 'job'),
  '--render',
  '--delay',
  0,
  '--find',
  WORD,
  '--quiet',
];

/** `command(...args)` gives the command line of one build. */
const build = (label, command) => ({
  label,
  start: (seed, dir) => command(...crawlArguments(seed, dir)),
  count: async (_, dir) =>
    JSON.parse((await measure(command('status', join(dir, 'job'), '--json'))).stdout).matches[WORD],
});

const DRAGLINE = build('Dragline', dragline);

const PEER_SCRIPT = fileURLToPath(new URL('peers/crawlee-playwright.js', import.meta.url));
const crawlee = (label, wait) => ({
  label,
  target: 1,
  start: (seed) => [process.execPath, PEER_SCRIPT, chromium, WORD, options.concurrency, wait, seed],
  count: ({ stdout }) => Number(stdout),
});

function release() {
  const command = (...args) => [process.execPath, resolve(options.against), ...args];
  return options.against ? [{ ...build('The release', command), target: TIMES_THE_RELEASE }] : [];
}

function peers() {
  if (!wants('speed')) return [];
  const dir = join(WORK, 'crawlee-playwright');
  if (!existsSync(join(dir, 'node_modules/@crawlee/playwright'))) {
    const install = ['install', '--no-audit', '--no-fund', '--ignore-scripts', '--prefix', dir, ...PEERS];
    execFileSync('npm', install, { stdio: ['ignore', 2, 2] });
  }
  return [crawlee('Crawlee, until quiet', 'quiet'), crawlee('Crawlee, told what to wait for', '#late')];
}

async function compareSpeed(pages) {
  const results = [];
  for (const crawler of [DRAGLINE, ...release(), ...peers()]) results.push(await run(crawler, pages));
  console.log(`${figure(pages)} pages:\n`);
  printTable(
    ['crawler', 'pages a second', 'CPU a page (ms)', 'peak memory (MB)', 'Dragline is faster by', 'target', 'holds'],
    results.map(({ label, rate, cpuMs, samples, target }, n) => [
      label,
      figure(rate, 1),
      figure(cpuMs / pages),
      figure(Math.max(0, ...samples.map(({ all }) => all))),
      ...(n === 0
        ? ['', '', '']
        : [figure(results[0].rate / rate, 2), figure(target), holds(results[0].rate >= target * rate)]),
    ]),
  );
}

async function watchMemory(pages) {
  const { rate, samples } = await run(DRAGLINE, pages);
  if (samples.length < 4) giveUp('The crawl was too short to show a trend. Raise --memory-pages.');
  const quarters = [0, 1, 2, 3].map((n) => samples.slice((n * samples.length) >> 2, ((n + 1) * samples.length) >> 2));
  console.log(`Median memory in MB by quarter of ${figure(pages)} pages, at ${figure(rate, 1)} pages a second:\n`);
  printTable(
    ['', 'first', 'second', 'third', 'last', `last within ${MOST_GROWTH} times the second`],
    Object.entries({ own: 'Dragline', all: 'with Chromium' }).map(([key, label]) => {
      const medians = quarters.map((quarter) => median(quarter.map((sample) => sample[key])));
      return [label, ...medians.map((mb) => figure(mb)), holds(medians[3] <= medians[1] * MOST_GROWTH)];
    }),
  );
}

const wants = (name) => options.names.length === 0 || options.names.includes(name);
if (wants('speed') || wants('release')) await compareSpeed(options.pages);
if (wants('memory')) await watchMemory(options['memory-pages']);
printHardware();
