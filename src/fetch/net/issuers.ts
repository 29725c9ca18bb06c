// Finds the certificates that link a server's to a trusted root: in the machine's stores, or at the URL which a
// certificate gives for its issuer (RFC 5280 §4.2.2.1), as browsers do. OpenSSL still verifies the whole chain.
// It takes any self-signed certificate that it is given for a root, so a downloaded one must never be among the results.
import type { X509Certificate } from 'node:crypto';
import { BoundedCache } from '../../base/bounded-cache.js';
import { FetchError } from '../fetch-error.js';
import { parseCertificate, trustedCertificates } from './trusted-roots.js';

const MAX_MISSING_INTERMEDIATES = 4;
const MAX_URLS_TRIED = 2;
const MAX_CACHED_DOWNLOADS = 200;
/** A bundle holds a few certificates. This bounds the work that a hostile one can cause. */
const MAX_BUNDLE_CANDIDATES = 32;
/** In DER, a certificate starts as a sequence with a two-byte length that holds another sequence. */
const DER_CERTIFICATE_START = /\x30\x82(?=..\x30)/gs;

/** Gives the body at a URL, or rejects with a `FetchError`. */
export type Download = (url: string) => Promise<Buffer>;

const isSignedBy = (certificate: X509Certificate, issuer: X509Certificate): boolean =>
  certificate.checkIssued(issuer) && certificate.verify(issuer.publicKey);

const isSelfIssued = (certificate: X509Certificate): boolean =>
  certificate.subject === certificate.issuer || certificate.checkIssued(certificate);

const issuerUrls = ({ infoAccess }: X509Certificate): string[] =>
  infoAccess?.match(/(?<=^CA Issuers - URI:)https?:\S+$/gm)?.slice(0, MAX_URLS_TRIED) ?? [];

/** Issuers are published as DER, as PEM, or as a PKCS #7 bundle, inside which each one lies as plain DER. */
function certificatesIn(file: Buffer): X509Certificate[] {
  const whole = parseCertificate(file);
  if (whole) return [whole];
  return [...file.toString('latin1').matchAll(DER_CERTIFICATE_START)]
    .slice(0, MAX_BUNDLE_CANDIDATES)
    .map(({ index }) => parseCertificate(file.subarray(index)))
    .filter((certificate) => certificate !== undefined);
}

export class IssuerFinder {
  private trusted: X509Certificate[] | undefined;
  private readonly downloads = new BoundedCache<Promise<X509Certificate[]>>(MAX_CACHED_DOWNLOADS);

  /**
   * The certificates with which OpenSSL may be able to verify `chain`, the server's own certificate first. The list is
   * empty if no trusted one is reached. Rejects with a `FetchError` if an issuer cannot be downloaded.
   */
  async issuersOf(chain: readonly X509Certificate[], download: Download | undefined): Promise<X509Certificate[]> {
    const intermediates: X509Certificate[] = [];
    for (;;) {
      const known = [...chain, ...intermediates];
      const trusted = this.trustedAbove(known);
      if (trusted.some(isSelfIssued)) return [...intermediates, ...trusted];
      if (!download || intermediates.length === MAX_MISSING_INTERMEDIATES) return [];
      const issuer = await this.downloadIssuer(known.at(-1)!, download);
      if (!issuer) return [];
      intermediates.push(issuer);
    }
  }

  /** The trusted certificates that are one of these or have signed one, and those that have signed them in turn. */
  private trustedAbove(certificates: readonly X509Certificate[]): X509Certificate[] {
    this.trusted ??= trustedCertificates(process.env);
    const found = new Set<X509Certificate>();
    const pending = [...certificates];
    for (const certificate of pending) {
      for (const trusted of this.trusted) {
        if (found.has(trusted) || !(trusted.raw.equals(certificate.raw) || isSignedBy(certificate, trusted))) continue;
        found.add(trusted);
        pending.push(trusted);
      }
    }
    return [...found];
  }

  private async downloadIssuer(certificate: X509Certificate, download: Download): Promise<X509Certificate | undefined> {
    if (isSelfIssued(certificate)) return undefined;
    let failure: FetchError | undefined;
    for (const url of issuerUrls(certificate)) {
      try {
        const offered = await this.certificatesAt(url, download);
        const issuer = offered.find((one) => one.ca && !isSelfIssued(one) && isSignedBy(certificate, one));
        if (issuer) return issuer;
      } catch (error) {
        if (!(error instanceof FetchError)) throw error;
        failure ??= error;
      }
    }
    if (failure) throw failure;
    return undefined;
  }

  private certificatesAt(url: string, download: Download): Promise<X509Certificate[]> {
    const cached = this.downloads.get(url);
    if (cached) return cached;
    const certificates = download(url).then(certificatesIn);
    this.downloads.set(url, certificates);
    certificates.catch(() => this.downloads.delete(url));
    return certificates;
  }
}
