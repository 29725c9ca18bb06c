// The dashboard's page, from the top down.
import { type VNode, render } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { recordCount } from '../../store/summary.js';
import type { Overview } from '../monitor.js';
import { AddDialog, RemoveDialog, RetryDialog, StopDialog } from './actions.js';
import { Charts } from './charts.js';
import { Findings } from './findings.js';
import { Badge } from './parts.js';
import { QueuePanel } from './queue-panel.js';
import { type Connection, useOverview } from './server.js';
import { Progress } from './progress.js';
import { UrlPanel, type UrlView } from './url-panel.js';
import { WhyDialog } from './why-dialog.js';

const AT_REST_REFRESH_MS = 10_000;
const DIALOGS = { add: AddDialog, remove: RemoveDialog, retry: RetryDialog, stop: StopDialog };

function Banner({ overview, connection }: { overview: Overview; connection: Connection }): VNode | null {
  if (connection === 'live' && overview.trouble === undefined) return null;
  const closed = ['The dashboard’s process has ended. To open it again: ', <code>{overview.commands.ui}</code>];
  return (
    <p class="banner" role="alert">
      {connection === 'lost' ? closed : (overview.trouble ?? 'The job’s store has not answered for a while.')}
      <small>This page shows the job as it was last seen.</small>
    </p>
  );
}

function Job({ overview, connection }: { overview: Overview; connection: Connection }): VNode {
  const { label, summary } = overview;
  const { state } = summary;
  const [view, setView] = useState<UrlView>({ tab: 'recent', match: '', queue: '' });
  const [action, setAction] = useState<keyof typeof DIALOGS>();
  const [explained, setExplained] = useState<string>();
  useEffect(() => void (document.title = `${state} · ${label} · Dragline`), [state, label]);

  // Queues change even when no count does: all the time while a crawl runs, and at rest as their waits end.
  const moment = state === 'running' ? overview.slices.at(-1)?.at : Math.floor(Date.now() / AT_REST_REFRESH_MS);
  const version = [state, recordCount(summary), summary.pending, summary.problems, moment].join();
  const isLost = connection === 'lost';
  const ActionDialog = action && DIALOGS[action];
  const button = (name: keyof typeof DIALOGS, text: string, isPossible = true): VNode => (
    <button disabled={isLost || !isPossible} onClick={() => setAction(name)}>
      {text}
    </button>
  );
  function browse(queue: string): void {
    setView({ tab: 'frontier', match: '', queue });
    document.getElementById('urls')!.focus();
  }
  return (
    <>
      <header class="top">
        <img src="icon.svg" alt="Dragline" width={28} height={28} />
        <h1>{label}</h1>
        <Badge tone={isLost && state === 'running' ? 'empty' : state}>
          {isLost && state === 'running' ? 'unknown' : state}
        </Badge>
        <div class="actions">
          {button('add', 'Add URLs')}
          {button('remove', 'Remove or block')}
          {button('retry', 'Retry problems', summary.problems > 0)}
          {button('stop', 'Stop', state === 'running')}
        </div>
      </header>
      <main>
        <Banner overview={overview} connection={connection} />
        <Progress overview={overview} />
        <Charts overview={overview} />
        <div class="lists">
          <QueuePanel overview={overview} version={version} onBrowse={browse} />
          <UrlPanel overview={overview} version={version} view={view} onView={setView} onExplain={setExplained} />
        </div>
        <Findings overview={overview} canAct={!isLost} />
      </main>
      {ActionDialog && <ActionDialog overview={overview} view={view} onClose={() => setAction(undefined)} />}
      {explained && <WhyDialog url={explained} onClose={() => setExplained(undefined)} />}
    </>
  );
}

function App(): VNode {
  const { overview, connection } = useOverview();
  if (overview) return <Job overview={overview} connection={connection} />;
  return <p class="empty">{connection === 'lost' ? 'The dashboard’s process has ended.' : 'Opening the job…'}</p>;
}

render(<App />, document.getElementById('app')!);
