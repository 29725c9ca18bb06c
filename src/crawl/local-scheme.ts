// Which scheme a server on this machine speaks, for a seed such as `localhost:3000`. Most development servers have no TLS.
import { once } from 'node:events';
import { type Socket, connect } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { messageOf } from '../base/errors.js';
import { withoutBrackets } from '../policy/identity.js';

const PATIENCE_MS = 2000;

/** Rejects if the socket fails or takes too long. Closes it either way. */
async function reach(socket: Socket, event: string): Promise<true> {
  try {
    await once(socket, event, { signal: AbortSignal.timeout(PATIENCE_MS) });
    return true;
  } finally {
    socket.destroy();
  }
}

/** True only if TLS fails and something listens where http would go. A server that is down says nothing either way. */
export async function needsHttp({ hostname, port }: URL): Promise<boolean> {
  const host = hostname.endsWith('.localhost') ? 'localhost' : withoutBrackets(hostname);
  // Nothing is sent but the handshake, so the certificate does not matter here. The crawl's own requests verify it.
  const secure = connectTls({ host, port: Number(port || 443), rejectUnauthorized: false });
  // An alert is a refusal in TLS, as from a server that wants a name or a client's certificate.
  const speaksTls = await reach(secure, 'secureConnect').catch((error: unknown) => /alert/i.test(messageOf(error)));
  return !speaksTls && reach(connect({ host, port: Number(port || 80) }), 'connect').catch(() => false);
}
