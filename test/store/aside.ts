// What every store must do with URLs that are doubtful or set aside.
import { describe, expect, test } from 'vitest';
import { MAX_SHOWN } from '../../src/store/shown.ts';
import { collect } from '../support/scratch.ts';
import { link, released, short, startCrawler } from './driver.ts';

export function storeAside(newJob) {
  const start = (limits) => startCrawler(newJob(), ['/', '/second'], limits);
  const asideIn = async (store, page) =>
    (await store.pending({ aside: true, limit: 100, ...page })).map((url) => `${short([url])[0]} ${url.aside}`);

  describe('setting aside', () => {
    test('keeps a URL known, counted and listed, and out of its queue', async () => {
      const { store, finish, pending, stateOf } = await start();
      await finish('/', [link('/n', { aside: 'nofollow' }), link('/u', { aside: 'unsafe' })]);
      expect(await pending()).toEqual(['/second']);
      expect(await asideIn(store)).toEqual(['/u unsafe', '/n nofollow']);
      const [after] = await store.pending({ aside: true, limit: 1 });
      expect(await asideIn(store, { after, queue: 'a.test' })).toEqual(['/n nofollow']);
      expect(await stateOf('/n')).toMatchObject({ state: 'aside', aside: 'nofollow', via: 'http://a.test/' });
      expect(await store.summary()).toMatchObject({ pending: 1, counts: { 'aside nofollow': 1, 'aside unsafe': 1 } });
    });

    test.each([
      [{ aside: 'unsafe' }, { aside: 'nofollow' }, { state: 'aside', aside: 'nofollow' }],
      [{ aside: 'nofollow' }, { doubt: 3 }, { state: 'pending', role: 'page' }],
      [{ aside: 'unsafe' }, {}, { state: 'pending', role: 'page' }],
      [{ aside: 'nofollow' }, { role: 'asset' }, { state: 'pending', role: 'asset' }],
      [{ aside: 'unsafe' }, { role: 'outside' }, { state: 'aside', aside: 'unsafe' }],
    ])('lets the better of %j and %j decide, in either order', async (one, other, expected) => {
      const { finish, stateOf } = await start();
      await finish('/', [link('/a', one), link('/b', other)]);
      await finish('/second', [link('/a', other), link('/b', one)]);
      expect([await stateOf('/a'), await stateOf('/b')]).toMatchObject([expected, expected]);
    });

    test('serves doubtful URLs last, and sets aside only those that are still doubtful', async () => {
      const { store, finish, commit, pending, heads } = await start();
      await finish('/', [
        link('/late', { doubt: 9 }),
        link('/mended', { doubt: 9 }),
        link('/early', { doubt: 1 }),
        '/sure?q',
      ]);
      expect((await heads()).map(({ doubt }) => doubt)).toEqual([undefined, undefined, 1, 9, 9]);
      await finish('/second', ['/mended']);
      await commit({ endless: [link('/late'), link('/mended')] });
      expect(await pending()).toEqual(['/mended', '/sure?q', '/early']);
      await finish('/early', [link('/late', { doubt: 1 })]);
      expect(await asideIn(store)).toEqual(['/late endless']);
      await finish('/mended', ['/late']);
      expect(await pending()).toEqual(['/late', '/sure?q']);
      expect((await store.summary()).counts).toEqual({});
    });

    test('queues a URL that is asked for or made a seed, unless a block refuses it', async () => {
      const { store, finish, add, pending } = await start();
      const links = ['/asked', '/blocked', '/seed'].map((path) => link(path, { aside: 'unsafe' }));
      await finish('/', links);
      await store.block({ pattern: 'blocked' });
      expect(await add(['/seed'], { move: true })).toEqual(['added']);
      expect(await store.requeue([...links, link('/')], { aside: true })).toBe(1);
      expect(await pending()).toEqual(['/second', '/seed', '/asked']);
      expect(await asideIn(store)).toEqual([]);
    });

    test("keeps each host's allowance, and the latest of the hashes that pages showed", async () => {
      const { store, commit, claim } = await start();
      const allowance = { generated: 2.5, other: 7, families: [[1, 2, 3]] };
      await claim();
      await commit({ shown: [1, -(2 ** 31)], queues: [released('a.test', { allowance })] });
      await commit({ shown: [3], counts: { any: 1 } });
      expect((await claim()).queues[0].status.allowance).toEqual(allowance);
      expect(await collect(store.shown())).toEqual([[1, -(2 ** 31)], [3]]);
      await commit({ shown: Array(MAX_SHOWN - 1).fill(4), counts: { any: 1 } });
      expect((await collect(store.shown())).map(({ length }) => length)).toEqual([1, MAX_SHOWN - 1]);
    });

    test('is no gap beyond the depth limit, and is not forgotten there', async () => {
      const job = newJob();
      const first = await startCrawler(job, ['/'], { maxDepth: 0 });
      await first.finish('/', [link('/u', { aside: 'unsafe' })]);
      expect(await asideIn(first.store)).toEqual([]);
      await first.stop();
      expect(await asideIn((await startCrawler(job, undefined, { maxDepth: 1 })).store)).toEqual(['/u unsafe']);
    });
  });
}
