// The families of URLs that were set aside. Nothing is queued until its count and some examples have been shown.
import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { counted, formatCount } from '../../base/units.js';
import type { AsideFamily } from '../../job/queues/aside.js';
import type { EditStep } from '../../job/queues/steps.js';
import { Examples, countInSteps, inSteps, toFetchThem, useIsOpen } from './actions.js';
import { useListing } from './listing.js';
import { Badge, Count, Dialog, Table } from './parts.js';
import { useTask } from './task.js';
import { type OnOpen, type UrlView, viewOf } from './view.js';

const ROWS = 6;
/** The families take longer to find than other lists do. */
const RUNNING_REFRESH_MS = 15_000;

const viewOfFamily = ({ reason, host, family }: AsideFamily): UrlView =>
  viewOf('aside', host + family, { reason, family, queue: host });

interface Props {
  total: number;
  isRunning: boolean;
  onOpen: OnOpen;
  /** Absent if the job cannot be edited. */
  onQueue: OnOpen | undefined;
}

export function AsidePanel({ total, isRunning, onOpen, onQueue }: Props): VNode {
  const listing = useListing(
    'families',
    {},
    ROWS,
    isRunning ? `at ${Math.floor(Date.now() / RUNNING_REFRESH_MS)}` : String(total),
  );
  const isSample = listing.scanned > 0 && listing.scanned < total;
  return (
    <section class="card families" aria-label="Set aside">
      <header>
        <h2>Set aside</h2>
        <p class="muted">
          {counted(total, 'URL')} that the crawl knows and has not queued.
          {isSample && ` These counts are of the first ${formatCount(listing.scanned)}.`}
        </p>
      </header>
      <Table
        listing={listing}
        empty="Nothing is set aside."
        columns={[
          ['Family', 'wide family'],
          ['Reason', 'short'],
          ['URLs', 'number'],
          ['', 'number action'],
        ]}
        keyOf={({ reason, host, family }) => `${reason} ${host}${family}`}
        cells={(row) => [
          <span title={row.example}>
            <span class="muted">{row.host}</span>
            {row.family}
          </span>,
          <Badge tone={row.reason}>{row.reason}</Badge>,
          <Count count={row.count} label={row.family} onClick={() => onOpen(viewOfFamily(row))} />,
          <button
            class="compact"
            disabled={!onQueue}
            aria-label={`Queue ${row.family}`}
            onClick={() => onQueue?.(viewOfFamily(row))}
          >
            Queue
          </button>,
        ]}
      />
    </section>
  );
}

/** Queues all that `view` lists, which are set aside for one reason. */
export function QueueDialog({ view, onClose }: { view: UrlView; onClose: () => void }): VNode {
  const filter: Record<string, string> = { match: view.match, ...view.only?.filter };
  const [preview, setPreview] = useState<EditStep>();
  const task = useTask();
  const isOpen = useIsOpen();
  useEffect(() => {
    task.run(async (show) => {
      const sum = await countInSteps('add-aside', filter, show, isOpen);
      setPreview(sum);
      return `${view.only!.label}: ${counted(sum.count, 'URL')}`;
    });
  }, []);
  async function queue(show: (message: string) => void): Promise<string> {
    setPreview(undefined);
    const { count } = await inSteps('add-aside', filter, (soFar) => {
      show(`Queued ${formatCount(soFar.count)} so far. Keep this page open…`);
      return true;
    });
    return `Queued ${counted(count, 'URL')}.${count > 0 ? await toFetchThem() : ''}`;
  }
  const isUnsafe = filter.reason === 'unsafe';
  const action = preview !== undefined && preview.count > 0 && (
    <button type="button" class={isUnsafe ? 'danger' : 'primary'} onClick={() => task.run(queue)}>
      {`Queue ${formatCount(preview.count)}`}
    </button>
  );
  return (
    <Dialog title="Queue URLs that were set aside" onClose={onClose} action={action}>
      {isUnsafe && (
        <p>With the crawl’s session, a request for one of these may change or delete something on the site.</p>
      )}
      {task.outcome}
      <Examples step={preview} />
    </Dialog>
  );
}
