// Reads WARC files back with warcio. That reader validates nothing, so digests and gzip framing are checked here.
import { createHash } from 'node:crypto';
import { createReadStream, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect } from 'vitest';
import { WARCParser } from 'warcio';

function sha1Label(bytes) {
  const number = BigInt(`0x${createHash('sha1').update(bytes).digest('hex')}`);
  const digits = Array.from(number.toString(32).padStart(32, '0'), (digit) => Number.parseInt(digit, 32));
  return `sha1:${digits.map((digit) => 'ABCDEFGHIJKLMNOPQRSTUVWXYZ234567'[digit]).join('')}`;
}

async function recordsInFile(path) {
  const records = [];
  const parser = new WARCParser(createReadStream(path), { parseHttp: false });
  for await (const record of parser) {
    const block = Buffer.from(await record.readFully());
    const headEnd = block.indexOf('\r\n\r\n') + 4;
    records.push({
      type: record.warcType,
      url: record.warcTargetURI,
      field: (name) => record.warcHeader(name),
      offset: parser.offset,
      block,
      httpHead: block.toString('latin1', 0, headEnd),
      payload: block.subarray(headEnd),
    });
  }
  const file = readFileSync(path);
  expect(records[0].type).toBe('warcinfo');
  records.forEach((record, n) => {
    record.length = (records[n + 1]?.offset ?? file.length) - record.offset;
    const member = gunzipSync(file.subarray(record.offset, record.offset + record.length));
    expect(member.toString('latin1', 0, 10)).toBe('WARC/1.1\r\n');
    expect(member.length).toBe(member.indexOf('\r\n\r\n') + 4 + record.block.length + 4);
    expect(record.field('WARC-Block-Digest')).toBe(sha1Label(record.block));
    if (record.type === 'response') expect(record.field('WARC-Payload-Digest')).toBe(sha1Label(record.payload));
  });
  return records;
}

export const warcNames = (dir) => readdirSync(join(dir, 'warc')).sort();

export async function warcRecords(dir) {
  const files = warcNames(dir).map(async (file) =>
    (await recordsInFile(join(dir, 'warc', file))).map((record) => Object.assign(record, { file })),
  );
  return (await Promise.all(files)).flat();
}

export const archivedPages = async (dir) =>
  (await warcRecords(dir)).filter(({ type, url }) => /response|revisit/.test(type) && !url.endsWith('/robots.txt'));
