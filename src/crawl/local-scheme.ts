// Which scheme a server on this machine speaks, for a seed such as `localhost:3000`. Most development servers have no TLS.
import { connect } from 'node:tls';
import { withoutBrackets } from '../policy/identity.js';

const PATIENCE_MS = 2000;

/** Nothing is sent but the handshake, so the certificate does not matter here. The crawl's own requests verify it. */
export function speaksTls({ hostname, port }: URL): Promise<boolean> {
  const host = hostname.endsWith('.localhost') ? 'localhost' : withoutBrackets(hostname);
  return new Promise((resolve) => {
    const socket = connect({ host, port: Number(port || 443), rejectUnauthorized: false, timeout: PATIENCE_MS });
    const answer = (speaks: boolean): void => {
      socket.destroy();
      resolve(speaks);
    };
    socket.on('secureConnect', () => answer(true));
    // An alert is a refusal in TLS, as from a server that wants a name or a client's certificate.
    socket.on('error', (error) => answer(/alert/i.test(error.message)));
    socket.on('timeout', () => answer(false));
  });
}
