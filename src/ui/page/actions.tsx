// The dialogs that change a job. Nothing is removed until the count of what would go has been shown.
import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Addition } from '../../job/queues/frontier.js';
import { counted, formatCount } from '../../base/units.js';
import type { Overview } from '../monitor.js';
import type { EditStep } from '../../job/queues/steps.js';
import { Chooser, Dialog } from './parts.js';
import { act, read } from './server.js';
import { useTask } from './task.js';
import { type UrlView, problemCount } from './view.js';

const EXAMPLES_SHOWN = 5;
const ADDED_AS: [Addition['outcome'], string][] = [
  ['added', 'added'],
  ['moved', 'queued again'],
  ['fetched', 'already fetched, and left alone'],
];

export interface ActionProps {
  overview: Overview;
  /** Its filter is what a dialog begins with. */
  view: UrlView;
  onClose: () => void;
}

/** It asks the server, because the edit that was just made may have changed which limits are in the way. */
export async function toFetchThem(): Promise<string> {
  const { command } = await read('resume', {});
  return command === undefined ? '' : ` To fetch: ${command}`;
}

type SteppedEdit = 'remove' | 'retry' | 'add-aside';

/** `onStep` says whether to go on. */
export async function inSteps(name: SteppedEdit, body: object, onStep: (sum: EditStep) => boolean): Promise<EditStep> {
  let sum: EditStep = { count: 0, scanned: 0, examples: [] };
  do {
    const { count, scanned, examples, next } = await act(name, { ...body, after: sum.next });
    const shown = [...sum.examples, ...examples].slice(0, EXAMPLES_SHOWN);
    sum = { count: sum.count + count, scanned: sum.scanned + scanned, examples: shown, next };
  } while (sum.next !== undefined && onStep(sum));
  return sum;
}

export function useIsOpen(): () => boolean {
  const isOpen = useRef(true);
  useEffect(() => () => void (isOpen.current = false), []);
  return () => isOpen.current;
}

/** What an edit would do. It gives up when the dialog is closed. */
export const countInSteps = (
  name: SteppedEdit,
  filter: object,
  show: (message: string) => void,
  isOpen: () => boolean,
): Promise<EditStep> =>
  inSteps(name, { ...filter, dryRun: true }, (soFar) => {
    show(`${formatCount(soFar.count)} so far, of ${formatCount(soFar.scanned)} searched…`);
    return isOpen();
  });

export const Examples = ({ step }: { step: EditStep | undefined }): VNode | null =>
  step ? (
    <ul class="examples">
      {step.examples.map((url) => (
        <li>{url}</li>
      ))}
    </ul>
  ) : null;

const Field = ({ label, value, onChange }: { label: string; value: string; onChange: (value: string) => void }) => (
  <label class="field">
    {label}
    <input type="text" spellcheck={false} value={value} onInput={(event) => onChange(event.currentTarget.value)} />
  </label>
);

export function AddDialog({ onClose }: ActionProps): VNode {
  const [text, setText] = useState('');
  const [priority, setPriority] = useState('normal');
  const task = useTask();
  async function add(): Promise<string> {
    const urls = text.split('\n').filter((line) => line.trim() !== '');
    if (urls.length === 0) throw new Error('Give at least one URL.');
    const additions = await act('add', { urls, priority });
    const parts = ADDED_AS.flatMap(([outcome, words]) => {
      const { length } = additions.filter((addition) => addition.outcome === outcome);
      return length > 0 ? `${counted(length, 'URL')} ${words}` : [];
    });
    setText('');
    return `${parts.join('; ')}.${additions.some(({ outcome }) => outcome !== 'fetched') ? await toFetchThem() : ''}`;
  }
  return (
    <Dialog
      title="Add URLs"
      onClose={onClose}
      onSubmit={() => task.run(add)}
      action={<button class="primary">Add</button>}
    >
      <label class="field">
        One on each line. They become seeds, so their sites join the scope.
        <textarea rows={6} spellcheck={false} value={text} onInput={(event) => setText(event.currentTarget.value)} />
      </label>
      <Chooser
        label="Priority"
        value={priority}
        onChange={setPriority}
        choices={[
          ['normal', 'Normal'],
          ['soon', 'Soon'],
          ['immediate', 'Immediate'],
        ]}
      />
      {task.outcome}
    </Dialog>
  );
}

export function RemoveDialog({ view, onClose }: ActionProps): VNode {
  const [filter, setFilter] = useState({ match: view.match, queue: view.queue });
  const [block, setBlock] = useState(false);
  const [counting, setCounting] = useState<EditStep & { filter: object }>();
  const preview = counting?.filter === filter ? counting : undefined;
  const task = useTask();
  const isOpen = useIsOpen();

  async function count(show: (message: string) => void): Promise<string> {
    const sum = await countInSteps('remove', filter, show, isOpen);
    setCounting({ ...sum, filter });
    return `${counted(sum.count, 'pending URL matches', 'pending URLs match')}.`;
  }

  async function remove(show: (message: string) => void): Promise<string> {
    setCounting(undefined);
    const sum = await inSteps('remove', { ...filter, block }, (soFar) => {
      show(`Removed ${formatCount(soFar.count)} so far. Keep this page open…`);
      return true;
    });
    return `Removed ${counted(sum.count, 'pending URL')}.${block ? ' Matching URLs are refused from now on.' : ''}`;
  }

  const canRemove = preview !== undefined && (preview.count > 0 || block);
  // Enter in a field presses Count, so that pressing it twice removes nothing.
  const action = [
    <button class={canRemove ? undefined : 'primary'}>Count</button>,
    canRemove && (
      <button type="button" class="danger" onClick={() => task.run(remove)}>
        {`Remove ${formatCount(preview.count)}${block ? ' and block' : ''}`}
      </button>
    ),
  ];
  return (
    <Dialog title="Remove pending URLs" onClose={onClose} onSubmit={() => task.run(count)} action={action}>
      <Field
        label="Pattern: a regular expression, anywhere in the URL"
        value={filter.match}
        onChange={(match) => setFilter({ ...filter, match })}
      />
      <Field label="Only on this host" value={filter.queue} onChange={(queue) => setFilter({ ...filter, queue })} />
      <label>
        <input type="checkbox" checked={block} onChange={() => setBlock(!block)} /> Also block such URLs from now on
      </label>
      {task.outcome}
      <Examples step={preview} />
    </Dialog>
  );
}

export function RetryDialog({ overview, view, onClose }: ActionProps): VNode {
  const [match, setMatch] = useState(view.tab === 'problems' ? view.match : '');
  const task = useTask();
  async function retry(show: (message: string) => void): Promise<string> {
    const { count } = await inSteps('retry', { match }, (soFar) => {
      show(`Queued ${formatCount(soFar.count)} so far…`);
      return true;
    });
    return `Queued ${counted(count, 'problem page')}.${count > 0 ? await toFetchThem() : ''}`;
  }
  const action = <button class="primary">Retry</button>;
  return (
    <Dialog title="Retry problem pages" onClose={onClose} onSubmit={() => task.run(retry)} action={action}>
      <p>
        {counted(problemCount(overview), 'URL')} failed, or ended on 408, 429 or 5xx. A new record replaces the old.
      </p>
      <Field label="Only URLs that match this pattern" value={match} onChange={setMatch} />
      {task.outcome}
    </Dialog>
  );
}

export function StopDialog({ overview, onClose }: ActionProps): VNode {
  const { summary, commands } = overview;
  const task = useTask();
  const isRunning = summary.state === 'running';
  const stop = (): Promise<string> => act('stop', {}).then(() => 'Asked to stop…');
  const action = isRunning && <button class="danger">Stop the crawl</button>;
  return (
    <Dialog
      title={isRunning ? 'Stop the crawl?' : 'The crawl has stopped'}
      onClose={onClose}
      onSubmit={() => task.run(stop)}
      action={action}
    >
      <p>
        {summary.workers && isRunning && 'Every worker stops. '}Nothing is lost. To go on:{' '}
        <code>{commands.resume}</code>
      </p>
      {isRunning && task.outcome}
    </Dialog>
  );
}
