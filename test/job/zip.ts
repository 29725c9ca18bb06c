import { crc32, inflateRawSync } from 'node:zlib';
import { expect } from 'vitest';

/** A ZIP file's entries by name, read from its central directory (APPNOTE §4.3.12). */
export function unzip(zip) {
  const entries = {};
  for (let at = zip.readUInt32LE(zip.length - 6); zip.readUInt32LE(at) === 0x02014b50;) {
    const [nameBytes, extraBytes, commentBytes] = [28, 30, 32].map((field) => zip.readUInt16LE(at + field));
    const local = zip.readUInt32LE(at + 42);
    const start = local + 30 + zip.readUInt16LE(local + 26) + zip.readUInt16LE(local + 28);
    const held = zip.subarray(start, start + zip.readUInt32LE(at + 20));
    const isStored = zip.readUInt16LE(at + 10) === 0;
    const bytes = isStored ? held : inflateRawSync(held);
    expect(crc32(bytes)).toBe(zip.readUInt32LE(at + 16));
    entries[zip.toString('utf8', at + 46, at + 46 + nameBytes)] = { bytes, isStored };
    at += 46 + nameBytes + extraBytes + commentBytes;
  }
  return entries;
}
