// The dashboard's page, from the top down.
import { type VNode, render } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { recordCount } from '../../store/summary.js';
import type { Overview } from '../monitor.js';
import { AddDialog, RemoveDialog, RetryDialog, StopDialog } from './actions.js';
import { AsidePanel, QueueDialog } from './aside-panel.js';
import { Charts } from './charts.js';
import { Findings } from './findings.js';
import { ChangeFigures, GapList } from './gaps.js';
import { Badge } from './parts.js';
import { QueuePanel } from './queue-panel.js';
import { type Connection, useOverview } from './server.js';
import { Progress } from './progress.js';
import { UrlPanel } from './url-panel.js';
import { type UrlView, asideCount, problemCount, viewOf } from './view.js';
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
  const isLost = connection === 'lost';
  const state = isLost && summary.state === 'running' ? 'unknown' : summary.state;
  const [view, setView] = useState(viewOf('recent'));
  const [action, setAction] = useState<keyof typeof DIALOGS>();
  const [explained, setExplained] = useState<string>();
  const [queued, setQueued] = useState<UrlView>();
  // A hidden tab draws no frames, for which an ordinary effect would wait.
  useLayoutEffect(() => void (document.title = `${state} · ${label} · Dragline`), [state, label]);

  // Queues change even when no count does: all the time while a crawl runs, and at rest as their waits end.
  const moment = state === 'running' ? overview.slices.at(-1)?.at : Math.floor(Date.now() / AT_REST_REFRESH_MS);
  const version = [state, recordCount(summary), summary.pending, summary.problems, moment].join();
  const aside = asideCount(overview);
  const onQueue = isLost ? undefined : setQueued;
  const ActionDialog = action && DIALOGS[action];
  const button = (name: keyof typeof DIALOGS, text: string, isPossible = true): VNode => (
    <button disabled={isLost || !isPossible} onClick={() => setAction(name)}>
      {text}
    </button>
  );
  function open(opened: UrlView): void {
    setView(opened);
    const panel = document.getElementById('urls')!;
    panel.focus({ preventScroll: true });
    panel.scrollIntoView();
  }
  return (
    <>
      <header class="top">
        <img src="icon.svg" alt="Dragline" width={28} height={28} />
        <h1>{label}</h1>
        <Badge tone={state}>{state}</Badge>
        <div class="actions">
          {button('add', 'Add URLs')}
          {button('remove', 'Remove or block')}
          {button('retry', 'Retry problems', problemCount(overview) > 0)}
          {button('stop', 'Stop', state === 'running')}
        </div>
      </header>
      <main>
        <Banner overview={overview} connection={connection} />
        <Progress overview={overview} isUnknown={state === 'unknown'} onOpen={open} />
        <ChangeFigures overview={overview} onOpen={open} />
        <GapList overview={overview} onOpen={open} />
        <Charts overview={overview} />
        <div class="lists">
          <QueuePanel
            overview={overview}
            version={version}
            onBrowse={(queue) => open({ ...viewOf('frontier'), queue })}
          />
          {aside > 0 && <AsidePanel total={aside} isRunning={state === 'running'} onOpen={open} onQueue={onQueue} />}
          <UrlPanel
            overview={overview}
            version={version}
            view={view}
            onView={setView}
            onExplain={setExplained}
            onQueue={onQueue}
          />
        </div>
        <Findings overview={overview} canAct={!isLost} onOpen={open} />
      </main>
      {ActionDialog && <ActionDialog overview={overview} view={view} onClose={() => setAction(undefined)} />}
      {queued && <QueueDialog view={queued} onClose={() => setQueued(undefined)} />}
      {explained && <WhyDialog url={explained} onClose={() => setExplained(undefined)} />}
    </>
  );
}

function App(): VNode {
  const { overview, connection } = useOverview();
  if (overview) return <Job key={overview.shownAt} overview={overview} connection={connection} />;
  return <p class="empty">{connection === 'lost' ? 'The dashboard’s process has ended.' : 'Opening the job…'}</p>;
}

render(<App />, document.getElementById('app')!);
