// The open connections of all hosts, under two limits: on idle ones, for memory, and on all, for file descriptors.
// The one that has been idle longest is closed first. Room is always left for the job's own files.
import { readFileSync } from 'node:fs';
import type { Connection, ConnectionOwner } from './connection.js';

/** A TLS connection counts twice: it holds far more memory than a plain one. */
const MAX_IDLE_WEIGHT = 2400;
const MAX_IDLE_MS = 60_000;
const SPARE_DESCRIPTORS = 64;
/** After a shortage the limit stays low for this long. */
const SHORTAGE_MS = 10_000;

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
  readonly #waiting: (() => void)[] = [];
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
    if (this.#hasRoomFor(1)) this.#wake();
    return true;
  }

  endDial(connection: Connection | undefined): void {
    this.#dialling--;
    if (connection) this.#open.add(connection);
    else this.#wake();
  }

  /** Resolves when there may be room, or a connection to take. */
  changed(): Promise<void> {
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  /** The system has refused a socket: do with fewer than are held now. */
  shrink(): void {
    const held = this.#open.size + this.#dialling - 1;
    const fewer = Math.max(held - SPARE_DESCRIPTORS, Math.floor(held / 2), 1);
    this.#maxSockets = Math.min(this.#maxSockets ?? Infinity, fewer);
    this.#shortageAt = this.#nowMs;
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
    this.#shedIdle(0);
    this.#wake();
  }

  close(): void {
    for (const wake of this.#waiting.splice(0)) wake();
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

  /** One at a time: whoever finds room wakes the next. */
  #wake(): void {
    this.#waiting.shift()?.();
  }
}
