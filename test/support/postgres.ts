// A throwaway PostgreSQL server, and a relay to it on which things can go wrong.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { needs } from './programs.ts';
import { jobPath, waitFor } from './scratch.ts';
import { listenOn } from './site.ts';

const DEBIAN = '/usr/lib/postgresql';
const debianBins = existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, 'bin')) : [];
const bin = [...debianBins.reverse(), ...process.env.PATH.split(delimiter)].find((dir) =>
  existsSync(join(dir, 'initdb')),
);

export const hasPostgres = needs('PostgreSQL', bin !== undefined, 'apt-get install postgresql');

const pgBouncer = ['/usr/sbin', ...process.env.PATH.split(delimiter)]
  .map((dir) => join(dir, 'pgbouncer'))
  .find(existsSync);

export const hasPgBouncer = needs('PgBouncer', pgBouncer !== undefined, 'apt-get install pgbouncer');

async function queryOnce(config, text, values) {
  const client = new pg.Client(config);
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** The server refuses to run as root. */
function serverUser() {
  if (process.getuid() !== 0) return {};
  const id = (flag) => Number(execFileSync('id', [flag, 'postgres']));
  return { uid: id('-u'), gid: id('-g') };
}

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** One server for the tests of a file or a `describe`. */
export function usePostgres() {
  let home;
  let jobs = 0;
  const run = (program, ...args) => promisify(execFile)(program, args, { cwd: home, ...serverUser() });
  const tool = (name, ...args) => run(join(bin, name), '-D', server.data, ...args);
  const server = {
    port: 0,
    data: '',
    /** Runs a program as the server's user. */
    run,
    url: (database = 'postgres', user = 'postgres') => `postgres://${user}@127.0.0.1:${server.port}/${database}`,
    newJob: () => ({ dir: jobPath(), store: server.url(), name: `job ${++jobs}` }),
    start: () => tool('pg_ctl', 'start', '-w', '-l', 'log', '-o', `-p ${server.port} -h 127.0.0.1 -k ${home} -F`),
    promote: () => tool('pg_ctl', 'promote', '-w'),
    crash: () => tool('pg_ctl', 'stop', '-m', 'immediate'),
    query: (text, values, database = 'postgres') =>
      queryOnce({ host: home, port: server.port, user: 'postgres', database }, text, values),
  };
  beforeAll(async () => {
    home = mkdtempSync(join(tmpdir(), 'dragline-pg-'));
    chmodSync(home, 0o777);
    server.data = join(home, 'data');
    await tool('initdb', '--auth=trust', '--username=postgres', '--no-sync', '--encoding=UTF8', '--no-locale');
    server.port = await freePort();
    await server.start();
  });
  afterAll(async () => {
    await server.crash().catch(() => {});
    rmSync(home, { recursive: true, force: true });
  });
  return server;
}

/** A pooler in transaction mode, whose clients all share one session. */
export async function startPgBouncer(server) {
  const port = await freePort();
  const file = join(server.data, '..', 'pgbouncer.ini');
  const database = `postgres = host=127.0.0.1 port=${server.port} user=postgres pool_mode=transaction pool_size=1`;
  const settings = ['listen_addr = 127.0.0.1', `listen_port = ${port}`, 'unix_socket_dir =', 'auth_type = any'];
  writeFileSync(file, ['[databases]', database, '[pgbouncer]', ...settings, ''].join('\n'), { mode: 0o644 });
  const child = spawn(pgBouncer, [file], { stdio: 'ignore', ...serverUser() });
  onTestFinished(() => void child.kill('SIGKILL'));
  const url = `postgres://postgres@127.0.0.1:${port}/postgres`;
  const query = (text) => queryOnce(url, text);
  await waitFor('PgBouncer', () => query('select 1').catch(() => false));
  return { url, query };
}

const OUTSIDE_A_TRANSACTION = 'Z\0\0\0\x05I';

/**
 * `faults.toServer(chunk)` is awaited and may return the part to pass on. If `faults.loseAnswer()` says so, the line is
 * cut when the server reports that it is outside a transaction, so after it has committed.
 */
export async function startRelay(server) {
  const faults = {};
  const relay = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ port: server.port, host: '127.0.0.1', noDelay: true });
    let sent = Promise.resolve();
    client.on('close', () => upstream.destroy());
    client.on('data', (chunk) => {
      sent = sent.then(async () => upstream.write((await faults.toServer?.(chunk)) ?? chunk));
    });
    upstream.on('error', () => {}).on('close', () => client.destroy());
    upstream.on('data', (chunk) => {
      if (chunk.includes(OUTSIDE_A_TRANSACTION) && faults.loseAnswer?.()) client.destroy();
      else client.write(chunk);
    });
  });
  return { faults, url: `postgres://postgres@127.0.0.1:${await listenOn(relay)}/postgres` };
}
