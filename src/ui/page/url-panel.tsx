// The job's URLs: which list is shown, and how it is filtered.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { formatCount } from '../../base/units.js';
import type { Overview } from '../monitor.js';
import { Chooser, SearchBox } from './parts.js';
import { LISTS, type ListProps } from './url-lists.js';
import { type OnOpen, type Tab, type UrlView, asideCount, problemCount } from './view.js';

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

function tabsOf(overview: Overview, chosen: Tab): [Tab, string][] {
  const tabs: [tab: Tab, text: string, isShown: boolean][] = [
    ['recent', 'Recent', true],
    ['pages', 'Visited', true],
    ['problems', `Problems ${formatCount(problemCount(overview))}`, true],
    ['frontier', `Frontier ${formatCount(overview.summary.pending)}`, true],
    ['aside', 'Set aside', asideCount(overview) > 0],
    ['changes', 'Changes', overview.changes !== undefined],
    ['rows', 'Rows', overview.hasRows],
  ];
  return tabs.filter(([tab, , isShown]) => isShown || tab === chosen).map(([tab, text]) => [tab, text]);
}

interface Props extends ListProps {
  onView: OnOpen;
  /** Absent if the job cannot be edited. */
  onQueue: OnOpen | undefined;
}

export function UrlPanel({ onView, onQueue, ...props }: Props): VNode {
  const { view, overview, onExplain } = props;
  const { tab, only } = view;
  const change = (part: Partial<UrlView>): void => onView({ ...view, ...part });
  const List = LISTS[tab];
  return (
    <section class="card urls" id="urls" aria-label="URLs" tabIndex={-1}>
      <header>
        <h2>URLs</h2>
        <Chooser<Tab>
          label="Which URLs"
          value={tab}
          onChange={(chosen) =>
            change({
              tab: chosen,
              only: undefined,
              ...(tab === 'frontier' && { queue: '' }),
              ...(chosen === 'recent' && { match: '' }),
            })
          }
          choices={tabsOf(overview, tab)}
        />
        <WhyBox onExplain={onExplain} />
      </header>
      {tab !== 'recent' && (
        <header class="filters">
          <SearchBox label="Filter by pattern" value={view.match} onChange={(match) => change({ match })} />
          {tab === 'frontier' && <SearchBox label="Host" value={view.queue} onChange={(queue) => change({ queue })} />}
          {only && (
            <button class="chip" title="Show all" onClick={() => change({ only: undefined })}>
              Only {only.label} <span aria-hidden="true">×</span>
            </button>
          )}
          {tab === 'aside' && only && (
            <button disabled={!onQueue} onClick={() => onQueue?.(view)}>
              Queue these
            </button>
          )}
        </header>
      )}
      <List key={`${tab} ${only?.label}`} {...props} />
    </section>
  );
}
