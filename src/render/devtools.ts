// A client for the DevTools protocol over Chromium's pipe, where each message is JSON followed by a zero byte.
// Every command settles: if its target goes away first, it rejects with a DevToolsError.
import { EventEmitter } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import type { ProtocolMapping } from 'devtools-protocol/types/protocol-mapping.js';

type Commands = ProtocolMapping.Commands;
type Events = ProtocolMapping.Events;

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

/** Catches the error of a command whose target may have gone in the meantime. Any other error is thrown again. */
export function ignoreRefusal(error: unknown): undefined {
  if (!(error instanceof DevToolsError)) throw error;
}

/** The connection to one target: the browser, a page, a frame of another site, or a worker. */
export class DevToolsSession {
  isClosed = false;
  private readonly events = new EventEmitter();
  private readonly calls = new Map<number, Call>();
  private lastId = 0;

  constructor(private readonly write: (message: object) => void) {}

  on<Name extends keyof Events>(name: Name, listener: (event: Events[Name][0]) => void): void {
    this.events.on(name, listener);
  }

  send<Name extends keyof Commands>(
    method: Name,
    params?: Commands[Name]['paramsType'][0],
  ): Promise<Commands[Name]['returnType']> {
    return new Promise((resolve, reject) => {
      if (this.isClosed) return reject(new DevToolsError('The target has gone.'));
      const id = ++this.lastId;
      this.calls.set(id, { resolve, reject });
      this.write({ id, method, params });
    });
  }

  /** Like `send`, but returns false if the command is refused or the target has gone. */
  trySend<Name extends keyof Commands>(method: Name, params?: Commands[Name]['paramsType'][0]): Promise<boolean> {
    return this.send(method, params).then(
      () => true,
      () => false,
    );
  }

  onClose(listener: () => void): void {
    this.events.once('close', listener);
  }

  receive({ id, method, params, result, error }: Message): void {
    if (id === undefined) {
      this.events.emit(method!, params);
      return;
    }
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
  readonly browser = new DevToolsSession((message) => this.write(message));
  private readonly sessions = new Map<string, DevToolsSession>();
  private readonly parents = new Map<string, DevToolsSession>();
  /** The start of a message whose zero byte has not arrived yet. */
  private partial: Buffer[] = [];

  constructor(
    private readonly commands: Writable,
    replies: Readable,
  ) {
    commands.on('error', () => this.close());
    replies.on('data', (bytes: Buffer) => this.read(bytes));
    replies.on('error', () => this.close()).on('close', () => this.close());
  }

  /** Makes the session of a target that has just been attached to `parent`. It closes when the parent closes. */
  open(sessionId: string, parent: DevToolsSession): DevToolsSession {
    const session = new DevToolsSession((message) => this.write({ ...message, sessionId }));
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
    for (let end = bytes.indexOf(0); end >= 0; end = bytes.indexOf(0, start)) {
      const text = Buffer.concat([...this.partial, bytes.subarray(start, end)]).toString();
      this.partial = [];
      start = end + 1;
      const message = JSON.parse(text) as Message;
      if (message.method === 'Target.detachedFromTarget') this.forget(message.params!.sessionId!);
      const session = message.sessionId === undefined ? this.browser : this.sessions.get(message.sessionId);
      session?.receive(message);
    }
    if (start < bytes.length) this.partial.push(bytes.subarray(start));
  }
}
