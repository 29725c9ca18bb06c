// The counts that have no chart: matches, workers, statuses, links that were not followed, and blocks.
import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Block } from '../../store/store.js';
import { counted, formatCount } from '../../base/units.js';
import type { Overview } from '../monitor.js';
import { toFetchThem } from './actions.js';
import { act, edits, read } from './server.js';
import { useTask } from './task.js';

const SKIPPED_AS: Record<string, string> = {
  scope: 'out of scope',
  depth: 'past --max-depth',
  trap: 'traps',
  pattern: '--include or --exclude',
  ignored: '--ignore',
  offline: '--offline',
  unsafe: 'could log out or change something',
  block: 'blocked',
  sitemap: 'unreadable sitemaps',
};
const STATUSES_SHOWN = 5;

type Line = [name: string, value: ComponentChildren];

const asLines = (counts: [string, number][]): Line[] => counts.map(([name, count]) => [name, formatCount(count)]);

const largestFirst = (counts: Record<string, number>): [string, number][] =>
  Object.entries(counts)
    .filter(([, count]) => count > 0)
    .sort((a, b) => b[1] - a[1]);

function useBlocks(skipped: number | undefined): Block[] {
  const [blocks, setBlocks] = useState<Block[]>([]);
  useEffect(() => {
    // The banner at the top says when the server is away.
    const load = (): void => void read('blocks', {}).then(setBlocks, () => {});
    load();
    edits.addEventListener('edit', load);
    return () => edits.removeEventListener('edit', load);
  }, [skipped]);
  return blocks;
}

export function Findings({ overview, canAct }: { overview: Overview; canAct: boolean }): VNode {
  const { summary, matches } = overview;
  const { workers = [], statuses, skipped, retries } = summary;
  const blocks = useBlocks(skipped.block);
  const task = useTask();
  async function lift({ pattern, queue }: Block): Promise<string> {
    const { queued } = await act('unblock', { match: pattern, queue });
    return `Lifted the block, and queued ${counted(queued, 'URL')} again.${queued > 0 ? await toFetchThem() : ''}`;
  }
  const blockLine = (block: Block): Line => [
    block.pattern,
    <>
      {block.queue ?? 'every host'}{' '}
      <button disabled={!canAct} aria-label={`Unblock ${block.pattern}`} onClick={() => task.run(() => lift(block))}>
        Unblock
      </button>
    </>,
  ];
  const groups: [title: string, lines: Line[]][] = [
    ['Matches', asLines(matches)],
    [
      'Workers',
      workers.map(({ name, alive, queues, records }) => [
        name,
        `${alive ? counted(queues, 'queue') : 'gone'}, ${counted(records, 'page')}`,
      ]),
    ],
    ['Answers', asLines([...largestFirst(statuses).slice(0, STATUSES_SHOWN), ...largestFirst({ retries })])],
    ['Links not followed', asLines(largestFirst(skipped).map(([why, count]) => [SKIPPED_AS[why] ?? why, count]))],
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
