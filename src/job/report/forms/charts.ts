// Bar charts of a job's figures. Each is a table, which a screen reader can read, with bars in SVG, which prints.
import { formatCount, formatDuration } from '../../../base/units.js';
import { DEEPEST, type Figures } from '../findings/figures.js';
import { type Markup, markup } from './markup.js';

const MAX_STATUSES = 12;
/** The narrowest bar, in per cent, so that a count of one among a million can still be seen. */
const LEAST_BAR = 1;

interface Bar {
  label: string;
  count: number;
  tone?: 'good' | 'warning' | 'fault' | 'quiet';
}

function chart(title: string, bars: Bar[]): Markup {
  const most = Math.max(...bars.map(({ count }) => count));
  const rows = bars.map(({ label, count, tone = 'plain' }) => {
    const width = count === 0 ? 0 : Math.max(LEAST_BAR, (100 * count) / most).toFixed(1);
    const bar = markup`<svg aria-hidden="true"><rect class="${tone}" width="${width}%" height="100%" rx="2"/></svg>`;
    return markup`<tr><th scope="row">${label}</th><td class="bar">${bar}</td><td>${formatCount(count)}</td></tr>\n`;
  });
  return markup`<figure><figcaption>${title}</figcaption><table>${rows}</table></figure>\n`;
}

function toneOf(status: string): Bar['tone'] {
  if (status === 'blocked') return 'quiet';
  return status.startsWith('2') ? 'good' : status.startsWith('3') ? 'warning' : 'fault';
}

function statusBars({ statuses }: Figures): Bar[] {
  const bars = Object.entries(statuses).map(([label, count]): Bar => ({ label, count, tone: toneOf(label) }));
  const rare = bars.toSorted((a, b) => b.count - a.count).slice(MAX_STATUSES);
  if (rare.length === 0) return bars;
  const count = rare.reduce((sum, bar) => sum + bar.count, 0);
  return [...bars.filter((bar) => !rare.includes(bar)), { label: 'other', count, tone: 'quiet' }];
}

function timeBars({ responseTimes }: Figures): Bar[] {
  const bars = responseTimes.map(({ underMs, count }, n) => {
    const from = formatDuration(responseTimes[n - 1]?.underMs ?? 0);
    return { label: underMs ? `${from}–${formatDuration(underMs)}` : `${from}+`, count };
  });
  const isUsed = ({ count }: Bar): boolean => count > 0;
  return bars.slice(bars.findIndex(isUsed), bars.findLastIndex(isUsed) + 1);
}

export const chartsOf = (figures: Figures): Markup[] => [
  chart('Status', statusBars(figures)),
  chart(
    'Depth, in links from the start',
    figures.depths.map((count, depth) => ({ label: depth === DEEPEST ? `${depth}+` : String(depth), count })),
  ),
  chart('Response time', timeBars(figures)),
];
