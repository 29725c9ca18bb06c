// One session with the server. Statements are pipelined: those that are sent together cost one round trip.
import { Socket } from 'node:net';
import pg from 'pg';
import { ServerFailure } from './failures.js';

export type Sql = <Row = unknown>(text: string, values?: unknown[]) => Promise<Row[]>;

const SILENCE_MS = 30_000;

/**
 * A frozen worker's locks must be gone well before the others' leases run out, hence the time-outs. Those of
 * a worker that hung up while it waited for a lock go sooner, on the systems where the server can check for that.
 *
 * Every statement is written to follow one index. A job grows from nothing faster than statistics are gathered, so
 * the planner is left no other way. That inflates its cost figures, which would set off the compiler.
 */
const SETTINGS = `
  set idle_in_transaction_session_timeout = '4s'; set lock_timeout = '5s';
  set default_transaction_isolation = 'read committed';
  set enable_seqscan = off; set enable_bitmapscan = off; set enable_sort = off; set jit = off;
  do $$ begin set client_connection_check_interval = 100; exception when others then end $$;
  select set_config('synchronous_commit', 'on', false) where current_setting('synchronous_commit') = 'off'`;

const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);
types.setTypeParser(pg.types.builtins.NUMERIC, Number);

export class Connection {
  isBroken = false;
  private readonly socket = new Socket();
  private readonly client: pg.Client;
  private unanswered = 0;

  constructor(
    config: pg.ClientConfig,
    private readonly onAnswer: () => void,
  ) {
    const fixed = { application_name: 'dragline', pipeline: true, keepAlive: true, types };
    this.client = new pg.Client({ ...config, ...fixed, stream: () => this.socket });
    this.client.on('error', () => this.destroy());
    this.socket.setTimeout(SILENCE_MS).on('timeout', () => {
      if (this.unanswered > 0) this.destroy(new Error(`it was silent for ${SILENCE_MS / 1000} s`));
    });
  }

  async open(): Promise<void> {
    await this.answerTo(this.client.connect());
    await this.sql(SETTINGS);
  }

  readonly sql: Sql = async <Row>(text: string, values?: unknown[]) =>
    (await this.answerTo(this.client.query(text, values))).rows as Row[];

  destroy(reason?: Error): void {
    this.isBroken = true;
    this.socket.destroy(reason);
  }

  /** Says goodbye, which keeps the server's log clean, but waits for no answer. */
  close(): void {
    this.isBroken = true;
    this.client.end().catch(() => {});
    this.socket.unref();
  }

  private async answerTo<Value>(request: Promise<Value>): Promise<Value> {
    // Only a connection that is being waited for keeps the process alive.
    if (this.unanswered++ === 0) this.socket.ref();
    try {
      const answer = await request;
      this.onAnswer();
      return answer;
    } catch (error) {
      throw new ServerFailure(error);
    } finally {
      if (--this.unanswered === 0) this.socket.unref();
    }
  }
}
