// Streams of bytes whose format is known only by how they begin.

export type Chunks = AsyncIterable<Buffer>;

/** `head` is at least the first `byteCount` bytes, if the stream has that many. `chunks` is still the whole stream. */
export async function peek(source: Chunks, byteCount: number): Promise<{ head: Buffer; chunks: Chunks }> {
  const iterator = source[Symbol.asyncIterator]();
  const first: Buffer[] = [];
  for (let length = 0; length < byteCount;) {
    const next = await iterator.next();
    if (next.done) break;
    first.push(next.value);
    length += next.value.length;
  }
  async function* chunks(): Chunks {
    try {
      yield* first;
      yield* { [Symbol.asyncIterator]: () => iterator };
    } finally {
      await iterator.return?.();
    }
  }
  return { head: Buffer.concat(first), chunks: chunks() };
}

/** Detects UTF-16 by its byte order mark, or else by the zero that it puts beside each ASCII character. */
export function utf16Of(head: Buffer): 'utf-16le' | 'utf-16be' | undefined {
  const mark = head.toString('hex', 0, 2);
  if (mark === 'fffe') return 'utf-16le';
  if (mark === 'feff') return 'utf-16be';
  const units = Math.min(head.length >> 1, 512);
  let little = 0;
  let big = 0;
  for (let at = 0; at < units * 2; at += 2) {
    if (head[at] !== 0 && head[at + 1] === 0) little++;
    if (head[at] === 0 && head[at + 1] !== 0) big++;
  }
  if (Math.max(little, big) <= units / 2) return undefined;
  return little > big ? 'utf-16le' : 'utf-16be';
}

export const isGzip = (head: Buffer): boolean => head[0] === 0x1f && head[1] === 0x8b;
