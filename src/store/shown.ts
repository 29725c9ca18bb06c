// The hashes of what a job's hosts have shown, as a log. Each commit appends its own, and the oldest are dropped.

/** About as many as a crawler can remember. */
export const MAX_SHOWN = 3_000_000;

export function packShown(hashes: readonly number[]): Buffer {
  const bytes = Buffer.allocUnsafe(hashes.length * 4);
  for (let n = 0; n < hashes.length; n++) bytes.writeInt32LE(hashes[n]!, n * 4);
  return bytes;
}

export const unpackShown = (bytes: Buffer): number[] =>
  Array.from({ length: bytes.length / 4 }, (_, n) => bytes.readInt32LE(n * 4));
