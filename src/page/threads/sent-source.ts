// A response as it crosses to another thread. Only the headers that are read go with it, since copying is slow.
import type { PageSource } from '../reading.js';

export type SentHead = [
  url: string,
  contentType: string | undefined,
  refresh: string | undefined,
  robotsTag: string | undefined,
  link: string | undefined,
];

export const headToSend = ({ url, headers }: PageSource): SentHead => [
  url,
  headers['content-type'],
  headers.refresh,
  headers['x-robots-tag'],
  headers.link,
];

export const receivedSource = ([url, contentType, refresh, robotsTag, link]: SentHead, body: Buffer): PageSource => ({
  url,
  headers: { 'content-type': contentType, refresh, 'x-robots-tag': robotsTag, link },
  body,
});
