// The counts that have no chart: matches, workers, statuses, links that were not followed, and blocks.
import type { ComponentChildren, VNode } from 'preact';
import type { Block } from '../../store/store.js';
import { counted, formatCount } from '../../base/units.js';
import type { Overview } from '../monitor.js';
import { toFetchThem } from './actions.js';
import { Count } from './parts.js';
import { act } from './server.js';
import { useTask } from './task.js';
import { type OnOpen, type UrlView, answerView, viewOf } from './view.js';

const SKIPPED_AS: Record<string, string> = {
  scope: 'out of scope',
  depth: 'past --max-depth',
  trap: 'traps',
  pattern: '--include or --exclude',
  ignored: '--ignore',
  offline: '--offline',
  unsafe: 'could log out or change something',
  block: 'blocked',
};
const STATUSES_SHOWN = 12;

type Line = [name: string, value: ComponentChildren];

const largestFirst = (counts: Record<string, number>): [string, number][] =>
  Object.entries(counts)
    .filter(([, count]) => count > 0)
    .sort((a, b) => b[1] - a[1]);

interface Props {
  overview: Overview;
  canAct: boolean;
  onOpen: OnOpen;
}

export function Findings({ overview, canAct, onOpen }: Props): VNode {
  const { summary, matches, blocks } = overview;
  const { workers = [], statuses, retries } = summary;
  // Unread sitemaps are listed as problems.
  const skipped = largestFirst({ ...summary.skipped, sitemap: 0 });
  const opening = (counts: [string, number][], view: (name: string) => UrlView): Line[] =>
    counts.map(([name, count]) => [name, <Count count={count} label={name} onClick={() => onOpen(view(name))} />]);
  const task = useTask();
  async function lift({ pattern, queue }: Block): Promise<string> {
    const { queued } = await act('unblock', { match: pattern, queue });
    return `Lifted the block, and queued ${counted(queued, 'URL')} again.${queued > 0 ? await toFetchThem() : ''}`;
  }
  const blockLine = (block: Block): Line => [
    block.pattern,
    <>
      {block.queue ?? 'every host'}{' '}
      <button
        class="compact"
        disabled={!canAct}
        aria-label={`Unblock ${block.pattern}${block.queue ? ` on ${block.queue}` : ''}`}
        onClick={() => task.run(() => lift(block))}
      >
        Unblock
      </button>
    </>,
  ];
  const groups: [title: string, lines: Line[]][] = [
    ['Matches', opening(matches, (found) => viewOf('pages', `with “${found}”`, { found }))],
    [
      'Workers',
      workers.map(({ name, alive, queues, records }) => [
        name,
        `${alive ? counted(queues, 'queue') : 'gone'}, ${counted(records, 'page')}`,
      ]),
    ],
    [
      'Answers',
      [
        ...opening(largestFirst(statuses).slice(0, STATUSES_SHOWN), answerView),
        ...opening(largestFirst({ retries }), () => answerView('retried')),
      ],
    ],
    ['Links not followed', skipped.map(([why, count]) => [SKIPPED_AS[why] ?? why, formatCount(count)])],
    ['Blocked patterns', blocks.map(blockLine)],
  ];
  const shown = groups.filter(([, lines]) => lines.length > 0);
  return (
    <section class="card findings" aria-label="Findings">
      {shown.length === 0 && <p class="empty">Nothing has been found yet.</p>}
      {shown.map(([title, lines]) => (
        <div key={title}>
          <h2>{title}</h2>
          <dl>
            {lines.map(([name, value]) => (
              <div>
                <dt>{name}</dt>
                <dd>{value}</dd>
              </div>
            ))}
          </dl>
        </div>
      ))}
      {task.outcome}
    </section>
  );
}
