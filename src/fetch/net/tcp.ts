// A TCP connection to the first of several addresses that answers. Attempts overlap, as in RFC 8305 §5; Node's own
// `autoSelectFamily` drops each attempt as it starts the next, which fails on links slower than its delay.
import { connect, type OnReadOpts, type Socket } from 'node:net';
import { isShortage } from '../fetch-error.js';

const NEXT_ATTEMPT_MS = 250;
const MAX_ATTEMPTS = 6;

/** Rejects with the system's error for the first address, or with a shortage, or with the signal's reason. */
export function connectToAny(
  addresses: readonly string[],
  port: number,
  signal: AbortSignal,
  onread?: OnReadOpts,
): Promise<Socket> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const untried = addresses.slice(0, MAX_ATTEMPTS);
    const attempts = new Set<Socket>();
    let firstError: Error | undefined;
    let timer: NodeJS.Timeout | undefined;
    function settle(winner: Socket | undefined, error?: unknown): void {
      clearTimeout(timer);
      signal.removeEventListener('abort', abort);
      for (const socket of attempts) if (socket !== winner) socket.destroy();
      attempts.clear();
      if (winner) resolve(winner);
      else reject(error);
    }
    function tryNext(): void {
      clearTimeout(timer);
      const host = untried.shift();
      if (host === undefined) {
        if (attempts.size === 0) settle(undefined, firstError);
        return;
      }
      const socket = connect({ host, port, noDelay: true, onread });
      attempts.add(socket);
      socket.once('connect', () => settle(socket));
      // This listener stays on the winner, so that no error is unhandled before its new owner adds one.
      socket.on('error', (error) => {
        if (!attempts.delete(socket)) return;
        firstError ??= error;
        if (isShortage(error)) settle(undefined, error);
        else tryNext();
      });
      if (untried.length > 0) timer = setTimeout(tryNext, NEXT_ATTEMPT_MS);
    }
    const abort = (): void => settle(undefined, signal.reason);
    signal.addEventListener('abort', abort);
    tryNext();
  });
}
