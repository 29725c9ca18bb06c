// Whatever goes wrong with a request becomes one of a few codes, with a message for users.
import { codeOf, messageOf } from '../base/errors.js';
import type { FetchErrorCode } from '../policy/failure.js';

export class FetchError extends Error {
  readonly code: FetchErrorCode;

  constructor(code: FetchErrorCode, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
  }
}

const NETWORK_PROBLEMS: Record<string, string> = {
  ECONNREFUSED: 'was refused',
  ECONNRESET: 'was reset',
  EPIPE: 'was reset',
  ETIMEDOUT: 'got no answer',
  EHOSTUNREACH: 'found no route to the host',
  ENETUNREACH: 'found no route to the network',
  EADDRNOTAVAIL: 'found no local address to start from',
};

/** `peer` names the other end in the message: "example.com:443" or "the proxy squid:3128". */
export function connectionError(peer: string, cause: unknown): FetchError {
  if (cause instanceof FetchError) return cause;
  const problem = NETWORK_PROBLEMS[codeOf(cause) ?? ''] ?? `failed (${codeOf(cause) ?? messageOf(cause)})`;
  return new FetchError('connection', `The connection to ${peer} ${problem}.`, { cause });
}

export const cutShort = (): FetchError =>
  new FetchError('connection', 'The connection closed before the whole response had come.');

export const unanswered = (): FetchError =>
  new FetchError('connection', 'The server closed the connection without answering.');

export function tooLarge(maxBytes: number): FetchError {
  const limit = `${maxBytes.toLocaleString('en')} bytes`;
  return new FetchError('too-large', `The body is larger than ${limit}. Raise --max-size to fetch it.`);
}

/** Whether this machine has run out of file descriptors, local ports or buffers. Closing sockets cures that. */
export function isShortage(error: unknown): boolean {
  const cause = error instanceof FetchError ? error.cause : error;
  const code = codeOf(cause);
  // For IPv6 this code mostly means that the machine has no such address at all, which no wait will cure.
  if (code === 'EADDRNOTAVAIL') return !(cause as { address?: string }).address?.includes(':');
  return code === 'EMFILE' || code === 'ENFILE' || code === 'ENOBUFS';
}
