// The stored job of format 1, made larger where a test needs a migration that takes a while.
import { cpSync, existsSync, readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { Database } from '../../../src/store/embedded/database.ts';
import { packNumber, queueKey, sortKeyOf, table, unpackNumber } from '../../../src/store/embedded/keys.ts';
import { unqueueLostUrls } from '../../../src/store/embedded/migration/unqueue-lost.ts';
import { RecordFile } from '../../../src/store/embedded/record-file.ts';
import { Transaction } from '../../../src/store/embedded/transaction.ts';
import { EmbeddedUrlTable } from '../../../src/store/embedded/url-table.ts';
import { letGo, newHolder } from '../../../src/store/holder.ts';
import { openStore } from '../../../src/store/open.ts';
import { move } from '../../../src/store/rules/move.ts';
import { urlKey } from '../../../src/store/rules/url-key.ts';
import { dragline, launch, linesOf } from '../../support/command.ts';
import { collect, jobPath, waitFor } from '../../support/scratch.ts';
import { link, result, startCrawler } from '../driver.ts';

const FIXTURE = fileURLToPath(new URL('../../fixtures/format-1', import.meta.url));
const PRELOAD = `--import=${new URL('../../support/power-cut.js', import.meta.url).href}`;
const FILES = ['job.json', 'pages.jsonl', 'store-2.mdb', 'store-2.mdb-lock', 'warc'];
const PENDING = 4;
const ROLES = { page: 0, asset: 1, check: 2 };

const one = (path, more) => link(`http://one.example${path}`, more);
const formatOf = (dir) => JSON.parse(readFileSync(join(dir, 'job.json'), 'utf8')).format;
const filesIn = (dir) => readdirSync(dir).toSorted();

/** Writes to the old store as format 1's programs do. */
async function editOld(dir, change) {
  const db = await Database.open(join(dir, 'store.mdb'));
  await db
    .write(() => {
      const [head, totals] = [db.getJson('mhead'), db.getJson('mtotals')];
      const enqueue = ({ url, id, queue, role }, depth = 1, extras) => {
        const ordinal = ++head.serial;
        db.put(`s${urlKey({ id, queue })}`, [0, depth, 1, 513, ordinal, -1]);
        const row = [`H${url.slice(7 + queue.length)}`, ROLES[role], 2, ...(extras ? [JSON.stringify(extras)] : [])];
        db.put(queueKey(queue, sortKeyOf(513, ordinal)), row);
        const [pending, ...rest] = db.get(`h${queue}`) ?? [0, 0, 0, 0, 0, 0, false, null, '', []];
        db.put(`h${queue}`, [pending + 1, ...rest]);
        db.put(`d${packNumber(Math.ceil(rest[1]))}${queue}`, true);
        totals.pending++;
      };
      change({ head, enqueue });
      head.generation++;
      db.put('mhead', JSON.stringify(head));
      db.put('mtotals', JSON.stringify(totals));
    })
    .finally(() => db.close());
}

async function oldJob(morePending = 0) {
  const dir = jobPath();
  cpSync(join(FIXTURE, 'job'), dir, { recursive: true });
  await editOld(dir, ({ enqueue }) => {
    for (let n = 0; n < morePending; n++) enqueue(one(`/more/${n}`));
  });
  return dir;
}

async function opened(dir, watcher) {
  const store = await openStore({ dir, ...watcher });
  onTestFinished(() => store.close());
  return store;
}

async function expectWhole(dir, pending = PENDING) {
  const store = await opened(dir);
  const records = (await collect(store.records())).flat().map(({ json }) => JSON.parse(json));
  expect(records).toEqual(linesOf(readFileSync(join(FIXTURE, 'job.jsonl'), 'utf8')));
  expect(await store.summary()).toMatchObject({ state: 'stopped', fetched: 6, blocked: 1, problems: 1, pending });
  const urls = await store.pending({ limit: pending + 1 });
  expect(new Set(urls.map(({ url }) => url)).size).toBe(pending);
  expect((await store.lookUp(urls)).every((known) => known?.state === 'pending')).toBe(true);
  expect([formatOf(dir), filesIn(dir)]).toEqual([3, FILES]);
}

test('keeps tries, contexts, spellings, long URLs and seeds', async () => {
  const dir = await oldJob();
  const long = one(`/${'long'.repeat(100)}`);
  const tracked = one('/shop?utm_source=x');
  await editOld(dir, ({ enqueue }) => {
    enqueue(long, 1, { trail: { context: '7' }, tries: 2, retryAt: 99 });
    enqueue(tracked, 1, { id: tracked.id });
  });
  const { store, lease, add } = await startCrawler({ dir });
  const [urls] = await lease.heads([{ queue: 'one.example', limit: 9, except: [] }]);
  expect(urls).toContainEqual(expect.objectContaining({ ...long, trail: { context: '7' }, tries: 2, retryAt: 99 }));
  expect(urls).toContainEqual(expect.objectContaining(tracked));
  const seeds = (await collect(store.seeds())).flat().map(({ url }) => url);
  expect(new Set(seeds)).toEqual(new Set(['http://one.example/', 'http://one.example/urgent', 'http://two.example/']));
  expect(await add([long, one('/shop'), one('/a')])).toEqual(['pending', 'pending', 'fetched']);
});

test('finds URLs under their new identity, and every other URL as before', async () => {
  const dir = await oldJob(2500);
  // Spelt out, since Node 24 would escape the `^`.
  const asStored = (path) => ({ ...one(path), url: `http://one.example${path}`, id: `http://one.example${path}` });
  const paths = ['/x%5E2', `/${'long'.repeat(100)}%5E`, '/twin%5E', '/twin^'];
  await editOld(dir, ({ enqueue }) => {
    for (const path of paths) enqueue(asStored(path), 1, { tries: 2, retryAt: 99 });
  });
  await expectWhole(dir, PENDING + 2500 + paths.length);
  const { lease, add } = await startCrawler({ dir });
  const [urls] = await lease.heads([{ queue: 'one.example', limit: 9999, except: [] }]);
  expect(urls).toContainEqual(expect.objectContaining({ ...one('/x%5E2'), tries: 2, retryAt: 99 }));
  const respelt = paths.map((path) => one(path.replace('%5E', '^')));
  expect(await add([...respelt, one('/a')])).toEqual([...paths.map(() => 'pending'), 'fetched']);
});

test('an asset that format 1 would have read as a page is one, and a checked link can still join the scope', async () => {
  const dir = await oldJob();
  const framed = one('/framed', { role: 'asset' });
  const outside = link('http://three.example/', { role: 'check' });
  await editOld(dir, ({ enqueue }) => [framed, outside].forEach((url) => enqueue(url)));
  const { stateOf, commit } = await startCrawler({ dir });
  expect([(await stateOf(framed)).role, (await stateOf(outside)).role]).toEqual(['page', 'check']);
  await commit({ seedRules: ['scope three.example'] });
  expect((await stateOf(outside)).role).toBe('page');
});

test('a shorter path still reaches what was cut behind a page', async () => {
  const { commit, stateOf } = await startCrawler({ dir: await oldJob() }, undefined, { maxDepth: 1 });
  expect((await stateOf(one('/deep'))).state).toBe('cut');
  await commit({ results: [result(one('/urgent'), [one('/a', { sameDepth: true })])] });
  expect(await stateOf(one('/deep'))).toMatchObject({ state: 'pending', depth: 1, via: 'http://one.example/a' });
});

test('refuses a job that an older program is crawling, and leaves it as it is', async () => {
  const dir = await oldJob();
  const holder = newHolder(dir);
  await editOld(dir, ({ head }) => (head.holder = holder));
  const { stderr } = await dragline(['status', dir], { exit: 1 });
  expect(stderr).toContain(`is being crawled by an older Dragline (process ${process.pid})`);
  expect(formatOf(dir)).toBe(1);
  letGo(holder);
  await expectWhole(dir);
});

test('can be stopped between its steps, and reports its progress', async () => {
  const dir = await oldJob(100);
  const stop = new AbortController();
  const stopping = openStore({ dir, signal: stop.signal, onMigration: () => stop.abort(new Error('stopped')) });
  await expect(stopping).rejects.toThrow('stopped');
  expect([formatOf(dir), filesIn(dir).filter((name) => name.startsWith('store-2'))]).toEqual([1, []]);
  const fractions = [];
  await opened(dir, { onMigration: (fraction) => fractions.push(fraction) });
  expect(fractions).toEqual(fractions.toSorted((a, b) => a - b));
  expect(fractions.at(-1)).toBeGreaterThan(0.9);
  await expectWhole(dir, PENDING + 100);
});

test('keeps an edit that an older program makes meanwhile', async () => {
  const dir = await oldJob();
  const edits = [];
  const editOnce = () => edits.length === 0 && edits.push(editOld(dir, ({ enqueue }) => enqueue(one('/late'))));
  await opened(dir, { onMigration: editOnce });
  await Promise.all(edits);
  await expectWhole(dir, PENDING + 1);
});

test('several commands can open the job at once, even if the first is killed', async () => {
  const dir = await oldJob(20_000);
  const first = launch(['status', dir]);
  await waitFor('the migration', () => filesIn(dir).some((name) => name.startsWith('store-2')));
  const others = [1, 2, 3].map((n) => dragline(['frontier', 'add', dir, `http://one.example/added/${n}`]));
  first.child.kill('SIGKILL');
  await Promise.all(others);
  await expectWhole(dir, PENDING + 20_003);
});

test.each(['power', 'error'])('loses nothing at any step (%s)', { timeout: 600_000 }, async (how) => {
  const steps = [];
  for (;;) {
    const dir = await oldJob();
    const env = { NODE_OPTIONS: PRELOAD, CUT_AT: String(steps.length + 1), CUT_AS: how };
    const { code, stdout, stderr } = await launch(['status', dir, '--json'], { env }).ended;
    if (!stderr.includes('cut at')) break;
    steps.push(stderr);
    // A job on a full disk can still be read.
    if (how === 'error') expect([code, stdout], stderr).toEqual([0, expect.stringContaining('"fetched":6')]);
    expect(existsSync(join(dir, formatOf(dir) === 1 ? 'store.mdb' : 'store-2.mdb')), stderr).toBe(true);
    await expectWhole(dir);
  }
  for (const kind of [/transaction/, /rename/, /sync .*job\.json/]) expect(steps.join('')).toMatch(kind);
});

test('names the cause if there is room neither beside the job nor for a temporary copy', async () => {
  const dir = await oldJob();
  const nowhere = jobPath();
  const env = { NODE_OPTIONS: PRELOAD, CUT_AT: '1', CUT_AS: 'error', TMPDIR: nowhere };
  const { stderr } = await dragline(['status', dir], { env, exit: 1 });
  expect(stderr).toContain('the disk is full');
  expect(stderr).toContain(`needs room for an upgraded copy, there or in ${nowhere}`);
  await expectWhole(dir);
});

test.each(['deleted', 'pending'])('finds a long URL again that format 1 kept only as a key, %s', async (state) => {
  const dir = await oldJob();
  const long = one(`/drafts/${'ebb-'.repeat(70)}`);
  const key = urlKey(long);
  const db = await Database.open(join(dir, 'store.mdb'));
  await db.write(() =>
    db.put(`s${key}`, [
      2,
      1,
      unpackNumber(db.entries(table('v')).find(({ value }) => value === 'http://one.example/').key, 1),
      0,
      0,
      -1,
    ]),
  );
  await db.close();
  const store = await opened(dir);
  if (state === 'pending') {
    // This is what `unblock` did in format 2.
    const current = await Database.open(join(dir, 'store-2.mdb'));
    await Transaction.run(current, (transaction) => {
      const urls = new EmbeddedUrlTable(transaction, new RecordFile(join(dir, 'pages.jsonl')));
      const row = transaction.rows.find(long);
      move(urls, row, 'pending', urls.candidateOf(row));
    });
    await Transaction.run(current, (transaction) => unqueueLostUrls(transaction, dir)).finally(() => current.close());
  }
  await store.unblock({ pattern: '/drafts/' });
  const pendingUrls = async () => (await store.pending({ limit: 100 })).map(({ url }) => url);
  expect((await pendingUrls()).filter((url) => url.includes('ebb-'))).toEqual([]);
  expect(await pendingUrls()).toContain('http://one.example/');
  await store.add({ seeds: [long], seedRules: [], move: false, asLinks: true });
  expect(await pendingUrls()).toContain(long.url);
});
