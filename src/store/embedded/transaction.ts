// One write transaction. It writes the job's head, its totals and the changed rows and queues when it ends, together with
// the indexes of those, so that they always agree.
import type { StoredTotals } from '../summary.js';
import type { Database } from './database.js';
import type { Head } from './head.js';
import { packNumber } from './keys.js';
import { type QueueRow, packQueue } from './queue-row.js';
import { HEAD, TOTALS, readHead, readQueue, readTotals } from './tables.js';
import { ListChanges } from './url-lists.js';
import { UrlRows } from './url-rows.js';

/** The keys under which a queue can be found by its state. */
function indexKeys(name: string, { pending, status }: QueueRow): string[] {
  const keys = status.slowed ? [`w${name}`] : [];
  if (status.hold === 'retired') return [...keys, `r${name}`];
  if (pending === 0) return keys;
  return [...keys, `${status.hold === 'parked' ? 'p' : 'd'}${packNumber(Math.ceil(status.dueAt))}${name}`];
}

export class Transaction {
  readonly head: Head;
  readonly totals: StoredTotals;
  readonly lists: ListChanges;
  /** The lowest rank that each queue has gained. */
  readonly gained = new Map<string, number>();
  private readonly queues = new Map<string, { row: QueueRow; indexedAs: string[] }>();
  private urlRows: UrlRows | undefined;

  private constructor(readonly db: Database) {
    this.head = readHead(db);
    this.totals = readTotals(db);
    this.lists = new ListChanges(db);
  }

  static run<Value>(db: Database, change: (transaction: Transaction) => Value): Promise<Value> {
    return db.write(() => Transaction.within(db, change));
  }

  /** For a caller that is already inside a write. */
  static within<Value>(db: Database, change: (transaction: Transaction) => Value): Value {
    const transaction = new Transaction(db);
    const value = change(transaction);
    transaction.flush();
    return value;
  }

  /** Made on first use, so that a transaction which touches no URL does not load the index. */
  get rows(): UrlRows {
    this.urlRows ??= new UrlRows(this.db, this.head);
    return this.urlRows;
  }

  /** Changes to the row are written when the transaction ends. */
  queue(name: string): QueueRow {
    let open = this.queues.get(name);
    if (!open) {
      const row = readQueue(this.db, name);
      open = { row, indexedAs: indexKeys(name, row) };
      this.queues.set(name, open);
    }
    return open.row;
  }

  noteGain(queue: string, rank: number): void {
    if (rank < (this.gained.get(queue) ?? Infinity)) this.gained.set(queue, rank);
  }

  private flush(): void {
    this.urlRows?.write();
    this.lists.write();
    for (const [name, { row, indexedAs }] of this.queues) {
      this.db.put(`h${name}`, packQueue(row));
      const keys = indexKeys(name, row);
      for (const key of indexedAs) if (!keys.includes(key)) this.db.remove(key);
      for (const key of keys) if (!indexedAs.includes(key)) this.db.put(key, true);
    }
    this.db.put(HEAD, JSON.stringify(this.head));
    this.db.put(TOTALS, JSON.stringify(this.totals));
  }
}
