// Every certificate that this machine trusts: Node's own, the system's, and those that the environment names.
// Reading them takes tens of milliseconds, so it is done only once Node's own list has failed to verify a server.
import { X509Certificate } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import tls from 'node:tls';
import { isShortage } from '../fetch-error.js';

/** Where Debian, Fedora, openSUSE, and Alpine, the BSDs and macOS keep the system's store as one file. */
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];
const PEM = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** Returns undefined for bytes that do not start with a certificate. */
export function parseCertificate(pemOrDer: string | Buffer): X509Certificate | undefined {
  try {
    return new X509Certificate(pemOrDer);
  } catch {
    return undefined;
  }
}

/** As in OpenSSL, a file or folder that cannot be read adds no certificates. */
function readOrSkip(read: () => string[]): string[] {
  try {
    return read();
  } catch (error) {
    if (isShortage(error)) throw error;
    return [];
  }
}

export function trustedCertificates(env: NodeJS.ProcessEnv): X509Certificate[] {
  const folders = env['SSL_CERT_DIR']?.split(delimiter) ?? [];
  const files = [
    ...[env['NODE_EXTRA_CA_CERTS'], env['SSL_CERT_FILE']].filter((path) => path !== undefined),
    ...folders.flatMap((folder) => readOrSkip(() => readdirSync(folder).map((name) => join(folder, name)))),
    ...SYSTEM_BUNDLES,
  ];
  // Node can read the stores of Windows and macOS from version 22.15.
  const { getCACertificates } = tls as { getCACertificates?: (store: 'system') => string[] };
  const texts = [
    ...tls.rootCertificates,
    ...(getCACertificates?.('system') ?? []),
    ...files.flatMap((path) => readOrSkip(() => [readFileSync(path, 'latin1')])),
  ];
  // Most roots are in several of the lists, with their lines broken at different lengths.
  const distinct = new Map((texts.join('\n').match(PEM) ?? []).map((pem) => [pem.replace(/\s/g, ''), pem]));
  return [...distinct.values()].map(parseCertificate).filter((certificate) => certificate !== undefined);
}
