// The fetcher's settings, its requests and their results.
import type { Readable } from 'node:stream';
import type { Failure, FetchErrorCode } from '../policy/failure.js';
import type { Trust } from '../policy/secrets.js';

export interface FetchSettings {
  userAgent: string;
  /** This and the other two limits may be `Infinity`. */
  idleTimeoutMs: number;
  timeoutMs: number;
  maxBytes: number;
  insecure: boolean;
  /** A line for each proxy. Overrides `HTTP_PROXY`, `HTTPS_PROXY` and `ALL_PROXY`. `NO_PROXY` applies either way. */
  proxy?: string;
  cookiesFile?: string;
  /** The names of headers to keep out of the archive, besides those that look secret. */
  secretHeaders?: readonly string[];
  /** The folder for the temporary files of bodies that do not fit in memory. It is made when first needed. */
  spoolDir: string;
}

/**
 * Names are in lower case and values are latin1. The values of a repeated header are joined by ", ", or by "\n" for
 * `set-cookie` and `x-robots-tag`. A header that can have only one value, such as `content-type`, has the one that a
 * browser would take.
 */
export type Headers = Record<string, string | undefined>;

export interface ResponseHead {
  status: number;
  headers: Headers;
}

/**
 * What to do with a body:
 * - `keep` it.
 * - `keep-undigested`: keep it, but leave its digest to the caller, who may have another thread for that.
 * - `count` it: decode, measure and digest it, and then drop it.
 * - `skip` it: hang up after the head.
 * - Keep just the first `prefixBytes` of it. With `withinMs` the body is optional: if it has not come that long after the
 *   head, or anything goes wrong with it, the result is as with `skip`.
 */
export type BodyUse = 'keep' | 'keep-undigested' | 'count' | 'skip' | { prefixBytes: number; withinMs?: number };

export type CookieMode = 'cross-site' | 'none' | undefined;

export interface FetchRequest {
  /** A WHATWG http(s) URL without credentials or fragment. */
  url: string;
  /** The default is GET. */
  method?: string;
  payload?: Buffer;
  /** Added to the default headers. One with the name of a default header replaces it. */
  headers?: readonly (readonly [name: string, value: string])[];
  /** Whether the host may be, or resolve to, a private address. */
  allowPrivate: boolean;
  /** The same for a host from which a certificate's missing issuer is fetched. Without this, none is fetched. */
  mayBePrivate?: (host: string) => Promise<boolean>;
  /** Whether the cookies of `--cookies` may be sent. The default is `none`. */
  trust?: Trust;
  /** Which cookies it may send and set: by default all; with `cross-site`, those that say `SameSite=None`. */
  cookies?: CookieMode;
  bodyUse(head: ResponseHead): BodyUse;
  /** Overrides the fetcher's own size limit. */
  maxBytes?: number;
  /** Also keep the exchange as it crossed the wire, for the archive. */
  keepWire?: boolean;
  /** Ends the request as `aborted`. */
  signal?: AbortSignal;
}

/** A body's bytes: in memory if it is small, else in a temporary file. Whoever receives a body must free it. */
export interface Body {
  readonly length: number;
  /** All of the bytes, unless they are on disk. They are only lent: after `free`, another body overwrites them. */
  readonly inMemory: Buffer | undefined;
  /** The bytes, for the caller to keep. */
  read(): Promise<Buffer>;
  stream(): Readable;
  /** May be called more than once. */
  free(): void;
}

/** A request and its response as they crossed the wire, for the archive. */
export interface Wire {
  /** The request's head in HTTP/1.1 form, including its blank line, without secrets. */
  requestHead: Buffer;
  requestBody: Buffer | undefined;
  /** The response's head in the same form, without secrets. Its `Content-Length` is that of `body`. */
  responseHead: Buffer;
  /** Unchunked, but still in its content coding. */
  body: Body;
  /** The body was skipped or cut at a prefix. */
  truncated: boolean;
  address: string | undefined;
}

export interface Response extends ResponseHead {
  kind: 'response';
  /** The size of the body after decompression. */
  bytes: number;
  /** `sha1:` and the hex digest of the body after decompression; absent with `keep-undigested`, or if the body was cut short. */
  digest: string | undefined;
  /** The body after decompression, if `bodyUse` asked to keep it. */
  body: Body | undefined;
  wire: Wire | undefined;
  /** From a checked folder: the line of `_redirects` that gave this answer. */
  ruleLine?: number;
}

export type FetchResult = Response | ({ kind: 'failure' } & Failure<FetchErrorCode>) | { kind: 'aborted' };
