// What a page costs on PostgreSQL as a job grows, on a site whose links fall all over its URLs.
// It drives the store as a worker does, with no fetching.
import { join } from 'node:path';
import { targetOf } from '../dist/policy/candidate.js';
import { emptyGroup } from '../dist/store/lease.js';
import { openerFor } from '../dist/store/open.js';
import { articleAt, linksOfArticle, pathOfArticle } from './lib/encyclopedia.js';
import { startPostgres } from './lib/postgres.js';
import { figure, giveUp, holds, printHardware, printTable, readArguments } from './lib/script.js';
import { inScratch } from './lib/work.js';

const USAGE = `Usage: node bench/cluster-scattered.js [options]

  --sizes N,N,…   known URLs (100000,1000000)
  --groups N      groups of 100 pages that are measured at each size (20)
  --workers N     workers that commit at once (1)
  --buffers MB    the server's shared_buffers (128, as PostgreSQL has by default)
  --depth         crawl under a depth limit, which keeps every page's links
  --statements    print the statements that took the most time, and the plans of one commit`;

const HOST = 'en.encyclopedia.example';
const PAGES_IN_GROUP = 100;
const FILL_BATCH = 20_000;
/** This makes about a quarter of the links new. */
const ARTICLES_PER_URL = 4;

const args = readArguments(USAGE, {
  sizes: '100000,1000000',
  groups: 20,
  workers: 1,
  buffers: 128,
  depth: false,
  statements: false,
});
const sizes = args.sizes.split(',').map(Number);
if (!sizes.every((size) => size >= 100_000)) giveUp(`--sizes are numbers from 100000 up.\n\n${USAGE}`);

const JOB = {
  options: {},
  secrets: [],
  firstSeed: null,
  maxDepth: args.depth ? 99 : null,
  maxPages: null,
  budgets: '',
};

const linkTo = (article) => ({
  ...targetOf(`https://${HOST}${pathOfArticle(article)}`, []),
  role: 'page',
  priority: 'normal',
});

function resultOf(target, size) {
  const { url, depth, via } = target;
  const page = { status: 200, contentType: 'text/html', charset: 'utf-8', bytes: 51_200, title: `The page ${url}` };
  const record = { url, depth, via, outcome: 'fetched', ...page, fetchedAt: new Date(), durationMs: 90, attempts: 1 };
  return { target, record, links: linksOfArticle(articleAt(url), size * ARTICLES_PER_URL).map(linkTo) };
}

async function knownUrls(store) {
  const { fetched, pending } = await store.summary();
  return fetched + pending;
}

/** Makes the first `size` articles known. */
async function fill({ lease }, from, size) {
  for (let start = from; start < size; start += FILL_BATCH) {
    const links = Array.from({ length: Math.min(FILL_BATCH, size - start) }, (_, n) => linkTo(start + n));
    await lease.commit({ ...emptyGroup(), found: [{ via: links[0].url, links }] }, 0);
  }
}

async function crawl(workers, size, groups) {
  const [{ store, lease }] = workers;
  const knownBefore = await knownUrls(store);
  const cost = { pages: 0, wallMs: 0, workerUs: 0 };
  for (let done = 0; done < groups; done += workers.length) {
    const [urls] = await lease.heads([{ queue: HOST, limit: PAGES_IN_GROUP * workers.length, except: [] }]);
    const results = urls.map((url) => resultOf(url, size));
    const [startedAt, cpuBefore] = [performance.now(), process.cpuUsage()];
    await Promise.all(
      workers.map((worker) => worker.lease.commit({ ...emptyGroup(), results: results.splice(0, PAGES_IN_GROUP) }, 0)),
    );
    const { user, system } = process.cpuUsage(cpuBefore);
    cost.workerUs += user + system;
    cost.wallMs += performance.now() - startedAt;
    cost.pages += urls.length;
  }
  return { ...cost, newUrls: (await knownUrls(store)) - knownBefore };
}

/** Every read of a large table follows an index, and throws away few of the rows that it finds. */
function keepsToIndexes(plans) {
  const removed = [...plans.matchAll(/Rows Removed by (?:Join )?Filter: (\d+)/g)].map(([, rows]) => Number(rows));
  const scansTable = /Seq Scan on (?:urls|records|queues|edges)/.test(plans);
  return plans.includes('urls_pending') && !scansTable && removed.every((rows) => rows <= 1000);
}

async function startWorker(dir, url) {
  const store = await (await openerFor({ dir, store: url, name: 'bench' })).create();
  return { store, lease: await store.lease(() => JOB) };
}

async function stopWorker({ store, lease }) {
  await lease.release();
  await store.close();
}

function printStatements(statements) {
  const cells = ({ calls, ms, blocks, walBytes, text }) => [
    ...[calls, ms, blocks, walBytes].map((value) => figure(value)),
    text.trim().slice(0, 70),
  ];
  printTable(['calls', 'ms', 'blocks', 'WAL bytes', 'statement'], statements.map(cells));
}

const postgres = await startPostgres({ sharedBuffersMb: args.buffers });
const database = await postgres.newDatabase();
printHardware();
console.log(`PostgreSQL ${postgres.version} on the same machine, with ${args.buffers} MB of shared buffers.\n`);

async function bytesOf(table) {
  const [{ bytes }] = await database.query(`select pg_total_relation_size('dragline.${table}')::float8 as bytes`);
  return bytes;
}

/** Returns the cells of one size's column, by name. */
async function measureAt(size, workers, dir) {
  // A commit costs the most just after a checkpoint, since the first change to each block then logs all of it.
  await database.query('vacuum');
  await database.query('checkpoint');
  await database.slowestStatements();
  const { pages, newUrls, wallMs, workerUs, server } = await database.costOf(() => crawl(workers, size, args.groups));
  if (args.statements) printStatements(await database.slowestStatements());
  const plans = await database.plansOf(async (url) => {
    const worker = await startWorker(join(dir, 'explained'), url);
    await crawl([worker], size, 1);
    await stopWorker(worker);
  });
  if (args.statements) console.log(plans);
  const { fetched, pending } = await workers[0].store.summary();
  return {
    'new URLs a page': figure(newUrls / pages),
    'server CPU ms a page': figure(server.cpuMs / pages, 2),
    'worker CPU ms a page': figure(workerUs / 1000 / pages, 2),
    'ms a page': figure(wallMs / pages, 2),
    'blocks a page': figure(server.blocks / pages),
    'WAL bytes a new URL': figure(server.walBytes / newUrls),
    'disk a URL': figure((await bytesOf('urls')) / (fetched + pending)),
    'more disk a page': figure(((await bytesOf('records')) + (await bytesOf('edges'))) / fetched),
    "commits that took the job's lock alone": figure(server.exclusiveLocks),
    'plans keep to indexes': holds(keepsToIndexes(plans)),
  };
}

const columns = [];
await inScratch(async (dir) => {
  const workers = [];
  for (let n = 0; n < args.workers; n++) workers.push(await startWorker(join(dir, `worker${n}`), database.url));
  for (const [n, size] of sizes.entries()) {
    await fill(workers[0], sizes[n - 1] ?? 0, size);
    columns.push(await measureAt(size, workers, dir));
  }
  for (const worker of workers) await stopWorker(worker);
});
printTable(
  ['known URLs', ...sizes.map((size) => figure(size))],
  Object.keys(columns[0]).map((name) => [name, ...columns.map((column) => column[name])]),
);
