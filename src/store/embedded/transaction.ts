// One write transaction. Every move into or out of a queue passes through here, so that the queue, the seen set, the
// counts and the indexes of queues always agree.
import { type Candidate, rankOf } from '../../policy/candidate.js';
import type { Totals } from '../summary.js';
import type { Database } from './database.js';
import { packNumber } from './keys.js';
import { type Head, type QueueRow, type Seen, packQueue, packSeen, packWaiting } from './rows.js';
import { HEAD, TOTALS, keyInQueue, readHead, readQueue, readTotals } from './tables.js';

/** The keys under which a queue can be found by its state. */
function indexKeys(name: string, { pending, status }: QueueRow): string[] {
  const keys = status.slowed ? [`w${name}`] : [];
  if (status.hold === 'retired') return [...keys, `r${name}`];
  if (pending === 0) return keys;
  return [...keys, `${status.hold === 'parked' ? 'p' : 'd'}${packNumber(Math.ceil(status.dueAt))}${name}`];
}

export class Transaction {
  readonly head: Head;
  readonly totals: Totals;
  /** The lowest rank that each queue has gained. */
  readonly gained = new Map<string, number>();
  private readonly queues = new Map<string, { row: QueueRow; indexedAs: string[] }>();

  private constructor(readonly db: Database) {
    this.head = readHead(db);
    this.totals = readTotals(db);
  }

  static run<Value>(db: Database, change: (transaction: Transaction) => Value): Promise<Value> {
    return db.write(() => {
      const transaction = new Transaction(db);
      const value = change(transaction);
      transaction.flush();
      return value;
    });
  }

  /** Changes to the row are written when the transaction ends. */
  queue(name: string): QueueRow {
    let open = this.queues.get(name);
    if (!open) {
      const row = readQueue(this.db, name);
      this.queues.set(name, (open = { row, indexedAs: indexKeys(name, row) }));
    }
    return open.row;
  }

  putSeen(url: string, seen: Seen): void {
    this.db.put(`s${url}`, packSeen(seen));
  }

  /** Queues a URL behind its equals, taking it from its old place if it has one. */
  enqueue(url: string, seen: Seen, candidate: Candidate): void {
    const { queue } = candidate;
    if (seen.state === 'pending' && seen.ordinal > 0) this.dequeue(queue, seen);
    if (seen.recordAt >= 0) this.db.remove(`b${url}`);
    seen.state = 'pending';
    seen.rank = rankOf(candidate);
    seen.ordinal = ++this.head.serial;
    this.db.put(keyInQueue(queue, seen), packWaiting(candidate));
    this.putSeen(url, seen);
    this.queue(queue).pending++;
    this.totals.pending++;
    if (seen.rank < (this.gained.get(queue) ?? Infinity)) this.gained.set(queue, seen.rank);
  }

  /** The caller gives `seen` its next state, and writes it. */
  dequeue(queue: string, seen: Seen): void {
    this.db.remove(keyInQueue(queue, seen));
    this.queue(queue).pending--;
    this.totals.pending--;
    seen.rank = seen.ordinal = 0;
  }

  private flush(): void {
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
