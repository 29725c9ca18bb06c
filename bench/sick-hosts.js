// A shared job of many hosts, some of them sick: whether `--give-up` ends it, and whether `export --hosts` is right.
import { join } from 'node:path';
import { dragline, measure, summaryOf } from './lib/measure.js';
import { startPostgres } from './lib/postgres.js';
import { figure, holds, printHardware, printTable, readArguments } from './lib/script.js';
import { hostAddress, pageWith, seedFile, startSite } from './lib/site.js';
import { inScratch } from './lib/work.js';

const USAGE = `Usage: node bench/sick-hosts.js [options]

  --hosts N       (20000)
  --workers N     (3)
  --give-up S     in seconds (60)`;

const args = readArguments(USAGE, { hosts: 20_000, workers: 3, 'give-up': 60 });
const BOT_CHECK = { status: 403, headers: { 'cf-mitigated': 'challenge' } };

const afterHome = (reply) => (host) => (host.served > 0 ? reply : undefined);

/** Of each 1,000 hosts, `share` are of a kind. `instead` gives what it answers in place of a page. */
const KINDS = [
  { name: 'down, robots.txt too', share: 11, state: 'unreached', robots: { status: 503 } },
  { name: 'a bot check from the start', share: 10, state: 'unreached', instead: () => BOT_CHECK },
  { name: '429 after its home page', share: 1, links: 200, state: 'partial', instead: afterHome({ status: 429 }) },
  {
    name: 'asks for a pause of 50 minutes',
    share: 2,
    state: 'partial',
    instead: afterHome({ status: 429, headers: { 'retry-after': '3000' } }),
  },
  { name: '403 after its home page', share: 5, state: 'partial', instead: afterHome({ status: 403 }) },
  { name: '530 after its home page', share: 5, state: 'partial', instead: afterHome({ status: 530 }) },
  { name: 'a bot check after its home page', share: 5, state: 'partial', instead: afterHome(BOT_CHECK) },
  {
    name: 'closed for 20 s',
    share: 10,
    state: 'complete',
    instead: (host) =>
      host.served > 0 && Date.now() < (host.opensAt ??= Date.now() + 20_000) ? { status: 403 } : undefined,
  },
  {
    name: 'one forbidden page',
    share: 20,
    state: 'complete',
    instead: (_, path) => (path === '/1' ? { status: 403 } : undefined),
  },
  { name: 'sound', share: 931, state: 'complete' },
];

const inTurn = KINDS.flatMap((kind) => Array(kind.share).fill(kind));
const hosts = new Map(
  Array.from({ length: args.hosts }, (_, n) => [hostAddress(n), { kind: inTurn[n % inTurn.length], served: 0 }]),
);

function answer({ host: name, path }) {
  const host = hosts.get(name);
  const { instead, links = 3 } = host.kind;
  const refusal = instead?.(host, path);
  if (refusal) return refusal;
  host.served++;
  return pageWith(path === '/' ? Array.from({ length: links }, (_, n) => `/${n}`) : []);
}

const site = await startSite(answer, { robots: ({ host }) => hosts.get(host).kind.robots });
const database = await (await startPostgres()).newDatabase();
const { runs, summary, rows } = await inScratch(async (dir) => {
  const seeds = seedFile(
    dir,
    [...hosts.keys()].map((_, n) => site.url('/', n)),
  );
  const job = ['--store', database.url, '--name', 'bench', '--seeds', seeds, '--proxy', site.url(''), '--quiet'];
  const limits = ['--give-up', `${args['give-up']}s`, '--max-delay', '2s'];
  const dirs = Array.from({ length: args.workers }, (_, n) => join(dir, `worker${n}`));
  const work = (own) => measure(dragline('crawl', '--dir', own, ...job, ...limits), { exits: [0, 1] });
  const ended = await Promise.all(dirs.map(work));
  const { stdout } = await measure(dragline('export', dirs[0], '--hosts'));
  return { runs: ended, summary: await summaryOf(dirs[0]), rows: stdout.trim().split('\n').map(JSON.parse) };
});
const requests = site.stop();

const ofKind = (list, kind) => list.filter(({ host }) => hosts.get(host).kind === kind);
const table = KINDS.map((kind) => {
  const own = ofKind(rows, kind);
  const right = own.filter(({ state }) => state === kind.state).length;
  const each = figure(ofKind(requests, kind).length / own.length, 1);
  return [kind.name, figure(own.length), kind.state, figure(right), each];
});
const isRight = rows.length === args.hosts && rows.every(({ host, state }) => hosts.get(host).kind.state === state);
const hasEnded = summary.state === 'finished' && runs.every(({ code }) => code === 0);
printHardware();
printTable(['host', 'hosts', 'should be', 'are', 'requests each'], table);
console.log(
  `${figure(summary.fetched)} fetched, ${figure(summary.problems)} problems, ${figure(summary.pending)} pending.`,
);
console.log(
  `The job finished, and each worker exited 0: ${holds(hasEnded)}. Every host's state is right: ${holds(isRight)}.`,
);
process.exitCode = hasEnded && isRight ? 0 : 1;
