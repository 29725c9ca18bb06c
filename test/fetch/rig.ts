// A fetcher, and loopback servers that answer with exact bytes or over TLS.
import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { Fetcher } from '../../src/fetch/fetcher.ts';
import { launchNode } from '../support/command.ts';
import { needs } from '../support/programs.ts';
import { tempDir } from '../support/scratch.ts';
import { listenOn } from '../support/site.ts';

const SETTINGS = { userAgent: 'test-agent', idleTimeoutMs: 60_000, timeoutMs: 80_000, maxBytes: 50e6, insecure: false };
const NO_PROXIES = Object.fromEntries(
  ['http_proxy', 'https_proxy', 'all_proxy', 'no_proxy']
    .flatMap((name) => [name, name.toUpperCase()])
    .map((name) => [name, '']),
);

export function newFetcher({ env, ...settings } = {}) {
  for (const [name, value] of Object.entries({ ...NO_PROXIES, ...env })) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
  const fetcher = new Fetcher({ ...SETTINGS, spoolDir: join(tempDir(), 'spool'), ...settings });
  onTestFinished(() => fetcher.close());
  /** The result, with its body as latin1 `text`. */
  async function get(url, { use = 'keep', ...request } = {}) {
    const result = await fetcher.fetch({ url, allowPrivate: true, bodyUse: () => use, ...request });
    const text = (await result.body?.read())?.toString('latin1');
    result.body?.free();
    return { ...result, text };
  }
  return { fetcher, get };
}

/** Runs `script` with the built `fetcher` and a `get` in a process that must end by itself; gives what it returns. */
export async function inChild(script, { settings, ...options } = {}) {
  const all = { ...SETTINGS, spoolDir: tempDir(), ...settings };
  const source = `
    import { Fetcher } from '${new URL('../../dist/fetch/fetcher.js', import.meta.url).href}';
    const fetcher = new Fetcher(${JSON.stringify(all)});
    const get = (url) => fetcher.fetch({ url, allowPrivate: true, bodyUse: () => 'count' });
    console.log(JSON.stringify(await (async () => { ${script} })()));
    fetcher.close();`;
  const { code, stdout, stderr } = await launchNode(['--input-type=module', '-e', source], options).ended;
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  return JSON.parse(stdout);
}

export const bytesOf = (...parts) =>
  Buffer.concat(parts.map((part) => (typeof part === 'string' ? Buffer.from(part, 'latin1') : part)));

export const reply = (body, ...fields) =>
  bytesOf(['HTTP/1.1 200 OK', `Content-Length: ${body.length}`, ...fields, '', ''].join('\r\n'), body);

/** `answer({head, socket, nth})` gives the bytes to write, if any; `nth` counts the requests on that socket from 1. */
export async function rawServer(answer) {
  const heads = [];
  const sockets = [];
  const server = createServer((socket) => {
    sockets.push(socket);
    let unread = '';
    let nth = 0;
    socket.on('data', (chunk) => {
      unread += chunk.toString('latin1');
      if (!unread.includes('\r\n\r\n')) return;
      const head = unread;
      unread = '';
      heads.push(head);
      const bytes = answer({ head, socket, nth: ++nth });
      if (bytes !== undefined) socket.write(bytes, 'latin1');
    });
  });
  const port = await listenOn(server);
  return { heads, sockets, port, url: `http://127.0.0.1:${port}/` };
}

/** One request to a server that writes `bytes` and hangs up. */
export async function fetchBytes(bytes, request, settings) {
  const { url } = await rawServer(({ socket }) => void socket.end(bytes, 'latin1'));
  return newFetcher(settings).get(url, request);
}

/** Writes `chunk` for as long as the other end takes it. */
export function pour(stream, chunk) {
  stream.write(chunk, (error) => error || stream.destroyed || setImmediate(pour, stream, chunk));
}

export const hasOpenssl = () => needs('openssl', !spawnSync('openssl', ['version']).error, 'apt install openssl');

export function selfSigned(names = 'DNS:localhost,IP:127.0.0.1') {
  const dir = tempDir();
  const [keyPath, certPath] = [join(dir, 'key.pem'), join(dir, 'cert.pem')];
  const kind = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-subj', '/CN=dragline'];
  const files = ['-keyout', keyPath, '-out', certPath];
  execFileSync('openssl', ['req', '-x509', ...kind, '-addext', `subjectAltName=${names}`, ...files], {
    stdio: 'ignore',
  });
  return { key: readFileSync(keyPath), cert: readFileSync(certPath), certPath };
}
