// A URL's key in PostgreSQL and among the problems: its host, 00, then the rest.
import { createHash } from 'node:crypto';
import type { Target } from '../../policy/candidate.js';

/** Well inside LMDB's 1,978 bytes and PostgreSQL's 2,704, and short enough to keep a tree's branches wide. */
const MAX_PLAIN = 200;

/** A hashed key is longer than any plain one, so the two kinds cannot collide. */
export const bounded = (text: string): string =>
  text.length <= MAX_PLAIN ? text : text.slice(0, MAX_PLAIN) + createHash('sha256').update(text).digest('base64url');

/** A URL without its host name: `S` for https or `H` for http, then port, path and query. */
export const withoutHost = (url: string, host: string): string =>
  url.charCodeAt(4) === 0x73 ? `S${url.slice(8 + host.length)}` : `H${url.slice(7 + host.length)}`;

export const withHost = (rest: string, host: string): string =>
  `${rest.startsWith('S') ? 'https' : 'http'}://${host}${rest.slice(1)}`;

export const urlKey = ({ id, queue }: Pick<Target, 'id' | 'queue'>): string =>
  `${queue}\0${bounded(withoutHost(id, queue))}`;

export const hostInKey = (key: string, from = 0): string => key.slice(from, key.indexOf('\0', from));
