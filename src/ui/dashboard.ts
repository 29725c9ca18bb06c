// The dashboard's server. It listens before there is a job, so that a port in use is known before anything is created,
// and it no longer uses the job once `close` has resolved.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { Hono } from 'hono';
import { type SSEStreamingApi, streamSSE } from 'hono/streaming';
import { DraglineError, codeOf, messageOf } from '../base/errors.js';
import type { Summary } from '../store/summary.js';
import { METRICS_TYPE, scrape } from '../tasks/metrics.js';
import { api } from './api.js';
import { guard } from './guard.js';
import { Monitor, type WatchedJob } from './monitor.js';

const ADDRESS = '127.0.0.1';
const USUAL_PORT = 7373;
/** How long `close` waits for the last lists, and again for responses that are still being sent. */
const CLOSING_MS = 150;
/** After a crawl that nobody stopped, there is time to work out its changes. */
const ENDING_MS = 2000;
const RECONNECT_MS = 1000;
/** A browser allows only six connections to one server, and tabs in the background must not take them all. */
const MAX_HIDDEN_TABS = 3;

/** The build puts the page in dist/, and this path reaches it both from there and from src/. */
const PAGE_FOLDER = new URL('../../dist/ui/page/', import.meta.url);
const PAGE_FILES = {
  '/': ['index.html', 'text/html; charset=utf-8'],
  '/app.js': ['app.js', 'text/javascript; charset=utf-8'],
  '/app.css': ['app.css', 'text/css; charset=utf-8'],
  '/icon.svg': ['icon.svg', 'image/svg+xml'],
} as const;

function listenError(port: number, cause: unknown): DraglineError {
  const problem = { EADDRINUSE: 'it is in use', EACCES: 'permission is denied' }[codeOf(cause) ?? ''];
  const message = `The dashboard cannot listen on port ${port}: ${problem ?? messageOf(cause)}. Give another port, or 0 for any that is free.`;
  return new DraglineError('unavailable', message, { cause });
}

/** A slow store or browser must not hold up a stop, and a failure no longer matters. */
const waitBriefly = (work: Iterable<Promise<unknown>>, waitMs = CLOSING_MS): Promise<void> =>
  new Promise((resolve) => {
    const timer = setTimeout(resolve, waitMs);
    void Promise.allSettled(work).then(() => {
      clearTimeout(timer);
      resolve();
    });
  });

export class Dashboard {
  private readonly server = createServer();
  private readonly token = randomBytes(16).toString('hex');
  private isClosing = false;
  private onShown!: () => void;
  private readonly shown = new Promise<void>((resolve) => (this.onShown = resolve));
  private monitor: Monitor | undefined;
  /** Answers that are being made or sent. */
  private readonly underWay = new Set<Promise<unknown>>();

  private constructor() {
    const answer = getRequestListener(this.endpoints().fetch, { overrideGlobalObjects: false });
    this.server.on('request', (request, response) => {
      // The handler is done before a large answer has left the process.
      const answering = Promise.allSettled([answer(request, response), once(response, 'close')]).finally(() =>
        this.underWay.delete(answering),
      );
      this.underWay.add(answering);
    });
  }

  /** Without a `port`, it takes the usual one, or any free one if that is in use. */
  static async listen(port: number | undefined): Promise<Dashboard> {
    const dashboard = new Dashboard();
    try {
      await once(dashboard.server.listen(port ?? USUAL_PORT, ADDRESS), 'listening');
      return dashboard;
    } catch (error) {
      if (port === undefined) return Dashboard.listen(0);
      throw listenError(port, error);
    }
  }

  get url(): string {
    return `http://${ADDRESS}:${(this.server.address() as AddressInfo).port}/${this.token}/`;
  }

  /** Replaces any job that is shown already. Open pages connect again by themselves. */
  async show(watched: WatchedJob): Promise<void> {
    const monitor = await Monitor.start(watched);
    const replaced = this.monitor?.close();
    this.monitor = monitor;
    this.onShown();
    await replaced;
  }

  /** Open pages are left showing `last`, the summary of a crawl that has ended in this process. */
  async close(last?: Summary): Promise<void> {
    if (this.isClosing) return;
    const { monitor } = this;
    if (last && monitor)
      await waitBriefly([monitor.readEnding(last)], last.state === 'finished' ? ENDING_MS : CLOSING_MS);
    this.isClosing = true;
    const closed = Promise.resolve(monitor?.close(last));
    this.server.close();
    await waitBriefly([closed, ...this.underWay]);
    this.server.closeAllConnections();
  }

  private endpoints(): Hono {
    const app = new Hono().use(guard(this.token));
    const root = `/${this.token}`;
    app.get(root, (context) => context.redirect(`${root}/`));
    for (const [path, [file, type]] of Object.entries(PAGE_FILES)) {
      app.get(root + path, async (context) =>
        context.body(await readFile(new URL(file, PAGE_FOLDER), 'utf8'), 200, { 'content-type': type }),
      );
    }
    app.get('/metrics', async (context) =>
      context.body(await scrape(this.openJob().job), 200, { 'content-type': METRICS_TYPE }),
    );
    app.get(`${root}/api/events`, (context) => {
      const isHidden = context.req.query('hidden') !== undefined;
      // Hono answers HEAD by running the handler, and nobody would read that stream.
      if (context.req.method === 'HEAD') return context.body(null);
      if (isHidden && (this.monitor?.tabs.hidden ?? 0) >= MAX_HIDDEN_TABS) return context.body(null, 204);
      return streamSSE(context, (stream) => this.sendOverviews(stream, isHidden ? 'hidden' : 'visible'));
    });
    app.route(
      `${root}/api`,
      api(() => this.openJob()),
    );
    return app.onError((error, context) => {
      const status = error instanceof DraglineError ? (error.kind === 'usage' ? 400 : 503) : 500;
      return context.json({ error: messageOf(error) }, status);
    });
  }

  private openJob(): Monitor {
    if (this.monitor && !this.isClosing) return this.monitor;
    throw new DraglineError('unavailable', this.monitor ? 'The dashboard is closing.' : 'The crawl is still starting.');
  }

  /** A page that reads slowly misses overviews, so none pile up. A hidden one is told only of a new state, and of the end. */
  private async sendOverviews(stream: SSEStreamingApi, tab: keyof Monitor['tabs']): Promise<void> {
    await stream.write(`retry: ${RECONNECT_MS}\n\n`);
    await this.shown;
    const monitor = this.monitor!;
    const send = (): Promise<void> => stream.writeSSE({ data: JSON.stringify(monitor.overview) });
    let sentState: string | undefined;
    monitor.tabs[tab]++;
    do {
      if (tab === 'hidden' && sentState === monitor.state) continue;
      sentState = monitor.state;
      await send();
    } while (!stream.aborted && (await monitor.changed()));
    monitor.tabs[tab]--;
    await send();
  }
}
