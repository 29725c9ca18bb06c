import { randomBytes } from 'node:crypto';
import { appendFileSync, existsSync, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { Spool } from '../../src/fetch/body/spool.ts';
import { ArchiveChain } from '../../src/job/archive/archive-chain.ts';
import { WarcFile } from '../../src/warc/reader.ts';
import { packExchange } from '../../src/warc/pack.ts';
import { Repeats } from '../../src/warc/repeats.ts';
import { removeOutputs } from '../../src/base/own-files.ts';
import { WarcWriter } from '../../src/warc/writer.ts';
import { SEED, collect, tempDir } from '../support/scratch.ts';
import { archivedPages, warcNames, warcRecords } from './warc-check.ts';

const DATE = '2026-01-02T03:04:05.678Z';
const FOREIGN = 'dragline-20200101000000-0123abcd-00000.warc.gz';

function packed(
  dir,
  name,
  body = name,
  { type = 'text/html', truncated = false, revisitOf, status = 200, posted } = {},
) {
  const spool = new Spool(dir);
  spool.write(Buffer.from(body));
  const wire = {
    requestHead: Buffer.from(`${posted ? 'POST' : 'GET'} /${name} HTTP/1.1\r\nHost: example.com\r\n\r\n`),
    responseHead: Buffer.from(`HTTP/1.1 ${revisitOf ? 304 : status} X\r\nContent-Type: ${type}\r\n\r\n`),
    requestBody: posted && Buffer.from(posted),
    body: spool.finish(),
    truncated,
    address: '192.0.2.1',
  };
  return packExchange({ url: `http://example.com/${name}`, date: DATE, wire, revisitOf }, dir);
}

/** One run of a crawler that writes one group. */
async function writeOnce(dir, committed, exchanges, options) {
  const writer = await WarcWriter.open(dir, committed, options);
  try {
    return await writer.write(await Promise.all(exchanges), options?.repeats);
  } finally {
    await writer.close();
  }
}

function opened(dir, file) {
  const warc = new WarcFile(join(dir, 'warc', file));
  onTestFinished(() => warc.close());
  return warc;
}

describe('WARC records', () => {
  it('stay with their own exchanges when there are enough for another thread to pack them', async () => {
    const dir = tempDir();
    // The larger ones cross the end of a stored block, one byte at a time.
    const bodies = Array.from({ length: 500 }, (_, n) => randomBytes(n % 5 ? n : 65_080 + n / 5));
    await writeOnce(
      dir,
      [],
      bodies.map((body, n) => packed(dir, `${n}`, body, { type: n % 5 ? 'text/html' : 'image/png' })),
    );
    const pages = await archivedPages(dir);
    expect(pages.map(({ url }) => url)).toEqual(bodies.map((_, n) => `http://example.com/${n}`));
    expect(pages.filter(({ payload }, n) => !payload.equals(bodies[n]))).toEqual([]);
  });

  it('hold bodies of every size as they came, at the locations that are returned', async () => {
    const dir = tempDir();
    const bodies = ['', 'a\r\n\r\nWARC/1.1\r\n', 'word '.repeat(200_000), randomBytes(70_000), randomBytes(6_000_000)];
    const types = ['text/html', 'text/html', 'text/html', 'image/png', 'video/mp4'];
    const exchanges = bodies.map((body, n) => packed(dir, `${n}`, body, { type: types[n] }));
    const { locations, grown } = await writeOnce(dir, [], exchanges);

    const pages = await archivedPages(dir);
    expect(pages.map(({ payload }, n) => payload.equals(Buffer.from(bodies[n])))).toEqual(bodies.map(() => true));
    expect(pages.map(({ file, offset, length }) => ({ file, offset, length }))).toEqual(locations);
    expect(locations[2].length).toBeLessThan(20_000);
    const [{ file, committedBytes }] = grown;
    expect(statSync(join(dir, 'warc', file)).size).toBe(committedBytes);

    const warc = opened(dir, file);
    const members = await collect(warc.members(0, committedBytes));
    expect(members.map(({ offset }) => offset)).toEqual((await warcRecords(dir)).map(({ offset }) => offset));
    locations.forEach(({ offset, length }, n) => {
      expect(warc.headAt(offset, length).fields['warc-target-uri']).toBe(`http://example.com/${n}`);
      expect(warc.recordAt(offset, length).payload.equals(Buffer.from(bodies[n]))).toBe(true);
    });
  });

  it('tie a request to its response, mark a cut body, and point a revisit at its original', async () => {
    const dir = tempDir();
    const revisitOf = { date: '2025-01-01T00:00:00.000Z', recordId: '<urn:uuid:1>', payloadDigest: 'sha1:AAAA' };
    const same = packed(dir, 'same', '', { revisitOf: { ...revisitOf, isNotModified: true } });
    await writeOnce(dir, [], [packed(dir, 'cut', '', { truncated: true }), same]);
    const [, request, cut, , revisit] = await warcRecords(dir);
    expect(request.field('WARC-Concurrent-To')).toBe(cut.field('WARC-Record-ID'));
    expect(['WARC-Truncated', 'WARC-Date', 'WARC-IP-Address'].map(cut.field)).toEqual(['length', DATE, '192.0.2.1']);
    expect(revisit.field('WARC-Profile')).toMatch(/1\.1\/revisit\/server-not-modified$/);
    const fields = ['WARC-Type', 'WARC-Refers-To-Date', 'WARC-Refers-To', 'WARC-Payload-Digest'];
    expect(fields.map(revisit.field)).toEqual(['revisit', ...Object.values(revisitOf)]);
  });

  it.each([100, 2_000_000])('are found damaged when a bit flips in a stored body of %i bytes', async (size) => {
    const dir = tempDir();
    const { locations } = await writeOnce(dir, [], [packed(dir, 'a', randomBytes(size), { type: 'image/png' })]);
    const [{ file, offset, length }] = locations;
    const bytes = readFileSync(join(dir, 'warc', file));
    bytes[offset + length - 50] ^= 1;
    writeFileSync(join(dir, 'warc', file), bytes);
    const warc = opened(dir, file);
    expect(() => warc.recordAt(offset, length)).toThrow(`${file} is damaged at byte ${offset}`);
    await expect(collect(warc.members(0, bytes.length))).rejects.toThrow(`${file} is damaged at byte ${offset}`);
  });
});

describe('WarcWriter', () => {
  it('keeps exactly what was committed, through any crashes and rotations', async () => {
    const run = fc.record({ sizes: fc.array(fc.nat(3000), { maxLength: 5 }), isCommitted: fc.boolean() });
    const property = fc.asyncProperty(fc.array(run, { maxLength: 6 }), async (runs) => {
      const dir = tempDir();
      const lengths = new Map();
      const committed = () => [...lengths].map(([file, committedBytes]) => ({ file, committedBytes }));
      const expected = [];
      for (const [n, { sizes, isCommitted }] of runs.entries()) {
        const exchanges = sizes.map((size, index) => packed(dir, `${n}-${index}`, randomBytes(size)));
        const { locations, grown } = await writeOnce(dir, committed(), exchanges, { rotateBytes: 6000 });
        for (const { file, committedBytes } of grown)
          if (isCommitted) lengths.set(file, committedBytes);
          else appendFileSync(join(dir, 'warc', file), 'a torn write');
        if (isCommitted) expected.push(...locations.map((place, index) => [`http://example.com/${n}-${index}`, place]));
      }
      await writeOnce(dir, committed(), []);
      const pages = await archivedPages(dir);
      expect(pages.map(({ url, file, offset, length }) => [url, { file, offset, length }])).toEqual(expected);
      expect(warcNames(dir)).toEqual([...lengths.keys()]);
      expect(Math.max(...lengths.values())).toBeLessThanOrEqual(6000);
    });
    await fc.assert(property, { seed: SEED, numRuns: 25 });
  });

  it('refuses a file that is shorter than was committed, and touches no other', async () => {
    const dir = tempDir();
    const { grown } = await writeOnce(dir, [], [packed(dir, 'a'), packed(dir, 'b')], { rotateBytes: 1 });
    const [first, second] = grown.map(({ file }) => join(dir, 'warc', file));
    appendFileSync(first, 'tail');
    truncateSync(second, 10);
    await expect(WarcWriter.open(dir, grown)).rejects.toThrow(`${second} holds only 10 bytes`);
    expect(statSync(first).size).toBe(grown[0].committedBytes + 4);
  });

  it('goes on when a closed file has been moved away, but not without the last', async () => {
    const dir = tempDir();
    const { grown } = await writeOnce(dir, [], [packed(dir, 'a'), packed(dir, 'b')], { rotateBytes: 1 });
    await rm(join(dir, 'warc', grown[0].file));
    const { locations } = await writeOnce(dir, grown, [packed(dir, 'c')], { rotateBytes: 1 });
    expect(locations[0].file).toMatch(/-00002\.warc\.gz$/);
    await rm(join(dir, 'warc', grown[1].file));
    await expect(WarcWriter.open(dir, grown)).rejects.toThrow(grown[1].file);
  });

  it("leaves users' files alone, and those copied in from another worker", async () => {
    const dir = tempDir();
    const { grown } = await writeOnce(dir, [], [packed(dir, 'a')]);
    for (const name of ['mine.warc.gz', FOREIGN]) writeFileSync(join(dir, 'warc', name), 'kept');
    await writeOnce(dir, grown, []);
    expect(warcNames(dir)).toEqual([FOREIGN, grown[0].file, 'mine.warc.gz']);
    await removeOutputs(dir);
    expect(warcNames(dir)).toEqual(['mine.warc.gz']);
  });

  it("names two workers' files differently, and can start over with no folder", async () => {
    const dirs = [tempDir(), tempDir()];
    await removeOutputs(dirs[0]);
    for (const dir of dirs) await writeOnce(dir, [], [packed(dir, 'a')]);
    expect(warcNames(dirs[0])).not.toEqual(warcNames(dirs[1]));
    await removeOutputs(dirs[0]);
    expect(existsSync(join(dirs[0], 'warc'))).toBe(false);
  });
});

describe('a response that comes again', () => {
  const typesAfter = async (dir, exchanges) => {
    await writeOnce(dir, [], exchanges, { repeats: new Repeats() });
    return (await archivedPages(dir)).map(({ type }) => type);
  };

  it('is stored again unless the request, the status and the whole body are the same', async () => {
    const dir = tempDir();
    const unlike = [
      ['a', 'tea'],
      ['a', 'coffee'],
      ['b', 'tea'],
      ['a', 'tea', { status: 404 }],
      ['a', 'tea', { type: 'text/css' }],
      ['a', 'tea', { posted: '1' }],
      ['a', 'tea', { posted: '2' }],
    ];
    const neverShared = [
      ['c', 'tea', { status: 302 }],
      ['d', 'tea', { truncated: true }],
    ];
    const exchanges = [...unlike, ...neverShared, ...neverShared, ...unlike].map((args) => packed(dir, ...args));
    expect(await typesAfter(dir, exchanges)).toEqual([...Array(11).fill('response'), ...Array(7).fill('revisit')]);
  });

  it('reads back as its original, from any file, with the request that it answered', async () => {
    const bodies = [randomBytes(10), randomBytes(3000), randomBytes(2_000_000)];
    const requests = fc.array(fc.tuple(fc.nat(1), fc.nat(2), fc.constantFrom(undefined, 'q=1')), { minLength: 4 });
    const property = fc.asyncProperty(requests, async (sent) => {
      const dir = tempDir();
      const exchanges = sent.map(([name, n, posted]) => packed(dir, `${name}`, bodies[n], { posted }));
      const { grown } = await writeOnce(dir, [], exchanges, { repeats: new Repeats(), rotateBytes: 5000 });
      const chain = new ArchiveChain({ dir });
      const read = [];
      for (const { file, committedBytes } of grown) {
        for await (const { request, offset, length } of opened(dir, file).exchanges(committedBytes)) {
          const { payload } = await chain.answerAt({ file, offset, length });
          read.push([
            Number(request.url.at(-1)),
            bodies.findIndex((body) => body.equals(payload)),
            request.body?.toString(),
          ]);
        }
      }
      await chain.close();
      expect(read).toEqual(sent);
      const responses = (await archivedPages(dir)).filter(({ type }) => type === 'response');
      expect(responses).toHaveLength(new Set(sent.map(String)).size);
    });
    await fc.assert(property, { seed: SEED, numRuns: 5 });
  });
});
