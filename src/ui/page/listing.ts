// A list that is filtered, paged and kept fresh. The server scans a little for each request, so filling one page may
// take many; the longer that takes, the less often it is done again.
import { useEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../base/errors.js';
import type { ScanStep } from '../../job/queues/scan.js';
import type { ListedRows } from '../listed-rows.js';
import { ServerGone, edits, lastList, read } from './server.js';

const TYPING_MS = 150;
/** After this a search stops where it is, and offers to go on. */
const SEARCH_MS = 8000;
/**
 * The wait before a refresh, for each request that the list took. So refreshing takes a small, fixed share of the
 * server's time.
 */
const REFRESH_MS = 2000;

export interface Paged<Row> extends ScanStep<Row> {
  isSearching: boolean;
  isFull: boolean;
  error?: string;
  /** Why the list cannot be shown, where that is no fault. */
  notice?: string;
  page: number;
  turn(by: 1 | -1): void;
  /** Rows stay as they are while the pointer or the focus is on them. */
  container: { current: HTMLDivElement | null };
}

/** `version` changes whenever the job does. */
export function useListing<Name extends keyof ListedRows>(
  name: Name,
  filter: Record<string, string>,
  limit: number,
  version: string,
): Paged<ListedRows[Name]> {
  type Found = ScanStep<ListedRows[Name]> & { isSearching: boolean; error?: string; notice?: string };
  const key = JSON.stringify(filter);
  const [paging, setPaging] = useState({ key, cursors: [] as string[] });
  const cursors = paging.key === key ? paging.cursors : [];
  const [found, setFound] = useState<Found>({ rows: [], scanned: 0, isSearching: true });
  const container = useRef<HTMLDivElement | null>(null);
  const latestVersion = useRef(version);
  latestVersion.current = version;

  useEffect(() => {
    let reading = new AbortController();
    let readVersion: string | undefined;
    let timer = window.setTimeout(() => void fill(true), TYPING_MS);

    async function fill(showsProgress: boolean): Promise<void> {
      clearTimeout(timer);
      reading.abort();
      reading = new AbortController();
      const { signal } = reading;
      const last = cursors.length === 0 ? lastList(name, filter) : undefined;
      if (last) return setFound({ rows: last.rows.slice(0, limit), scanned: last.scanned, isSearching: false });
      const startedAt = performance.now();
      const all: Found = { rows: [], scanned: 0, next: cursors.at(-1), isSearching: true };
      readVersion = latestVersion.current;
      let requests = 0;
      try {
        while (all.isSearching) {
          requests++;
          const query = { ...filter, after: all.next ?? '', limit: String(limit - all.rows.length) };
          const { rows, scanned, next } = (await read(name, query, signal)) as ScanStep<ListedRows[Name]>;
          Object.assign(all, { rows: [...all.rows, ...rows], scanned: all.scanned + scanned, next });
          all.isSearching = next !== undefined && all.rows.length < limit && performance.now() - startedAt < SEARCH_MS;
          if (!signal.aborted && (showsProgress || !all.isSearching)) setFound({ ...all });
        }
      } catch (error) {
        const cause = error instanceof ServerGone ? { notice: error.message } : { error: messageOf(error) };
        const failed = { rows: [], scanned: 0, isSearching: false, ...cause };
        if (showsProgress && !signal.aborted) setFound(failed);
        readVersion = undefined;
      }
      if (signal.aborted) return;
      timer = window.setTimeout(refresh, REFRESH_MS * requests);
    }

    function refresh(): void {
      const isHeld = document.hidden || container.current?.querySelector('tbody:hover, tbody :focus-visible');
      if (isHeld || readVersion === latestVersion.current) timer = window.setTimeout(refresh, TYPING_MS);
      else void fill(false);
    }

    const onEdit = (): void => void fill(false);
    edits.addEventListener('edit', onEdit);
    return () => {
      reading.abort();
      clearTimeout(timer);
      edits.removeEventListener('edit', onEdit);
    };
  }, [key, cursors.at(-1)]);

  return {
    ...found,
    isFull: found.rows.length === limit,
    page: cursors.length + 1,
    turn: (by) => setPaging({ key, cursors: by === 1 ? [...cursors, found.next!] : cursors.slice(0, -1) }),
    container,
  };
}
