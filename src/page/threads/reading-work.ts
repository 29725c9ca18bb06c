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
];

const headToSend = ({ url, headers, keepsRoutes }: PageSource): SentHead => [
  url,
  headers['content-type'],
  headers.refresh,
  headers['x-robots-tag'],
  headers.link,
  keepsRoutes,
];

export const receivedSource = (
  [url, contentType, refresh, robotsTag, link, keepsRoutes]: SentHead,
  body: Buffer,
): PageSource => ({
  url,
  headers: { 'content-type': contentType, refresh, 'x-robots-tag': robotsTag, link },
  body,
  keepsRoutes,
});

/** Most links have nothing but a URL, and a string crosses several times as fast as an object. */
export type SentReading = Omit<Reading, 'links'> & { links: (Link | string)[] };

function linkToSend(link: Link): Link | string {
  for (const field in link) if (field !== 'url') return link;
  return link.url;
}

export const readingToSend = (reading: Reading): SentReading =>
  Object.assign(reading as SentReading, { links: reading.links.map(linkToSend) });

const receivedLink = (link: Link | string): Link => (typeof link === 'string' ? { url: link } : link);

const receivedReading = (sent: SentReading): Reading => Object.assign(sent, { links: sent.links.map(receivedLink) });

export const readingWork = (
  settings: ReadSettings,
  formats: 'all' | 'cheap',
): Omit<Work<PageSource, Reading>, 'doHere'> => ({
  file: '#reading-worker',
  workerData: { settings, formats } satisfies ReadingWorkerData,
  pack: (sources) => ({ message: sources.map(headToSend), pieces: sources.map(({ body }) => body) }),
  unpack: (answer) => (answer as SentReading[]).map(receivedReading),
});
