// The top of the page: whether the crawl is working, what it waits for, and how far it has come.
import type { ComponentChildren, VNode } from 'preact';
import { recordCount } from '../../store/summary.js';
import { counted } from '../../base/units.js';
import type { Overview } from '../monitor.js';
import { ANSWER_KINDS, countsOf } from '../timeline.js';
import { Count, formatRate } from './parts.js';
import { type OnOpen, type UrlView, answerView, problemCount, viewOf } from './view.js';

function headlineOf({ summary, gaps, pagesPerSecond, limits, parkedHosts }: Overview): string {
  const { state, pending } = summary;
  const visited = recordCount(summary);
  const { assets = 0, checks = 0 } = summary.counts;
  if (state === 'finished') {
    const others = [assets > 0 && counted(assets, 'asset'), checks > 0 && counted(checks, 'outside link')];
    return `Finished${gaps.length > 0 ? ' with gaps' : ''}: ${[counted(visited - assets - checks, 'page'), ...others].filter(Boolean).join(', ')} visited`;
  }
  if (state === 'running') {
    if (pagesPerSecond === 0)
      return visited === 0 ? 'Running, with no page yet' : 'Running, but no page has come lately';
    const rate = formatRate(pagesPerSecond);
    return `Running at ${rate} ${rate === '1' ? 'page' : 'pages'} a second`;
  }
  if (summary.seedsUnread) return 'Stopped while reading seeds';
  const where = limits.length > 0 ? ` at ${limits.join(' and ')},` : '';
  const parked = parkedHosts > 0 ? ` and ${counted(parkedHosts, 'host')} parked` : '';
  return `Stopped${where} with ${counted(pending, 'URL')} pending${parked}`;
}

function detailOf(overview: Overview): ComponentChildren {
  const { summary, limitedBy, parkedHosts, slowedHosts, parked, gaps, commands } = overview;
  if (summary.state === 'finished') return 'Nothing is pending.';
  if (summary.state === 'stopped') {
    return [
      parked.map(({ host, reason }) => [<strong>{host}</strong>, ` is parked: ${reason.replace(/\.$/, '')}. `]),
      !gaps.some(({ kind }) => kind === 'pending') && ['To go on: ', <code>{commands.resume}</code>],
    ];
  }
  return [
    limitedBy !== undefined && ['Limited by ', <strong>{limitedBy}</strong>, '. '],
    summary.seedsUnread && 'Seeds are still being read. ',
    slowedHosts > 0 && `${counted(slowedHosts, 'host is', 'hosts are')} slowed. `,
    parkedHosts > 0 && `${counted(parkedHosts, 'host is', 'hosts are')} parked. `,
  ];
}

interface Props {
  overview: Overview;
  /** The dashboard closed while the crawl was running. */
  isUnknown: boolean;
  onOpen: OnOpen;
}

export function Progress({ overview, isUnknown, onOpen }: Props): VNode {
  const { summary, matches } = overview;
  const counts = { ...countsOf(summary), pending: summary.pending };
  const shares = [...ANSWER_KINDS, 'pending' as const].filter((kind) => counts[kind] > 0);
  const figure = (label: string, count: number, view: UrlView): VNode => (
    <div>
      <dt>{label}</dt>
      <dd class={view.tab === 'problems' && count > 0 ? 'error' : undefined}>
        <Count count={count} label={label.toLowerCase()} onClick={() => onOpen(view)} />
      </dd>
    </div>
  );
  const found = matches.reduce((sum, [, count]) => sum + count, 0);
  return (
    <section class="card progress" aria-label="How the job stands">
      <div class="story">
        <h2>{isUnknown ? 'The crawl is no longer watched' : headlineOf(overview)}</h2>
        <p>{isUnknown ? 'It may have ended since.' : detailOf(overview)}</p>
      </div>
      <dl class="figures">
        {figure('Visited', recordCount(summary), viewOf('pages'))}
        {figure('Pending', summary.pending, viewOf('frontier'))}
        {figure('Problems', problemCount(overview), viewOf('problems'))}
        {matches.length > 0 && figure('Matches', found, viewOf('pages', 'with matches', { hasMatches: 'true' }))}
      </dl>
      <div class="shares" aria-hidden="true">
        {shares.map((kind) => (
          <span key={kind} class={`tone-${kind}`} style={{ flexGrow: counts[kind] }} />
        ))}
      </div>
      <ul class="legend">
        {shares.map((kind) => (
          <li key={kind} class={`tone-${kind}`}>
            {kind}{' '}
            <Count
              count={counts[kind]}
              label={kind}
              onClick={() => onOpen(kind === 'pending' ? viewOf('frontier') : answerView(kind))}
            />
          </li>
        ))}
      </ul>
    </section>
  );
}
