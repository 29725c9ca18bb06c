// What goes into the fetcher and what comes out of it.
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
  /** In place of `HTTP_PROXY` and `HTTPS_PROXY`. `NO_PROXY` applies either way. */
  proxy?: string;
  cookiesFile?: string;
  /** For bodies that do not fit in memory. It is made when needed, and its files have no names. */
  spoolDir: string;
}

/**
 * Names are in lower case and values are latin1. Repeats are joined by ", ", but those of `set-cookie` and
 * `x-robots-tag` by "\n"; of a field that is no list, such as `content-type`, the one that a browser would take is given.
 */
export type Headers = Record<string, string | undefined>;

export interface ResponseHead {
  status: number;
  headers: Headers;
}

/**
 * What to do with a body: `keep` it, `count` it (decode, measure and digest, then drop), `skip` it (hang up after the
 * head), or keep just the first `prefixBytes` of it.
 */
export type BodyUse = 'keep' | 'count' | 'skip' | { prefixBytes: number };

export interface FetchRequest {
  /** A WHATWG http(s) URL without credentials or fragment. */
  url: string;
  /** GET unless a rendered page's script asks otherwise. */
  method?: string;
  payload?: Buffer;
  /** Added to the default headers, or in place of those of the same name. */
  headers?: readonly (readonly [name: string, value: string])[];
  /** Whether the host may be, or resolve to, a private address. */
  allowPrivate: boolean;
  /** For the cookies of `--cookies`. Default: `none`. */
  trust?: Trust;
  bodyUse(head: ResponseHead): BodyUse;
  /** In place of the fetcher's own size limit. */
  maxBytes?: number;
  /** Also keep the exchange as it crossed the wire, for the archive. */
  keepWire?: boolean;
  /** Ends the request as `aborted`. */
  signal?: AbortSignal;
}

/** Bytes that are in memory while they are few and in a temporary file beyond that. Whoever receives one frees it. */
export interface Body {
  readonly length: number;
  /** All of the bytes, unless they are on disk. */
  readonly inMemory: Buffer | undefined;
  read(): Promise<Buffer>;
  stream(): Readable;
  /** May be called more than once. */
  free(): void;
}

export interface Wire {
  /** The request's head in HTTP/1.1 form, up to and with its blank line, without secrets. */
  requestHead: Buffer;
  /** The response's head in the same form, without secrets, and true of `body`. */
  responseHead: Buffer;
  /** Unchunked, but still in its content coding. */
  body: Body;
  /** The body was skipped or cut at a prefix. */
  truncated: boolean;
  address: string | undefined;
}

export interface Response extends ResponseHead {
  kind: 'response';
  /** Of the body after decompression. */
  bytes: number;
  /** `sha1:` and the hex digest of the body after decompression; absent if the body was not read to its end. */
  digest: string | undefined;
  /** After decompression; absent unless `bodyUse` asked for it. */
  body: Body | undefined;
  wire: Wire | undefined;
}

export type FetchResult = Response | ({ kind: 'failure' } & Failure<FetchErrorCode>) | { kind: 'aborted' };
