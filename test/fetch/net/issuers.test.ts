import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { tempDir } from '../../support/scratch.ts';
import { listenOn, startSite } from '../../support/site.ts';
import { hasOpenssl, newFetcher, selfSigned } from '../rig.ts';

const AUTHORITY = 'basicConstraints=critical,CA:true';
const FORMS = {
  DER: (name) => `x509 -in ${name}.pem -outform der`,
  PEM: (name) => `x509 -in ${name}.pem`,
  'PKCS #7': (name) => `crl2pkcs7 -nocrl -certfile root.pem -certfile ${name}.pem -outform der`,
};
const anyHost = { mayBePrivate: async () => true };

/** An https site whose chain is root, upper, lower, site. It sends only `sent`; a second site publishes the issuers. */
async function chainedSite({ sent = ['site'], form = 'DER', lowerIs = AUTHORITY, names = 'IP:127.0.0.1' } = {}) {
  const dir = tempDir();
  const openssl = (line) => execFileSync('openssl', line.split(' '), { cwd: dir, stdio: 'pipe' });
  const asked = [];
  const publisher = await startSite(({ path }) => {
    asked.push(path);
    if (path.startsWith('/moved')) return { status: 301, headers: { location: path.slice('/moved'.length) } };
    return { body: openssl(FORMS[form](path.slice(1))) };
  });
  const request = (name) =>
    `req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /O=${name} -keyout ${name}.key`;
  openssl(`${request('root')} -x509 -out root.pem`);
  for (const [name, issuer, role] of [
    ['upper', 'root', AUTHORITY],
    ['lower', 'upper', lowerIs],
    ['site', 'lower', `subjectAltName=${names}`],
  ]) {
    writeFileSync(join(dir, 'role'), `${role}\nauthorityInfoAccess=caIssuers;URI:${publisher.url(`/moved/${issuer}`)}`);
    openssl(`${request(name)} -out request`);
    openssl(
      `x509 -req -in request -CA ${issuer}.pem -CAkey ${issuer}.key -set_serial 7 -extfile role -out ${name}.pem`,
    );
  }
  const cert = sent.map((name) => readFileSync(join(dir, `${name}.pem`))).join('');
  let requests = 0;
  const server = createServer({ key: readFileSync(join(dir, 'site.key')), cert }, (_, response) =>
    response.writeHead(200, { connection: 'close' }).end(`request ${++requests}`),
  );
  const url = `https://127.0.0.1:${await listenOn(server)}/`;
  return { url, asked, dir, env: { SSL_CERT_FILE: join(dir, 'root.pem') }, requests: () => requests };
}

describe.runIf(hasOpenssl())('issuers', () => {
  test('are trusted from SSL_CERT_FILE and SSL_CERT_DIR, which an error names as the cure', async () => {
    const { url, env, dir, asked } = await chainedSite({ sent: ['site', 'lower', 'upper'] });
    expect((await newFetcher().get(url)).message).toMatch(/issuer is unknown.*SSL_CERT_FILE/);
    expect((await newFetcher({ env }).get(url, anyHost)).text).toBe('request 1');
    expect((await newFetcher({ env: { SSL_CERT_DIR: dir } }).get(url, anyHost)).text).toBe('request 2');
    expect(asked).toEqual([]);
  });

  test('may be the self-signed certificate itself', async () => {
    const certificate = selfSigned();
    const port = await listenOn(createServer(certificate, (_, response) => response.end('ok')));
    const { get } = newFetcher({ env: { SSL_CERT_FILE: certificate.certPath } });
    expect((await get(`https://127.0.0.1:${port}/`)).text).toBe('ok');
  });

  test.each(Object.keys(FORMS))('that a server leaves out are fetched once, as %s', async (form) => {
    const { url, env, asked } = await chainedSite({ form });
    const { get } = newFetcher({ env });
    const results = [...(await Promise.all([get(url, anyHost), get(url, anyHost)])), await get(url, anyHost)];
    expect(results.map(({ status }) => status)).toEqual([200, 200, 200]);
    expect(asked).toEqual(['/moved/lower', '/lower', '/moved/upper', '/upper']);
  });

  test('never include a root that was fetched', async () => {
    const { url, asked, requests } = await chainedSite();
    expect([(await newFetcher().get(url, anyHost)).code, asked.at(-1), requests()]).toEqual(['tls', '/root', 0]);
  });

  test.each([
    ['an issuer that is no authority', { lowerIs: 'basicConstraints=CA:false' }],
    ['a certificate for another host', { names: 'DNS:other.test' }],
  ])('do not make up for %s, however often it is tried', async (_, flaw) => {
    const { url, env, requests } = await chainedSite(flaw);
    const { get } = newFetcher({ env });
    expect([(await get(url, anyHost)).code, (await get(url, anyHost)).code, requests()]).toEqual(['tls', 'tls', 0]);
  });

  test('are fetched under the address guard', async () => {
    const { url, env, asked } = await chainedSite();
    const { code, message } = await newFetcher({ env }).get(url, { mayBePrivate: async () => false });
    expect([code, asked]).toEqual(['tls', []]);
    expect(message).toMatch(/leaves out the issuer.*--allow-private/);
  });
});
