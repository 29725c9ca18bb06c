// What an open dashboard costs a crawl, and how quickly it answers for a job with very many queues.
import { join } from 'node:path';
import { dragline, launch, measure, summaryOf } from './lib/measure.js';
import { figure, giveUp, holds, median, printHardware, printTable, readArguments } from './lib/script.js';
import { pageTree, seedFile, startSite } from './lib/site.js';
import { inScratch } from './lib/work.js';

const options = readArguments(
  `Usage: node bench/dashboard.js [rate] [queues] [--pages 100000] [--rounds 5] [--queues 500000] [--browser]

The crawl is watched by a client that makes the page's requests. With --browser it is the page itself, in Chromium,
which then takes its share of the machine.`,
  { pages: 100_000, rounds: 5, queues: 500_000, browser: false },
);

const HOSTS = 8;
const MAX_SLOWING = 0.05;
/** As the page does. */
const REFRESH_MS = 2000;

const PARTS = { rate: compareRates, queues: timeAnswers };
if (options.names.some((name) => !Object.hasOwn(PARTS, name))) giveUp('The parts are rate and queues.');
for (const [name, part] of Object.entries(PARTS))
  if (!options.names.length || options.names.includes(name)) await part();
printHardware();

async function addressOf({ child, ended }) {
  const printed = new Promise((resolve) => {
    child.stderr.on('data', (text) => {
      const [, url] = /dashboard .*is at (\S+)/.exec(text) ?? [];
      if (url) resolve({ url });
    });
  });
  const { url, stderr } = await Promise.race([printed, ended]);
  return url ?? giveUp(`The dashboard did not start:\n${stderr}`);
}

/** Until the dashboard closes. Gives how many overviews came. */
async function watchAsThePage(url) {
  let overviews = 0;
  const lists = ['api/queues?filter=pending&limit=6', 'api/recent?limit=12'];
  // The last ones may meet a server that has closed.
  const read = (path) =>
    fetch(url + path).then(
      (answer) => answer.text(),
      () => {},
    );
  const timer = setInterval(() => void Promise.all(lists.map(read)), REFRESH_MS);
  for await (const chunk of (await fetch(`${url}api/events`)).body)
    overviews += Buffer.from(chunk).toString().split('data: ').length - 1;
  clearInterval(timer);
  return overviews;
}

async function startBrowser() {
  const { findChromium } = await import('../dist/render/find-chromium.js');
  const { chromium } = await import('playwright-core');
  return chromium.launch({ executablePath: findChromium() ?? giveUp('--browser needs Chromium.') });
}

async function crawlOnce(scratch, isWatched, browser) {
  const perHost = Math.ceil(options.pages / HOSTS);
  const site = await startSite(pageTree(perHost), { hosts: HOSTS });
  const seeds = Array.from({ length: HOSTS }, (_, host) => site.url('/0', host));
  const dir = join(scratch, 'job');
  const page = isWatched ? await browser?.newPage() : undefined;
  const flags = ['--delay', 0, '--per-host', 8, '--quiet', ...(isWatched ? ['--ui', 0] : [])];
  const crawl = launch(dragline('crawl', ...seeds, '--dir', dir, ...flags));
  if (page) await page.goto(await addressOf(crawl)).then(() => page.getByText(/^Finished:/).waitFor({ timeout: 0 }));
  else if (isWatched && (await watchAsThePage(await addressOf(crawl))) < 2) giveUp('The crawl was not watched.');
  const { cpuMs } = await crawl.ended;
  await page?.close();
  const requests = site.stop();
  const { fetched } = await summaryOf(dir);
  if (fetched !== perHost * HOSTS) giveUp(`${fetched} pages were fetched, not ${perHost * HOSTS}.`);
  return { rate: (fetched * 1000) / (requests.at(-1).at - requests[0].at), cpuMs };
}

async function compareRates() {
  const browser = options.browser ? await startBrowser() : undefined;
  const runs = { without: [], with: [] };
  for (let round = 0; round < options.rounds; round++) {
    for (const name of round % 2 === 0 ? ['without', 'with'] : ['with', 'without'])
      runs[name].push(await inScratch((scratch) => crawlOnce(scratch, name === 'with', browser)));
  }
  await browser?.close();
  const middle = (name, part) => median(runs[name].map((run) => run[part]));
  printTable(
    ['dashboard', 'pages/s', 'CPU seconds, with start-up'],
    Object.keys(runs).map((name) => [name, figure(middle(name, 'rate')), figure(middle(name, 'cpuMs') / 1000, 2)]),
  );
  const slowing = 1 - middle('with', 'rate') / middle('without', 'rate');
  const target = `an open dashboard slows the crawl by less than ${MAX_SLOWING * 100}%`;
  printTable(['target', 'measured', 'holds'], [[target, `${figure(slowing * 100, 1)}%`, holds(slowing < MAX_SLOWING)]]);
}

/** Follows the cursors until the list has its rows, as the page does. */
async function timeList(url, query, expected) {
  const times = [];
  let found = 0;
  for (let after = ''; after !== undefined && found < 6;) {
    const startedAt = performance.now();
    const { rows, next } = await (await fetch(`${url}api/${query}&limit=6&after=${encodeURIComponent(after)}`)).json();
    times.push(performance.now() - startedAt);
    [found, after] = [found + rows.length, next];
  }
  if (found !== expected) giveUp(`${query} gave ${found} rows, not ${expected}.`);
  return [times.length, figure(Math.max(...times)), figure(times.reduce((sum, ms) => sum + ms))];
}

/** The seeds are only queued, so their hosts need not exist. */
function timeAnswers() {
  return inScratch(async (scratch) => {
    const host = (n) => `host-${String(n).padStart(9, '0')}.test`;
    const last = host(options.queues - 1);
    const seeds = Array.from({ length: options.queues }, (_, n) => `http://${host(n)}/`);
    const dir = join(scratch, 'job');
    await measure(dragline('crawl', '--seeds', seedFile(scratch, seeds), '--dir', dir, '--max-pages', 0));
    const startedAt = performance.now();
    const dashboard = launch(dragline('ui', dir, '--port', 0));
    const url = await addressOf(dashboard);
    await (await fetch(`${url}metrics`)).text();
    const startMs = figure(performance.now() - startedAt);
    const rows = [['starting, and /metrics', 1, startMs, startMs]];
    const lists = [
      ['the first queues', 'queues?filter=pending', 6],
      ['parked hosts', 'queues?filter=parked', 0],
      ['waiting queues, of which there is none', 'queues?filter=waiting', 0],
      ['the last host, by name', `queues?name=${last}`, 1],
      ["that host's URLs", `frontier?queue=${last}`, 1],
      ['the last URL, by pattern', `frontier?match=${last}`, 1],
    ];
    for (const [title, query, expected] of lists) rows.push([title, ...(await timeList(url, query, expected))]);
    dashboard.child.kill('SIGINT');
    await dashboard.ended;
    printTable([`with ${figure(options.queues)} queues`, 'requests', 'longest, ms', 'in all, ms'], rows);
  });
}
