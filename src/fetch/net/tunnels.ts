// Asks a proxy, over a socket that is open to it, for a byte stream to a host: by CONNECT, or by SOCKS5.
import type { Socket } from 'node:net';
import { messageOf } from '../../base/errors.js';
import { MAX_TIMER_MS } from '../../base/clock.js';
import { FetchError } from '../fetch-error.js';
import { headText } from '../message/request-head.js';
import { ResponseParser } from '../message/response-parser.js';
import { type Endpoint, type Proxy, hostAndPort, proxyRefusal } from './proxy.js';

/** RFC 9110 §9.3.6. Whatever follows the proxy's head is left unread in the socket. */
export function askForTunnel(socket: Socket, proxy: Proxy, peer: string, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    let status = 0;
    // As with HEAD, no body follows the head, whatever its fields say.
    const parser = new ResponseParser({ onHead: (head) => (status = head.status), onData() {} }, 'HEAD');
    function settle(error?: unknown): void {
      socket.off('readable', read).off('error', settle).off('close', giveUp);
      signal.removeEventListener('abort', giveUp);
      if (error) reject(error);
      else resolve();
    }
    function read(): void {
      try {
        while (!parser.isDone) {
          const bytes: Buffer | null = socket.read();
          if (!bytes) return;
          const usedBytes = parser.write(bytes);
          if (usedBytes < bytes.length) socket.unshift(bytes.subarray(usedBytes));
        }
        settle(status < 300 ? undefined : proxyRefusal(proxy, peer, status));
      } catch (error) {
        settle(error);
      }
    }
    const giveUp = (): void => settle(new Error('it closed without answering'));
    socket.on('readable', read).on('error', settle).on('close', giveUp);
    signal.addEventListener('abort', giveUp);
    socket.write(headText(`CONNECT ${peer} HTTP/1.1`, [['Host', peer], ...proxy.fields]), 'latin1');
  });
}

/** RFC 1928 and 1929. The library's own error holds the proxy's password, so only its words are passed on. */
export async function askForSocksTunnel(
  socket: Socket,
  proxy: Proxy,
  to: Endpoint,
  signal: AbortSignal,
): Promise<void> {
  const { SocksClient } = await import('socks');
  signal.throwIfAborted();
  const { userId, password } = proxy.socks!;
  const giveUp = (): void => void socket.destroy();
  signal.addEventListener('abort', giveUp);
  try {
    if (socket.destroyed) throw new Error('it closed without answering');
    await SocksClient.createConnection({
      command: 'connect',
      proxy: { host: proxy.host, port: proxy.port, type: 5, ...((userId || password) && { userId, password }) },
      destination: { host: to.host, port: to.port },
      existing_socket: socket,
      timeout: MAX_TIMER_MS,
    });
  } catch (error) {
    const cause = messageOf(error);
    const cure = /auth/i.test(cause) ? ' Put a valid user name and password in its URL.' : '';
    throw new FetchError(
      'connection',
      `The proxy ${hostAndPort(proxy)} did not reach ${hostAndPort(to)} (${cause}).${cure}`,
    );
  } finally {
    signal.removeEventListener('abort', giveUp);
  }
}
