import { appendFileSync, chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { openStore, openerFor } from '../../../src/store/open.ts';
import { parseAddress } from '../../../src/store/postgres/address.ts';
import { hasPgBouncer, hasPostgres, startPgBouncer, startRelay, usePostgres } from '../../support/postgres.ts';
import { SEED, jobPath, waitFor } from '../../support/scratch.ts';
import { listenOn } from '../../support/site.ts';
import { createStore, recordsOf, result, startCrawler } from '../driver.ts';

const refusal = (kind, pattern) => ({ kind, message: expect.stringMatching(pattern) });

afterEach(() => vi.unstubAllEnvs());

describe('an address', () => {
  test('is read as libpq reads it', () => {
    const { url, server, configs } = parseAddress('postgresql://a%40b:p%2Fw:@x@[::1]:6543/my%20db?sslmode=disable');
    expect({ url, server }).toEqual({
      url: 'postgres://a%40b@[::1]:6543/my%20db?sslmode=disable',
      server: '[::1]:6543',
    });
    expect(configs).toMatchObject([{ user: 'a@b', password: 'p/w:@x', host: '::1', database: 'my db', ssl: false }]);
    expect(parseAddress('postgres:///db?host=/run/pg&port=7&password=a+b').configs).toMatchObject([
      { host: '/run/pg', port: 7, password: 'a+b' },
    ]);
  });

  test('never lets a password into what is stored or shown, however it is typed', () => {
    const typed = fc.stringMatching(/^[@:/?#%& a]{0,4}$/);
    const property = fc.property(typed, typed, fc.boolean(), (before, after, inQuery) => {
      const password = `${before}SECRET${after}`;
      const text = inQuery ? `postgres://u@h/db?password=${password}` : `postgres://u:${password}@h/db`;
      let shown;
      try {
        const { url, server } = parseAddress(text);
        shown = url + server;
      } catch (error) {
        expect(error.kind).toBe('usage');
        shown = error.message;
      }
      expect(shown).not.toMatch(/secret/i);
    });
    fc.assert(property, { seed: SEED, numRuns: 3000 });
  });

  test.each([
    ['ssl_mode=require', /cannot honour the parameter "ssl_mode"/],
    ['sslcrl=revoked.pem', /"sslcrl"/],
    ['gssencmode=require', /"gssencmode"/],
    ['ssl=1', /"ssl"/],
    ['sslmode=require&sslrootcert=system', /too weak/],
    ['require_auth=md5,!password', /require_auth must list/],
  ])('refuses %s', (query, words) => expect(() => parseAddress(`postgres://db/x?${query}`)).toThrow(words));

  test('refuses a variable that asks for a guard which it lacks', () => {
    vi.stubEnv('PGREQUIRESSL', '1');
    expect(() => parseAddress('postgres://db/x')).toThrow(/cannot honour PGREQUIRESSL/);
  });

  test.each([
    ['require_auth=scram-sha-256', 0],
    ['require_auth=!password,!md5', 0],
    ['require_auth=md5,password&application_name=x', 1],
  ])('with %s, a server that asks for the plain password gets it %i times', async (query, times) => {
    const heard = [];
    const server = createServer((socket) =>
      socket
        .once('data', () => socket.write(Buffer.from('R\0\0\0\x08\0\0\0\x03')))
        .on('data', (bytes) => bytes.includes('marlin') && heard.push(socket.destroy())),
    );
    const store = `postgres://ann:marlin@127.0.0.1:${await listenOn(server)}/x?sslmode=disable&${query}`;
    await expect((await openerFor({ store, name: 'x' })).open()).rejects.toThrow(times ? /Cannot use/ : /require_auth/);
    expect(heard).toHaveLength(times);
  });

  test('needs a name, and a name needs an address', async () => {
    await expect(openerFor({ store: 'postgres://127.0.0.1/x' })).rejects.toMatchObject(
      refusal('usage', /needs --name/),
    );
    await expect(openerFor({ name: 'x' })).rejects.toMatchObject(refusal('usage', /needs --store/));
    await expect(openerFor({ store: 'mysql://h/x', name: 'x' })).rejects.toMatchObject(refusal('usage', /postgres:/));
  });
});

describe.runIf(hasPostgres)('opening a shared job', () => {
  const server = usePostgres();
  const at = (store) => ({ ...server.newJob(), store });

  async function newDatabase(name, options = '') {
    await server.query(`create database ${name} ${options}`);
    return at(server.url(name));
  }

  beforeAll(async () => {
    await server.query(`create user ann password 'right/one'; create user bob; create user tls superuser`);
    await server.query('create database anns owner ann');
    const rules = join(server.data, 'pg_hba.conf');
    const own = 'host all ann 127.0.0.1/32 scram-sha-256\nhostnossl all tls 127.0.0.1/32 reject\n';
    writeFileSync(rules, own + readFileSync(rules, 'utf8'));
    await server.crash();
    await server.start();
  });

  test('creates nothing, and says at once what is wrong', async () => {
    const empty = await newDatabase('untouched');
    expect(await (await openerFor(empty)).open()).toBeUndefined();
    expect(await server.query(`select from pg_namespace where nspname = 'dragline'`, [], 'untouched')).toEqual([]);
    const cases = [
      [at(server.url('missing')), /"missing" does not exist.*createdb/],
      [at(server.url('anns', 'ann:wrong-one')), /authentication failed.*PGPASSWORD/],
      [at(server.url('anns', 'ann')), /asks for a password.*PGPASSWORD/],
      [at(server.url('untouched', 'bob')), /permission denied.*CREATE/],
      [at(`${server.url()}?sslmode=require`), /SSL.*sslmode/],
      [await newDatabase('latin', `encoding 'LATIN1' template template0`), /LATIN1.*UTF8/],
    ];
    for (const [job, cause] of cases) {
      await expect(createStore(job)).rejects.toMatchObject(refusal('unavailable', cause));
      expect(existsSync(job.dir)).toBe(false);
    }
  });

  test('keeps no password, and takes it from PGPASSWORD later', async () => {
    const job = at(`${server.url('anns', 'ann')}?password=right%2Fone`);
    await (await startCrawler(job, ['/'])).stop();
    expect(readFileSync(join(job.dir, 'job.json'), 'utf8')).not.toContain('right');
    await expect(openStore({ dir: job.dir })).rejects.toMatchObject(refusal('unavailable', /PGPASSWORD/));
    vi.stubEnv('PGPASSWORD', 'right/one');
    expect(await (await startCrawler({ dir: job.dir })).pending()).toEqual(['/']);
  });

  test('needs no more than a schema that an administrator made', async () => {
    await newDatabase('lent');
    await server.query('create schema dragline authorization bob', [], 'lent');
    expect(await (await startCrawler(at(server.url('lent', 'bob')), ['/'])).pending()).toEqual(['/']);
  });

  test('refuses a newer schema by name', async () => {
    const job = await newDatabase('newer');
    await createStore(job);
    await server.query('insert into dragline.migrations values (99)', [], 'newer');
    await expect(openStore(job)).rejects.toMatchObject(refusal('damaged', /format 99, from a newer Dragline/));
  });

  test("refuses another job's directory, but follows its own job to a new address", async () => {
    const job = server.newJob();
    await (await startCrawler(job, ['/'])).stop();
    const embedded = jobPath();
    await createStore({ dir: embedded });
    await expect(openStore({ ...job, dir: embedded })).rejects.toMatchObject(refusal('usage', /a job of its own/));
    await expect(openStore({ ...job, name: 'other' })).rejects.toMatchObject(refusal('usage', job.name));
    const { store } = await newDatabase('elsewhere');
    await expect(createStore({ ...job, store })).rejects.toMatchObject(refusal('usage', /not the one at/));
    const { url } = await startRelay(server);
    expect(await (await startCrawler({ ...job, store: url })).pending()).toEqual(['/']);
    expect(readFileSync(join(job.dir, 'job.json'), 'utf8')).toContain(url);
  });

  test('keeps the archives of a worker whose job was started over', async () => {
    const job = server.newJob();
    await (await startCrawler(job, ['/'])).stop();
    mkdirSync(join(job.dir, 'warc'));
    writeFileSync(join(job.dir, 'warc', 'dragline-20260102030405-1a2b3c4d-00000.warc.gz'), 'x');
    const other = { ...job, dir: jobPath() };
    await (await openerFor(other)).wipe(async () => {});
    await startCrawler(other, ['/new']);
    await expect(startCrawler(job)).rejects.toMatchObject(refusal('usage', /started over/));
  });

  test('shows records as rows, even those with text that PostgreSQL cannot hold', async () => {
    const job = server.newJob();
    const { commit } = await startCrawler(job, ['/']);
    await commit({ results: [result('/', [], { status: 500 })] });
    await commit({ results: [result('/', [], { title: 'a\0b\udc00 \\u0000', data: { price: 7 } })] });
    const text = `select url, status, title, record->'data'->'price' as price from dragline.pages where job = $1`;
    expect(await server.query(text, [job.name])).toEqual([
      { url: 'http://a.test/', status: 200, title: 'a\ufffdb\ufffd \\u0000', price: 7 },
    ]);
  });

  test.runIf(hasPgBouncer)(
    'works through a pooler in transaction mode, and leaves nothing in its session',
    async () => {
      const pool = await startPgBouncer(server);
      const job = at(pool.url);
      const workers = [await startCrawler(job, ['/', '/b']), await startCrawler({ ...job, dir: jobPath() }, [])];
      await Promise.all([workers[0].finish('/', ['/c']), workers[1].finish('/b', ['/c'])]);
      expect(await recordsOf(workers[0].store)).toHaveLength(2);
      const leftBehind = `select name from pg_settings where source = 'session' and name <> 'application_name'
      union all select locktype from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()`;
      expect(await pool.query(leftBehind)).toEqual([]);
    },
  );

  test('uses TLS and channel binding as the address says', async () => {
    const [key, certificate] = ['server.key', 'server.crt'].map((name) => join(server.data, name));
    const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=db.test';
    await server.run('openssl', ...request.split(' '), '-keyout', key, '-out', certificate);
    chmodSync(key, 0o600);
    appendFileSync(join(server.data, 'postgresql.conf'), 'ssl = on\n');
    await server.query('select pg_reload_conf()');
    await waitFor('TLS', async () => (await server.query('show ssl'))[0].ssl === 'on');
    const connects = (query) => createStore(at(`${server.url('postgres', 'tls')}?${query}`)).then(Boolean, () => false);
    const expected = {
      '': true,
      'sslmode=disable': false,
      'sslmode=allow': true,
      'sslmode=require': true,
      [`sslmode=verify-ca&sslrootcert=${certificate}`]: true,
      [`sslmode=verify-full&sslrootcert=${certificate}`]: false,
      'sslmode=verify-full': false,
    };
    for (const [query, outcome] of Object.entries(expected)) expect(await connects(query), query).toBe(outcome);

    const bound = (user, query = '') => createStore(at(`${server.url('anns', user)}?channel_binding=require${query}`));
    await bound('ann:right%2Fone');
    const unbound = refusal('unavailable', /does not use channel binding.*needs TLS/);
    await expect(bound('ann:right%2Fone', '&sslmode=disable')).rejects.toMatchObject(unbound);
    await expect(bound('postgres')).rejects.toMatchObject(unbound);
  });
});
