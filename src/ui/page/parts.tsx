// The pieces that several panels use. What a crawled page wrote is only ever a text node or an attribute's value.
import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { formatCount } from '../../base/units.js';
import type { Paged } from './listing.js';

export const Badge = ({ tone, children }: { tone: string; children: ComponentChildren }): VNode => (
  <span class={`badge tone-${tone}`}>{children}</span>
);

interface CountProps {
  count: number;
  /** What is counted. */
  label: string;
  onClick: () => void;
}

/** A count that opens the list of what it counts. */
export const Count = ({ count, label, onClick }: CountProps): VNode => (
  <button class="count" aria-label={`List ${label}: ${formatCount(count)}`} onClick={onClick}>
    {formatCount(count)}
  </button>
);

export const OutsideLink = ({ url }: { url: string }): VNode =>
  /^https?:\/\//.test(url) ? (
    <a href={url} target="_blank" rel="noopener noreferrer">
      {url}
    </a>
  ) : (
    <span>{url}</span>
  );

export const formatRate = (rate: number): string => (rate < 10 ? String(Number(rate.toFixed(1))) : formatCount(rate));

/** The time of day, with the date unless that is today's. */
export function formatTime(at: number | string): string {
  const date = new Date(at);
  const time = date.toTimeString().slice(0, 8);
  if (date.toDateString() === new Date().toDateString()) return time;
  return `${date.toLocaleDateString(undefined, { month: 'short', day: 'numeric' })} ${time.slice(0, 5)}`;
}

interface FieldProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
}

export const SearchBox = ({ label, value, onChange }: FieldProps): VNode => (
  <input
    type="search"
    aria-label={label}
    placeholder={label}
    spellcheck={false}
    value={value}
    onInput={({ currentTarget }) => onChange(currentTarget.value)}
  />
);

interface ChooserProps<Value> {
  label: string;
  choices: [value: Value, text: string][];
  value: Value;
  onChange: (value: Value) => void;
}

/** Radio buttons, so the arrow keys move between them. */
export const Chooser = <Value extends string>({ label, choices, value, onChange }: ChooserProps<Value>): VNode => (
  <div class="choice" role="radiogroup" aria-label={label}>
    {choices.map(([choice, text]) => (
      <label key={choice}>
        <input type="radio" name={label} checked={choice === value} onChange={() => onChange(choice)} />
        {text}
      </label>
    ))}
  </div>
);

interface TableProps<Row> {
  listing: Paged<Row>;
  /** Each column's heading, and the class of its cells. */
  columns: [heading: string, className: string][];
  keyOf: (row: Row) => string;
  cells: (row: Row) => ComponentChildren[];
  empty: string;
}

export function Table<Row>({ listing, columns, keyOf, cells, empty }: TableProps<Row>): VNode {
  const { rows, next, scanned, isSearching, isFull, error, notice, page } = listing;
  const isCutShort = next !== undefined && !isFull;
  const note = isCutShort ? `${isSearching ? 'Searching' : 'Searched'} ${formatCount(scanned)}` : `Page ${page}`;
  const isEnd = !isSearching && !isCutShort;
  return (
    <div class="listing" ref={listing.container}>
      <table>
        <thead>
          <tr>
            {columns.map(([heading, className]) => (
              <th class={className}>{heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {cells(row).map((cell, n) => (
                <td class={columns[n]![1]} data-heading={columns[n]![0]}>
                  {cell}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length === 0 && (
        <p class={error ? 'empty error' : 'empty'} role="status">
          {error ?? notice ?? (isEnd ? (page > 1 ? 'There are no more.' : empty) : 'None so far.')}
        </p>
      )}
      {(page > 1 || next !== undefined) && (
        <div class="pager">
          <span>{note}</span>
          <button aria-disabled={page === 1} onClick={() => page > 1 && listing.turn(-1)}>
            Previous
          </button>
          <button aria-disabled={!next || isSearching} onClick={() => next && !isSearching && listing.turn(1)}>
            {isCutShort && !isSearching ? 'Search on' : 'Next'}
          </button>
        </div>
      )}
    </div>
  );
}

interface DialogProps {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
  /** Beside Close. */
  action?: ComponentChildren;
  onSubmit?: () => void;
}

/** The browser's own modal dialog, which keeps the focus, closes on Escape and gives the focus back. */
export function Dialog({ title, onClose, children, action, onSubmit }: DialogProps): VNode {
  const dialog = useRef<HTMLDialogElement | null>(null);
  useEffect(() => dialog.current!.showModal(), []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          onSubmit?.();
        }}
      >
        <h2>{title}</h2>
        {children}
        <footer>
          <button type="button" onClick={() => dialog.current!.close()}>
            Close
          </button>
          {action}
        </footer>
      </form>
    </dialog>
  );
}
