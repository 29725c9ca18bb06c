// The summary in Prometheus's text format, version 0.0.4. No label takes its values from what was crawled, and so the
// number of series is bounded whatever the job.
import { STATUS_CODES } from 'node:http';
import { MAX_HOSTS_LISTED, type Summary, addCount, recordCount } from '../store/summary.js';

export const METRICS_TYPE = 'text/plain; version=0.0.4; charset=utf-8';
const MAX_PATTERNS = 50;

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
