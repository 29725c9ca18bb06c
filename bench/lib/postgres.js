// A throwaway PostgreSQL server with the default settings, fsync included, that counts what it is asked to do.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, mkdtempSync, readFileSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import pg from 'pg';
import { freePort, needProgram } from './nginx.js';

const DEBIAN = '/usr/lib/postgresql';
const TICK_MS = 10;

function serverUser() {
  if (process.getuid() !== 0) return {};
  const id = (flag) => Number(execFileSync('id', [flag, 'postgres']));
  return { uid: id('-u'), gid: id('-g') };
}

/** Of a process, and of its children both living and dead. */
function cpuMsOf(pid) {
  try {
    const times = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ').slice(11, 15);
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean);
    return [...times.map((ticks) => ticks * TICK_MS), ...children.map(cpuMsOf)].reduce((sum, ms) => sum + ms);
  } catch {
    // It has just ended.
    return 0;
  }
}

export async function startPostgres({ sharedBuffersMb = 128 } = {}) {
  const bin = existsSync(DEBIAN)
    ? join(DEBIAN, readdirSync(DEBIAN).at(-1), 'bin')
    : dirname(needProgram('initdb', 'sudo apt-get install postgresql'));
  // The server's user may not be able to reach bench/.work.
  const home = mkdtempSync(join(tmpdir(), 'dragline-bench-'));
  chmodSync(home, 0o777);
  const tool = (name, ...args) =>
    execFileSync(join(bin, name), ['-D', 'data', ...args], { cwd: home, stdio: 'ignore', ...serverUser() });
  const port = await freePort();
  tool('initdb', '--auth=trust', '--username=postgres', '--no-sync', '--encoding=UTF8', '--no-locale');
  const settings = `-c shared_buffers=${sharedBuffersMb}MB -c shared_preload_libraries=pg_stat_statements,auto_explain`;
  tool('pg_ctl', 'start', '-w', '-l', 'log', '-o', `-p ${port} -h 127.0.0.1 -k ${home} ${settings}`);
  process.on('exit', () => {
    tool('pg_ctl', 'stop', '-m', 'immediate');
    rmSync(home, { recursive: true, force: true });
  });
  const pid = Number.parseInt(readFileSync(join(home, 'data', 'postmaster.pid'), 'utf8'));
  const readLog = () => readFileSync(join(home, 'log'), 'utf8');
  const urlOf = (database) => `postgres://postgres@127.0.0.1:${port}/${database}`;

  async function query(text, database = 'postgres') {
    const client = new pg.Client(urlOf(database));
    await client.connect();
    const { rows } = await client.query(text);
    await client.end();
    return rows;
  }

  async function counters(database) {
    const [row] = await query(`
      select sum(calls)::float8 as statements, sum(shared_blks_hit + shared_blks_read)::float8 as blocks,
        coalesce(sum(calls) filter (where query like 'select pg_advisory_xact_lock(%'), 0)::float8 as "exclusiveLocks",
        (pg_current_wal_lsn() - '0/0')::float8 as "walBytes", pg_database_size('${database}')::float8 as "diskBytes"
      from pg_stat_statements`);
    return { ...row, cpuMs: cpuMsOf(pid) };
  }

  await query('create extension pg_stat_statements');
  let databases = 0;
  return {
    version: (await query('show server_version'))[0].server_version,
    async newDatabase() {
      const name = `bench${++databases}`;
      await query(`create database ${name} strategy file_copy`);
      return {
        url: urlOf(name),
        query: (text) => query(text, name),
        /** The statements that took the most time since the last call. */
        async slowestStatements() {
          const rows = await query(`
            select calls::float8, total_exec_time as ms, (shared_blks_hit + shared_blks_read)::float8 as blocks,
              wal_bytes::float8 as "walBytes", regexp_replace(query, '\\s+', ' ', 'g') as text
            from pg_stat_statements order by total_exec_time desc limit 6`);
          await query('select pg_stat_statements_reset()');
          return rows;
        },
        /** The plans of the statements that `work` sends to the URL which it is given. */
        async plansOf(work) {
          const logged = readLog().length;
          const settings = '-c auto_explain.log_min_duration=0 -c auto_explain.log_analyze=on';
          await work(`${urlOf(name)}?options=${encodeURIComponent(settings)}`);
          return readLog().slice(logged);
        },
        /** What `work` gives, and as `server` what it cost. */
        async costOf(work) {
          const before = await counters(name);
          const outcome = await work();
          const after = await counters(name);
          return {
            ...outcome,
            server: Object.fromEntries(Object.keys(after).map((key) => [key, after[key] - before[key]])),
          };
        },
      };
    },
  };
}
