// Which URLs the panel of URLs shows. Every count on the page opens one of these views.
import type { Overview } from '../monitor.js';

export type Tab = 'recent' | 'pages' | 'problems' | 'frontier' | 'aside' | 'changes' | 'rows';

export interface UrlView {
  tab: Tab;
  match: string;
  queue: string;
  /** The count that was opened: what to call it, and the fields that ask the server for its pages. */
  only?: { label: string; filter: Record<string, string> };
}

export type OnOpen = (view: UrlView) => void;

export const viewOf = (tab: Tab, label?: string, filter: Record<string, string> = {}): UrlView => ({
  tab,
  match: '',
  queue: '',
  only: label === undefined ? undefined : { label, filter },
});

export const answerView = (answer: string): UrlView => viewOf('pages', answer, { answer });

const ASIDE_GAPS = new Set(['endless', 'nofollow', 'unsafe']);

export function gapView(kind: Overview['gaps'][number]['kind']): UrlView | undefined {
  if (kind === 'selector') return undefined;
  if (kind === 'pending') return viewOf('frontier');
  if (kind === 'problems') return viewOf('problems');
  if (kind === 'undecided') return viewOf('changes', kind, { change: kind });
  return ASIDE_GAPS.has(kind) ? viewOf('aside', kind, { reason: kind }) : viewOf('pages', kind, { gap: kind });
}

export const asideCount = ({ gaps }: Overview): number =>
  gaps.reduce((sum, { kind, count }) => sum + (ASIDE_GAPS.has(kind) ? count : 0), 0);

/** All that *Retry problems* would queue. */
export const problemCount = ({ summary }: Overview): number => summary.problems + (summary.skipped.sitemap ?? 0);
