// TLS connections. Nothing is sent to a server whose certificate has not been verified.
// A server is first verified against Node's own roots. If that fails, and the missing issuers can be found elsewhere,
// it is dialled again and verified against those.
import { constants, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { isIP, type Socket } from 'node:net';
import { connect, createSecureContext, type SecureContext, type TLSSocket } from 'node:tls';
import { BoundedCache } from '../../base/bounded-cache.js';
import { codeOf } from '../../base/errors.js';
import { connectionError, FetchError, unanswered } from '../fetch-error.js';
import { type Download, IssuerFinder } from './issuers.js';
import { type Endpoint, hostAndPort } from './proxy.js';

const MAX_SESSIONS = 2000;
const MAX_CONTEXTS = 200;
const MAX_CHAIN_LENGTH = 10;
/** Browsers still talk to servers that lack RFC 5746, which OpenSSL 3 refuses by default. */
const SECURE_OPTIONS = constants.SSL_OP_LEGACY_SERVER_CONNECT;

const WRONG_HOST = 'ERR_TLS_CERT_ALTNAME_INVALID';
const UNKNOWN_ISSUER = /^UNABLE_TO_(?:GET_ISSUER_CERT|VERIFY_LEAF)|SELF_SIGNED/;
const PROBLEMS: Record<string, string> = {
  [WRONG_HOST]: 'it is for another host',
  CERT_HAS_EXPIRED: 'it has expired',
  CERT_NOT_YET_VALID: "it is not valid yet, by this machine's clock",
  DEPTH_ZERO_SELF_SIGNED_CERT: 'it is self-signed',
};

export interface TlsOptions {
  /** What to offer by ALPN. */
  protocols: string[];
  signal: AbortSignal;
  /** Opens the socket to secure. It is called a second time if the first handshake lacked an issuer. */
  dial: () => Promise<Socket>;
  /** Fetches an issuer that the server left out. Without it, only the machine's own stores are searched. */
  download: Download | undefined;
}

function handshakeError(peer: string, cause: unknown): FetchError {
  if (!/^ERR_(?:SSL|TLS|OSSL)|^EPROTO$/.test(codeOf(cause) ?? '')) return connectionError(peer, cause);
  const hint = /WRONG_VERSION|PACKET_LENGTH/.test(codeOf(cause)!) ? ' It may speak only http://.' : '';
  return new FetchError('tls', `No secure connection could be agreed with ${peer} (${codeOf(cause)}).${hint}`);
}

/** `code` is OpenSSL's or Node's name for what is wrong with the certificate. */
function certificateError(peer: string, code: string): FetchError {
  const isUnknown = UNKNOWN_ISSUER.test(code);
  const problem = PROBLEMS[code] ?? (isUnknown ? 'its issuer is unknown' : `it failed verification (${code})`);
  const cure = isUnknown
    ? "Add its issuer to the system's store or name it in SSL_CERT_FILE, or pass --insecure to accept any certificate."
    : 'Pass --insecure to accept it.';
  return new FetchError('tls', `The certificate of ${peer} cannot be trusted: ${problem}. ${cure}`);
}

const issuerError = (peer: string, cause: FetchError): FetchError =>
  new FetchError(
    'tls',
    `${peer} leaves out the issuer of its certificate, which could not be fetched. ${cause.message}`,
  );

/** The server's certificate, then as many of its issuers as the handshake knew. */
function chainOf(socket: TLSSocket): X509Certificate[] {
  const chain: X509Certificate[] = [];
  let link = socket.getPeerCertificate(true);
  while (link?.raw && chain.length < MAX_CHAIN_LENGTH) {
    chain.push(new X509Certificate(link.raw));
    if (link.issuerCertificate === link) break;
    link = link.issuerCertificate;
  }
  return chain;
}

export class TlsClient {
  private readonly sessions = new BoundedCache<Buffer>(MAX_SESSIONS);
  private readonly defaultContext = createSecureContext({ secureOptions: SECURE_OPTIONS });
  /** For servers that Node's own roots do not verify, by host and port. */
  private readonly contexts = new BoundedCache<SecureContext>(MAX_CONTEXTS);
  private readonly issuers = new IssuerFinder();

  constructor(private readonly insecure: boolean) {}

  /** Rejects with a `FetchError`, and then leaves no socket open. */
  async connect(endpoint: Endpoint, options: TlsOptions): Promise<TLSSocket> {
    const peer = hostAndPort(endpoint);
    const first = await this.handshake(endpoint, this.contexts.get(peer) ?? this.defaultContext, options);
    if (this.accepts(first)) return first;
    const code = String(first.authorizationError);
    const chain = chainOf(first);
    first.destroy();
    if (code === WRONG_HOST || chain.length === 0) throw certificateError(peer, code);

    const download = UNKNOWN_ISSUER.test(code) ? options.download : undefined;
    const issuers = await this.issuers.issuersOf(chain, download).catch((error: unknown) => {
      throw error instanceof FetchError ? issuerError(peer, error) : connectionError(peer, error);
    });
    if (issuers.length === 0) throw certificateError(peer, code);
    const context = createSecureContext({ secureOptions: SECURE_OPTIONS, ca: issuers.map(String) });
    const second = await this.handshake(endpoint, context, options);
    if (!this.accepts(second)) {
      second.destroy();
      throw certificateError(peer, String(second.authorizationError));
    }
    this.contexts.set(peer, context);
    return second;
  }

  private accepts(socket: TLSSocket): boolean {
    return socket.authorized || this.insecure;
  }

  /** Resolves whatever the certificate is like, so that it can be examined. The caller must ask `accepts`. */
  private async handshake(endpoint: Endpoint, secureContext: SecureContext, options: TlsOptions): Promise<TLSSocket> {
    const plain = await options.dial();
    if (plain.destroyed) throw unanswered();
    const peer = hostAndPort(endpoint);
    const host = endpoint.host.replace(/\.$/, '');
    const socket = connect({
      socket: plain,
      host,
      // RFC 6066 §3 allows no address here.
      servername: isIP(host) ? undefined : host,
      ALPNProtocols: options.protocols,
      secureContext,
      session: this.sessions.get(peer),
      rejectUnauthorized: false,
    });
    // Node does not check the host name of a resumed session, so only a verified one may be kept.
    socket.on('session', (session: Buffer) => {
      if (this.accepts(socket)) this.sessions.set(peer, session);
    });
    socket.on('error', () => this.sessions.delete(peer));
    try {
      await once(socket, 'secureConnect', { signal: options.signal });
      return socket;
    } catch (error) {
      socket.destroy();
      plain.destroy();
      throw handshakeError(peer, error);
    }
  }
}
