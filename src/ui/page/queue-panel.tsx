import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { QueueInfo } from '../../store/queue.js';
import { formatCount, formatDuration } from '../../base/units.js';
import type { Overview } from '../monitor.js';
import type { QueueFilter } from '../../job/queues/find-queues.js';
import { useListing } from './listing.js';
import { Badge, Chooser, SearchBox, Table } from './parts.js';

const ROWS = 6;

function waitOf({ state, reason, nextFetchAt }: QueueInfo, isRunning: boolean): string {
  if (state === 'retired') return 'its --budget is spent';
  const waitMs = nextFetchAt === null ? 0 : Date.parse(nextFetchAt) - Date.now();
  const next = waitMs >= 1000 && (isRunning || state === 'waiting') && `next in ${formatDuration(waitMs)}`;
  return [reason, next].filter(Boolean).join(', ');
}

interface Props {
  overview: Overview;
  version: string;
  onBrowse: (queue: string) => void;
}

export function QueuePanel({ overview, version, onBrowse }: Props): VNode {
  const { summary, parkedHosts, slowedHosts } = overview;
  const [chosen, setFilter] = useState<QueueFilter>();
  const [name, setName] = useState('');
  const filter = chosen ?? (summary.pending > 0 && name === '' ? 'pending' : 'all');
  const listing = useListing('queues', { filter, name }, ROWS, version);
  const withCount = (text: string, count: number): string => (count > 0 ? `${text} ${formatCount(count)}` : text);
  return (
    <section class="card queues" aria-label="Queues">
      <header>
        <h2>Queues</h2>
        <Chooser<QueueFilter>
          label="Which queues"
          value={filter}
          onChange={setFilter}
          choices={[
            ['all', 'All'],
            ['pending', 'With URLs'],
            ['waiting', 'Waiting'],
            ['slowed', withCount('Slowed', slowedHosts)],
            ['parked', withCount('Parked', parkedHosts)],
            ['retired', 'Retired'],
          ]}
        />
        <SearchBox label="Find a host" value={name} onChange={setName} />
      </header>
      <Table
        listing={listing}
        empty="No queue is like that."
        columns={[
          ['Host', 'wide'],
          ['State', 'short'],
          ['Pending', 'number'],
          ['Spent', 'number minor'],
          ['Delay', 'number minor'],
          ['Waiting for', 'wide prose'],
        ]}
        keyOf={({ queue }) => queue}
        cells={(info) => [
          <button class="link" title={`Pending URLs of ${info.queue}`} onClick={() => onBrowse(info.queue)}>
            {info.queue}
          </button>,
          <Badge tone={info.state}>{info.state}</Badge>,
          formatCount(info.pending),
          formatCount(info.spent),
          info.delayMs > 0 ? formatDuration(info.delayMs) : '–',
          waitOf(info, summary.state === 'running'),
        ]}
      />
    </section>
  );
}
