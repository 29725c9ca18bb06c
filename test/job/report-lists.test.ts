import fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { Listing } from '../../src/job/report/findings/listing.ts';
import { markup } from '../../src/job/report/forms/markup.ts';
import { resolves } from '../../src/job/report/findings/missing-anchors.ts';
import { Outline, countIn, isFolder } from '../../src/job/report/forms/outline.ts';
import { SEED, collect } from '../support/scratch.ts';

const SITE = 'https://a.test';

async function contentsOf(listing) {
  const contents = [];
  for await (const { head, count, members } of listing.entries())
    contents.push({ head, count, members: (await collect(members())).flat() });
  listing.close();
  return contents;
}

describe('a listing', () => {
  it('gives each key once, with its distinct members in order', async () => {
    const name = fc.stringMatching(/^[ab/]{1,4}$/);
    const additions = fc.array(fc.tuple(name, name), { size: 'large' });
    await fc.assert(
      fc.asyncProperty(additions, fc.string({ unit: 'binary' }), async (pairs, text) => {
        const listing = new Listing();
        for (const [key, member] of pairs) {
          listing.addMember(key, member, member);
          listing.add(key, { key, text });
        }
        const expected = [...new Set(pairs.map(([key]) => key))].sort().map((key) => {
          const members = [...new Set(pairs.filter((pair) => pair[0] === key).map((pair) => pair[1]))].sort();
          return { head: { key, text }, count: members.length, members };
        });
        expect(await contentsOf(listing)).toEqual(expected);
      }),
      { seed: SEED, numRuns: 40 },
    );
  });

  it('gives the members of an entry again, even when they do not fit in memory', async () => {
    const listing = new Listing(2);
    onTestFinished(() => listing.close());
    for (let n = 0; n < 30_000; n++) listing.addMember('many', `${n}`, 'x'.repeat(200));
    listing.addMember('one', 'only', 'x');
    const counts = [];
    for await (const { count, members } of listing.entries())
      counts.push(count, (await collect(members())).flat().length, (await collect(members())).flat().length);
    expect(counts).toEqual([30_000, 30_000, 30_000]);
  });
});

describe('an outline', () => {
  const many = (folder, count) => Array.from({ length: count }, (_, n) => `${folder}${n}`);
  function outlineOf(paths, home = '/') {
    const outline = new Outline({ home: SITE + home });
    for (const path of paths.toSorted())
      outline.add({ url: SITE + path, tag: '404', weight: 1, details: [], detailCount: 0 });
    return outline.finish();
  }
  const rowsOf = (...args) =>
    outlineOf(...args).rows.map((row) => (isFolder(row) ? `${row.count} ${row.prefix}` : row.url).replace(SITE, ''));

  it('names the one folder that holds nearly everything, and the rest one by one', () => {
    const paths = [...many('/v1/old/api/', 150), ...many('/v1/old/guide/', 90), '/v1/old/index', '/v1/typo', '/z'];
    expect(rowsOf(paths)).toEqual(['241 /v1/old/', '/v1/typo', '/z']);
  });

  it('never folds the folder of the site itself', () => {
    const paths = [...many('/docs/a/', 30), ...many('/docs/b/', 40), '/docs/c'];
    expect(rowsOf(paths, '/docs/index.html')).toEqual(['40 /docs/b/', '30 /docs/a/', '/docs/c']);
  });

  it('folds the fragments of one page, and takes no slash in a query for a folder', () => {
    expect(rowsOf([...many('/page#', 15), ...many('/find/?in=a/b/', 12)])).toEqual(['15 /page#', '12 /find/']);
  });

  it('leaves a short list whole', () => {
    expect(rowsOf(many('/old/', 20))).toHaveLength(20);
  });

  it('counts every finding once', () => {
    const paths = fc.uniqueArray(fc.stringMatching(/^(\/[ab]{1,2}){1,4}(#[ab/])?$/), { maxLength: 300, size: 'max' });
    fc.assert(
      fc.property(paths, (all) => {
        const { total, rows } = outlineOf(all);
        expect([total, countIn(rows)]).toEqual([all.length, all.length]);
        for (const { prefix, count } of rows.filter(isFolder))
          expect(all.filter((path) => (SITE + path).startsWith(prefix))).toHaveLength(count);
      }),
      { seed: SEED, numRuns: 30 },
    );
  });

  it('keeps a bounded part of a very long list', () => {
    const { total, rows } = outlineOf(many('/', 2000).flatMap((folder) => many(`${folder}/`, 20)));
    expect(total).toBe(40_000);
    expect(rows.flatMap(({ examples }) => examples).length).toBeLessThan(4000);
  });
});

describe('a fragment', () => {
  const anchors = new Set(['intro', 'größe', 'a b', '50%25', '100%']);
  const found = ['intro', 'gr%C3%B6%C3%9Fe', 'a%20b', '50%25', '100%', '', 'TOP', '%74op'];
  it.each([...found, ':~:text=word', 'intro:~:text=word', '/inbox', '!inbox'])('#%s resolves', (fragment) => {
    expect(resolves(fragment, anchors)).toBe(true);
  });
  it.each(['Intro', 'a+b', '%FF', 'outro:~:text=word', 'topic'])('#%s does not', (fragment) => {
    expect(resolves(fragment, anchors)).toBe(false);
  });
});

it('escapes text in markup, but not markup within it', () => {
  expect(markup`<p title="${'"&'}">${[markup`<br>`, '<b>\u202e', false]}</p>`.source).toBe(
    '<p title="&#34;&amp;"><br>&#60;b&#62;\ufffd</p>',
  );
});
