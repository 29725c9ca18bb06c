// What every store must do. `newJob` gives the location of a job that does not exist yet.
import { describe, expect, test } from 'vitest';
import { emptyGroup } from '../../src/store/lease.ts';
import { openStore, openerFor } from '../../src/store/open.ts';
import { NEW_QUEUE } from '../../src/store/queue.ts';
import { collect } from '../support/scratch.ts';
import { storeAside } from './aside.ts';
import { JOB, createStore, link, recordsOf, released, result, short, startCrawler } from './driver.ts';
import { storeRoles } from './roles.ts';

const names = ({ queues }) => queues.map(({ name }) => name);

export function storeContract(newJob) {
  storeRoles(newJob);
  storeAside(newJob);
  const start = (seeds, limits) => startCrawler(newJob(), seeds, limits);

  describe('a job', () => {
    test('does not exist until it is created, and keeps what was saved', async () => {
      const job = newJob();
      expect(await (await openerFor(job)).open()).toBeUndefined();
      await expect(openStore(job)).rejects.toMatchObject({ kind: 'usage' });
      const options = { find: ['nul\0', 'lone\ud800'] };
      await (await startCrawler(job, ['/'], { options, maxPages: 2 ** 40 })).stop();
      const store = await createStore({ dir: job.dir });
      expect(await store.saved()).toMatchObject({ options, maxPages: 2 ** 40 });
      await expect(store.lease(() => JSON.parse('refused'))).rejects.toThrow(SyntaxError);
      expect(await store.summary()).toMatchObject({ state: 'stopped', pending: 1 });
    });

    test('is running, then stopped or finished, and never finished with seeds unread', async () => {
      const job = newJob();
      const reader = await createStore(job);
      const first = await startCrawler(job);
      await first.add(['/'], { unread: true });
      await first.finish('/');
      expect((await reader.summary()).state).toBe('running');
      await first.stop();
      expect(await reader.summary()).toMatchObject({ state: 'stopped', seedsUnread: true });
      await (await startCrawler(job, ['/'])).stop();
      expect((await reader.summary()).state).toBe('finished');
    });

    test('refuses a second crawler in its directory, and a wipe, until the first lets go', async () => {
      const job = newJob();
      const first = await startCrawler(job, ['/']);
      await expect((await createStore(job)).lease((saved) => saved)).rejects.toMatchObject({ kind: 'busy' });
      let wipes = 0;
      const wipe = async () => (await openerFor(job)).wipe(async () => wipes++);
      await expect(wipe()).rejects.toMatchObject({ kind: 'busy' });
      await first.stop();
      await wipe();
      expect(wipes).toBe(1);
      expect(await (await startCrawler(job, ['/new'])).pending()).toEqual(['/new']);
    });

    test('gives its seeds back in order, as they were given, after it has finished', async () => {
      const request = { method: 'POST', body: '{"q":"\0"}', headers: { 'content-type': 'application/json' } };
      const post = link('/api', { id: 'http://a.test/api#1f', request, trail: { seed: true, context: '7' } });
      const { store, add, commit, heads } = await start(['/z', post, '/gone']);
      await store.remove([link('/gone')]);
      await commit({ results: (await heads()).map((url) => result(url, ['/linked', '/later'])) });
      await add(['/later', '/z'], { move: true });
      const seed = (path) => link(path, { trail: { seed: true } });
      expect((await collect(store.seeds())).flat()).toEqual([seed('/z'), post, seed('/later')]);
    });

    test('keeps cookies by site', async () => {
      const { store, commit } = await start([]);
      await commit({ cookies: new Map(Object.entries({ 'a.test': 'one\0', 'b.test': 'two', 'c.test': 'three' })) });
      await commit({ cookies: new Map(Object.entries({ 'b.test': '', 'c.test': 'four' })) });
      expect(await store.cookies(['c.test', 'b.test', 'a.tes', 'a.test'])).toEqual([
        'four',
        undefined,
        undefined,
        'one\0',
      ]);
    });

    test('starts over under new options only while it has no fetched page and no crawler', async () => {
      const job = newJob();
      const first = await startCrawler(job, ['/old', '/other']);
      await first.store.block({ pattern: 'no' });
      const failed = result('/old', ['/found'], { outcome: 'failed', status: undefined });
      await first.commit({ results: [failed], seedRules: ['old'], cookies: new Map([['a.test', 'x']]) });
      const store = await createStore(job);
      const startOver = () =>
        store.startOver({ ...JOB, options: { text: true } }, { seeds: [link('/new')], seedRules: ['new'] });
      await expect(startOver()).rejects.toMatchObject({ kind: 'busy' });
      await first.stop();
      expect(await startOver()).toBe(true);
      expect((await store.saved()).options).toEqual({ text: true });
      expect(await store.summary()).toMatchObject({ state: 'stopped', failed: 0, problems: 0, pending: 1 });
      expect(await store.hasSeedRules(['old', 'new'])).toEqual([false, true]);
      expect(await store.lookUp([link('/old'), link('/found')])).toEqual([undefined, undefined]);
      expect([await recordsOf(store), await store.cookies(['a.test'])]).toEqual([[], [undefined]]);
      expect(short((await collect(store.seeds())).flat())).toEqual(['/new']);
      expect(await store.blocks()).toEqual([{ pattern: 'no' }]);

      const second = await startCrawler(job, []);
      await second.finish('/new');
      await second.stop();
      expect(await startOver()).toBe(false);
      expect(short(await recordsOf(store))).toEqual(['/new']);
    });

    test('knows its seed rules and archives', async () => {
      const { store, add, commit } = await start([]);
      const long = 'x'.repeat(5000);
      await add([], { seedRules: ['a', `${long}1`] });
      expect(await store.hasSeedRules(['a', 'b'])).toEqual([true, false]);
      await commit({ seedRules: ['b', 'a', 'b'], archives: [{ file: 'z', committedBytes: 1 }] });
      expect(await store.hasSeedRules(['b', `${long}1`, `${long}2`])).toEqual([true, true, false]);
      const archives = [
        { file: 'z', committedBytes: 2 ** 33 },
        { file: 'y', committedBytes: 5 },
      ];
      await commit({ archives });
      expect(await store.archives()).toEqual(archives);
    });
  });

  describe('queues', () => {
    test('serve by priority, cost, then arrival', async () => {
      const soon = link('/soon?q', { priority: 'soon' });
      const { claim, lease } = await start(['/z?q', '/z', soon, '/a', link('/now', { priority: 'immediate' })]);
      const [{ urls }] = (await claim()).queues;
      expect(short(urls)).toEqual(['/now', '/soon?q', '/z', '/a', '/z?q']);
      expect(urls.map(({ key }) => key).join()).toMatch(/^([\da-f]{16},?){5}$/);
      const heads = await lease.heads([{ queue: 'a.test', limit: 2, except: [urls[0].key, urls[2].key] }]);
      expect(heads.map(short)).toEqual([['/soon?q', '/a']]);
    });

    test('hand a URL back as it was given, with its tries', async () => {
      const { claim, finish, commit } = await start(['/']);
      const trail = { context: '"\0é\ud800"', redirects: ['http://a.test/r'], cookie: true };
      const given = link('https://b.test:8443/%7e?utm_x=1', { role: 'asset', trail });
      await finish('/', [given]);
      await commit({ tries: [1, 2].map((tries) => ({ target: given, tries, retryAt: 1e12 + tries / 4 })) });
      expect((await claim()).queues[0].urls).toMatchObject([
        { ...given, depth: 1, via: 'http://a.test/', tries: 2, retryAt: 1e12 + 0.5, replaces: false },
      ]);
    });

    test('are claimed once, when due, and keep their status', async () => {
      const { claim, commit, store, lease } = await start(['/', '//b.test/', '//c.test/']);
      expect(names(await claim({ count: 2 }))).toHaveLength(2);
      expect(await claim()).toMatchObject({ queues: [{ spent: 0, status: NEW_QUEUE }], claimAt: Infinity });
      const dueAt = Date.now() + 60_000;
      const slow = { dueAt, delayMs: 500.5, slowed: true, reason: 'a\0', answered: ['http://a.test'] };
      const news = await commit({ queues: [released('a.test', slow), released('b.test', { dueAt: dueAt + 1 })] });
      expect(news).toMatchObject({ claimAt: dueAt, moreToCome: true });
      expect(names(await claim())).toEqual([]);
      expect(await store.queue('a.test')).toMatchObject({ state: 'waiting', pending: 1, reason: 'a\0' });
      expect(await store.queue('a.tes')).toBeUndefined();
      expect((await store.summary()).slowedHosts).toEqual([{ host: 'a.test', delayMs: 500.5 }]);
      expect((await claim({ now: dueAt })).queues).toMatchObject([{ name: 'a.test', status: slow }]);
      expect(await lease.reachableOrigins()).toEqual(['http://a.test']);
    });

    test('report what they gain, and come back after running empty', async () => {
      const { claim, finish, commit } = await start(['/']);
      await claim();
      const { gained } = await finish('/', ['/x?q', link('/y', { priority: 'soon' }), '//b.test/']);
      expect([...gained]).toEqual([['a.test', 257]]);
      const done = await commit({ results: [result('/x?q'), result('/y')], queues: [released('a.test')] });
      expect(done.gained.size).toBe(0);
      expect(names(await claim())).toEqual(['b.test']);
      expect(await commit()).toMatchObject({ claimAt: Infinity, moreToCome: false });
      expect(await finish('//b.test/', ['/z'])).toMatchObject({ claimAt: 0, moreToCome: true });
      expect((await claim()).queues).toMatchObject([{ name: 'a.test', spent: 4 }]);
    });

    test('wake on the next run if parked, and with a new budget if retired', async () => {
      const job = newJob();
      const first = await startCrawler(job, ['/', '//b.test/']);
      await first.claim();
      const dueAt = Date.now() + 60_000;
      const queues = [released('a.test', { hold: 'parked', dueAt }), released('b.test', { hold: 'retired' })];
      expect(await first.commit({ queues })).toMatchObject({ claimAt: dueAt, moreToCome: false });
      expect((await first.store.summary()).parked).toEqual(['a.test']);
      expect(names(await first.claim({ now: dueAt }))).toEqual(['a.test']);
      await first.stop();
      const second = await startCrawler(job, []);
      expect((await second.claim()).queues).toMatchObject([{ name: 'a.test', status: { hold: null } }]);
      await second.stop();
      const third = await startCrawler(job, [], { budgets: 'more' });
      expect(names(await third.claim()).sort()).toEqual(['a.test', 'b.test']);
    });
  });

  describe('records', () => {
    test('come back exactly, whatever text they hold', async () => {
      const { commit, store, stateOf } = await start(['/']);
      const fields = { title: 'a\0b\ud800 \\u0000 \\\0 😀 "\'{}', matches: JSON.parse('{"__proto__":2,"\\u0000":1}') };
      const page = { ...result('/', [], fields), notes: { links: [], anchors: ['\0'] } };
      await commit({ results: [page], retries: 2, skipped: { scope: 3 } });
      expect((await collect(store.records({ notes: true }))).flat()).toEqual([
        { json: JSON.stringify(page.record), position: expect.any(Number), notes: page.notes },
      ]);
      expect(await stateOf('/')).toMatchObject({ state: 'done', record: page.record, notes: page.notes });
      const summary = await store.summary();
      expect(summary).toMatchObject({ fetched: 1, retries: 2, statuses: { 200: 1 }, skipped: { scope: 3, trap: 0 } });
      expect(Object.entries(summary.matches)).toEqual(Object.entries(fields.matches));
    });

    test('are replaced after a retry, and counted once', async () => {
      const { finish, store, claim, lease } = await start(['/bad', '/good', '/worse'], { maxPages: 4 });
      await finish('/bad', [], { status: 503 });
      await finish('/good');
      await finish('/worse', [], { outcome: 'failed', status: undefined });
      const [first] = await store.problems({ limit: 1 });
      expect(short([first, ...(await store.problems({ after: first, limit: 9 }))])).toEqual(['/bad', '/worse']);
      expect(await store.requeue([first, first, link('/good'), link('/unseen')])).toBe(1);
      expect(short(await store.problems({ limit: 9 }))).toEqual(['/worse']);
      expect((await claim()).queues[0].urls).toMatchObject([{ priority: 'soon', replaces: true }]);
      expect(await finish('/bad')).toMatchObject({ allowance: 1, full: false });
      expect(short(await recordsOf(store))).toEqual(['/good', '/worse', '/bad']);
      expect(short(await recordsOf(store, { from: lease.mark }))).toEqual(['/bad', '/good', '/worse', '/bad']);
      const [, { position }] = (await collect(store.records())).flat();
      expect(short(await recordsOf(store, { start: position }))).toEqual(['/worse', '/bad']);
      expect(short(await store.recent(2))).toEqual(['/bad', '/worse']);
      const summary = await store.summary();
      expect(summary).toMatchObject({ fetched: 2, failed: 1, problems: 1, pending: 0 });
      expect(summary.statuses).toEqual({ 200: 2 });
    });

    test('count as problems exactly while a retry would queue them', async () => {
      const { commit, store } = await start(['/a', '/b']);
      const problems = async () => [(await store.summary()).problems, short(await store.problems({ limit: 9 }))];
      await commit({ results: ['/a', '/b'].map((path) => result(path, [], { status: 500 })) });
      await store.requeue([link('/a'), link('/b')]);
      expect(await problems()).toEqual([0, []]);
      await store.remove([link('/b')]);
      expect(await problems()).toEqual([1, ['/b']]);
      expect(await store.requeue([link('/b')])).toBe(1);
    });

    test('can all be asked for again, with the same request and context', async () => {
      const post = link('/api', {
        id: 'http://a.test/api#1f',
        request: { method: 'POST', body: 'q=1' },
        trail: { context: '7' },
      });
      const { commit, store, heads } = await start([post, '/waiting', '/removed']);
      await store.remove([link('/removed')]);
      await commit({ results: [result(post)] });
      const targets = [{ url: post.url, id: post.id, queue: post.queue }, link('/waiting'), link('/removed')];
      expect([await store.requeue(targets), await store.requeue(targets, { all: true })]).toEqual([0, 1]);
      expect((await heads())[0]).toMatchObject({ ...post, priority: 'soon', replaces: true });
    });

    test('are counted by kind, beside the counts that a group brings', async () => {
      const [image, outer] = [link('/i', { role: 'asset' }), link('//b.test/', { role: 'check' })];
      const { commit, finish, store } = await start(['/']);
      await finish('/', [image, outer], { contentType: 'application/pdf' });
      await commit({ results: [result(image), result(outer)], counts: { modules: 2 } });
      expect((await store.summary()).counts).toEqual({ pdfs: 1, 'flaw pdf': 1, assets: 1, checks: 1, modules: 2 });
      await finish('/', ['/i']);
      await finish('/i');
      expect((await store.summary()).counts).toEqual({ checks: 1, modules: 2 });
    });

    test('are read as of the call, however many there are', async () => {
      const paths = Array.from({ length: 3000 }, (_, n) => `/${n}`);
      const { commit, finish, store } = await start(paths);
      await commit({ results: paths.map((path) => result(path, [], { status: 500, text: 'x'.repeat(200) })) });
      const read = [];
      for await (const batch of store.records()) {
        if (read.length === 0) await finish('/2999');
        read.push(...batch.map(({ json }) => JSON.parse(json)));
      }
      expect(short(read)).toEqual(paths);
      expect(read.at(-1).status).toBe(500);
    });

    test('fill the page limit, which a sitemap does not touch', async () => {
      const { commit, finish } = await start(['/a', '/b', '/map'], { maxPages: 2 });
      const found = [{ via: 'http://a.test/map', links: [link('/listed')] }];
      expect(await commit({ found, results: [{ target: link('/map'), links: [] }] })).toMatchObject({ allowance: 2 });
      expect(await finish('/a')).toMatchObject({ allowance: 1, full: false });
      expect(await finish('/listed')).toMatchObject({ allowance: 0, full: true });
    });
  });

  describe('depth', () => {
    test('drops through pages already fetched, and a higher limit queues what was cut', async () => {
      const job = newJob();
      const { finish, pending, stateOf, store, stop } = await startCrawler(job, ['/long', '/short'], { maxDepth: 2 });
      await finish('/long', ['/way']);
      await finish('/way', ['/hub'], { depth: 1 });
      await finish('/hub', ['/leaf', link('/image', { role: 'asset' })], { depth: 2 });
      expect(await stateOf('/leaf')).toMatchObject({ state: 'cut', depth: 3 });
      await finish('/short', ['/hub']);
      expect(await pending()).toEqual(['/image', '/leaf']);
      await finish('/leaf', ['/beyond'], { depth: 3 });
      expect((await recordsOf(store)).at(-1)).toMatchObject({ depth: 2, via: 'http://a.test/hub' });
      expect((await store.summary()).skipped.depth).toBe(2);
      await stop();
      expect(await (await startCrawler(job, [], { maxDepth: 2 ** 32 })).pending()).toEqual(['/image', '/beyond']);
    });
  });

  describe('edits', () => {
    test('remove, block and move URLs, and the crawler hears of each once', async () => {
      const { store, add, commit, finish, pending } = await start(['/', '/a', '/b', '/c']);
      await commit();
      expect(await store.remove([link('/a'), link('/a'), link('/unseen')])).toBe(1);
      expect([(await commit()).edited, (await commit()).edited]).toEqual([true, false]);
      for (let n = 0; n < 2; n++) await store.block({ pattern: 'n.', queue: 'a.test' });
      expect(await store.blocks()).toEqual([{ pattern: 'n.', queue: 'a.test' }]);
      expect((await finish('/', ['/a', '/no', '//b.test/no'])).edited).toBe(true);
      expect(await add(['/', '/a', '/b', '/d'])).toEqual(['fetched', 'deleted', 'pending', 'added']);
      await commit();
      const urgent = ['/c', '/a', '/'].map((path) => link(path, { priority: 'immediate' }));
      expect(await add(urgent, { move: true })).toEqual(['moved', 'moved', 'fetched']);
      expect(await pending()).toEqual(['/c', '/a', '/b', '/d', 'http://b.test/no']);
      expect((await commit()).edited).toBe(true);
      expect((await commit({ seedRules: ['its own'] })).edited).toBe(false);
    });

    test('lift a block, and queue what only it had kept out', async () => {
      const { store, finish, pending } = await start(['/', '/no/seed', '/removed']);
      await store.remove([link('/no/seed'), link('/removed')]);
      await store.block({ pattern: '/no/' });
      await store.block({ pattern: 'never' });
      await finish('/', ['/no/link', '/no/never']);
      expect(await store.unblock({ pattern: '/no/', queue: 'a.test' })).toBeUndefined();
      expect(await store.unblock({ pattern: '/no/' })).toBe(2);
      expect((await pending()).sort()).toEqual(['/no/link', '/no/seed']);
      expect(await store.blocks()).toEqual([{ pattern: 'never' }]);
    });

    test('a request to stop reaches the running crawler, even under its next lease, and no later one', async () => {
      const job = newJob();
      const { store, lease, commit, stop } = await startCrawler(job, ['/']);
      expect((await commit()).askedToStop).toBe(false);
      await store.askToStop();
      expect((await commit()).askedToStop).toBe(true);
      await lease.release();
      const next = await store.lease((saved) => saved);
      expect((await next.commit(emptyGroup(), 1)).askedToStop).toBe(true);
      await next.release();
      await stop();
      expect((await (await startCrawler(job, [])).commit()).askedToStop).toBe(false);
    });

    test('refuse a host name that no key could hold', async () => {
      const { add, pending } = await start([]);
      await expect(add(['/', `//${'x'.repeat(3000)}/`])).rejects.toMatchObject({ kind: 'usage' });
      expect(await pending()).toEqual([]);
    });

    test('do not keep a URL that was in flight from its record', async () => {
      const { store, finish } = await start(['/']);
      await store.remove([link('/')]);
      await finish('/');
      expect(await store.summary()).toMatchObject({ fetched: 1, pending: 0 });
    });
  });
}
