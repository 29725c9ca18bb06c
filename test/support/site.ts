// Real HTTP servers on loopback. Every 127.0.0.N is a host of its own.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

export const linksTo = (...hrefs) => hrefs.map((href) => `<a href="${href}">to ${href}</a>`).join(' ');

/** Listens on 127.0.0.`host` until the test ends, and gives the port. */
export async function listenOn(server, host = 1, port = 0) {
  const open = new Set();
  server.on('connection', (socket) => {
    open.add(socket);
    socket.on('error', () => {}).once('close', () => open.delete(socket));
  });
  await once(server.listen(port, `127.0.0.${host}`), 'listening');
  onTestFinished(() => {
    for (const socket of open) socket.destroy();
    server.close();
  });
  return server.address().port;
}

/**
 * `pages` maps paths to replies, or is a function `(request, response) => reply`; a reply may be such a function too.
 * A reply is HTML or `{status, headers, body}`; a function that returns nothing has taken the response over.
 * Unlisted paths are 404s, and so is robots.txt unless it is listed or `robots` is given.
 */
export async function startSite(pages, { hosts = 1, robots } = {}) {
  const log = [];
  const replyTo = (path) => {
    if (path === '/robots.txt') return robots ?? pages[path];
    return typeof pages === 'function' ? pages : pages[path];
  };
  async function answer(incoming, response) {
    const { url: path, headers, socket } = incoming;
    const request = { path, url: `http://${headers.host}${path}`, host: socket.localAddress, headers, at: Date.now() };
    log.push(request);
    const listed = replyTo(path) ?? { status: 404 };
    const reply = typeof listed === 'function' ? await listed(request, response) : listed;
    if (reply === undefined) return;
    const full = typeof reply === 'string' ? { body: reply } : reply;
    request.status = full.status ?? 200;
    response.writeHead(request.status, { 'content-type': 'text/html; charset=utf-8', ...full.headers });
    response.end(full.body);
  }
  let port = 0;
  for (let host = 1; host <= hosts; host++) {
    const server = createServer({ keepAliveTimeout: 60_000 }, (incoming, response) => void answer(incoming, response));
    port = await listenOn(server, host, port);
  }
  /** Every request but those for robots.txt. */
  const requests = () => log.filter(({ path }) => path !== '/robots.txt');
  return {
    port,
    log,
    requests,
    paths: () => requests().map(({ path }) => path),
    url: (path = '/', host = 1) => `http://127.0.0.${host}:${port}${path}`,
  };
}
