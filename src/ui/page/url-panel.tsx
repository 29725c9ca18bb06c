// The job's URLs: the latest pages, the problems and the frontier. Each URL opens its `why`.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { formatBytes, formatCount, formatDuration } from '../../base/units.js';
import type { Overview } from '../monitor.js';
import { kindOf } from '../timeline.js';
import type { PageRow } from '../../job/queues/steps.js';
import { useListing } from './listing.js';
import { Badge, Chooser, SearchBox, Table, formatTime } from './parts.js';

const ROWS = 12;

export interface UrlView {
  tab: 'recent' | 'problems' | 'frontier';
  match: string;
  queue: string;
}

interface ListProps {
  view: UrlView;
  version: string;
  onExplain: (url: string) => void;
}

const UrlButton = ({ url, onExplain }: { url: string } & Pick<ListProps, 'onExplain'>): VNode => (
  <button class="link" title={url} onClick={() => onExplain(url)}>
    {url}
  </button>
);

function TitleOrCause({
  row: { error, redirect, title, contentType, attempts, matches = {} },
}: {
  row: PageRow;
}): VNode {
  const text =
    error?.message ?? (redirect ? `→ ${redirect}` : title || (attempts > 1 ? `after ${attempts} tries` : contentType));
  const found = Object.values(matches).reduce((sum, count) => sum + count, 0);
  return (
    <span title={text}>
      {found > 0 && <Badge tone="accent">{`${formatCount(found)} found`}</Badge>} <bdi>{text}</bdi>
    </span>
  );
}

function PageList({ name, view, version, onExplain }: ListProps & { name: 'recent' | 'problems' }): VNode {
  const match = name === 'problems' ? view.match : '';
  const noProblems = match ? 'No problem page matches.' : 'No page has failed, or ended on 408, 429 or 5xx.';
  return (
    <Table
      listing={useListing(name, { match }, ROWS, version)}
      empty={name === 'recent' ? 'No page has been visited yet.' : noProblems}
      columns={[
        ['Status', 'short'],
        ['URL', 'wide widest'],
        ['Title or cause', 'wide muted'],
        ['Size', 'number small minor'],
        ['Took', 'number small minor'],
        ['At', 'number time minor'],
      ]}
      keyOf={({ url, fetchedAt }) => `${fetchedAt} ${url}`}
      cells={(row) => [
        <Badge tone={kindOf(row)}>{row.outcome === 'fetched' ? row.status : row.outcome}</Badge>,
        <UrlButton url={row.url} onExplain={onExplain} />,
        <TitleOrCause row={row} />,
        row.bytes === undefined ? '–' : formatBytes(row.bytes),
        formatDuration(row.durationMs),
        formatTime(row.fetchedAt),
      ]}
    />
  );
}

function FrontierList({ view: { match, queue }, version, onExplain }: ListProps): VNode {
  return (
    <Table
      listing={useListing('frontier', { match, queue }, ROWS, version)}
      empty={match || queue ? 'No pending URL matches.' : 'Nothing is pending.'}
      columns={[
        ['URL', 'wide'],
        ['Priority', 'short'],
        ['Depth', 'number'],
        ['Cost', 'number minor'],
      ]}
      keyOf={({ cursor }) => cursor}
      cells={({ url, priority, depth, cost }) => [<UrlButton url={url} onExplain={onExplain} />, priority, depth, cost]}
    />
  );
}

function WhyBox({ onExplain }: Pick<ListProps, 'onExplain'>): VNode {
  const [url, setUrl] = useState('');
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        if (url.trim() !== '') onExplain(url);
      }}
    >
      <SearchBox label="Explain any URL" value={url} onChange={setUrl} />
    </form>
  );
}

export function UrlPanel(props: ListProps & { overview: Overview; onView: (view: UrlView) => void }): VNode {
  const { view, overview, onView, onExplain } = props;
  const { tab } = view;
  const change = (part: Partial<UrlView>): void => onView({ ...view, ...part });
  return (
    <section class="card urls" id="urls" aria-label="URLs" tabIndex={-1}>
      <header>
        <h2>URLs</h2>
        <Chooser<UrlView['tab']>
          label="Which URLs"
          value={tab}
          onChange={(chosen) => change({ tab: chosen })}
          choices={[
            ['recent', 'Recent'],
            ['problems', `Problems ${formatCount(overview.summary.problems)}`],
            ['frontier', `Frontier ${formatCount(overview.summary.pending)}`],
          ]}
        />
        {tab === 'frontier' && <SearchBox label="Host" value={view.queue} onChange={(queue) => change({ queue })} />}
        {tab === 'recent' ? (
          <WhyBox onExplain={onExplain} />
        ) : (
          <SearchBox label="Filter by pattern" value={view.match} onChange={(match) => change({ match })} />
        )}
      </header>
      {tab === 'frontier' ? <FrontierList {...props} /> : <PageList key={tab} name={tab} {...props} />}
    </section>
  );
}
