// The open connections of all hosts, under two limits: on idle ones, for memory, and on all, for file descriptors.
// The one that has been idle longest is closed first. Room is always left for the job's own files.
import { readFileSync } from 'node:fs';
import type { HttpConnection, ConnectionOwner } from './connection.js';

/** A TLS connection counts twice: it holds far more memory than a plain one. */
const MAX_IDLE_WEIGHT = 2400;
const MAX_IDLE_MS = 60_000;
const SPARE_DESCRIPTORS = 64;
/** After a shortage the limit stays low for this long. */
const SHORTAGE_MS = 10_000;

const weightOf = (connection: HttpConnection): number => (connection.isSecure ? 2 : 1);

/** Only Linux shows its limit on open files. Elsewhere the pool learns it from the first shortage. */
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
  private readonly open = new Set<HttpConnection>();
  /** The connections that can take a request, by key, the most recently used last. */
  private readonly offered = new Map<string, HttpConnection[]>();
  /** Since when each has been idle, the oldest first. */
  private readonly idle = new Map<HttpConnection, number>();
  private readonly waiting: (() => void)[] = [];
  private idleWeight = 0;
  private dialling = 0;
  private maxSockets: number | undefined;
  private shortageAt: number | undefined;
  private nowMs = 0;

  take(key: string): HttpConnection | undefined {
    const connection = this.offered.get(key)?.at(-1);
    if (connection) this.withdraw(connection);
    return connection;
  }

  /** Reserves room for a new socket, and returns false if there is none. After true, the caller must call `endDial`. */
  beginDial(): boolean {
    this.shedIdle(1);
    if (!this.hasRoomFor(1)) return false;
    this.dialling++;
    if (this.hasRoomFor(1)) this.wake();
    return true;
  }

  endDial(connection: HttpConnection | undefined): void {
    this.dialling--;
    if (connection) this.open.add(connection);
    else this.wake();
  }

  /** Resolves when there may be room, or a connection to take. */
  changed(): Promise<void> {
    return new Promise((resolve) => this.waiting.push(resolve));
  }

  /** Lowers the limit to fewer sockets than are open now, because the system has refused one. */
  shrink(): void {
    const held = this.open.size + this.dialling - 1;
    const fewer = Math.max(held - SPARE_DESCRIPTORS, Math.floor(held / 2), 1);
    this.maxSockets = Math.min(this.maxSockets ?? Infinity, fewer);
    this.shortageAt = this.nowMs;
  }

  offer(connection: HttpConnection, isIdle: boolean): void {
    if (!this.open.has(connection)) return;
    this.markBusy(connection);
    const offered = this.offered.get(connection.key);
    if (!offered) this.offered.set(connection.key, [connection]);
    else if (!offered.includes(connection)) offered.push(connection);
    if (!isIdle) return;
    this.idle.set(connection, this.nowMs);
    this.idleWeight += weightOf(connection);
    this.shedIdle(0);
    this.wake();
  }

  withdraw(connection: HttpConnection): void {
    this.markBusy(connection);
    const offered = this.offered.get(connection.key) ?? [];
    const at = offered.lastIndexOf(connection);
    if (at < 0) return;
    if (offered.length === 1) this.offered.delete(connection.key);
    else offered.splice(at, 1);
  }

  forget(connection: HttpConnection): void {
    if (!this.open.delete(connection)) return;
    this.withdraw(connection);
    this.wake();
  }

  tick(elapsedMs: number): void {
    this.nowMs += elapsedMs;
    for (const [connection, since] of this.idle) {
      if (this.nowMs - since < MAX_IDLE_MS) break;
      connection.destroy();
    }
    if (this.shortageAt !== undefined && this.nowMs - this.shortageAt > SHORTAGE_MS) {
      this.shortageAt = undefined;
      this.maxSockets = undefined;
    }
    this.shedIdle(0);
    this.wake();
  }

  close(): void {
    for (const wake of this.waiting.splice(0)) wake();
    for (const connection of this.open) connection.destroy();
  }

  private markBusy(connection: HttpConnection): void {
    if (this.idle.delete(connection)) this.idleWeight -= weightOf(connection);
  }

  private hasRoomFor(sockets: number): boolean {
    this.maxSockets ??= socketsAllowed();
    return this.open.size + this.dialling + sockets <= this.maxSockets;
  }

  private shedIdle(wanted: number): void {
    while (this.idle.size > 0 && (this.idleWeight > MAX_IDLE_WEIGHT || !this.hasRoomFor(wanted))) {
      const [oldest] = this.idle.keys();
      oldest!.destroy();
    }
  }

  /** Wakes one waiting request. If that one finds room to spare, it wakes the next. */
  private wake(): void {
    this.waiting.shift()?.();
  }
}
