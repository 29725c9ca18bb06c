// One connection to the server. Statements are pipelined: those that are sent together cost one round trip.
import { Socket } from 'node:net';
import pg from 'pg';
import type { ConnectionConfig } from './address.js';
import { ServerFailure } from './failures.js';

export type Sql = <Row = unknown>(text: string, values?: unknown[]) => Promise<Row[]>;

const SILENCE_MS = 30_000;

const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);
types.setTypeParser(pg.types.builtins.NUMERIC, Number);

export class PostgresConnection {
  isBroken = false;
  private readonly socket = new Socket();
  private readonly client: pg.Client;
  private unanswered = 0;

  constructor(
    private readonly config: ConnectionConfig,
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
    const refusal = this.refuseWeakAuthentication();
    await this.answerTo(Promise.race([refusal, this.client.connect()]));
  }

  /** Whether a long silence means that the connection is dead. It does not during a migration. */
  watchSilence(isWatched: boolean): void {
    this.socket.setTimeout(isWatched ? SILENCE_MS : 0);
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

  /** The driver answers however the server asks. This hangs up first, if `channel_binding` or `require_auth` forbids that. */
  private refuseWeakAuthentication(): Promise<never> {
    const { connection } = this.client;
    const { requiresChannelBinding, authMethods } = this.config;
    return new Promise((_, reject) => {
      let isAuthenticated = false;
      const allow = (method: string, isBound = false): void => {
        const isUnbound = requiresChannelBinding && !isBound;
        if (!isUnbound && authMethods.includes(method)) return;
        reject(
          new Error(
            isUnbound ? 'it does not use channel binding' : `require_auth does not allow its method, "${method}"`,
          ),
        );
        this.destroy();
      };
      const allowAtOnce = (method: string) => (): void => {
        allow(method);
        isAuthenticated = true;
      };
      connection.prependListener('authenticationCleartextPassword', allowAtOnce('password'));
      connection.prependListener('authenticationMD5Password', allowAtOnce('md5'));
      connection.prependListener('authenticationSASL', ({ mechanisms }: { mechanisms: string[] }) =>
        allow('scram-sha-256', mechanisms.includes('SCRAM-SHA-256-PLUS')),
      );
      connection.prependListener('authenticationSASLFinal', () => (isAuthenticated = true));
      connection.prependOnceListener('readyForQuery', () => isAuthenticated || allow('none'));
    });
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
