import { appendFileSync, readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { FAST, dragline, exported, launch, linesOf, statusOf } from '../support/command.ts';
import { hasPostgres, startRelay, usePostgres } from '../support/postgres.ts';
import { jobPath, waitFor } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';

const HOSTS = 12;
const sorted = (items) => items.map(({ url }) => url).sort();

/** Page n links to 2n+1 and 2n+2, each on another host. Pages from `heldFrom` on wait until it moves. */
async function startWeb(size, { heldFrom = Infinity } = {}) {
  const urlOf = (n) => site.url(`/${n}`, (n % HOSTS) + 1);
  const answer = async ({ path }) => {
    const n = Number(path.slice(1));
    while (n >= heldFrom) await sleep(50);
    await sleep(10);
    return `word ${linksTo(...[2 * n + 1, 2 * n + 2].filter((next) => next < size).map(urlOf))}`;
  };
  const holdFrom = (n) => void (heldFrom = n);
  onTestFinished(() => holdFrom(Infinity));
  const site = await startSite(answer, { hosts: HOSTS });
  const upTo = (count) => Array.from({ length: count }, (_, n) => urlOf(n)).sort();
  const agents = (requests = site.requests()) => new Set(requests.map(({ headers }) => headers['user-agent']));
  return {
    ...site,
    holdFrom,
    open: () => holdFrom(Infinity),
    upTo,
    agents,
    args: [urlOf(0), '--scope', 'any', '--allow-private', ...FAST],
  };
}

function archivedUrls(dir) {
  const text = readdirSync(join(dir, 'warc'))
    .map((file) => gunzipSync(readFileSync(join(dir, 'warc', file))))
    .join('');
  const heads = text.split('WARC/1.').filter((head) => head.includes('WARC-Type: response'));
  return heads.map((head) => /WARC-Target-URI: (\S+)/.exec(head)[1]).filter((url) => !url.endsWith('/robots.txt'));
}

describe.runIf(hasPostgres)('a shared job', () => {
  const server = usePostgres();
  const shared = ({ store, name }) => ['--store', store, '--name', name];

  function startWorker(job, args) {
    const dir = jobPath();
    return { dir, ...launch(['crawl', '--dir', dir, ...shared(job), '--user-agent', `dragline ${dir}`, ...args]) };
  }

  async function allEnd(workers) {
    for (const { ended } of workers) {
      const { code, stderr } = await ended;
      expect(code, stderr).toBe(0);
    }
  }

  /** Two workers that have both fetched, on a web that is held. */
  async function busyPair(job, web, args, firstJob = job) {
    const workers = [firstJob, job].map((own) => startWorker(own, [...web.args, ...args]));
    const ready = 'select from dragline.workers where seeding is null and (name like $1 or name like $2)';
    const names = workers.map(({ dir }) => `%${dir}`);
    await waitFor('the first request', () => web.requests().length > 0);
    await waitFor('both leases', async () => (await server.query(ready, names)).length === 2);
    web.holdFrom(100);
    await waitFor('both workers', () => web.agents().size === 2);
    return workers;
  }

  test('is fetched once by its workers, one of which joins late and without seeds', async () => {
    const [job, web] = [server.newJob(), await startWeb(1500)];
    const first = startWorker(job, [...web.args, '--find', 'word', '--concurrency', 2]);
    await waitFor('the first pages', () => web.requests().length > 50);
    await allEnd([first, startWorker(job, [])]);
    expect(sorted(web.requests())).toEqual(web.upTo(1500));
    expect(web.agents().size).toBe(2);
    expect(sorted(linesOf((await dragline(['export', ...shared(job)])).stdout))).toEqual(web.upTo(1500));
    expect(await statusOf(first.dir)).toMatchObject({
      state: 'finished',
      matches: { word: 1500 },
      workers: [{ alive: false }, { alive: false }],
    });
  });

  test.each([
    ['hands on the cookies that a host has set', [], 'visit=7'],
    ['stores no cookie when it has secrets', ['--header', 'X-Token: hush'], undefined],
  ])('%s', async (_, secret, sent) => {
    const site = await startSite({
      '/': { headers: { 'set-cookie': 'visit=7' }, body: linksTo('/next') },
      '/next': '',
    });
    const job = server.newJob();
    await allEnd([startWorker(job, [site.url(), ...FAST, ...secret, '--max-pages', 1])]);
    await allEnd([startWorker(job, [...secret, '--max-pages', 2])]);
    expect(site.requests().map(({ headers }) => headers.cookie)).toEqual([undefined, sent]);
  });

  test('keeps its page limit exactly, and goes on under a higher one', async () => {
    const [job, web] = [server.newJob(), await startWeb(1000)];
    const workers = [1, 2, 3].map(() => startWorker(job, [...web.args, '--max-pages', 333]));
    await allEnd(workers);
    expect([web.requests().length, (await exported(workers[0].dir)).length]).toEqual([333, 333]);
    await allEnd(workers.map(({ dir }) => launch(['resume', dir, '--max-pages', 500])));
    expect(new Set(sorted(web.requests())).size).toBe(500);
    expect(web.requests()).toHaveLength(500);
  });

  test('keeps its depth limit and its budgets exactly', async () => {
    const [job, web] = [server.newJob(), await startWeb(1000)];
    const workers = [1, 2].map(() => startWorker(job, [...web.args, '--max-depth', 6, '--budget', 5]));
    await allEnd(workers);
    const queues = linesOf((await dragline(['frontier', 'queues', workers[0].dir, '--json'])).stdout);
    expect(Math.max(...queues.map(({ spent }) => spent))).toBe(5);
    await allEnd(workers.map(({ dir }) => launch(['resume', dir, '--budget', 'none'])));
    expect(sorted(web.requests())).toEqual(web.upTo(127));
  });

  test('refuses a worker whose options would change the results', async () => {
    const [job, web] = [server.newJob(), await startWeb(3)];
    await allEnd([startWorker(job, [...web.args, '--find', 'word'])]);
    const args = ['crawl', '--dir', jobPath(), ...shared(job), ...web.args, '--find', 'other'];
    expect((await dragline(args, { exit: 2 })).stderr).toContain('--find');
  });

  test('gets the hosts of a worker that is stopped at once', async () => {
    const [job, web] = [server.newJob(), await startWeb(400, { heldFrom: 0 })];
    const [leaving, staying] = await busyPair(job, web, []);
    leaving.child.kill('SIGTERM');
    expect((await leaving.ended).code).toBe(143);
    const { workers } = await statusOf(staying.dir);
    expect(workers.find(({ name }) => name.endsWith(leaving.dir))).toMatchObject({ alive: false, queues: 0 });
    web.open();
    await allEnd([staying]);
    expect(sorted(await exported(leaving.dir))).toEqual(web.upTo(400));
  });

  test.for(['SIGKILL', 'SIGSTOP'])('has each page once, archives included, after a %s', async (signal) => {
    const [job, web] = [server.newJob(), await startWeb(800, { heldFrom: 0 })];
    const [lost, staying] = await busyPair(job, web, ['--warc']);
    web.open();
    await waitFor('more pages', () => web.requests().length > 300);
    lost.child.kill(signal);
    await allEnd([staying]);
    lost.child.kill('SIGCONT');
    await allEnd([signal === 'SIGKILL' ? launch(['resume', lost.dir]) : lost]);
    expect(sorted(await exported(lost.dir))).toEqual(web.upTo(800));
    expect([lost, staying].flatMap(({ dir }) => archivedUrls(dir)).sort()).toEqual(web.upTo(800));
  });

  test('rides out lost answers and a crash of its server', async () => {
    const [job, web] = [server.newJob(), await startWeb(2000, { heldFrom: 0 })];
    const { faults, url } = await startRelay(server);
    const workers = await busyPair(job, web, ['--warc'], { ...job, store: url });
    let answers = 0;
    faults.loseAnswer = () => ++answers % 5 === 0;
    web.open();
    await waitFor('more pages', () => web.requests().length > 600 && answers > 5);
    await server.crash();
    await server.start();
    await allEnd(workers);
    expect(sorted(await exported(workers[1].dir))).toEqual(web.upTo(2000));
    expect(workers.flatMap(({ dir }) => archivedUrls(dir)).sort()).toEqual(web.upTo(2000));
  });

  test('lets a worker stop while its server is silent', async () => {
    const [job, web] = [server.newJob(), await startWeb(400, { heldFrom: 0 })];
    const { faults, url } = await startRelay(server);
    const [cutOff] = await busyPair(job, web, [], { ...job, store: url });
    faults.toServer = () => new Promise(() => {});
    cutOff.child.kill('SIGINT');
    const { code, stderr } = await cutOff.ended;
    expect(code).toBe(130);
    expect(stderr).toMatch(/Gave up waiting for PostgreSQL.*Nothing is lost/);
  });
});

describe.runIf(hasPostgres)('a crawl that begins on a standby', () => {
  const server = usePostgres();

  async function restartAsStandby(isHot) {
    await server.crash();
    await server.run('touch', join(server.data, 'standby.signal'));
    appendFileSync(join(server.data, 'postgresql.conf'), `hot_standby = ${isHot}\n`);
    await server.start();
  }

  async function startWaiting(warning) {
    const site = await startSite({ '/': 'word' });
    const { dir, store, name } = server.newJob();
    const worker = launch(['crawl', site.url(), '--dir', dir, '--store', store, '--name', name]);
    await waitFor('a word from the worker', () => worker.printed.stderr !== '');
    expect(worker.printed.stderr).toMatch(warning);
    return { dir, ...worker };
  }

  test('can be stopped while it waits', async () => {
    await restartAsStandby(true);
    const { child, ended } = await startWaiting(/is a standby. Waiting/);
    child.kill('SIGINT');
    expect(await ended).toMatchObject({ code: 130, stderr: expect.stringContaining('Stopped before the crawl began') });
  });

  test('waits for one that takes no connections to be promoted', async () => {
    await restartAsStandby(false);
    const { dir, ended } = await startWaiting(/takes no connections now. Waiting/);
    await server.promote();
    expect((await ended).code).toBe(0);
    expect(await exported(dir)).toHaveLength(1);
  });
});
