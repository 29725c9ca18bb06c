// How pages cross to a thread that reads them. Only the headers that are read go with a page, since copying is slow.
import type { Work } from '../../base/side-thread.js';
import type { Link, PageSource, ReadSettings, Reading } from '../reading.js';

export interface ReadingWorkerData {
  settings: ReadSettings;
  formats: 'all' | 'cheap';
}

export type SentHead = [
  url: string,
  contentType: string | undefined,
  refresh: string | undefined,
  robotsTag: string | undefined,
  link: string | undefined,
  keepsRoutes: boolean | undefined,
  linkDepth: number | undefined,
];

const headToSend = ({ url, headers, keepsRoutes, linkDepth }: PageSource): SentHead => [
  url,
  headers['content-type'],
  headers.refresh,
  headers['x-robots-tag'],
  headers.link,
  keepsRoutes,
  linkDepth,
];

export const receivedSource = (
  [url, contentType, refresh, robotsTag, link, keepsRoutes, linkDepth]: SentHead,
  body: Buffer,
): PageSource => ({
  url,
  headers: { 'content-type': contentType, refresh, 'x-robots-tag': robotsTag, link },
  body,
  keepsRoutes,
  linkDepth,
});

/** Most links have nothing but a URL and perhaps a fingerprint. Those cross several times as fast as a string and two numbers. */
type SentLinks = (Link | string | number)[];

export type SentReading = Omit<Reading, 'links'> & { links: SentLinks };

function isPlain(link: Link): boolean {
  for (const field in link) if (field !== 'url' && field !== 'fingerprint') return false;
  return true;
}

export function readingToSend(reading: Reading): SentReading {
  const links: SentLinks = [];
  for (const link of reading.links) {
    if (!isPlain(link)) links.push(link);
    else if (link.fingerprint) links.push(link.url, link.fingerprint.slot, link.fingerprint.check);
    else links.push(link.url);
  }
  return Object.assign(reading as SentReading, { links });
}

function receivedReading(reading: SentReading): Reading {
  const sent = reading.links;
  const links: Link[] = [];
  for (let at = 0; at < sent.length; at++) {
    const url = sent[at] as Link | string;
    if (typeof url !== 'string') links.push(url);
    else if (at + 1 === sent.length || typeof sent[at + 1] !== 'number') links.push({ url });
    else links.push({ url, fingerprint: { slot: sent[++at] as number, check: sent[++at] as number } });
  }
  return Object.assign(reading, { links });
}

export const readingWork = (
  settings: ReadSettings,
  formats: 'all' | 'cheap',
): Omit<Work<PageSource, Reading>, 'doHere'> => ({
  file: '#reading-worker',
  workerData: { settings, formats } satisfies ReadingWorkerData,
  pack: (sources) => ({ message: sources.map(headToSend), pieces: sources.map(({ body }) => body) }),
  unpack: (answer) => (answer as SentReading[]).map(receivedReading),
});
