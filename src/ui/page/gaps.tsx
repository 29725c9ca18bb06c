// What the job lacks, each with its cure, and what its round has changed.
import type { ComponentChildren, VNode } from 'preact';
import type { Overview } from '../monitor.js';
import { Count } from './parts.js';
import { type OnOpen, gapView, viewOf } from './view.js';

interface Props {
  overview: Overview;
  onOpen: OnOpen;
}

/** One click selects the command that a cure ends with. */
const withCommand = (cure: string): ComponentChildren =>
  cure.split(/(?<=: )(dragline .+?)(?=, giving |$)/).map((part, n) => (n % 2 === 1 ? <code>{part}</code> : part));

export function GapList({ overview, onOpen }: Props): VNode | null {
  // That a running crawl has not finished is no news.
  const gaps = overview.gaps.filter(({ kind }) => kind !== 'pending' || overview.summary.state !== 'running');
  if (gaps.length === 0) return null;
  return (
    <section class="card gaps" aria-label="Gaps">
      <h2>Gaps</h2>
      <ul>
        {gaps.map(({ kind, count, missing, cure }) => {
          const view = gapView(kind);
          return (
            <li>
              <span class="muted">
                {kind} {view && <Count count={count} label={`gap ${kind}`} onClick={() => onOpen(view)} />}
              </span>
              <p>
                {missing}. <span class="cure">{withCommand(cure)}</span>
              </p>
            </li>
          );
        })}
      </ul>
    </section>
  );
}

function noteOn({ changes, summary, inherited, lastLists }: Overview): string | undefined {
  const counts = changes?.counts;
  if (summary.state === 'running') return 'What has changed is known when the round has ended.';
  if (!counts || counts.isCounting)
    return lastLists ? 'The dashboard closed before it had compared every page.' : 'Comparing…';
  if (counts.unknown !== undefined) return counts.unknown;
  if (inherited > 0) return 'A kept page could not be reached this time, so the job has its last good copy.';
  return counts.new + counts.changed + counts.gone === 0 ? 'No page has changed.' : undefined;
}

export function ChangeFigures({ overview, onOpen }: Props): VNode | null {
  const { changes, inherited } = overview;
  if (!changes) return null;
  const { counts } = changes;
  const figure = (change: string, count: number): VNode => (
    <li class={`tone-${change}`}>
      {change} <Count count={count} label={change} onClick={() => onOpen(viewOf('changes', change, { change }))} />
    </li>
  );
  return (
    <section class="card changes" aria-label="Changes">
      <h2>Since the round before</h2>
      <ul class="legend">
        {counts &&
          counts.unknown === undefined &&
          (['new', 'changed', 'gone'] as const).map((change) => figure(change, counts[change]))}
        {inherited > 0 && figure('kept', inherited)}
      </ul>
      <p class="muted">{noteOn(overview)}</p>
    </section>
  );
}
