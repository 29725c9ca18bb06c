// What the server's and the network's errors mean. Codes are from the PostgreSQL manual, appendix A.
import pg from 'pg';
import { DraglineError, codeOf, messageOf } from '../../base/errors.js';

/** A statement or a connection failed, as opposed to the code that was using it. */
export class ServerFailure extends Error {
  /** Absent if it was not the server that said so. */
  readonly sqlState: string | undefined;

  constructor(cause: unknown) {
    // Node reports a host with several addresses as an AggregateError without a message.
    super(messageOf(cause) || codeOf(cause), { cause });
    this.sqlState = cause instanceof pg.DatabaseError ? cause.code : undefined;
  }

  get isLockTimeout(): boolean {
    return this.sqlState === '55P03';
  }

  /** The server takes no writes. During a fail-over that lasts until it is promoted. */
  get isStandby(): boolean {
    return this.sqlState === '25006';
  }

  /** The server is starting, is shutting down, or is a standby that takes no connections. */
  get isNotReady(): boolean {
    return this.sqlState === '57P03';
  }

  /** The network, a deadlock, a lack of resources, a shutdown, a standby, or a time-out that a transaction sets. */
  get isTransient(): boolean {
    return this.sqlState === undefined || /^(?:08|40|53|57|55P03|25P03|25006)/.test(this.sqlState);
  }
}

const NETWORK_PROBLEMS: Record<string, string> = {
  ECONNREFUSED: 'the connection was refused',
  ECONNRESET: 'the connection was reset',
  ENOTFOUND: 'there is no such host',
  EAI_AGAIN: 'its name cannot be looked up',
  ENOENT: 'there is no such socket',
};

function causeOf(failure: ServerFailure): string {
  if (failure.isStandby) return 'it is a standby or is read-only, and was not promoted';
  if (/password must be a/.test(failure.message)) return 'it asks for a password';
  return NETWORK_PROBLEMS[codeOf(failure.cause) ?? ''] ?? failure.message.replace(/\p{Cc}/gu, ' ').replace(/\.$/, '');
}

function cureFor({ sqlState, message }: ServerFailure): string {
  if (/channel binding/.test(message))
    return 'channel_binding=require needs TLS, and a password that the server checks by SCRAM.';
  if (/require_auth/.test(message)) return 'Check that this is the right server, and its pg_hba.conf.';
  if (sqlState === '28P01' || /password/.test(message)) return 'Give the right password in PGPASSWORD.';
  if (sqlState?.startsWith('28')) return "Check the user in --store, and the server's pg_hba.conf.";
  if (sqlState === '3D000') return 'Create the database (createdb), or name another in --store.';
  if (sqlState === '42501') return 'The user needs CREATE on the database, or to own its schema "dragline".';
  if (/SSL|certificate/i.test(message)) return 'Check sslmode and sslrootcert in --store.';
  return sqlState
    ? 'Put that right, then run the same command again.'
    : 'Check --store, and that the server is running.';
}

/** For what the user should know though the work goes on. A program gets it as the process's `warning` event. */
export const warn = (message: string): void => process.emitWarning(message, 'DraglineWarning');

/** What to tell the user while a call waits, for the failures that may need someone to act. */
export function reasonToWait(server: string, failure: ServerFailure): string | undefined {
  if (failure.isStandby)
    return `PostgreSQL at ${server} is a standby. Waiting up to two minutes for it to be promoted.`;
  if (failure.isNotReady) return `PostgreSQL at ${server} takes no connections now. Waiting up to two minutes for it.`;
  return undefined;
}

export const unusable = (server: string, failure: ServerFailure): DraglineError =>
  new DraglineError('unavailable', `Cannot use PostgreSQL at ${server}: ${causeOf(failure)}. ${cureFor(failure)}`, {
    cause: failure.cause,
  });

export const stayedAway = (server: string, failure: ServerFailure): DraglineError =>
  new DraglineError(
    'unavailable',
    `Gave up waiting for PostgreSQL at ${server}: ${causeOf(failure)}. Nothing is lost. ${failure.isStandby ? 'Promote it, or name the primary server in --store.' : 'Run the same command again when it is back.'}`,
    { cause: failure.cause },
  );
