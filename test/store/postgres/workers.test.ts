import { once } from 'node:events';
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { LeaseLost } from '../../../src/store/lease.ts';
import { openStore, openerFor } from '../../../src/store/open.ts';
import { hasPostgres, startRelay, usePostgres } from '../../support/postgres.ts';
import { SEED, jobPath, waitFor } from '../../support/scratch.ts';
import { link, recordsOf, released, result, short, startCrawler } from '../driver.ts';

const hosts = (count) => Array.from({ length: count }, (_, n) => `//h${n}.test/`);
const another = (job, more) => ({ ...job, dir: jobPath(), ...more });

describe.runIf(hasPostgres)('workers', () => {
  const server = usePostgres();
  const rowOf = 'from dragline.workers where name like $1';
  const expire = ({ dir }) =>
    server.query(`update dragline.workers set expires_at = now() where id = (select id ${rowOf})`, [`%${dir}`]);

  async function pair(seeds, limits) {
    const job = server.newJob();
    const workers = await Promise.all([job, another(job)].map((own) => startCrawler(own, seeds, limits)));
    return [...workers, job];
  }

  /** The first worker's line to the server can be cut. */
  async function relayedPair(seeds, limits) {
    const job = server.newJob();
    const { faults, url } = await startRelay(server);
    const loseNextAnswer = () => (faults.loseAnswer = () => delete faults.loseAnswer);
    const a = await startCrawler({ ...job, store: url }, seeds, limits);
    return { a, b: await startCrawler(another(job), seeds, limits), job, faults, loseNextAnswer };
  }

  test('start together on an empty database, and never see another job', async () => {
    const job = server.newJob();
    const all = await Promise.all([
      ...[1, 2, 3].map(() => startCrawler(another(job), ['/', '/same'])),
      startCrawler(server.newJob(), ['/other']),
    ]);
    expect(await all[0].pending()).toEqual(['/', '/same']);
    expect(await all[3].pending()).toEqual(['/other']);
    expect((await all[0].store.summary()).workers).toHaveLength(3);
  });

  test('take a fair share each, and make room for one that joins late', async () => {
    const [a, b, job] = await pair(hosts(12));
    expect(await a.claim()).toMatchObject({ queues: { length: 6 }, claimAt: Infinity, moreToCome: true });
    const { queues } = await b.claim();
    expect(queues).toHaveLength(6);
    const c = await startCrawler(another(job), []);
    expect([(await a.commit()).shed, (await b.commit()).shed]).toEqual([2, 2]);
    expect((await b.commit({ queues: queues.slice(0, 2).map(({ name }) => released(name)) })).shed).toBe(0);
    expect((await c.claim()).queues).toHaveLength(2);
    await a.stop();
    expect((await c.claim()).queues).toHaveLength(4);
  });

  test('hear what another adds to their queues, and lose nothing that they release unheard', async () => {
    const [a, b] = await pair(hosts(2));
    await a.claim();
    await b.claim();
    await a.commit();
    await b.finish('//h1.test/', ['//h0.test/x?q', '//h0.test/y']);
    expect(await a.commit()).toMatchObject({ gained: new Map([['h0.test', 513]]), edited: false });
    expect((await a.commit()).gained.size).toBe(0);
    await a.commit({ results: ['/', '/x?q', '/y'].map((path) => result(`//h0.test${path}`)) });
    await b.commit({ results: [result('//h1.test/', ['//h0.test/late'])], queues: [released('h1.test')] });
    expect(await a.commit({ queues: [released('h0.test')] })).toMatchObject({ claimAt: 0, moreToCome: true });
  });

  test('hear of new seed rules and options, but not of the same ones again', async () => {
    const [a, b, job] = await pair(['/']);
    await a.add([], { seedRules: ['known'] });
    await b.commit();
    expect(await b.store.hasSeedRules(['new'])).toEqual([false]);
    await (await startCrawler(another(job), [])).add(['/'], { seedRules: ['known'] });
    expect((await b.commit()).edited).toBe(false);
    await a.commit({ seedRules: ['new'] });
    expect((await b.commit()).edited).toBe(true);
    expect(await b.store.hasSeedRules(['new'])).toEqual([true]);
    await startCrawler(another(job), [], { maxPages: 5 });
    expect(await b.commit()).toMatchObject({ edited: true, allowance: 0 });
  });

  test('warn of seed rules that came with the URLs they hand out', async () => {
    const [a, b] = await pair([]);
    await b.commit();
    expect(await b.store.hasSeedRules(['scope'])).toEqual([false]);
    await a.add(['/'], { seedRules: ['scope'] });
    await b.claim();
    expect([b.lease.hasNewSeedRules, await b.store.hasSeedRules(['scope'])]).toEqual([true, [true]]);
    await b.commit();
    expect(b.lease.hasNewSeedRules).toBe(false);
  });

  test('look up many seed rules in few statements', async () => {
    const { a, faults } = await relayedPair([]);
    await a.commit({ seedRules: Array.from({ length: 10_001 }, (_, n) => `f${n}`) });
    let sent = 0;
    faults.toServer = (chunk) => (sent++, chunk);
    const answers = await Promise.all(Array.from({ length: 200 }, (_, n) => a.store.hasSeedRules([`f${n}`, `g${n}`])));
    expect(new Set(answers.map(String))).toEqual(new Set(['true,false']));
    expect(sent).toBeLessThan(5);
  });

  test('wait for one that is still adding the first seeds, whose lease is kept meanwhile', async () => {
    const job = server.newJob();
    const slow = await startCrawler(job);
    await slow.add(['/first'], { unread: true });
    const b = await startCrawler(another(job), []);
    expect(await b.claim()).toEqual({ queues: [], claimAt: Infinity, moreToCome: true, hasParked: false });
    const expiry = async () => (await server.query(`select expires_at::text ${rowOf}`, [`%${job.dir}`]))[0].expires_at;
    const before = await expiry();
    await waitFor('a renewal', async () => (await expiry()) !== before);
    await slow.add(['/last'], { unread: false });
    expect(short((await b.claim()).queues[0].urls)).toEqual(['/first', '/last']);
  });

  test('call the job finished before the last of them has left', async () => {
    const [a] = await pair(['/']);
    expect((await a.store.summary()).state).toBe('running');
    await a.finish('/');
    expect((await a.store.summary()).state).toBe('finished');
  });

  test('share the page limit exactly, and get back what one leaves', async () => {
    const [a, b] = await pair(hosts(9), { maxPages: 8 });
    const allowances = async () => (await Promise.all([a.commit(), b.commit()])).map(({ allowance }) => allowance);
    for (let round = 0; round < 4; round++) await allowances();
    const [ofA, ofB] = await allowances();
    expect(ofA + ofB).toBe(8);
    expect((await a.finish('//h0.test/')).allowance).toBe(ofA - 1);
    await a.stop();
    expect(await b.commit()).toMatchObject({ allowance: 7, full: false });
  });

  test('wake a queue that was retired under a budget that has since been raised', async () => {
    const job = server.newJob();
    const a = await startCrawler(job, ['/']);
    await a.claim();
    await startCrawler(another(job), [], { budgets: 'more' });
    await a.commit({ queues: [released('a.test', { hold: 'retired' })] });
    expect(await a.store.queue('a.test')).toMatchObject({ state: 'ready' });
  });

  test('take over from one whose lease ran out, which then commits nothing', async () => {
    const [a, b, job] = await pair(['/']);
    await a.claim();
    await expire(job);
    await waitFor('the queue', async () => (await b.commit()).claimAt === 0);
    await expect(a.finish('/', ['/ghost'])).rejects.toThrow(LeaseLost);
    await expect(a.commit()).rejects.toThrow(LeaseLost);
    await expect(a.claim()).rejects.toThrow(LeaseLost);
    expect(short((await b.claim()).queues[0].urls)).toEqual(['/']);
    await a.lease.release();
    await (await a.store.lease((saved) => saved)).release();
  });

  test("keep a host's delay after a request that a lost worker never reported", async () => {
    const [a, b, job] = await pair(['/']);
    await a.claim();
    await a.commit({ queues: [{ ...released('a.test', { delayMs: 3_600_000 }), release: false }] });
    await expire(job);
    await waitFor('the queue', async () => (await b.commit()).claimAt < Infinity);
    expect(await b.store.queue('a.test')).toMatchObject({ state: 'waiting' });
  });

  test('commit overlapping links at once, and queue each URL once at its least depth', async () => {
    const pages = fc.array(fc.array(fc.nat(150), { minLength: 30, maxLength: 60 }), { minLength: 4, maxLength: 4 });
    const url = (n) => `http://h${n % 5}.test/${n}`;
    const property = fc.asyncProperty(pages, async (linked) => {
      const job = server.newJob();
      const workers = await Promise.all(linked.map(() => startCrawler(another(job), ['/0', '/1', '/up'])));
      await workers[0].finish('/up', ['/2', '/3']);
      await Promise.all(workers.map((worker, n) => worker.finish(`/${n}`, [...linked[n].map(url), '/2'])));
      const near = new Set(linked.slice(0, 2).flat());
      const expected = [...new Set(linked.flat())].map((n) => `${url(n)} ${near.has(n) ? 1 : 2}`);
      const { store } = workers[0];
      const pending = await store.pending({ limit: 999 });
      expect(pending.map((one) => `${one.url} ${one.depth}`).sort()).toEqual(expected.sort());
      expect(await store.summary()).toMatchObject({ pending: expected.length, fetched: 5 });
      expect((await store.queues({ limit: 9 })).reduce((sum, queue) => sum + queue.pending, 0)).toBe(expected.length);
      await Promise.all(workers.map(({ stop }) => stop()));
    });
    await fc.assert(property, { seed: SEED, numRuns: 12, endOnFailure: true });
  });

  test('commit side by side under a depth limit, and leave every URL at its least depth', async () => {
    const anySite = fc.array(fc.array(fc.nat(59), { minLength: 1, maxLength: 4 }), { minLength: 60, maxLength: 60 });
    const property = fc.asyncProperty(anySite, async (site) => {
      const depths = new Map([0, 1, 2].map((n) => [n, 0]));
      for (const [n, depth] of depths) {
        if (depth <= 4) for (const next of site[n]) if (!depths.has(next)) depths.set(next, depth + 1);
      }
      const job = server.newJob();
      const start = () => startCrawler(another(job), ['/0', '/1', '/2'], { maxDepth: 4 });
      const workers = await Promise.all([start(), start(), start()]);
      const { store } = workers[0];
      // The deepest pages go first, so that shorter paths keep turning up.
      for (let waiting; (waiting = await store.pending({ limit: 99 })).length > 0;) {
        const paths = short(waiting.sort((a, b) => b.depth - a.depth).slice(0, 3));
        const linksOf = (path) => site[path.slice(1)].map((n) => `/${n}`);
        await Promise.all(paths.map((path, n) => workers[n].finish(path, linksOf(path))));
      }
      const states = await store.lookUp([...depths.keys()].map((n) => link(`/${n}`)));
      const expected = [...depths.values()].map((depth) => ({ depth, state: depth > 4 ? 'cut' : 'done' }));
      expect(states).toMatchObject(expected);
      expect(await store.summary()).toMatchObject({
        pending: 0,
        fetched: expected.filter(({ depth }) => depth <= 4).length,
      });
      await Promise.all(workers.map(({ stop }) => stop()));
    });
    await fc.assert(property, { seed: SEED, numRuns: 8, endOnFailure: true });
  });

  test('lose no link to a scope that another widens at the same moment', async () => {
    const paths = Array.from({ length: 15 }, (_, n) => `/${n}`);
    const [a, b] = await pair(paths);
    for (const path of paths) {
      const outer = link(`//b.test${path}`, { role: 'outside', pageIf: [path] });
      await Promise.all([a.finish(path, [outer]), b.commit({ seedRules: [path] })]);
    }
    expect(await a.heads('b.test')).toHaveLength(paths.length);
  });

  test('commit a page with more links than one statement takes', async () => {
    const a = await startCrawler(server.newJob(), ['/']);
    await a.finish(
      '/',
      Array.from({ length: 30_000 }, (_, n) => `/${n}`),
    );
    expect(await a.store.summary()).toMatchObject({ fetched: 1, pending: 30_000 });
    expect((await a.pending()).slice(0, 3)).toEqual(['/0', '/1', '/2']);
  });

  test('leave a huge page pending when they are stopped, rather than wait for its commit', async () => {
    const a = await startCrawler(server.newJob(), ['/']);
    const links = Array(100_001).fill(link('/one-of-many'));
    const committing = a.finish('/', links);
    a.lease.hurry();
    await expect(committing).rejects.toMatchObject({ kind: 'unavailable' });
    await expect(a.finish('/', links)).rejects.toMatchObject({ kind: 'unavailable' });
    expect(await server.query(`select from dragline.urls where key = 'H/one-of-many'`)).toEqual([]);
  });

  test('keep their lease while they make no commit', async () => {
    const a = await startCrawler(server.newJob(), ['/']);
    await a.commit();
    const { heldUntil } = a.lease;
    await waitFor('a renewal', () => a.lease.heldUntil > heldUntil);
  });

  test('commit nothing of a group that cannot be sent whole', async () => {
    const a = await startCrawler(server.newJob(), ['/']);
    await expect(a.finish('/', ['/next'], { data: 1n })).rejects.toThrow(TypeError);
    expect(await a.pending()).toEqual(['/']);
  });

  describe('whose answers are lost', () => {
    test('count a commit, a claim and an edit once each', async () => {
      const { a, b, loseNextAnswer } = await relayedPair(['/', '/doomed'], { maxPages: 9 });
      loseNextAnswer();
      expect((await a.claim()).queues).toHaveLength(1);
      loseNextAnswer();
      expect((await a.finish('/', ['/next'])).gained.has('a.test')).toBe(true);
      await b.add(['/more']);
      loseNextAnswer();
      expect((await a.commit()).gained.has('a.test')).toBe(true);
      loseNextAnswer();
      expect(await a.store.remove([link('/doomed')])).toBe(1);
      expect(short(await recordsOf(b.store))).toEqual(['/']);
      expect(await b.store.summary()).toMatchObject({ fetched: 1, pending: 2 });
    });

    test('learn that a commit counted, though the lease was lost right after it', async () => {
      const { a, b, job, faults } = await relayedPair(['/']);
      faults.loseAnswer = () => {
        delete faults.loseAnswer;
        const reaped = waitFor('the end of the lease', async () => {
          await expire(job);
          await b.commit();
          return (await server.query(`select expires_at ${rowOf}`, [`%${job.dir}`]))[0].expires_at === null;
        });
        faults.toServer = () => reaped;
        return true;
      };
      await a.finish('/');
      await expect(a.commit()).rejects.toThrow(LeaseLost);
      expect(await recordsOf(b.store)).toHaveLength(1);
    });
  });

  test('are not held up for good by one that froze halfway through a statement', async () => {
    const { a, b, faults } = await relayedPair(hosts(2));
    const frozen = new Promise((caught) => {
      faults.toServer = (chunk) => {
        const at = chunk.indexOf('"attempts"');
        if (at < 0) return chunk;
        faults.toServer = () => Buffer.alloc(0);
        caught();
        return chunk.subarray(0, at);
      };
    });
    const stuck = a.finish('//h0.test/', ['/shared']);
    await frozen;
    await b.finish('//h1.test/', ['/shared']);
    delete faults.toServer;
    await stuck.catch((error) => expect(error).toBeInstanceOf(LeaseLost));
    expect(await b.stateOf('/shared')).toMatchObject({ via: 'http://h1.test/' });
  });

  describe('whose server goes away', () => {
    test('go on when it is back', async () => {
      const a = await startCrawler(server.newJob(), ['/']);
      await server.crash();
      const committing = a.finish('/');
      await server.start();
      await committing;
      expect(await recordsOf(a.store)).toHaveLength(1);
    });

    test('wait for a standby to be promoted, and say so', async () => {
      const a = await startCrawler(server.newJob(), ['/']);
      await server.crash();
      await server.run('touch', join(server.data, 'standby.signal'));
      await server.start();
      const warned = once(process, 'warning');
      const committing = a.finish('/');
      expect((await warned)[0].message).toMatch(/standby/);
      await server.query('select pg_promote()');
      await committing;
      expect(await recordsOf(a.store)).toHaveLength(1);
    });

    test('give up after two minutes, naming the cause', async () => {
      const a = await startCrawler(server.newJob(), ['/']);
      await server.crash();
      onTestFinished(() => server.start());
      const { now } = Date;
      const startedAt = now();
      const clock = vi.spyOn(Date, 'now').mockImplementation(() => startedAt + (now() - startedAt) * 200);
      const error = await a.finish('/').catch((thrown) => thrown);
      const waitedMs = Date.now() - startedAt;
      await a.stop();
      clock.mockRestore();
      expect(error).toMatchObject({ kind: 'unavailable', message: expect.stringMatching(/refused.*Nothing is lost/) });
      expect(waitedMs).toBeGreaterThanOrEqual(120_000);
    });

    test('stop waiting when they are hurried', async () => {
      const { a, faults } = await relayedPair(['/']);
      faults.toServer = () => new Promise(() => {});
      const committing = a.finish('/');
      a.lease.hurry();
      await expect(committing).rejects.toMatchObject({ kind: 'unavailable' });
    });
  });

  describe('in a copied directory', () => {
    const copyOf = ({ dir }) => {
      const copy = jobPath();
      cpSync(dir, copy, { recursive: true });
      return { dir: copy };
    };

    test('become workers of their own while the original runs', async () => {
      const job = server.newJob();
      const a = await startCrawler(job, ['/']);
      const b = await startCrawler(copyOf(job), []);
      await a.commit();
      expect((await b.store.summary()).workers).toMatchObject([{ alive: true }, { alive: true }]);
    });

    test('never take over archives that they lack', async () => {
      const job = server.newJob();
      const a = await startCrawler(job, ['/']);
      const copy = copyOf(job);
      await a.commit({ archives: [{ file: 'later.warc.gz', committedBytes: 1 }] });
      await a.stop();
      const { store } = await startCrawler(copy, []);
      expect(await store.archives()).toMatchObject([{ heldBy: expect.stringContaining(job.dir) }]);
    });

    test('are refused if they hold its archives, until it has stopped', async () => {
      const job = server.newJob();
      const a = await startCrawler(job, ['/']);
      mkdirSync(join(job.dir, 'warc'));
      const file = 'dragline-20260102030405-1a2b3c4d-00000.warc.gz';
      writeFileSync(join(job.dir, 'warc', file), 'x');
      const archives = [{ file, committedBytes: 1 }];
      await a.commit({ archives });
      const copy = copyOf(job);
      await expect(startCrawler(copy, [])).rejects.toMatchObject({ kind: 'busy' });
      await a.stop();
      expect(await (await startCrawler(copy, [])).store.archives()).toEqual(archives);
      const outside = await openStore({ store: job.store, name: job.name });
      expect(await outside.archives()).toMatchObject([{ heldBy: expect.stringContaining(copy.dir) }]);
      await outside.close();
    });
  });

  test('keep any other from starting the job over, which leaves no row of it', async () => {
    const [a, b, job] = await pair(['/'], { maxDepth: 3 });
    await a.commit({ results: [result('/', ['/x'])], seedRules: ['f'] });
    await a.stop();
    const [{ id }] = await server.query('select id from dragline.jobs where name = $1', [job.name]);
    const wipe = async () => (await openerFor(job)).wipe(async () => {});
    await expect(wipe()).rejects.toMatchObject({ kind: 'busy' });
    await b.stop();
    await wipe();
    for (const table of ['urls', 'edges', 'records', 'queues', 'seeds', 'seed_rules', 'workers']) {
      expect(await server.query(`select from dragline.${table} where job = $1`, [id])).toEqual([]);
    }
  });
});
