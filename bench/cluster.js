// A shared job on PostgreSQL: its rate beside the embedded store's, and what more workers gain.
import { join } from 'node:path';
import { dragline, measure, summaryOf } from './lib/measure.js';
import { startPostgres } from './lib/postgres.js';
import { seededRandom } from './lib/random.js';
import { figure, giveUp, holds, median, printHardware, printTable, readArguments } from './lib/script.js';
import { pageTree, pageWith, seedFile, startSite } from './lib/site.js';
import { inScratch } from './lib/work.js';
import { WORKLOADS } from './lib/workloads.js';

const USAGE = `Usage: node bench/cluster.js [rate] [workers] [options]

  rate      one worker on PostgreSQL against the embedded store
  workers   four workers against one, on 400 hosts that take 200 ms to answer

  --rounds N      for rate (3)
  --pages N       on each host, for workers (120)`;

/** So little work for each page that the store's share is at its largest. */
const SMALL_PAGES = {
  title: 'Pages of 1 KB',
  hosts: 50,
  concurrency: 64,
  site: () => ({
    paths: Array.from({ length: 1000 }, (_, n) => `/${n}`),
    serve: (_, hosts) => startSite(pageTree(1000), { hosts }),
  }),
};

const args = readArguments(USAGE, { rounds: 3, pages: 120 });

/** Runs `workers` processes to the end; without `store`, one on the embedded store. */
async function crawl(dir, seeds, options, { store, workers = 1 } = {}) {
  const shared = store ? ['--store', store, '--name', 'bench'] : [];
  const common = ['--seeds', seedFile(dir, seeds), '--delay', 0, '--quiet', ...shared, ...options];
  const dirs = Array.from({ length: workers }, (_, n) => join(dir, `worker${n}`));
  const runs = await Promise.all(dirs.map((own) => measure(dragline('crawl', '--dir', own, ...common))));
  const { fetched, state } = await summaryOf(dirs[0]);
  if (state !== 'finished') giveUp(`The crawl ended as ${state}.`);
  return { pages: fetched, rate: (1000 * fetched) / Math.max(...runs.map(({ wallMs }) => wallMs)) };
}

async function onPostgres(postgres, dir, seeds, options, workers) {
  const database = await postgres.newDatabase();
  return database.costOf(() => crawl(dir, seeds, options, { store: database.url, workers }));
}

const COST_COLUMNS = ['statements a page', 'server CPU a page', 'WAL a page', 'disk a page'];
const costCells = ({ server, pages }) => [
  figure(server.statements / pages, 3),
  `${figure((1000 * server.cpuMs) / pages)} µs`,
  `${figure(server.walBytes / pages)} B`,
  `${figure(server.diskBytes / pages)} B`,
];

async function rate(postgres) {
  const rows = [];
  for (const { title, hosts, concurrency, site } of [WORKLOADS.manual, SMALL_PAGES]) {
    const { paths, serve } = site();
    const options = ['--concurrency', concurrency, '--per-host', 16];
    const served = (run) =>
      inScratch(async (dir) => {
        const server = await serve(dir, hosts);
        const seeds = Array.from({ length: hosts }, (_, host) => server.url(paths[0], host));
        const outcome = await run(dir, seeds);
        await server.stop();
        if (outcome.pages < paths.length * hosts) giveUp(`${title}: only ${outcome.pages} pages were fetched.`);
        return outcome;
      });
    const [embedded, shared] = [[], []];
    for (let round = 0; round < args.rounds; round++) {
      embedded.push(await served((dir, seeds) => crawl(dir, seeds, options)));
      shared.push(await served((dir, seeds) => onPostgres(postgres, dir, seeds, options, 1)));
    }
    const [alone, together] = [embedded, shared].map((runs) => median(runs.map((run) => run.rate)));
    const ratio = together / alone;
    rows.push([
      title,
      figure(alone),
      figure(together),
      figure(ratio, 2),
      holds(ratio >= 0.5),
      ...costCells(shared.at(-1)),
    ]);
  }
  printTable(['site', 'embedded, pages/s', 'PostgreSQL, pages/s', 'ratio', 'at least half', ...COST_COLUMNS], rows);
}

async function workers(postgres) {
  const hosts = 400;
  const runs = [];
  for (const count of [1, 4]) {
    // Each page leads to five more on its own host, and to its counterpart on another.
    const answer = ({ path }) => {
      const n = Number(path.slice(1));
      const children = [1, 2, 3, 4, 5].map((child) => n * 5 + child).filter((child) => child < args.pages);
      return pageWith([...children.map((child) => `/${child}`), site.url(path, Math.floor(random() * hosts))]);
    };
    const random = seededRandom(1);
    const site = await startSite(answer, { hosts, latencyMs: 200 });
    const seeds = Array.from({ length: hosts }, (_, host) => site.url('/0', host));
    runs.push({ count, ...(await inScratch((dir) => onPostgres(postgres, dir, seeds, [], count))) });
    const served = site.stop().filter(({ status }) => status === 200).length;
    if (served !== hosts * args.pages)
      giveUp(`${count} workers made ${served} requests for ${hosts * args.pages} pages.`);
  }
  const gain = (run) => run.rate / runs[0].rate;
  printTable(
    ['workers', 'pages/s', 'times one worker', ...COST_COLUMNS],
    runs.map((run) => [run.count, figure(run.rate), figure(gain(run), 2), ...costCells(run)]),
  );
  console.log(`Four workers are at least 3.5 times as fast as one: ${holds(gain(runs[1]) >= 3.5)}.\n`);
}

const PARTS = { rate, workers };
const unknown = args.names.find((name) => !Object.hasOwn(PARTS, name));
if (unknown) giveUp(`There is no part "${unknown}".\n\n${USAGE}`);
const postgres = await startPostgres();
printHardware();
console.log(`PostgreSQL ${postgres.version} on the same machine, with its default settings.\n`);
for (const name of args.names.length > 0 ? args.names : Object.keys(PARTS)) await PARTS[name](postgres);
