// Changing URLs in three steps: read, decide, write. Reading takes no locks, so links to known URLs, which are most
// links, hold up no other worker. That is safe because commits only ever lower a URL's depth and raise its role and its
// standing, so a link that added nothing to the row as it was read adds nothing to it now.
//
// If another commit has changed a row in between, the write only locks it. The row is then read again, the change set
// is made again, and the difference is written. A page's edges change only together with its row, so the same check
// catches a shorter path to a page whose links another worker is committing.
import { ChangeSet } from './change-set.js';
import type { Sql } from './connection.js';
import { allowIdleFor } from './database.js';
import { writeEdges } from './edges.js';
import type { JobRow } from './job-row.js';
import { writeAwaiting } from './seed-rules.js';
import { ROWS_A_STATEMENT, Snapshot } from './snapshot.js';
import { type SqlUrlRow, writeUrls } from './url-rows.js';

/** A generous guess at how long the rules take over one URL, during which the transaction is idle. */
const THINKING_MS_A_URL = 0.2;

/** The change cannot be made side by side with others. The caller starts again, with the job's lock to itself. */
export class NeedsJobAlone extends Error {}

export interface UrlChange<Value> {
  /** What `decide` is sure to ask for, so that it can be read at once. */
  wanted: { keys: Iterable<string>; seedRules?: Iterable<string>; newSeedRules?: readonly string[] };
  /** May run several times. It always has the rows that are `wanted`. */
  decide(changes: ChangeSet): Value;
  /** An unused id for each record that will be added. */
  recordIds?: readonly number[];
  /** Other commits may be running. */
  isShared?: boolean;
}

/** The rows that this transaction has yet to write as they are now. */
function unwritten(changed: Set<SqlUrlRow>, written: Map<string, SqlUrlRow>): SqlUrlRow[] {
  return [...changed].filter((row) => {
    const earlier = written.get(row.key);
    if (!earlier) return true;
    row.version = earlier.version;
    if (JSON.stringify(row) === JSON.stringify(earlier)) return false;
    row.version++;
    return true;
  });
}

/** Rows are locked in key order by one statement, so a later pass may neither lock more of them nor undo a write. */
function assertNoNewLocks(changed: Set<SqlUrlRow>, written: Map<string, SqlUrlRow>, locked: Set<string>): void {
  let rewritten = 0;
  for (const { key } of changed) {
    if (!locked.has(key)) throw new NeedsJobAlone();
    if (written.has(key)) rewritten++;
  }
  if (rewritten < written.size) throw new NeedsJobAlone();
}

/** The caller writes the rest of the change set: the queues, the records, the seeds and the new seed rules. */
export async function changeUrls<Value>(
  sql: Sql,
  job: JobRow,
  change: UrlChange<Value>,
): Promise<{ changes: ChangeSet; value: Value }> {
  const { wanted, recordIds = [], isShared = false } = change;
  const snapshot = new Snapshot(sql, job.id);
  snapshot.urls.want(wanted.keys);
  snapshot.seedRules.want([...(wanted.seedRules ?? []), ...(wanted.newSeedRules ?? [])]);
  snapshot.awaiting.want(wanted.newSeedRules ?? []);
  const written = new Map<string, SqlUrlRow>();
  let locked: Set<string> | undefined;
  for (;;) {
    if (snapshot.urls.size > ROWS_A_STATEMENT) await allowIdleFor(sql, snapshot.urls.size * THINKING_MS_A_URL);
    await snapshot.fill();
    const changes = new ChangeSet(snapshot, job, recordIds);
    const value = change.decide(changes);
    if (snapshot.hasUnread) continue;
    if (locked) assertNoNewLocks(changes.changed, written, locked);

    const rows = unwritten(changes.changed, written);
    if (isShared && rows.length > ROWS_A_STATEMENT) throw new NeedsJobAlone();
    while (rows.length > ROWS_A_STATEMENT) await writeUrls(sql, job.id, rows.splice(0, ROWS_A_STATEMENT));
    // A second pass finds the same edges and the same awaited rules as the first.
    const [lost] = await Promise.all([
      writeUrls(sql, job.id, rows),
      !locked && writeEdges(sql, job.id, changes.edges),
      !locked && writeAwaiting(sql, job.id, changes.awaiting),
    ]);
    if (lost.length === 0) return { changes, value };

    locked ??= new Set(rows.map(({ key }) => key));
    for (const row of rows) written.set(row.key, row);
    for (const key of lost) {
      written.delete(key);
      snapshot.urls.forget(key);
      snapshot.edges.forget(key);
    }
    snapshot.urls.want(lost);
  }
}
