// Format 1 kept only the key of a URL that it had blocked, and the key of a long URL ends in a digest. Such a URL is lost
// until a link spells it again. It is never queued: the page that led to it is read again instead.
import { targetOf } from '../../policy/candidate.js';
import { blockFor } from '../rules/blocks.js';
import { requeueUrls } from '../rules/edits.js';
import { move } from '../rules/move.js';
import type { Block, SavedJob } from '../store.js';
import type { Database } from './database.js';
import { SAVED, readVia } from './tables.js';
import { type UrlRow, candidateOf, isLost } from './url-row.js';
import type { EmbeddedUrlTable } from './url-table.js';

/** Lets the next link queue each of these URLs. Returns how many pages were queued to bring that link. */
export function findAgain(db: Database, table: EmbeddedUrlTable, lost: UrlRow[]): number {
  const { ignoreParam = [] } = db.getJson<SavedJob>(SAVED)!.options as { ignoreParam?: string[] };
  for (const row of lost) move(table, row, 'outside', { ...candidateOf(row), role: 'outside' });
  const pages = lost.flatMap(({ via }) => readVia(db, via) ?? []).map((url) => targetOf(url, ignoreParam));
  return requeueUrls(table, pages, { all: true }).length;
}

/** The lost URLs that only a lifted block kept out. Its pattern may have matched the part that is lost. */
export const lostBehind = (lifted: Block, table: EmbeddedUrlTable, deleted: UrlRow[]): UrlRow[] =>
  deleted.filter(
    (row) => isLost(row) && (lifted.queue ?? row.queue) === row.queue && !blockFor(table.blocks, candidateOf(row)),
  );
