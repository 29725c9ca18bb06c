// The lists in the panel of URLs. Each URL opens its `why`.
import type { ComponentChildren, VNode } from 'preact';
import { counted, formatBytes, formatCount, formatDuration } from '../../base/units.js';
import type { ChangeRow } from '../../job/listings/change-list.js';
import type { PageRow, ShownRow } from '../../job/listings/pages.js';
import type { Overview } from '../monitor.js';
import { countsOf, kindOf } from '../timeline.js';
import { useListing } from './listing.js';
import { Badge, OutsideLink, Table, formatTime } from './parts.js';
import { type Tab, type UrlView, problemCount } from './view.js';

const ROWS = 12;

export interface ListProps {
  overview: Overview;
  view: UrlView;
  version: string;
  onExplain: (url: string) => void;
}

const filterOf = ({ match, only }: UrlView): Record<string, string> => ({ match, ...only?.filter });

const UrlButton = ({ url, onExplain }: { url: string } & Pick<ListProps, 'onExplain'>): VNode => (
  <button class="link" title={url} onClick={() => onExplain(url)}>
    {url}
  </button>
);

function TitleOrCause({ row, found }: { row: PageRow; found: string | undefined }): VNode {
  const { error, unread, redirect, title, contentType, attempts, matches = {}, rowCount, isQueued } = row;
  const text =
    error?.message ??
    unread ??
    (redirect ? `→ ${redirect}` : title || (attempts > 1 ? `after ${attempts} tries` : contentType));
  const count = found === undefined ? Object.values(matches).reduce((sum, each) => sum + each, 0) : matches[found]!;
  return (
    <span title={text}>
      {isQueued && <Badge tone="waiting">queued again</Badge>}{' '}
      {count > 0 && <Badge tone="accent">{`${formatCount(count)} found`}</Badge>}{' '}
      {rowCount > 0 && <Badge tone="accent">{counted(rowCount, 'row')}</Badge>} <bdi>{text}</bdi>
    </span>
  );
}

function noProblems(overview: Overview): string {
  const { summary } = overview;
  if (problemCount(overview) > 0) return 'No problem page matches.';
  return summary.failed || countsOf(summary)['5xx'] || summary.statuses[408] || summary.statuses[429]
    ? 'Every problem page is queued again. Its old answer is counted until it has been fetched.'
    : 'No page has failed, or ended on 408, 429 or 5xx.';
}

function PageList({ overview, view, version, onExplain }: ListProps): VNode {
  const name = view.tab as 'recent' | 'pages' | 'problems';
  const noPages = view.match || view.only ? 'No page is like that.' : 'No page has been visited yet.';
  return (
    <Table
      listing={useListing(name, filterOf(view), ROWS, version)}
      empty={name === 'problems' ? noProblems(overview) : noPages}
      columns={[
        ['Status', 'short'],
        ['URL', 'wide widest'],
        ['Title or cause', 'wide muted'],
        ['Size', 'number small minor'],
        ['Took', 'number small minor'],
        ['At', 'number time minor'],
      ]}
      keyOf={(row) => (row.outcome === 'sitemap' ? row.url : `${row.fetchedAt} ${row.url} ${row.requestBody}`)}
      cells={(row) =>
        row.outcome === 'sitemap'
          ? [
              <Badge tone="failed">sitemap</Badge>,
              <OutsideLink url={row.url} />,
              'It could not be read.',
              '–',
              '–',
              '–',
            ]
          : [
              <Badge tone={kindOf(row)}>{row.outcome === 'fetched' ? row.status : row.outcome}</Badge>,
              <UrlButton url={row.url} onExplain={onExplain} />,
              <TitleOrCause row={row} found={view.only?.filter.found} />,
              row.bytes === undefined ? '–' : formatBytes(row.bytes),
              formatDuration(row.durationMs),
              formatTime(row.fetchedAt),
            ]
      }
    />
  );
}

function FrontierList({ view, version, onExplain }: ListProps): VNode {
  const { tab, match, queue, only } = view;
  const isAside = tab === 'aside';
  const none = isAside ? 'Nothing is set aside.' : 'Nothing is pending.';
  return (
    <Table
      listing={useListing(isAside ? 'aside' : 'frontier', { queue, ...filterOf(view) }, ROWS, version)}
      empty={match || queue || only ? `No ${isAside ? 'URL that is set aside' : 'pending URL'} matches.` : none}
      columns={[
        ['URL', 'wide'],
        [isAside ? 'Reason' : 'Priority', 'short'],
        ['Depth', 'number'],
        ['Cost', 'number minor'],
      ]}
      keyOf={({ cursor }) => cursor}
      cells={({ url, reason, priority, depth, cost }) => [
        <UrlButton url={url} onExplain={onExplain} />,
        reason ?? priority,
        depth,
        cost,
      ]}
    />
  );
}

function wordsOf({ passages, morePassages = 0, remark }: ChangeRow): ComponentChildren {
  if (!passages) return remark;
  if (passages.length === 0) return 'The body differs.';
  const lines = passages.map(({ part, pieces }) => (
    <p>
      {part !== 'content' && `${part}: `}
      {pieces.map(({ kind, text }) =>
        kind === 'same' ? text : kind === 'added' ? <ins>{text}</ins> : <del>{text}</del>,
      )}
    </p>
  ));
  return [lines, morePassages > 0 && `and ${counted(morePassages, 'more passage')}`];
}

function ChangeList({ overview, view, onExplain }: ListProps): VNode {
  const counts = overview.changes?.counts;
  const isKnown = counts && !counts.isCounting;
  return (
    <Table
      listing={useListing('changes', filterOf(view), ROWS, JSON.stringify([counts, overview.inherited]))}
      empty={
        isKnown
          ? (counts.unknown ?? (view.match || view.only ? 'No page is like that.' : 'No page has changed.'))
          : 'The changes are not known yet.'
      }
      columns={[
        ['Change', 'short'],
        ['URL', 'wide widest'],
        ['What', 'wide words'],
      ]}
      keyOf={({ url, requestBody }) => `${url} ${requestBody}`}
      cells={(row) => [
        <Badge tone={row.change}>{row.change}</Badge>,
        <UrlButton url={row.url} onExplain={onExplain} />,
        wordsOf(row),
      ]}
    />
  );
}

export const columnsOf = (rows: ShownRow[]): string[] => [
  ...new Set(rows.flatMap(({ cells }) => cells.map(([column]) => column))),
];

export const cellsOf = ({ cells }: ShownRow, columns: string[]): VNode[] =>
  columns.map((column) => {
    const text = cells.find(([name]) => name === column)?.[1];
    return <bdi title={text}>{text}</bdi>;
  });

function RowList({ view, version, onExplain }: ListProps): VNode {
  const listing = useListing('rows', filterOf(view), ROWS, version);
  const columns = columnsOf(listing.rows);
  return (
    <div class="rows">
      <Table
        listing={listing}
        empty={view.match ? 'No page that matches has rows.' : 'No page has given a row.'}
        columns={[...columns, 'Page'].map((column) => [column, 'value'])}
        keyOf={(row) => String(listing.rows.indexOf(row))}
        cells={(row) => [...cellsOf(row, columns), <UrlButton url={row.pageUrl} onExplain={onExplain} />]}
      />
    </div>
  );
}

export const LISTS: Record<Tab, (props: ListProps) => VNode> = {
  recent: PageList,
  pages: PageList,
  problems: PageList,
  frontier: FrontierList,
  aside: FrontierList,
  changes: ChangeList,
  rows: RowList,
};
