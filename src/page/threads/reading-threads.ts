// Spreads the reading of pages over the cores. A page goes to another thread when this one is busy and that one has
// room; otherwise it is read here, so the load balances itself. Reading that may take seconds (a tree, a regular
// expression) always goes, which keeps this thread free to hear a stop.
import { availableParallelism } from 'node:os';
import { SideThread, type Work } from '../../side-thread.js';
import { LinkTable, type NumberedLinks } from './link-table.js';
import { PageReader } from '../reader.js';
import type { Link, PageSource, ReadSettings, Reading } from '../reading.js';

const MAX_THREADS = 4;
/** A thread costs 50 ms to start, which only a crawl that spends this much of a second on reading wins back. */
const BUSY_MS = 25;
/** Answers are heard only between turns of the event loop, and one busy turn takes in a few hundred responses. */
const MAX_BACKLOG = 320;
const MAX_BACKLOG_BYTES = 16_000_000;
/** Reading a page as large as this takes a moment here, and would take its memory twice over there. */
const MAX_MOVED_BYTES = 8_000_000;

/** A source as it crosses: its URL, and the headers that are read. */
export type SentSource = [
  url: string,
  contentType: string | undefined,
  refresh: string | undefined,
  robotsTag: string | undefined,
];

export type SentReading = Omit<Reading, 'links'> & { links: Link[] | NumberedLinks };

function workFor(reader: PageReader, settings: ReadSettings): Work<PageSource, Reading> {
  const table = new LinkTable();
  return {
    file: '#reading-worker',
    workerData: settings,
    pack(sources) {
      const sent = sources.map(({ url, headers }): SentSource => [
        url,
        headers['content-type'],
        headers.refresh,
        headers['x-robots-tag'],
      ]);
      return { message: sent, pieces: sources.map(({ body }) => body) };
    },
    unpack: (answer) =>
      (answer as SentReading[]).map((sent) => {
        if (!Array.isArray(sent.links)) sent.links = table.linksOf(sent.links);
        return sent as Reading;
      }),
    doHere: (source) => reader.read(source),
  };
}

export class ReadingThreads {
  private readonly threads: SideThread<PageSource, Reading>[];
  private readonly isCostly: boolean;
  private isBusy = false;
  private second = 0;
  private spentMs = 0;

  /** A bad pattern or selector is a usage error. */
  static async create(settings: ReadSettings): Promise<ReadingThreads> {
    return new ReadingThreads(await PageReader.create(settings), settings);
  }

  private constructor(
    private readonly reader: PageReader,
    settings: ReadSettings,
  ) {
    this.isCostly = settings.markdown || Object.keys(settings.select ?? {}).length > 0 || settings.find?.regex === true;
    const count = Math.min(availableParallelism() - (this.isCostly ? 0 : 1), MAX_THREADS);
    this.threads = Array.from({ length: count }, () => new SideThread(workFor(reader, settings)));
  }

  /** Pages that wait for another thread, as far as that is no sign of the crawl outrunning its reading. */
  get passingThrough(): number {
    return this.isCostly ? 0 : this.threads.reduce((sum, { backlog }) => sum + backlog, 0);
  }

  read(source: PageSource): Reading | Promise<Reading> {
    if (this.isCostly)
      return this.threads.reduce((best, thread) => (thread.backlog < best.backlog ? thread : best)).run(source);
    if (!this.isBusy) return this.readAndTime(source);
    const hasRoom = ({ backlog, backlogBytes, isWarm, hasFailed }: SideThread<PageSource, Reading>): boolean =>
      !hasFailed && backlog < (isWarm ? MAX_BACKLOG : 1) && backlogBytes < MAX_BACKLOG_BYTES;
    const thread = source.body.length <= MAX_MOVED_BYTES ? this.threads.find(hasRoom) : undefined;
    return thread ? thread.run(source) : this.reader.read(source);
  }

  close(): void {
    for (const thread of this.threads) thread.close();
  }

  private readAndTime(source: PageSource): Reading {
    const began = performance.now();
    const reading = this.reader.read(source);
    const second = Math.floor(began / 1000);
    this.spentMs = (second === this.second ? this.spentMs : 0) + performance.now() - began;
    this.second = second;
    this.isBusy = this.spentMs > BUSY_MS;
    return reading;
  }
}
