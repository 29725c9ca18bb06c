// The DevTools protocol over Chromium's pipe: JSON messages, each ended by a zero byte. Every command settles, at the
// latest when its target goes. Playwright lends only its types: loading it blocks the process for a second, in which
// no stop is heard, and it has every console message and WebSocket frame of a page sent here.
import { EventEmitter } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import type { CDPSession } from 'playwright-core';

interface Message {
  id?: number;
  sessionId?: string;
  method?: string;
  params?: { sessionId?: string };
  result?: unknown;
  error?: { message: string };
}

interface Call {
  resolve(result: unknown): void;
  reject(error: Error): void;
}

/** Chromium refused a command, or its target has gone. */
export class DevToolsError extends Error {}

/** For a command whose target may have gone meanwhile, which leaves nothing to do. */
export function ignoreRefusal(error: unknown): undefined {
  if (!(error instanceof DevToolsError)) throw error;
}

/** The line to one target: the browser, a page, a frame of another site, or a worker. */
export class Session {
  isClosed = false;
  private readonly events = new EventEmitter();
  private readonly calls = new Map<number, Call>();
  private lastId = 0;

  constructor(private readonly write: (message: object) => void) {}

  readonly on = this.events.on.bind(this.events) as unknown as CDPSession['on'];

  readonly send = ((method: string, params?: object) =>
    new Promise((resolve, reject) => {
      if (this.isClosed) return reject(new DevToolsError('The target has gone.'));
      this.calls.set(++this.lastId, { resolve, reject });
      this.write({ id: this.lastId, method, params });
    })) as CDPSession['send'];

  onClose(listener: () => void): void {
    this.events.once('close', listener);
  }

  receive({ id, method, params, result, error }: Message): void {
    if (id === undefined) return void this.events.emit(method!, params);
    const call = this.calls.get(id);
    this.calls.delete(id);
    if (error) call?.reject(new DevToolsError(error.message));
    else call?.resolve(result);
  }

  close(): void {
    this.isClosed = true;
    for (const call of this.calls.values()) call.reject(new DevToolsError('The target has gone.'));
    this.calls.clear();
    this.events.emit('close');
  }
}

export class DevTools {
  readonly browser = new Session((message) => this.write(message));
  private readonly sessions = new Map<string, Session>();
  private readonly parents = new Map<string, Session>();
  private unended: Buffer[] = [];

  constructor(
    private readonly commands: Writable,
    replies: Readable,
  ) {
    commands.on('error', () => this.close());
    replies.on('data', (bytes: Buffer) => this.read(bytes));
    replies.on('error', () => this.close()).on('close', () => this.close());
  }

  /** For a target that has just been attached to `parent`. Its session ends with the parent's. */
  open(sessionId: string, parent: Session): Session {
    const session = new Session((message) => this.write({ ...message, sessionId }));
    this.sessions.set(sessionId, session);
    this.parents.set(sessionId, parent);
    return session;
  }

  close(): void {
    this.browser.close();
    for (const sessionId of this.sessions.keys()) this.forget(sessionId);
  }

  private forget(sessionId: string): void {
    const session = this.sessions.get(sessionId);
    this.sessions.delete(sessionId);
    this.parents.delete(sessionId);
    session?.close();
    for (const [childId, parent] of this.parents) if (parent === session) this.forget(childId);
  }

  private write(message: object): void {
    this.commands.write(`${JSON.stringify(message)}\0`);
  }

  private read(bytes: Buffer): void {
    let start = 0;
    for (let end; (end = bytes.indexOf(0, start)) >= 0; start = end + 1) {
      const text = Buffer.concat([...this.unended, bytes.subarray(start, end)]).toString();
      this.unended = [];
      const message = JSON.parse(text) as Message;
      if (message.method === 'Target.detachedFromTarget') this.forget(message.params!.sessionId!);
      (message.sessionId === undefined ? this.browser : this.sessions.get(message.sessionId))?.receive(message);
    }
    if (start < bytes.length) this.unended.push(bytes.subarray(start));
  }
}
