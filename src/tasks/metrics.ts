// The summary in Prometheus's text format, version 0.0.4. No label takes its values from what was crawled, and so the
// number of series is bounded whatever the job.
import { once } from 'node:events';
import { STATUS_CODES, type Server, createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { DraglineError, codeOf, messageOf } from '../base/errors.js';
import { MAX_HOSTS_LISTED, type Summary, addCount, recordCount } from '../store/summary.js';

export const METRICS_TYPE = 'text/plain; version=0.0.4; charset=utf-8';
const MAX_PATTERNS = 50;
/** Half of Prometheus's default time-out. */
const SCRAPE_MS = 5000;

type Samples = number | { label: string; values: Record<string, number> };

const escaped = (value: string): string => value.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n');

function metric(name: string, help: string, samples: Samples): string {
  const lines =
    typeof samples === 'number'
      ? [` ${samples}`]
      : Object.entries(samples.values).map(([value, count]) => `{${samples.label}="${escaped(value)}"} ${count}`);
  const type = name.endsWith('_total') ? 'counter' : 'gauge';
  const head = `# HELP dragline_${name} ${help}\n# TYPE dragline_${name} ${type}\n`;
  return head + lines.map((line) => `dragline_${name}${line}\n`).join('');
}

function byKnownStatus(statuses: Record<string, number>): Record<string, number> {
  const counts = {};
  for (const [code, count] of Object.entries(statuses)) addCount(counts, code in STATUS_CODES ? code : 'other', count);
  return counts;
}

/** A retry moves a page from one outcome or status to another, so those are gauges. */
export function metricsOf(summary: Summary): string {
  const { state, fetched, failed, blocked, workers } = summary;
  const states = { running: 0, stopped: 0, finished: 0, [state]: 1 };
  const matches = Object.fromEntries(Object.entries(summary.matches).slice(0, MAX_PATTERNS));
  const crawlers = workers ? workers.filter(({ alive }) => alive).length : states.running;
  const capped = `counted up to ${MAX_HOSTS_LISTED}`;
  return [
    metric('state', '1 for the state that the job is in.', { label: 'state', values: states }),
    metric('records_total', 'URLs that have a record.', recordCount(summary)),
    metric('pages', 'URLs by their latest outcome.', { label: 'outcome', values: { fetched, failed, blocked } }),
    metric('responses', 'URLs by their latest status.', { label: 'status', values: byKnownStatus(summary.statuses) }),
    metric('pending_urls', 'URLs that wait in a queue.', summary.pending),
    metric('problem_pages', 'Pages that failed, or ended on 408, 429 or 5xx.', summary.problems),
    metric('retries_total', 'Tries after the first.', summary.retries),
    metric('skipped_links_total', 'Links that were not followed.', { label: 'reason', values: summary.skipped }),
    metric('matches', `Matches of the first ${MAX_PATTERNS} patterns.`, { label: 'pattern', values: matches }),
    metric('parked_hosts', `Hosts that stopped answering, ${capped}.`, summary.parked.length),
    metric('slowed_hosts', `Hosts with a longer delay than was set, ${capped}.`, summary.slowedHosts.length),
    metric('workers', 'Crawlers that are running.', crawlers),
  ].join('');
}

/** Rejects if the store takes too long. */
export async function scrape(job: { summary(): Promise<Summary | undefined> }): Promise<string> {
  const summary = await Promise.race([job.summary(), sleep(SCRAPE_MS, undefined, { ref: false })]);
  if (summary) return metricsOf(summary);
  throw new DraglineError('unavailable', "The job's store does not answer.");
}

/**
 * `--metrics`: a server that anyone may ask, so it gives no URL, no cause and no way to steer. The run is healthy while its
 * store answers, and also while it starts, which is when `jobNow` gives nothing.
 */
export async function serveMetrics(
  { host, port }: { host: string; port: number },
  jobNow: () => Parameters<typeof scrape>[0] | undefined,
): Promise<Server> {
  async function answer(path: string | undefined): Promise<[status: number, body: string]> {
    if (path !== '/metrics' && path !== '/healthz') return [404, 'Only /metrics and /healthz are served.\n'];
    const job = jobNow();
    if (!job) return [path === '/healthz' ? 200 : 503, 'The crawl is starting.\n'];
    const metrics = await scrape(job).catch(() => undefined);
    if (metrics === undefined) return [503, "The job's store does not answer.\n"];
    return [200, path === '/metrics' ? metrics : 'ok\n'];
  }
  const server = createServer(({ url }, response) => {
    void answer(url?.split('?', 1)[0]).then(([status, body]) =>
      response.writeHead(status, { 'content-type': METRICS_TYPE }).end(body),
    );
  });
  try {
    await once(server.listen(port, host), 'listening');
    return server;
  } catch (cause) {
    const problem = codeOf(cause) === 'EADDRINUSE' ? 'it is in use' : messageOf(cause);
    const message = `--metrics cannot listen on port ${port} of ${host}: ${problem}. Give a free port on an address of this machine.`;
    throw new DraglineError('unavailable', message, { cause });
  }
}
