// The timeline as three charts. Their axis is time spent crawling, and is labelled with the time of day.
import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import { formatCount, formatDuration } from '../../base/units.js';
import type { Overview } from '../monitor.js';
import { ANSWER_KINDS, type Kind, type Slice } from '../timeline.js';
import { formatRate, formatTime } from './parts.js';

const HEIGHT = 140;
const WHOLE_STEPS = Array.from({ length: 12 }, (_, power) => [1, 2, 5].map((digit) => digit * 10 ** power)).flat();
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const darkScheme = matchMedia('(prefers-color-scheme: dark)');

interface Plan {
  title: string;
  /** Each series' colour, the hindmost first. */
  tones: string[];
  values: (slice: Slice) => number[];
  describe: (slice: Slice) => string;
  /** Each series includes the ones in front of it. */
  isStacked?: true;
}

const rateOf = ({ added, lengthMs }: Slice, kinds: readonly Kind[] = ANSWER_KINDS): number =>
  (kinds.reduce((sum, kind) => sum + added[kind], 0) * 1000) / lengthMs;

const PLANS: Plan[] = [
  {
    title: 'Pages a second',
    tones: ['accent'],
    values: (slice) => [rateOf(slice)],
    describe: (slice) => formatRate(rateOf(slice)),
  },
  {
    title: 'Pending',
    tones: ['3xx'],
    values: ({ pending }) => [pending],
    describe: ({ pending }) => formatCount(pending),
  },
  {
    title: 'By status',
    tones: [...ANSWER_KINDS],
    isStacked: true,
    values: (slice) => ANSWER_KINDS.map((_, n) => rateOf(slice, ANSWER_KINDS.slice(n))),
    describe: (slice) =>
      ANSWER_KINDS.filter((kind) => slice.added[kind] > 0)
        .map((kind) => `${kind} ${formatRate(rateOf(slice, [kind]))}/s`)
        .join(', ') || 'no pages',
  },
];

/** A point at the start of the first slice, then one at the end of each. */
function dataOf({ values }: Plan, slices: Slice[]): uPlot.AlignedData {
  const ends = [0];
  for (const { lengthMs } of slices) ends.push(ends.at(-1)! + lengthMs);
  const points = [slices[0]!, ...slices].map(values);
  const series = points[0]!.map((_, n) => points.map((point) => point[n]!));
  return [ends, ...series];
}

function timeOfDay(slices: Slice[], elapsedMs: number): number {
  let endMs = 0;
  for (const { at, lengthMs } of slices) {
    endMs += lengthMs;
    if (elapsedMs <= endMs) return at - (endMs - elapsedMs);
  }
  return slices.at(-1)!.at;
}

function optionsOf({ tones, isStacked }: Plan, slices: () => Slice[], onPoint: (n?: number) => void): uPlot.Options {
  const colour =
    (name: string, opacity = '') =>
    () =>
      getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim() + opacity;
  const axis = { stroke: colour('faint'), font: '11px system-ui, sans-serif', ticks: { show: false } };
  return {
    width: 0,
    height: HEIGHT,
    padding: [8, 4, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { show: false }, sync: { key: 'timeline' } },
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? undefined)] },
    scales: { x: { time: false }, y: { range: (_, __, most) => [0, Math.max(most * 1.1, 1)] } },
    axes: [
      {
        ...axis,
        size: 24,
        grid: { show: false },
        splits: (_, __, ___, end) => [0.14, 0.5, 0.86].map((part) => part * end),
        values: (_, splits) => splits.map((elapsedMs) => formatTime(timeOfDay(slices(), elapsedMs))),
      },
      {
        ...axis,
        size: 40,
        space: 28,
        incrs: WHOLE_STEPS,
        grid: { stroke: colour('line'), width: 1 },
        values: (_, splits) => splits.map((value) => compact.format(value)),
      },
    ],
    series: [
      {},
      ...tones.map((tone) => ({
        points: { show: false },
        ...(isStacked
          ? { width: 0, fill: colour(tone), paths: uPlot.paths.stepped!({ align: -1 }) }
          : { width: 2, stroke: colour(tone), fill: colour(tone, '22') }),
      })),
    ],
  };
}

function Chart({ plan, slices }: { plan: Plan; slices: Slice[] }): VNode {
  const box = useRef<HTMLDivElement | null>(null);
  const plot = useRef<uPlot | undefined>(undefined);
  const latest = useRef(slices);
  latest.current = slices;
  const [point, setPoint] = useState<number>();
  useEffect(() => {
    const options = optionsOf(plan, () => latest.current, setPoint);
    const chart = new uPlot({ ...options, width: box.current!.clientWidth }, dataOf(plan, slices), box.current!);
    const resizing = new ResizeObserver(([entry]) =>
      chart.setSize({ width: entry!.contentRect.width, height: HEIGHT }),
    );
    const redraw = (): void => chart.redraw();
    resizing.observe(box.current!);
    darkScheme.addEventListener('change', redraw);
    plot.current = chart;
    return () => {
      resizing.disconnect();
      darkScheme.removeEventListener('change', redraw);
      chart.destroy();
    };
  }, []);
  useEffect(() => plot.current!.setData(dataOf(plan, slices)), [slices.at(-1)!.at]);
  const pointed = point === undefined ? undefined : slices[Math.max(point - 1, 0)];
  return (
    <figure>
      <figcaption>
        <h2>{plan.title}</h2>
        {pointed && <span>{`${formatTime(pointed.at)} · ${plan.describe(pointed)}`}</span>}
      </figcaption>
      <div class="plot" ref={box} role="img" aria-label={`${plan.title}, lately: ${plan.describe(slices.at(-1)!)}`} />
    </figure>
  );
}

export function Charts({ overview: { slices, past } }: { overview: Overview }): VNode {
  if (slices.length === 0) return <p class="card empty">Charts appear here once the crawl has run for a second.</p>;
  const spanMs = slices.reduce((sum, { lengthMs }) => sum + lengthMs, 0);
  const source = past.leftOut > 0 ? `the last ${formatCount(past.rebuilt)} records` : 'the records';
  return (
    <section class="card charts" aria-label="Over time">
      {PLANS.map((plan) => (
        <Chart key={plan.title} plan={plan} slices={slices} />
      ))}
      <p class="note">
        {formatDuration(spanMs)} of crawling.
        {past.rebuilt > 0 &&
          ` The time before this dashboard began is drawn from ${source}, with pending as an estimate.`}
      </p>
    </section>
  );
}
