// What crosses between a `SideThread` and its worker. A batch's bytes travel in one buffer, which moves to the worker
// and back with the answer, so that it can be used again.
import { on } from 'node:events';
import type { MessagePort } from 'node:worker_threads';

/** The buffer holds the pieces one after another. */
export type ThreadQuestion = [message: unknown, buffer: ArrayBuffer, lengths: number[]];
export type ThreadAnswer = [answer: unknown, buffer: ArrayBuffer];

/** `moved` lists buffers to transfer instead of copying. */
interface Reply {
  answer: unknown;
  moved?: ArrayBuffer[];
}

export const lengthsOf = (pieces: Uint8Array[]): number[] => pieces.map(({ length }) => length);

export const newBuffer = (bytes: number): ArrayBuffer => Buffer.allocUnsafeSlow(bytes).buffer;

/** Copies the pieces, one after another, into a buffer that can move to another thread. `allocate` may give a larger one. */
export function joinPieces(pieces: Uint8Array[], allocate = newBuffer): ArrayBuffer {
  const bytes = new Uint8Array(allocate(pieces.reduce((sum, { length }) => sum + length, 0)));
  let offset = 0;
  for (const piece of pieces) {
    bytes.set(piece, offset);
    offset += piece.length;
  }
  return bytes.buffer;
}

/** The pieces of a buffer that `joinPieces` made, as views of it. */
function splitPieces(buffer: ArrayBuffer, lengths: number[]): Buffer[] {
  let offset = 0;
  return lengths.map((length) => {
    const piece = Buffer.from(buffer, offset, length);
    offset += length;
    return piece;
  });
}

/** Makes pieces into a worker's reply. Each may be a view of a larger buffer, all of which would otherwise be copied. */
export function movable(pieces: Uint8Array[]): Reply {
  const buffer = joinPieces(pieces);
  return { answer: splitPieces(buffer, lengthsOf(pieces)), moved: [buffer] };
}

/** Runs in the worker, and answers one batch after another. The pieces are valid only until the reply is made. */
export async function serve(
  port: MessagePort,
  replyTo: (message: unknown, pieces: Buffer[]) => Reply | Promise<Reply>,
): Promise<void> {
  for await (const [[message, buffer, lengths]] of on(port, 'message') as AsyncIterable<[ThreadQuestion]>) {
    const { answer, moved = [] } = await replyTo(message, splitPieces(buffer, lengths));
    port.postMessage([answer, buffer] satisfies ThreadAnswer, [buffer, ...moved]);
  }
}
