// The open connections of all hosts, under two limits: on idle ones, for memory, and on all, for file descriptors.
// The one that has been idle longest is closed first. Room is always left for the job's own files.
import { readFileSync } from 'node:fs';
import type { Connection, ConnectionOwner } from './connection.js';

/** A TLS connection counts twice: it holds far more memory than a plain one. */
const MAX_IDLE_WEIGHT = 2400;
const MAX_IDLE_MS = 60_000;
const SPARE_DESCRIPTORS = 64;
/** After a shortage the limit stays low for this long. */
const SHORTAGE_MS = 30_000;

const weightOf = (connection: Connection): number => (connection.isSecure ? 2 : 1);

/** Only Linux tells. Elsewhere the limit is learnt from the first shortage. */
function socketsAllowed(): number {
  let descriptors = Infinity;
  try {
    descriptors = Number(/^Max open files +(\d+)/m.exec(readFileSync('/proc/self/limits', 'latin1'))?.[1] ?? Infinity);
  } catch {
    return descriptors;
  }
  return Math.max(Math.floor((descriptors - SPARE_DESCRIPTORS) * 0.75), 1);
}

export class Pool implements ConnectionOwner {
  readonly #open = new Set<Connection>();
  /** Those that can take a request, by key, the most recently used last. */
  readonly #offered = new Map<string, Connection[]>();
  /** Since when each has been idle, the oldest first. */
  readonly #idle = new Map<Connection, number>();
  readonly #waiting = new Set<() => void>();
  #idleWeight = 0;
  #dialling = 0;
  #maxSockets: number | undefined;
  #shortageAt: number | undefined;
  #nowMs = 0;

  take(key: string): Connection | undefined {
    const connection = this.#offered.get(key)?.at(-1);
    if (connection) this.withdraw(connection);
    return connection;
  }

  /** Takes room for a new socket, if there is any. Each success is followed by one `endDial`. */
  beginDial(): boolean {
    this.#shedIdle(1);
    if (!this.#hasRoomFor(1)) return false;
    this.#dialling++;
    return true;
  }

  endDial(connection: Connection | undefined): void {
    this.#dialling--;
    if (connection) this.#open.add(connection);
    else this.#wake();
  }

  /** Calls `retry` once, when there may be room. */
  waitForRoom(retry: () => void): void {
    this.#waiting.add(retry);
  }

  /** The system has refused a socket: do with fewer than are open now. */
  shrink(): void {
    // Dials that fail together tell of one shortage.
    if (this.#shortageAt === this.#nowMs) return;
    this.#shortageAt = this.#nowMs;
    const open = this.#open.size;
    this.#maxSockets = Math.max(open - SPARE_DESCRIPTORS, Math.floor(open / 2), 1);
    this.#shedIdle(0);
  }

  offer(connection: Connection, isIdle: boolean): void {
    if (!this.#open.has(connection)) return;
    this.#markBusy(connection);
    const offered = this.#offered.get(connection.key);
    if (!offered) this.#offered.set(connection.key, [connection]);
    else if (!offered.includes(connection)) offered.push(connection);
    if (!isIdle) return;
    this.#idle.set(connection, this.#nowMs);
    this.#idleWeight += weightOf(connection);
    this.#shedIdle(0);
    this.#wake();
  }

  withdraw(connection: Connection): void {
    this.#markBusy(connection);
    const offered = this.#offered.get(connection.key) ?? [];
    const at = offered.lastIndexOf(connection);
    if (at < 0) return;
    if (offered.length === 1) this.#offered.delete(connection.key);
    else offered.splice(at, 1);
  }

  forget(connection: Connection): void {
    if (!this.#open.delete(connection)) return;
    this.withdraw(connection);
    this.#wake();
  }

  tick(elapsedMs: number): void {
    this.#nowMs += elapsedMs;
    for (const [connection, since] of this.#idle) {
      if (this.#nowMs - since < MAX_IDLE_MS) break;
      connection.destroy();
    }
    if (this.#nowMs - (this.#shortageAt ?? Infinity) > SHORTAGE_MS) this.#shortageAt = this.#maxSockets = undefined;
    this.#wake();
  }

  close(): void {
    this.#waiting.clear();
    for (const connection of this.#open) connection.destroy();
  }

  #markBusy(connection: Connection): void {
    if (this.#idle.delete(connection)) this.#idleWeight -= weightOf(connection);
  }

  #hasRoomFor(sockets: number): boolean {
    return this.#open.size + this.#dialling + sockets <= (this.#maxSockets ??= socketsAllowed());
  }

  #shedIdle(wanted: number): void {
    while (this.#idle.size > 0 && (this.#idleWeight > MAX_IDLE_WEIGHT || !this.#hasRoomFor(wanted))) {
      const [oldest] = this.#idle.keys();
      oldest!.destroy();
    }
  }

  /** Later, since a connection calls the pool from the middle of its own work. */
  #wake(): void {
    if (this.#waiting.size === 0) return;
    queueMicrotask(() => {
      for (const retry of this.#waiting) {
        this.#shedIdle(1);
        if (!this.#hasRoomFor(1)) return;
        this.#waiting.delete(retry);
        retry();
      }
    });
  }
}
