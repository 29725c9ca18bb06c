// What every store must do about roles, redirects back to a URL, contexts, and a scope that grows.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { SEED } from '../support/scratch.ts';
import { link, recordsOf, result, short, startCrawler } from './driver.ts';

const as = (role, url, more) => link(url, { role, ...more });
const seed = (url, more) => link(url, { trail: { seed: true }, ...more });
const withRoles = (urls) => short(urls).map((path, n) => `${path} ${urls[n].role}`);

/** Page 0 is the seed. Pages from 6 up are outside the scope until a page that `widens` it has been read. */
const anySite = fc.array(
  fc.record({
    links: fc.array(fc.record({ to: fc.nat(9), isAsset: fc.nat(2).map((n) => n === 0) }), {
      minLength: 1,
      maxLength: 4,
    }),
    widens: fc.nat(3).map((n) => n === 0),
  }),
  { minLength: 10, maxLength: 10 },
);

/** The role in which each URL of a site ends up, found by going over all its links until nothing changes. */
function expectedRoles(site, maxDepth, outerRole) {
  const known = new Map([[0, { depth: 0, asked: new Set(['page']) }]]);
  const isPage = ({ depth, asked }) => asked.has('page') && depth <= maxDepth;
  for (let round = 0; round < 3 * site.length; round++) {
    const pages = [...known].filter(([, url]) => isPage(url));
    const isWide = pages.some(([n]) => site[n].widens);
    for (const [n, { depth }] of pages) {
      for (const { to, isAsset } of site[n].links) {
        if (!known.has(to)) known.set(to, { depth: Infinity, asked: new Set() });
        const url = known.get(to);
        url.depth = Math.min(url.depth, depth + 1);
        url.asked.add(isAsset ? 'asset' : to < 6 || isWide ? 'page' : outerRole);
      }
    }
  }
  const roleOf = (url) => (isPage(url) ? 'page' : url.asked.has('asset') && 'asset');
  return [...known].flatMap(([n, url]) => (roleOf(url) ? `/${n} ${roleOf(url)}` : [])).sort();
}

export function storeRoles(newJob) {
  const start = (seeds, limits) => startCrawler(newJob(), seeds, limits);

  describe('a known URL', () => {
    test('is fetched again in each higher role, and never in a lower one', async () => {
      const { finish, heads, store } = await start(['/1', '/2', '/3', '/4']);
      const waiting = async () => withRoles(await heads()).filter((line) => line.startsWith('/x'));
      for (const [n, role] of ['check', 'asset', 'page'].entries()) {
        await finish(`/${n + 1}`, [as(role, '/x')]);
        expect(await waiting()).toEqual([`/x ${role}`]);
        await finish(as(role, '/x'));
      }
      await finish('/4', [as('asset', '/x'), as('check', '/x')]);
      expect(await waiting()).toEqual([]);
      expect(await store.summary()).toMatchObject({ fetched: 5, pending: 0 });
    });

    test('stays pending if it became a page while it was in flight as an asset', async () => {
      const { finish, heads, claim } = await start(['/1', '/2']);
      await claim();
      await finish('/1', [as('asset', '/x')]);
      const inFlight = (await heads()).at(-1);
      await finish('/2', ['/x']);
      expect((await finish(inFlight)).gained.has('a.test')).toBe(true);
      expect(await heads()).toMatchObject([{ role: 'page', replaces: true }]);
    });

    test('is only an asset beyond the depth limit, and a page once the limit is raised', async () => {
      const job = newJob();
      const { finish, heads, stateOf, stop } = await startCrawler(job, ['/'], { maxDepth: 0 });
      await finish('/', ['/x', as('asset', '/x'), as('asset', '/y'), '/y']);
      const [x, y] = await heads();
      expect(withRoles([x, y])).toEqual(['/x asset', '/y asset']);
      await finish(x);
      expect(await stateOf('/x')).toMatchObject({ state: 'done', role: 'asset' });
      await stop();
      const next = await startCrawler(job, [], { maxDepth: 1 });
      await next.finish(y);
      expect(withRoles(await next.heads())).toEqual(['/x page', '/y page']);
    });

    test('is asked for in another spelling when it redirects to itself, and keeps its context', async () => {
      const { finish, heads, store } = await start([link('/a?utm_source=x', { trail: { context: '1' } })]);
      const [first] = await heads();
      const again = link('/a', { again: true, sameDepth: true, trail: { redirects: [first.id] } });
      await finish(first, [again], { status: 301, redirect: again.url });
      const [second] = await heads();
      expect(second).toMatchObject({ url: again.url, depth: 0, trail: { context: '1', redirects: [first.id] } });
      await finish(second);
      expect(await recordsOf(store)).toMatchObject([{ url: again.url, status: 200 }]);
    });

    test.each([
      ['a seed', seed('/moved', { sameDepth: true })],
      ['an asset', as('asset', '/moved')],
    ])('has its redirect asked for again, once, when it turns out to be %s', async (_, later) => {
      const { finish, heads, pending } = await start(['/1', '/2', '/3']);
      const redirect = { status: 301, redirect: 'http://b.test/' };
      await finish('/1', ['/moved']);
      await finish('/moved', [], redirect);
      await finish('/2', [later]);
      const again = (await heads()).at(-1);
      expect(again).toMatchObject(later.trail ? { trail: later.trail } : { role: 'page', alsoAs: 'asset' });
      await finish(again, [], redirect);
      await finish('/3', [later]);
      expect(await pending()).toEqual([]);
    });

    test('gets past robots.txt once a page has loaded it, but only as an asset', async () => {
      const { finish, heads } = await start(['/1', '/2', '/3']);
      await finish('/1', [as('asset', '/x')]);
      await finish(as('asset', '/x'), [], { outcome: 'blocked', status: undefined, error: { code: 'robots' } });
      await finish('/2', [as('asset', '/x', { trail: { loaded: true } })]);
      expect((await heads()).at(-1)).toMatchObject({ role: 'asset', trail: { loaded: true } });
      await finish('/3', ['/x']);
      expect((await heads()).map(({ role, trail }) => [role, trail?.loaded])).toEqual([['page', undefined]]);
    });

    test('takes a context while it waits, even cut, and counts one that comes too late', async () => {
      const job = newJob();
      const { finish, store, stop } = await startCrawler(job, ['/', '/in-flight', '/done'], { maxDepth: 0 });
      const withContext = (path) => link(path, { trail: { context: '1' } });
      await finish('/done', ['/cut']);
      await finish('/', ['/in-flight', '/done', '/cut'].map(withContext));
      await finish('/in-flight');
      expect((await store.summary()).skipped.context).toBe(2);
      await stop();
      expect(await (await startCrawler(job, [])).heads()).toMatchObject([withContext('/cut')]);
    });
  });

  describe('a link outside the scope', () => {
    const outer = (role, path) => as(role, `//b.test${path}`, { pageIf: ['b/', `b${path}`] });

    test('is not queued, until the job gains one of its rules', async () => {
      const { finish, commit, add, heads, stateOf } = await start(['/', '/next']);
      await finish('/', [outer('outside', '/x'), outer('outside', '/y'), outer('check', '/z')]);
      await finish(outer('check', '/z'));
      expect([await heads('b.test'), await stateOf('//b.test/x')]).toEqual([[], undefined]);
      await commit({ seedRules: ['b/x'] });
      expect(await heads('b.test')).toMatchObject([{ role: 'page', depth: 1, via: 'http://a.test/' }]);
      await add([], { seedRules: ['b/'] });
      await finish('/next', [outer('outside', '/late')]);
      expect(withRoles(await heads('b.test')).sort()).toEqual(
        ['late', 'x', 'y', 'z'].map((path) => `http://b.test/${path} page`),
      );
    });

    test('is worth sending until the last seed and its redirect are done', async () => {
      const { finish, commit, add } = await start([seed('/')]);
      const target = seed('/there', { sameDepth: true });
      expect((await commit()).seedsPending).toBe(true);
      expect((await finish(seed('/'), [target], { status: 302, redirect: target.url })).seedsPending).toBe(true);
      expect((await finish(target, ['/plain'])).seedsPending).toBe(false);
      await add([], { unread: true });
      expect((await commit()).seedsPending).toBe(true);
    });
  });

  test('the pages and assets of a crawl do not depend on its order', async () => {
    const order = fc.infiniteStream(fc.nat());
    const limits = fc.constantFrom(null, 1, 2, 3);
    const outerRoles = fc.constantFrom('outside', 'check');
    const property = fc.asyncProperty(anySite, limits, outerRoles, order, async (site, maxDepth, outerRole, picks) => {
      const { store, commit, heads, stop } = await start(['/0'], { maxDepth });
      const linkTo = ({ to, isAsset }) =>
        isAsset ? as('asset', `/${to}`) : to < 6 ? link(`/${to}`) : as(outerRole, `/${to}`, { pageIf: ['wide'] });
      // A URL stays in flight as it was first read, whatever later commits do to it.
      const inFlight = new Map();
      for (;;) {
        for (const url of await heads()) if (!inFlight.has(url.id)) inFlight.set(url.id, url);
        if (inFlight.size === 0) break;
        const url = [...inFlight.values()][picks.next().value % inFlight.size];
        inFlight.delete(url.id);
        const { links = [], widens } = url.role === 'page' ? site[Number(url.url.at(-1))] : {};
        await commit({ results: [result(url, links.map(linkTo))], seedRules: widens ? ['wide'] : [] });
      }
      const records = (await recordsOf(store)).filter(({ role }) => role !== 'check');
      const roles = withRoles(records.map(({ url, role = 'page' }) => ({ url, role })));
      expect(roles.sort()).toEqual(expectedRoles(site, maxDepth ?? Infinity, outerRole));
      await stop();
    });
    await fc.assert(property, { seed: SEED, numRuns: 30, endOnFailure: true });
  });
}
