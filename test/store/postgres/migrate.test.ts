// Bringing a database of format 1 up to date. That the job then reads the same is tested in e2e/stored-jobs.
import { readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openStore } from '../../../src/store/open.ts';
import { hasPostgres, usePostgres } from '../../support/postgres.ts';
import { collect } from '../../support/scratch.ts';
import { link, recordsOf } from '../driver.ts';

const DUMP = readFileSync(new URL('../../fixtures/format-1/database.sql', import.meta.url), 'utf8');

describe.runIf(hasPostgres)('a database of format 1', () => {
  const server = usePostgres();
  let databases = 0;

  async function oldDatabase() {
    const name = `old${++databases}`;
    await server.query(`create database ${name}`);
    const query = (text, values) => server.query(text, values, name);
    await query(DUMP);
    return {
      query,
      format: async () => (await query('select max(version) from dragline.migrations'))[0].max,
      holdLease: (time) => query(`update dragline.workers set expires_at = clock_timestamp() + interval '${time}'`),
      open: async (more) => {
        const store = await openStore({ store: server.url(name), name: 'stored', ...more });
        onTestFinished(() => store.close());
        return store;
      },
    };
  }

  test('is migrated once, however many open it together, and gains its seeds and counts', async () => {
    const { open, format } = await oldDatabase();
    const [store] = await Promise.all([open(), open(), open()]);
    expect(await format()).toBe(3);
    const seeds = (await collect(store.seeds())).flat().map(({ url }) => url);
    expect(new Set(seeds)).toEqual(
      new Set(['http://one.example/', 'http://one.example/urgent', 'http://two.example/']),
    );
    const { problems, fetched } = await store.summary();
    expect(problems).toBe((await store.problems({ limit: 99 })).length);
    expect([problems, fetched]).toEqual([1, 6]);
  });

  test('finds a URL under its new identity, and so do the pages that lead to it', async () => {
    const { open, query } = await oldDatabase();
    await query(`update dragline.urls set key = 'H/c%5E', url = url || '%5E' where url = 'http://two.example/c'`);
    await query(`update dragline.edges set edges = replace(edges, 'H/c"', 'H/c%5E"')`);
    const store = await open();
    expect(await store.lookUp([link('http://two.example/c^')])).toMatchObject([{ state: 'pending' }]);
    expect(await store.pending({ limit: 9 })).toContainEqual(
      expect.objectContaining({ url: 'http://two.example/c%5E', id: 'http://two.example/c^' }),
    );
    const [{ edges }] = await query(`select edges from dragline.edges where host = 'two.example'`);
    expect(JSON.parse(edges)[2]).toEqual(['two.example\0H/c^', 'two.example\0H/d']);
  });

  test('makes pages of the assets in scope that still wait, as they would have been read', async () => {
    const { open, query } = await oldDatabase();
    await query(`update dragline.urls set rarities = '{"role":"asset"}' where url = 'http://two.example/c'`);
    await query(`update dragline.urls set rarities = '{"role":"check"}' where url = 'http://one.example/a'`);
    await query(`delete from dragline.facts where fact = 'scope one.example'`);
    const store = await open();
    const urls = [link('http://two.example/c'), link('http://one.example/a')];
    expect(await store.lookUp(urls)).toMatchObject([{ role: 'page' }, { role: 'check', state: 'done' }]);
    await store.add({ seeds: [], seedRules: ['scope one.example'], move: false });
    expect((await store.lookUp(urls))[1]).toMatchObject({ role: 'page', state: 'pending' });
  });

  test("keeps the cookies that were stored with hosts, and the newest copy of a domain's", async () => {
    const { open, query } = await oldDatabase();
    const cookie = (domain, value, isHostOnly) => ({ name: 'id', value, domain, isHostOnly, path: '/' });
    const keep = (host, dueAt, cookies) =>
      query('update dragline.queues set due_at = $2, notes = $3 where host = $1', [
        host,
        dueAt,
        JSON.stringify(['', [], JSON.stringify(cookies)]),
      ]);
    await keep('one.example', 2, [cookie('one.example', 'own', true), cookie('example', 'new', false)]);
    await keep('two.example', 1, [cookie('example', 'old', false)]);
    const stored = await (await open()).cookies(['one.example', 'two.example', 'example']);
    expect(stored.map((json) => json && JSON.parse(json))).toEqual([
      [cookie('one.example', 'own', true)],
      undefined,
      [cookie('example', 'new', false)],
    ]);
  });

  test('is left as it was by a stop halfway', async () => {
    const { open, format } = await oldDatabase();
    const stop = new AbortController();
    const onMigration = (fraction) => fraction >= 0.5 && stop.abort(new Error('Stopped'));
    await expect(open({ signal: stop.signal, onMigration })).rejects.toThrow('Stopped');
    expect(await format()).toBe(1);
    expect(await recordsOf(await open())).toHaveLength(7);
  });

  test('is refused while an older worker renews its lease, and waits for that of a killed one', async () => {
    const { open, format, holdLease } = await oldDatabase();
    await holdLease('10s');
    const renewals = setInterval(() => void holdLease('10s'), 200);
    await expect(open().finally(() => clearInterval(renewals))).rejects.toMatchObject({
      kind: 'busy',
      message: expect.stringMatching(/older Dragline is crawling its job "stored"/),
    });
    expect(await format()).toBe(1);

    const killed = await oldDatabase();
    await killed.holdLease('1s');
    await killed.open();
    expect(await killed.format()).toBe(3);
  });
});
