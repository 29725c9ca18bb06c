// A shared job on PostgreSQL: its rate beside the embedded store's, what more workers gain, and its cost as it grows.
import { join } from 'node:path';
import { dragline, measure, summaryOf } from './lib/measure.js';
import { startPostgres } from './lib/postgres.js';
import { seededRandom } from './lib/random.js';
import { figure, giveUp, holds, median, printHardware, printTable, readArguments } from './lib/script.js';
import { pageTree, pageWith, seedFile, startSite } from './lib/site.js';
import { inScratch } from './lib/work.js';
import { WORKLOADS } from './lib/workloads.js';

const USAGE = `Usage: node bench/cluster.js [rate] [workers] [growth] [options]

  rate      one worker on PostgreSQL against the embedded store
  workers   four workers against one, on 400 hosts that take 200 ms to answer
  growth    the time of a commit as the queues grow, and whether its plans keep to their indexes

  --rounds N      for rate (3)
  --pages N       on each host, for workers (120)
  --sizes N,N,…   queued URLs, for growth (100000,1000000,5000000)
  --plans         print the plans of the last commit`;

const LINKS_PER_PAGE = 10;
const GROUP_PAGES = 200;
const GROUPS = 30;
const GROWTH_HOSTS = 10_000;
const SEED_BATCH = 10_000;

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

const args = readArguments(USAGE, { rounds: 3, pages: 120, sizes: '100000,1000000,5000000', plans: false });
const sizes = args.sizes.split(',').map(Number);
if (!sizes.every((size) => size >= 2 * GROUP_PAGES * GROUPS)) giveUp(`--sizes are numbers from 12000 up.\n\n${USAGE}`);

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

/** Drives the store as a worker does, without fetching. One link of each page is new, so the queues keep their size. */
async function growth(postgres) {
  const [{ openerFor }, { emptyGroup }, { targetOf }] = await Promise.all(
    ['store/open', 'store/lease', 'policy/candidate'].map((path) => import(`../dist/${path}.js`)),
  );
  const random = seededRandom(1);
  const pathOf = (n) => `/articles/${(Math.imul(n, 0x9e3779b1) >>> 0).toString(36)}/a-title-of-the-usual-length`;
  const urlOn = (host, n) => ({
    ...targetOf(`https://www.site${host}.example${pathOf(n)}`, []),
    role: 'page',
    priority: 'normal',
  });
  const seedNumber = (n) => urlOn(n % GROWTH_HOSTS, n);
  const database = await postgres.newDatabase();
  const job = { options: {}, secrets: [], firstSeed: null, maxDepth: null, maxPages: null, budgets: '' };
  let queued = 0;
  let discovered = 0;

  function resultFor({ url, id, queue, depth, via }) {
    const host = Number(/\d+/.exec(queue)[0]);
    const onHost = () => host + GROWTH_HOSTS * Math.floor(random() * Math.floor(queued / GROWTH_HOSTS));
    const known = Array.from({ length: LINKS_PER_PAGE - 2 }, () => seedNumber(onHost()));
    const links = [...known, seedNumber(Math.floor(random() * queued)), urlOn(host, -++discovered)];
    const page = { status: 200, contentType: 'text/html', charset: 'utf-8', bytes: 51_200, title: `The page ${url}` };
    const record = { url, depth, via, outcome: 'fetched', ...page, fetchedAt: new Date(), durationMs: 90, attempts: 1 };
    return { target: { url, id, queue }, record, links };
  }

  async function work(store, groups) {
    const lease = await store.lease(() => job);
    const { queues } = await lease.claim({ count: 1000, urlsEach: 1, now: Date.now() });
    const times = [];
    let pages = 0;
    for (let n = 0; n < groups; n++) {
      const turn = Array.from(
        { length: GROUP_PAGES / 2 },
        (_, k) => queues[((n * GROUP_PAGES) / 2 + k) % queues.length],
      );
      const startedAt = performance.now();
      const heads = await lease.heads(turn.map(({ name }) => ({ queue: name, limit: 2, except: [] })));
      const results = heads.flat().map(resultFor);
      const updates = turn.map(({ name, status }) => ({ name, status, release: false }));
      await lease.commit({ ...emptyGroup(), results, queues: updates }, 0);
      times.push(performance.now() - startedAt);
      pages += results.length;
    }
    await lease.release();
    return { pages, commitMs: median(times) };
  }

  const rows = [];
  await inScratch(async (dir) => {
    const open = async (options = '') =>
      (await openerFor({ dir, store: database.url + options, name: 'bench' })).create();
    const store = await open();
    for (const size of sizes) {
      while (queued < size) {
        const seeds = Array.from({ length: Math.min(SEED_BATCH, size - queued) }, () => seedNumber(queued++));
        await store.add({ seeds, seedRules: [], move: false });
      }
      await database.query('checkpoint');
      await work(store, GROUPS / 3);
      const run = await database.costOf(() => work(store, GROUPS));
      const logged = postgres.log().length;
      const explained = await open(
        '?options=-c%20auto_explain.log_min_duration%3D0%20-c%20auto_explain.log_analyze%3Don',
      );
      await work(explained, 1);
      await explained.close();
      const plans = postgres.log().slice(logged);
      const [{ bytes }] = await database.query(`select pg_total_relation_size('dragline.urls')::float8 as bytes`);
      const perPage = figure(run.server.blocks / run.pages);
      const cells = [`${figure(run.commitMs, 1)} ms`, perPage, holds(keepsToIndexes(plans)), ...costCells(run)];
      rows.push([figure(size), `${figure(bytes / size)} B`, ...cells]);
      if (args.plans && size === sizes.at(-1)) console.log(plans);
    }
    await store.close();
  });
  const commit = `heads and commit of ${GROUP_PAGES} pages`;
  printTable(['queued URLs', 'disk a URL', commit, 'blocks a page', 'plans keep to indexes', ...COST_COLUMNS], rows);
}

/** Every read of a large table follows an index, and throws away few of the rows that it finds. */
function keepsToIndexes(plans) {
  const removed = [...plans.matchAll(/Rows Removed by (?:Join )?Filter: (\d+)/g)].map(([, rows]) => Number(rows));
  const scansTable = /Seq Scan on (?:urls|records|queues|edges|facts)/.test(plans);
  return plans.includes('urls_pending') && !scansTable && removed.every((rows) => rows <= 1000);
}

const PARTS = { rate, workers, growth };
const unknown = args.names.find((name) => !Object.hasOwn(PARTS, name));
if (unknown) giveUp(`There is no part "${unknown}".\n\n${USAGE}`);
const postgres = await startPostgres();
printHardware();
console.log(`PostgreSQL ${postgres.version} on the same machine, with its default settings.\n`);
for (const name of args.names.length > 0 ? args.names : Object.keys(PARTS)) await PARTS[name](postgres);
