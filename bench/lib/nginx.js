// A directory served by nginx on loopback addresses: one process, as the current user, with a log of every request.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { giveUp } from './script.js';
import { hostAddress } from './site.js';

/** The path of a program, or the end of the benchmark with the way to get it. */
export function needProgram(name, install = `sudo apt-get install ${name}`) {
  const paths = [...process.env.PATH.split(delimiter), '/usr/sbin'].map((dir) => join(dir, name));
  return paths.find((path) => existsSync(path)) ?? giveUp(`${name} is missing. Install it: ${install}`);
}

/**
 * Keeps its files in `dir`. With `tls`, clients must trust the file `certificate`. A file that has a `.gz` beside it is
 * sent as that. `stop()` gives the log: `{host, path, status, isGzipped}`.
 */
export async function startNginx({ root, dir, hosts = 1, tls = false }) {
  const addresses = Array.from({ length: hosts }, (_, n) => hostAddress(n));
  const port = await freePort();
  const certificate = tls ? makeCertificate(dir, addresses) : undefined;
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path temp;`);
  writeFileSync(
    join(dir, 'nginx.conf'),
    `daemon off; master_process off; pid nginx.pid; error_log stderr crit;
    events { worker_connections 4096; }
    http {
      types { text/html html; text/css css; text/plain txt py; image/svg+xml svg; image/png png; text/javascript js; }
      log_format brief '$server_addr $status $sent_http_content_encoding $request_uri';
      access_log access.log brief buffer=256k;
      sendfile on; tcp_nopush on; gzip_static on; keepalive_requests 1000000; open_file_cache max=4096;
      ${temporary.join(' ')}
      server {
        ${addresses.map((address) => `listen ${address}:${port}${tls ? ' ssl' : ''};`).join(' ')}
        ${tls ? 'ssl_certificate cert.pem; ssl_certificate_key key.pem; ssl_protocols TLSv1.2 TLSv1.3;' : ''}
        root "${root}";
      }
    }`,
  );
  const nginx = spawn(needProgram('nginx'), ['-p', dir, '-c', 'nginx.conf'], { stdio: ['ignore', 2, 2] });
  const closed = once(nginx, 'close');
  const kill = () => nginx.kill('SIGKILL');
  process.prependListener('exit', kill);
  // The file is written once every address listens.
  while (!existsSync(join(dir, 'nginx.pid'))) {
    if (nginx.exitCode !== null) giveUp('nginx did not start.');
    await sleep(10);
  }
  return {
    certificate,
    url: (path, host = 0) => `http${tls ? 's' : ''}://${addresses[host]}:${port}${path}`,
    async stop() {
      nginx.kill('SIGTERM');
      await closed;
      process.off('exit', kill);
      const lines = readFileSync(join(dir, 'access.log'), 'utf8').split('\n').slice(0, -1);
      return lines.map((line) => {
        const [host, status, coding, path] = line.split(' ');
        return { host, path, status: Number(status), isGzipped: coding === 'gzip' };
      });
    },
  };
}

export async function freePort() {
  const server = createServer().listen(0, hostAddress(0));
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

function makeCertificate(dir, addresses) {
  const names = `subjectAltName=${addresses.map((address) => `IP:${address}`).join(',')}`;
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=benchmark';
  const args = [...request.split(' '), '-keyout', 'key.pem', '-out', 'cert.pem', '-addext', names];
  execFileSync(needProgram('openssl'), args, { cwd: dir, stdio: 'pipe' });
  return join(dir, 'cert.pem');
}
