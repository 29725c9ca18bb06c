// Generated sites, served from the benchmark's own process. Each host is a loopback address with a listener of its own.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createListener } from 'node:net';
import { join } from 'node:path';

/** Counts from 0. */
export const hostAddress = (n) => `127.${1 + Math.floor(n / 62_500)}.${Math.floor(n / 250) % 250}.${(n % 250) + 1}`;

export const pageWith = (hrefs, text = '') =>
  `<!doctype html><title>Page</title><p>${text}</p>\n${hrefs.map((href) => `<a href="${href}">more</a>`).join('\n')}`;

/** Answers for `/0` to `/<count - 1>`: each links to five new pages and to two that are known already. */
export function pageTree(count) {
  const text = 'A few words, so that the page weighs about a kilobyte. '.repeat(15);
  return ({ path }) => {
    const n = Number(path.slice(1));
    if (!(n < count)) return undefined;
    const linked = [0, n >> 1, ...[1, 2, 3, 4, 5].map((child) => n * 5 + child)].filter((other) => other < count);
    return pageWith(
      linked.map((other) => `/${other}`),
      // Without a word of its own, a long run of such pages would be taken for an endless site.
      `${text} ${String(n).replace(/\d/g, (digit) => 'qrstuvwxyz'[digit])}`,
    );
  };
}

/** Writes a file for `--seeds`. */
export function seedFile(dir, urls) {
  const path = join(dir, 'seeds.txt');
  writeFileSync(path, `${urls.join('\n')}\n`);
  return path;
}

/**
 * `answer({host, path})` gives HTML, `{status, headers, body}`, or nothing for a 404, and so does `robots`. `requests` logs
 * `{host, path, status, at}`. The site also answers as an HTTP proxy, for more hosts than could have listeners.
 */
export async function startSite(answer, { hosts = 1, latencyMs = 0, robots } = {}) {
  const requests = [];
  const sockets = new Set();
  const web = createServer({ keepAliveTimeout: 60_000 }, ({ url, headers }, response) => {
    const at = performance.now();
    const host = headers.host.split(':', 1)[0];
    const path = url.startsWith('/') ? url : new URL(url).pathname;
    const reply = (path === '/robots.txt' ? robots?.({ host }) : answer({ host, path })) ?? { status: 404 };
    const { status = 200, headers: own, body } = typeof reply === 'string' ? { body: reply } : reply;
    requests.push({ host, path, status, at });
    const head = {
      'content-type': 'text/html; charset=utf-8',
      'content-length': Buffer.byteLength(body ?? ''),
      ...own,
    };
    const send = () => response.writeHead(status, head).end(body);
    if (latencyMs > 0) setTimeout(send, latencyMs);
    else send();
  });
  web.on('connect', (_, socket) => {
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    web.emit('connection', socket);
  });
  const accept = (socket) => {
    sockets.add(socket.on('error', () => {}).once('close', () => sockets.delete(socket)));
    web.emit('connection', socket);
  };
  const listeners = [];
  let port = 0;
  for (let n = 0; n < hosts; n++) {
    const listener = createListener({ noDelay: true }, accept).listen({ host: hostAddress(n), port, backlog: 4096 });
    await once(listener, 'listening');
    ({ port } = listener.address());
    listeners.push(listener);
  }
  return {
    requests,
    url: (path, host = 0) => `http://${hostAddress(host)}:${port}${path}`,
    stop() {
      for (const listener of listeners) listener.close();
      for (const socket of sockets) socket.destroy();
      return requests;
    },
  };
}
