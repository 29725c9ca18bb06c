// The server, as something that may go away for a while. Work is run again until it succeeds, so all work must bear
// being repeated, even after an attempt that committed but whose answer was lost.
//
// All work is done in transactions, and no setting or lock outlasts one. So a pooler may lend the session to others.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Address } from './address.js';
import { PostgresConnection, type Sql } from './connection.js';
import { ServerFailure, reasonToWait, stayedAway, unusable, warn } from './failures.js';

const PATIENCE_MS = 120_000;
const HURRIED_SILENCE_MS = 400;
const MAX_PAUSE_MS = 500;
const MAX_CONNECTIONS = 3;

/** A frozen worker's locks must be gone well before the others' leases run out. */
const IDLE_MS = 4000;
const MAX_IDLE_MS = 60_000;

/**
 * The time-outs free the locks of a worker that has frozen or hung up. Not every system can check for the latter.
 *
 * Every statement is written to follow one index. A job grows from nothing faster than statistics are gathered, so
 * the planner is left no other way. That inflates its cost figures, which would set off the compiler.
 */
const begin = (idleMs: number): string => `
  begin isolation level read committed;
  do $$ begin
    set local idle_in_transaction_session_timeout = ${Math.ceil(idleMs)}; set local lock_timeout = '5s';
    set local enable_seqscan = off; set local enable_bitmapscan = off; set local enable_sort = off; set local jit = off;
    if current_setting('synchronous_commit') = 'off' then set local synchronous_commit = on; end if;
    begin set local client_connection_check_interval = 100; exception when invalid_parameter_value then end;
  end $$`;

/** Lets this transaction think for longer between two statements than a worker is otherwise allowed. */
export const allowIdleFor = (sql: Sql, extraMs: number): Promise<unknown> =>
  sql(
    `select set_config(name, greatest(setting::integer, $1)::text, true)
     from pg_settings where name = 'idle_in_transaction_session_timeout'`,
    [Math.ceil(IDLE_MS + extraMs)],
  );

/** The idle time-out does not reach a session whose client froze halfway through sending or reading a statement. */
export const END_FROZEN_SESSIONS = `
  select pg_terminate_backend(pid) from pg_stat_activity
  where application_name = 'dragline' and datname = current_database() and usename = current_user
    and state = 'active' and wait_event in ('ClientRead', 'ClientWrite') and backend_xid is not null
    and query_start < now() - interval '4s'`;

export interface SqlTransaction {
  readonly sql: Sql;
  /** An earlier attempt failed, or seemed to. */
  readonly isRepeat: boolean;
  /** Sends COMMIT behind statements that are still unanswered, so that their locks are not held over a round trip. */
  readonly commitAfter: <Answers>(statements: Promise<Answers>) => Promise<Answers>;
  /** Waits for this transaction's answers however long they take. */
  readonly allowSilence: () => void;
}

type Work<Value> = (transaction: SqlTransaction) => Promise<Value>;

async function transact<Value>(
  connection: PostgresConnection,
  work: Work<Value>,
  isRepeat: boolean,
  idleMs: number,
): Promise<Value> {
  const { sql } = connection;
  let isCommitted = false;
  const commitAfter = async <Answers>(statements: Promise<Answers>): Promise<Answers> => {
    // The server rolls back after a statement that fails, but knows nothing of one that threw before it was sent.
    await Promise.race([statements, new Promise((go) => process.nextTick(go))]);
    isCommitted = true;
    return (await Promise.all([statements, sql('commit')]))[0];
  };
  const allowSilence = (): void => connection.watchSilence(false);
  connection.watchSilence(true);
  const [, value] = await Promise.all([sql(begin(idleMs)), work({ sql, isRepeat, commitAfter, allowSilence })]);
  if (!isCommitted) await sql('commit');
  return value;
}

export class PostgresDatabase {
  private readonly connections = new Set<PostgresConnection>();
  private idle: PostgresConnection[] = [];
  private readonly waiting: (() => void)[] = [];
  private calls = 0;
  /** Those of the address, then only the one that worked. */
  private configs: Address['configs'];
  /** Until then, a failure means a wrong address and not an outage. */
  private hasAnswered = false;
  private readonly warnings = new Set<string>();
  private failingSince: number | undefined;
  private silence: NodeJS.Timeout | undefined;
  private answers = 0;
  private answersWhenAbandoned = -1;
  private abandoned = new AbortController();

  /** Once `stop` is aborted, a call that keeps failing gives up within a second. */
  constructor(
    readonly address: Address,
    private readonly stop?: AbortSignal,
  ) {
    this.configs = address.configs;
  }

  query<Row>(text: string, values?: unknown[]): Promise<Row[]> {
    return this.send((sql) => sql<Row>(text, values));
  }

  /** A transaction of one round trip, for `statements` that sends all it has before it waits for any answer. */
  send<Value>(statements: (sql: Sql) => Promise<Value>): Promise<Value> {
    return this.transaction(({ sql, commitAfter }) => commitAfter(statements(sql)));
  }

  async transaction<Value>(work: Work<Value>, patienceMs = PATIENCE_MS): Promise<Value> {
    if (++this.calls > MAX_CONNECTIONS) await new Promise<void>((go) => this.waiting.push(go));
    if (this.calls === 1) this.silence?.refresh();
    try {
      return await this.persist(work, patienceMs);
    } finally {
      this.calls--;
      this.waiting.shift()?.();
    }
  }

  /** From now on a short silence fails the calls under way. */
  hurry(): void {
    this.silence ??= setTimeout(() => {
      // A busy process runs its timers before it reads what has arrived meanwhile.
      const { answers } = this;
      setImmediate(() => this.calls > 0 && answers === this.answers && this.abandon());
    }, HURRIED_SILENCE_MS).unref();
  }

  close(): void {
    clearTimeout(this.silence);
    this.abandoned.abort();
    for (const connection of this.connections) connection.close();
  }

  /** Fails the calls under way and all later ones. The server rolls back what they had done. */
  abort(): void {
    this.abandoned.abort();
    for (const connection of this.connections) connection.destroy(new Error('it did not answer'));
  }

  /** Fails the calls under way. Later calls get their chance, unless the server has said nothing since the last time. */
  abandon(): void {
    this.abort();
    if (this.answers !== this.answersWhenAbandoned) this.abandoned = new AbortController();
    this.answersWhenAbandoned = this.answers;
    this.silence?.refresh();
  }

  private async persist<Value>(work: Work<Value>, patienceMs: number): Promise<Value> {
    const { server } = this.address;
    const { signal } = this.abandoned;
    let failure: ServerFailure | undefined;
    let failingSince: number | undefined;
    let idleMs = IDLE_MS;
    for (let pauseMs = 10; !signal.aborted; pauseMs = Math.min(pauseMs * 2, MAX_PAUSE_MS)) {
      const startedAt = Date.now();
      let connection: PostgresConnection | undefined;
      try {
        connection = this.takeIdle() ?? (await this.connect());
        if (failure?.isLockTimeout) await connection.sql(END_FROZEN_SESSIONS);
        const value = await transact(connection, work, failure !== undefined, idleMs);
        this.failingSince = undefined;
        this.idle.push(connection);
        return value;
      } catch (error) {
        // Closing is the one rollback that cannot hang.
        if (connection) this.discard(connection);
        if (!(error instanceof ServerFailure)) throw error;
        this.hasAnswered ||= error.isNotReady;
        if (!this.hasAnswered || !error.isTransient) throw unusable(server, error);
        this.warnOnce(reasonToWait(server, error));
        failure = error;
      }
      // If the server took a busy worker for a frozen one, the same limit would end every attempt.
      if (!failure.isLockTimeout) idleMs = Math.min(Math.max(idleMs, 2 * (Date.now() - startedAt)), MAX_IDLE_MS);
      // A process that was frozen in mid-call has not been waiting for the server all that time.
      this.failingSince ??= Math.max(startedAt, Date.now() - patienceMs / 4);
      // Other calls that succeed meanwhile do not make this one wait longer.
      failingSince ??= this.failingSince;
      if (Date.now() - failingSince >= (this.stop?.aborted ? HURRIED_SILENCE_MS : patienceMs)) break;
      await sleep(pauseMs, undefined, { signal }).catch(() => {});
    }
    throw stayedAway(server, failure ?? new ServerFailure('it did not answer'));
  }

  private warnOnce(message: string | undefined): void {
    if (message === undefined || this.warnings.has(message)) return;
    this.warnings.add(message);
    warn(message);
  }

  private takeIdle(): PostgresConnection | undefined {
    for (const connection of this.idle) if (connection.isBroken) this.discard(connection);
    this.idle = this.idle.filter(({ isBroken }) => !isBroken);
    return this.idle.pop();
  }

  private discard(connection: PostgresConnection): void {
    connection.destroy();
    this.connections.delete(connection);
  }

  private async connect(): Promise<PostgresConnection> {
    const failures: ServerFailure[] = [];
    for (const config of this.configs) {
      const connection = new PostgresConnection(config, () => {
        this.answers++;
        this.silence?.refresh();
      });
      this.connections.add(connection);
      try {
        await connection.open();
        this.hasAnswered = true;
        this.configs = [config];
        return connection;
      } catch (error) {
        this.discard(connection);
        const failure = error as ServerFailure;
        failures.push(failure);
        const isAboutTls = failure.sqlState === '28000' || /SSL|TLS|certificate/i.test(failure.message);
        if (!isAboutTls) throw failure;
      }
    }
    throw failures.find(({ sqlState }) => sqlState) ?? failures[0]!;
  }
}
