// The page's requests. Only types come from the server's modules.
import { useEffect, useState } from 'preact/hooks';
import type { Addition } from '../../job/queues/frontier.js';
import type { ScanStep } from '../../job/queues/scan.js';
import type { EditStep, ShownExplanation } from '../../job/queues/steps.js';
import type { ListedRows } from '../listed-rows.js';
import type { Overview } from '../monitor.js';

type Reads = { [Name in keyof ListedRows]: ScanStep<ListedRows[Name]> } & {
  why: ShownExplanation;
  resume: { command?: string };
};

interface Actions {
  add: Addition[];
  'add-aside': EditStep;
  remove: EditStep;
  unblock: { queued: number };
  retry: EditStep;
  'retry-page': EditStep;
  stop: object;
}

/** Overviews come every second. */
const SILENCE_MS = 6000;

/** Tells the lists to read again. */
export const edits = new EventTarget();

/** The dashboard's process has ended, which is no fault. */
export class ServerGone extends Error {}

let lastOverview: Overview | undefined;

/** The start of an unfiltered list, if the server sent that before it closed. */
export function lastList<Name extends keyof ListedRows>(
  name: Name,
  { filter, ...search }: Record<string, string>,
): ScanStep<ListedRows[Name]> | undefined {
  const lists = lastOverview?.lastLists;
  if (!lists || Object.values(search).some((value) => value !== '')) return undefined;
  return (name === 'queues' ? lists.queues[filter!] : lists[name]) as ScanStep<ListedRows[Name]> | undefined;
}

async function ask<Answer>(path: string, init: RequestInit): Promise<Answer> {
  const response = await fetch(`api/${path}`, init).catch(() => {
    throw new ServerGone(`The dashboard has closed. To see this, open it again: ${lastOverview?.commands.ui}`);
  });
  const body: unknown = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  if (response.ok) return body as Answer;
  throw new Error((body as { error: string }).error);
}

export const read = <Name extends keyof Reads>(
  name: Name,
  query: Record<string, string>,
  signal?: AbortSignal,
): Promise<Reads[Name]> => ask(`${name}?${new URLSearchParams(query)}`, { signal });

export const act = <Name extends keyof Actions>(name: Name, body: object): Promise<Actions[Name]> =>
  ask(name, { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) });

export type Connection = 'live' | 'silent' | 'lost';

/** A hidden tab asks only for changes of state, so that it costs the crawl no time and still hears how that ended. */
export function useOverview(): { overview: Overview | undefined; connection: Connection } {
  const [overview, setOverview] = useState<Overview>();
  const [connection, setConnection] = useState<Connection>('live');
  useEffect(() => {
    let events: EventSource | undefined;
    let watchdog: number | undefined;
    const connect = (): void => {
      events?.close();
      clearTimeout(watchdog);
      const { hidden } = document;
      events = new EventSource(hidden ? 'api/events?hidden' : 'api/events');
      events.onmessage = ({ data }: MessageEvent<string>) => {
        lastOverview = JSON.parse(data) as Overview;
        setOverview(lastOverview);
        if (lastOverview.lastLists) edits.dispatchEvent(new Event('edit'));
        setConnection('live');
        clearTimeout(watchdog);
        if (!hidden) watchdog = window.setTimeout(() => setConnection('silent'), SILENCE_MS);
      };
      events.onerror = () => {
        clearTimeout(watchdog);
        // The server turns away a hidden tab if it has too many.
        if (!hidden || events!.readyState !== EventSource.CLOSED) setConnection('lost');
      };
    };
    connect();
    document.addEventListener('visibilitychange', connect);
  }, []);
  return { overview, connection };
}
