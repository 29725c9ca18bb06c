// The server, as something that may go away for a while. Work is run again until it succeeds, so all work must bear
// being repeated, even after an attempt that committed but whose answer was lost.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Address } from './address.js';
import { Connection, type Sql } from './connection.js';
import { ServerFailure, stayedAway, unusable } from './failures.js';

const PATIENCE_MS = 120_000;
const HURRIED_SILENCE_MS = 400;
const MAX_PAUSE_MS = 1000;
const MAX_CONNECTIONS = 3;

/** The idle time-out does not reach a session whose client froze halfway through sending or reading a statement. */
export const END_FROZEN_SESSIONS = `
  select pg_terminate_backend(pid) from pg_stat_activity
  where application_name = 'dragline' and datname = current_database() and usename = current_user
    and state = 'active' and wait_event in ('ClientRead', 'ClientWrite') and backend_xid is not null
    and query_start < now() - interval '4s'`;

export interface Transaction {
  readonly sql: Sql;
  /** An earlier attempt failed, or seemed to. */
  readonly isRepeat: boolean;
  /** Sends COMMIT behind statements that are still unanswered, so that their locks are not held over a round trip. */
  readonly commitAfter: <Answers>(statements: Promise<Answers>) => Promise<Answers>;
}

export class Database {
  private readonly connections = new Set<Connection>();
  private idle: Connection[] = [];
  private readonly waiting: (() => void)[] = [];
  private calls = 0;
  /** Those of the address, then only the one that worked. */
  private configs: Address['configs'];
  /** Until then, a failure means a wrong address and not an outage. */
  private hasAnswered = false;
  private failingSince: number | undefined;
  private silence: NodeJS.Timeout | undefined;
  private answers = 0;
  private answersWhenAbandoned = -1;
  private abandoned = new AbortController();

  constructor(readonly address: Address) {
    this.configs = address.configs;
  }

  query<Row>(text: string, values?: unknown[]): Promise<Row[]> {
    return this.run((sql) => sql<Row>(text, values));
  }

  transaction<Value>(work: (transaction: Transaction) => Promise<Value>, patienceMs?: number): Promise<Value> {
    return this.run(async (sql, isRepeat) => {
      let isCommitted = false;
      const commitAfter = async <Answers>(statements: Promise<Answers>): Promise<Answers> => {
        // The server rolls back after a statement that fails, but knows nothing of one that threw before it was sent.
        await Promise.race([statements, new Promise((go) => process.nextTick(go))]);
        isCommitted = true;
        return (await Promise.all([statements, sql('commit')]))[0];
      };
      const [, value] = await Promise.all([sql('begin'), work({ sql, isRepeat, commitAfter })]);
      if (!isCommitted) await sql('commit');
      return value;
    }, patienceMs);
  }

  async run<Value>(work: (sql: Sql, isRepeat: boolean) => Promise<Value>, patienceMs = PATIENCE_MS): Promise<Value> {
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

  /** Later calls get their chance, unless this is the second time without a word from the server. */
  private abandon(): void {
    this.abandoned.abort();
    for (const connection of this.connections) connection.destroy(new Error('it did not answer'));
    if (this.answers !== this.answersWhenAbandoned) this.abandoned = new AbortController();
    this.answersWhenAbandoned = this.answers;
    this.silence?.refresh();
  }

  private async persist<Value>(
    work: (sql: Sql, isRepeat: boolean) => Promise<Value>,
    patienceMs: number,
  ): Promise<Value> {
    const { server } = this.address;
    const { signal } = this.abandoned;
    let failure: ServerFailure | undefined;
    for (let pauseMs = 10; !signal.aborted; pauseMs = Math.min(pauseMs * 2, MAX_PAUSE_MS)) {
      const startedAt = Date.now();
      let connection: Connection | undefined;
      try {
        connection = this.takeIdle() ?? (await this.connect());
        if (failure?.isLockTimeout) await connection.sql(END_FROZEN_SESSIONS);
        const value = await work(connection.sql, failure !== undefined);
        this.failingSince = undefined;
        this.idle.push(connection);
        return value;
      } catch (error) {
        // Closing is the one rollback that cannot hang.
        if (connection) this.discard(connection);
        if (!(error instanceof ServerFailure)) throw error;
        if (!this.hasAnswered || !error.isTransient) throw unusable(server, error);
        failure = error;
      }
      // A process that was frozen in mid-call has not been waiting for the server all that time.
      this.failingSince ??= Math.max(startedAt, Date.now() - patienceMs / 4);
      if (Date.now() - this.failingSince >= patienceMs) break;
      await sleep(pauseMs, undefined, { signal }).catch(() => {});
    }
    throw stayedAway(server, failure ?? new ServerFailure('it did not answer'));
  }

  private takeIdle(): Connection | undefined {
    for (const connection of this.idle) if (connection.isBroken) this.discard(connection);
    this.idle = this.idle.filter(({ isBroken }) => !isBroken);
    return this.idle.pop();
  }

  private discard(connection: Connection): void {
    connection.destroy();
    this.connections.delete(connection);
  }

  private async connect(): Promise<Connection> {
    const failures: ServerFailure[] = [];
    for (const config of this.configs) {
      const connection = new Connection(config, () => {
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
