import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { readUserFile, streamUserFile } from '../../src/base/user-file.ts';
import { tempDir } from '../support/scratch.ts';

test.each([
  ['a short line in windows-1252', Buffer.from('/\xe9t\xe9/\r\n', 'latin1'), '/été/\r\n'],
  ['one letter in windows-1252', Buffer.from([0x9c]), 'œ'],
  ['UTF-8', Buffer.from('/a\n/日本/é'), '/a\n/日本/é'],
  ['UTF-8 with a mark', Buffer.from('\ufeff/ü\n'), '/ü\n'],
  ['UTF-16', Buffer.from('\ufeff/ü😀\n', 'utf16le'), '/ü😀\n'],
  ['big-endian UTF-16', Buffer.from('\ufeff/ü😀\n', 'utf16le').swap16(), '/ü😀\n'],
  ['nothing', Buffer.alloc(0), ''],
])('reads %s, whole or in pieces of any size', async (_, bytes, text) => {
  const path = join(tempDir(), 'list.txt');
  writeFileSync(path, bytes);
  expect(readUserFile(path)).toBe(text);
  for (let size = 1; size <= bytes.length; size++) {
    const pieces = [];
    for (let at = 0; at < bytes.length; at += size) pieces.push(bytes.subarray(at, at + size));
    expect((await Readable.from(streamUserFile(Readable.from(pieces))).toArray()).join('')).toBe(text);
  }
});
