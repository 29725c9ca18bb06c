// The counts that have no chart: matches, workers, statuses, links that were not followed, and blocks.
import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Block } from '../../store/store.js';
import { counted, formatCount } from '../../units.js';
import type { Overview } from '../monitor.js';
import { edits, read } from './server.js';

const SKIPPED_AS: Record<string, string> = {
  scope: 'out of scope',
  depth: 'past --max-depth',
  trap: 'traps',
  pattern: '--include or --exclude',
  block: 'blocked',
  sitemap: 'unreadable sitemaps',
};
const STATUSES_SHOWN = 5;

type Line = [name: string, value: string];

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

export function Findings({ overview: { summary, matches } }: { overview: Overview }): VNode {
  const { workers = [], statuses, skipped, retries } = summary;
  const blocks = useBlocks(skipped.block);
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
    ['Blocked patterns', blocks.map(({ pattern, queue }) => [pattern, queue ?? 'every host'])],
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
    </section>
  );
}
