// What a crawl with `--markdown` costs on real pages, beside another build of Dragline.
import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { brotliDecompressSync } from 'node:zlib';
import { postgresManual } from './lib/manuals.js';
import { dragline, measure, summaryOf } from './lib/measure.js';
import { figure, giveUp, holds, median, printHardware, printTable, readArguments } from './lib/script.js';
import { seedFile, startSite } from './lib/site.js';
import { inScratch } from './lib/work.js';

const USAGE = `Usage: node bench/markdown.js --release DIR [PAGES...] [--every N] [--rounds N]

PAGES is a folder of HTML files, or a file of labelled pages as bench/content.js takes. The default is the PostgreSQL manual.

  --release DIR  a built checkout of the release to compare with
  --every N      take every Nth page only
  --rounds N     runs of which each figure is the median (3)`;
const TARGET_RATIO = 1.5;

const { names, release, every, rounds } = readArguments(USAGE, { release: '', every: 1, rounds: 3 });
const releaseMain = join(release, 'dist/bin/dragline.js');
if (!release || !existsSync(releaseMain)) giveUp(USAGE);
const BUILDS = { release: (...args) => [process.execPath, releaseMain, ...args], 'this build': dragline };

function pagesIn(path) {
  if (!/\.(?:jsonl|br)$/.test(path)) {
    const files = readdirSync(path, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.html'));
    return files.map((name) => readFileSync(join(path, name)));
  }
  const bytes = readFileSync(path);
  const lines = String(path.endsWith('.br') ? brotliDecompressSync(bytes) : bytes).split('\n');
  return lines.filter(Boolean).map((line) => Buffer.from(JSON.parse(line).html));
}

/** Only the seeds are fetched, and nothing is rendered, so both builds do the same work and no other site is asked. */
const crawl = (build, urls) =>
  inScratch(async (dir) => {
    const job = join(dir, 'job');
    const flags = ['--markdown', '--max-depth', 0, '--delay', 0, '--per-host', 16, '--retries', 0, '--quiet'];
    if (build === dragline) flags.push('--no-render');
    const result = await measure(build('crawl', '--seeds', seedFile(dir, urls), '--dir', job, ...flags));
    const { fetched } = await summaryOf(job);
    if (fetched < urls.length * 0.98) giveUp(`Only ${fetched} of ${urls.length} pages were fetched.`);
    return result;
  });

printHardware();
for (const path of names.length > 0 ? names : [postgresManual()]) {
  const pages = pagesIn(path).filter((_, n) => n % every === 0);
  const site = await startSite((request) => ({ body: pages[Number(request.path.slice(1))] }));
  const urls = pages.map((_, n) => site.url(`/${n}`));
  const runs = { release: [], 'this build': [] };
  for (let round = 0; round < rounds; round++)
    for (const [name, build] of Object.entries(BUILDS)) runs[name].push(await crawl(build, urls));
  site.stop();

  const [before, after] = Object.values(runs).map((results) => ({
    rate: pages.length / (median(results.map(({ wallMs }) => wallMs)) / 1000),
    cpuMs: median(results.map(({ cpuMs }) => cpuMs)) / pages.length,
    peakMb: median(results.map(({ peakMb }) => peakMb)),
  }));
  console.log(`${basename(path)}, ${figure(pages.length)} pages:\n`);
  printTable(
    ['', 'pages a second', 'CPU ms a page', 'peak MB'],
    Object.keys(BUILDS).map((name, n) => {
      const { rate, cpuMs, peakMb } = [before, after][n];
      return [name, figure(rate), figure(cpuMs, 1), figure(peakMb)];
    }),
  );
  const ratio = after.rate / before.rate;
  console.log(
    `Rate: ${figure(ratio, 2)} times the release's (${TARGET_RATIO} wanted: ${holds(ratio >= TARGET_RATIO)}).`,
  );
  console.log(`Pages for the same CPU: ${figure(before.cpuMs / after.cpuMs, 2)} times.\n`);
}
