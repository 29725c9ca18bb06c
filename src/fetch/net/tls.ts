// TLS on a socket that is already connected. Nothing is sent to a server whose certificate has not been verified.
import { constants } from 'node:crypto';
import { once } from 'node:events';
import { isIP, type Socket } from 'node:net';
import { connect, createSecureContext, type TLSSocket } from 'node:tls';
import { codeOf, messageOf } from '../../errors.js';
import { BoundedCache } from '../../bounded-cache.js';
import { connectionError, FetchError } from '../fetch-error.js';
import { type Endpoint, hostAndPort } from './proxy.js';

const MAX_SESSIONS = 2000;

function handshakeError(peer: string, socket: TLSSocket, cause: unknown): FetchError {
  if (socket.authorizationError) {
    // The message for a wrong name goes on to list names from the certificate, which may be hundreds.
    const why = codeOf(cause) === 'ERR_TLS_CERT_ALTNAME_INVALID' ? 'it is for another host' : messageOf(cause);
    return new FetchError('tls', `The certificate of ${peer} cannot be trusted: ${why}. Pass --insecure to accept it.`);
  }
  if (!/^ERR_(?:SSL|TLS|OSSL)|^EPROTO$/.test(codeOf(cause) ?? '')) return connectionError(peer, cause);
  const hint = /WRONG_VERSION|PACKET_LENGTH/.test(codeOf(cause)!) ? ' It may speak only http://.' : '';
  return new FetchError('tls', `No secure connection could be agreed with ${peer} (${codeOf(cause)}).${hint}`);
}

export class TlsClient {
  private readonly sessions = new BoundedCache<Buffer>(MAX_SESSIONS);
  // Browsers still talk to servers that lack RFC 5746, which OpenSSL 3 refuses by default.
  private readonly context = createSecureContext({ secureOptions: constants.SSL_OP_LEGACY_SERVER_CONNECT });

  constructor(private readonly insecure: boolean) {}

  /** Closes `plain` if it fails. */
  async secure(plain: Socket, endpoint: Endpoint, protocols: string[], signal: AbortSignal): Promise<TLSSocket> {
    const peer = hostAndPort(endpoint);
    const host = endpoint.host.replace(/\.$/, '');
    const socket = connect({
      socket: plain,
      host,
      // RFC 6066 §3 allows no address here.
      servername: isIP(host) ? undefined : host,
      ALPNProtocols: protocols,
      secureContext: this.context,
      session: this.sessions.get(peer),
      rejectUnauthorized: !this.insecure,
    });
    socket.on('session', (session: Buffer) => this.sessions.set(peer, session));
    socket.on('error', () => this.sessions.delete(peer));
    try {
      await once(socket, 'secureConnect', { signal });
      return socket;
    } catch (error) {
      socket.destroy();
      plain.destroy();
      throw handshakeError(peer, socket, error);
    }
  }
}
