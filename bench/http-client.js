// Why Dragline has an HTTP/1 client of its own: import time and CPU per response, against undici and node:http.
// Each client gets a fresh process, keeps 16 requests in flight to nginx, and gathers every body into one buffer.
// The `dragline` row is the whole fetcher, with its limits and a SHA-1 of each body; `bare` is its connection alone.
// Usage: node bench/http-client.js [RESPONSES]
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const WORK = fileURLToPath(new URL('.work/http-client/', import.meta.url));
const IN_FLIGHT = 16;
const PAGE_BYTES = 12_000;
const ROUNDS = 3;

/** Each loads its client, and gives a maker of lanes: a lane fetches the page, one request at a time. */
const CLIENTS = {
  async undici(origin) {
    const { Client } = createRequire(WORK)('undici');
    return () => {
      const client = new Client(origin);
      return () =>
        new Promise((resolve, reject) => {
          const chunks = [];
          client.dispatch(
            { path: '/page.html', method: 'GET' },
            {
              onRequestStart() {},
              onResponseStart() {},
              onResponseData: (_, chunk) => chunks.push(chunk),
              onResponseEnd: () => resolve(Buffer.concat(chunks)),
              onResponseError: (_, error) => reject(error),
            },
          );
        });
    };
  },

  async 'node:http'(origin) {
    const { Agent, get } = await import('node:http');
    const { hostname, port } = new URL(origin);
    const options = { hostname, port, path: '/page.html', agent: new Agent({ keepAlive: true }) };
    return () => () =>
      new Promise((resolve, reject) => {
        const chunks = [];
        get(options, (response) => {
          response.on('data', (chunk) => chunks.push(chunk)).on('end', () => resolve(Buffer.concat(chunks)));
        }).on('error', reject);
      });
  },

  async bare(origin) {
    const { Dialer } = await import('../dist/fetch/net/dialer.js');
    const { Http1Connection } = await import('../dist/fetch/http/http1.js');
    const { hostname: host, port, host: authority } = new URL(origin);
    const request = { method: 'GET', origin, authority, target: '/page.html', fields: [] };
    return async () => {
      const options = { allowPrivate: true, signal: new AbortController().signal };
      const ready = await new Dialer(undefined, false).open({ host, port: Number(port) }, false, options);
      const connection = new Http1Connection(origin, ready, { offer() {}, forget() {} });
      return () =>
        new Promise((resolve, reject) => {
          const chunks = [];
          connection.send(request, {
            onActivity() {},
            onHead() {},
            onData: (lent) => chunks.push(Buffer.from(lent)),
            onEnd: () => resolve(chunks.length === 1 ? chunks[0] : Buffer.concat(chunks)),
            onError: reject,
          });
        });
    };
  },

  async dragline(origin) {
    const { Fetcher } = await import('../dist/fetch/fetcher.js');
    const limits = { idleTimeoutMs: 20_000, timeoutMs: 120_000, maxBytes: 50e6 };
    const fetcher = new Fetcher({ ...limits, userAgent: 'bench', insecure: false, spoolDir: WORK });
    const request = { url: `${origin}/page.html`, allowPrivate: true, bodyUse: () => 'keep' };
    return () => async () => {
      const { body } = await fetcher.fetch(request);
      body.free();
      return body.inMemory;
    };
  },
};

async function measure(name, origin, responses) {
  const began = performance.now();
  const newLane = await CLIENTS[name](origin);
  const importMs = performance.now() - began;
  const lanes = await Promise.all(Array.from({ length: IN_FLIGHT }, async () => newLane()));
  const before = process.cpuUsage();
  let left = responses;
  await Promise.all(
    lanes.map(async (fetchPage) => {
      while (left-- > 0) if ((await fetchPage()).length !== PAGE_BYTES) throw new Error(`${name} read a wrong body`);
    }),
  );
  const { user, system } = process.cpuUsage(before);
  console.log(JSON.stringify({ importMs, cpuUs: (user + system) / responses }));
  process.exit(0);
}

async function startNginx() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path tmp;`);
  writeFileSync(`${WORK}page.html`, '<p>a page '.repeat(PAGE_BYTES / 10));
  writeFileSync(
    `${WORK}nginx.conf`,
    `daemon off; master_process off; pid nginx.pid; events {}
     http { access_log off; keepalive_requests 1000000; ${temporary.join(' ')} server { listen 127.0.0.1:${port}; root .; } }`,
  );
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const nginx = spawn('nginx', ['-p', WORK, '-c', 'nginx.conf', '-e', 'stderr'], { env, stdio: 'inherit' });
  for (let isUp = false; !isUp; await sleep(50)) {
    if (nginx.exitCode !== null) throw new Error('nginx did not start');
    const socket = connect(port, '127.0.0.1');
    isUp = await once(socket, 'connect').then(Boolean, () => false);
    socket.destroy();
  }
  return { nginx, origin: `http://127.0.0.1:${port}` };
}

async function compare(responses) {
  mkdirSync(WORK, { recursive: true });
  if (!existsSync(`${WORK}node_modules/undici`)) {
    writeFileSync(`${WORK}package.json`, '{}');
    execFileSync('npm', ['install', 'undici@7'], { cwd: WORK, stdio: ['ignore', 2, 2] });
  }
  const { nginx, origin } = await startNginx();
  const runs = Object.fromEntries(Object.keys(CLIENTS).map((name) => [name, []]));
  const env = { ...process.env, no_proxy: '*' };
  try {
    for (let round = 0; round < ROUNDS; round++)
      for (const [name, results] of Object.entries(runs))
        results.push(JSON.parse(execFileSync(process.execPath, [process.argv[1], responses, name, origin], { env })));
  } finally {
    nginx.kill();
  }
  const median = (results, field) => Math.round(results.map((one) => one[field]).sort((a, b) => a - b)[ROUNDS >> 1]);
  const row = (results) => ({ 'import, ms': median(results, 'importMs'), 'CPU, µs': median(results, 'cpuUs') });
  console.table(Object.fromEntries(Object.entries(runs).map(([name, results]) => [name, row(results)])));
}

const [responses = '30000', client, origin] = process.argv.slice(2);
await (client ? measure(client, origin, Number(responses)) : compare(responses));
