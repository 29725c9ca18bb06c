import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect } from 'vitest';
import { dragline, linesOf } from '../support/command.ts';
import { tempDir } from '../support/scratch.ts';
import { unzip } from './zip.ts';

const hashOf = (bytes) => `sha256:${createHash('sha256').update(bytes).digest('hex')}`;

/** Exports a job, and checks all that a WACZ says of itself. `replay` gives the record that the index has for a URL. */
export async function checkedWacz(dir) {
  const out = join(tempDir(), 'site.wacz');
  await dragline(['export', dir, '--out', out]);
  const entries = unzip(readFileSync(out));
  const { 'datapackage.json': manifest, 'datapackage-digest.json': digest, ...listed } = entries;
  expect(JSON.parse(digest.bytes).hash).toBe(hashOf(manifest.bytes));
  expect(JSON.parse(manifest.bytes).resources).toMatchObject(
    Object.entries(listed).map(([path, { bytes }]) => ({ path, hash: hashOf(bytes), bytes: bytes.length })),
  );
  const lines = String(entries['indexes/index.cdx'].bytes).trimEnd().split('\n');
  expect(lines).toEqual(lines.toSorted());
  const records = new Map();
  for (const line of lines) {
    const { url, filename, offset, length } = JSON.parse(line.slice(line.indexOf(' {')));
    const { bytes, isStored } = entries[`archive/${filename}`];
    expect(isStored).toBe(true);
    records.set(url, String(gunzipSync(bytes.subarray(Number(offset), Number(offset) + Number(length)))));
    // Replay compares the two with their escapes undone.
    expect(unescape(/\r\nWARC-Target-URI: (.*)\r\n/.exec(records.get(url))[1])).toBe(unescape(url));
  }
  const pages = linesOf(String(entries['pages/pages.jsonl'].bytes)).slice(1);
  expect(pages.filter(({ url }) => !records.has(url))).toEqual([]);
  return { lines, pages, replay: (url) => records.get(url) };
}
