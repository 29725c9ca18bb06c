// The top of the page: whether the crawl is working, what it waits for, and how far it has come.
import type { ComponentChildren, VNode } from 'preact';
import { recordCount } from '../../store/summary.js';
import { counted, formatCount } from '../../base/units.js';
import type { Overview } from '../monitor.js';
import { ANSWER_KINDS, countsOf } from '../timeline.js';
import { formatRate } from './parts.js';

function headlineOf({ summary, pagesPerSecond, limits }: Overview): string {
  const { state, pending } = summary;
  const visited = recordCount(summary);
  const { assets = 0, checks = 0 } = summary.counts;
  if (state === 'finished') {
    const others = [assets > 0 && counted(assets, 'asset'), checks > 0 && counted(checks, 'outside link')];
    return `Finished${summary.gaps.length > 0 ? ' with gaps' : ''}: ${[counted(visited - assets - checks, 'page'), ...others].filter(Boolean).join(', ')} visited`;
  }
  if (state === 'running') {
    if (pagesPerSecond === 0)
      return visited === 0 ? 'Running, with no page yet' : 'Running, but no page has come lately';
    const rate = formatRate(pagesPerSecond);
    return `Running at ${rate} ${rate === '1' ? 'page' : 'pages'} a second`;
  }
  if (summary.seedsUnread) return 'Stopped while reading seeds';
  const where = limits.length > 0 ? ` at ${limits.join(' and ')},` : '';
  return `Stopped${where} with ${counted(pending, 'URL')} pending`;
}

function detailOf(overview: Overview): ComponentChildren {
  const { summary, limitedBy, parkedHosts, slowedHosts, commands } = overview;
  if (summary.state === 'finished') return 'Nothing is pending.';
  if (summary.state === 'stopped') {
    if (summary.seedsUnread) return 'To go on, run the command that started it again.';
    return ['To go on: ', <code>{commands.resume}</code>];
  }
  return [
    limitedBy !== undefined && ['Limited by ', <strong>{limitedBy}</strong>, '. '],
    summary.seedsUnread && 'Seeds are still being read. ',
    slowedHosts > 0 && `${counted(slowedHosts, 'host is', 'hosts are')} slowed. `,
    parkedHosts > 0 && `${counted(parkedHosts, 'host is', 'hosts are')} parked. `,
  ];
}

const Figure = ({ label, value, isBad }: { label: string; value: number; isBad?: boolean }): VNode => (
  <div>
    <dt>{label}</dt>
    <dd class={isBad ? 'error' : undefined}>{formatCount(value)}</dd>
  </div>
);

export function Progress({ overview }: { overview: Overview }): VNode {
  const { summary, matches, gapLines } = overview;
  const counts = { ...countsOf(summary), pending: summary.pending };
  const shares = [...ANSWER_KINDS, 'pending' as const].filter((kind) => counts[kind] > 0);
  return (
    <section class="card progress" aria-label="How the job stands">
      <div class="story">
        <h2>{headlineOf(overview)}</h2>
        <p>{detailOf(overview)}</p>
        {summary.state !== 'running' && gapLines.length > 0 && (
          <ul class="gaps" aria-label="Gaps">
            {gapLines.map((line) => (
              <li key={line}>{line}</li>
            ))}
          </ul>
        )}
      </div>
      <dl class="figures">
        <Figure label="Visited" value={recordCount(summary)} />
        <Figure label="Pending" value={summary.pending} />
        <Figure label="Problems" value={summary.problems} isBad={summary.problems > 0} />
        {matches.length > 0 && <Figure label="Matches" value={matches.reduce((sum, [, count]) => sum + count, 0)} />}
      </dl>
      <div class="shares" aria-hidden="true">
        {shares.map((kind) => (
          <span key={kind} class={`tone-${kind}`} style={{ flexGrow: counts[kind] }} />
        ))}
      </div>
      <ul class="legend">
        {shares.map((kind) => (
          <li key={kind} class={`tone-${kind}`}>
            {kind} <b>{formatCount(counts[kind])}</b>
          </li>
        ))}
      </ul>
    </section>
  );
}
