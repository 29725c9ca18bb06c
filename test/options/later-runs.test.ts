import { expect, it } from 'vitest';
import { crawl, openJob } from '../../src/index.ts';
import { dragline, exported } from '../support/command.ts';
import { collect, jobPath } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';

it('takes any option while no page is fetched, and judges its seeds again', async () => {
  const robots = { body: 'User-agent: *\nDisallow: /' };
  const site = await startSite(() => `Heron ${linksTo('/birds/b', '/fish')}`, { robots });
  const dir = jobPath();
  const seeds = [{ url: site.url('/birds/a?v=1'), context: 'kept' }, site.url('/birds/a?v=2')];
  expect(await crawl({ seeds, dir, delay: 0 }).done).toMatchObject({ blocked: 2, fetched: 0 });

  const changed = { ignoreRobots: true, scope: 'prefix', ignoreParam: 'v', find: 'Heron' };
  const records = await collect(crawl({ dir, ...changed, onPage: ({ context }) => context }));
  expect(records.map(({ url, data }) => [url, data])).toEqual([
    [site.url('/birds/a?v=1'), 'kept'],
    [site.url('/birds/b'), undefined],
  ]);
  expect(await crawl({ dir }).done).toMatchObject({ blocked: 0, fetched: 2, matches: { Heron: 2 } });
  await expect(crawl({ dir, find: 'Pike' }).done).rejects.toMatchObject({ kind: 'usage' });
});

it('sends no header to a host that frontier add brought in, after starting over', async () => {
  const site = await startSite(() => 'page', { hosts: 2 });
  const options = { dir: jobPath(), delay: 0, header: 'X-Token: hush' };
  await crawl({ ...options, seeds: site.url('/'), maxPages: 0 }).done;
  const job = await openJob(options.dir);
  await job.frontier.add(site.url('/', 2));
  await job.close();
  await crawl({ ...options, maxPages: 'none', text: true }).done;
  const sent = Object.fromEntries(site.requests().map(({ host, headers }) => [host, headers['x-token']]));
  expect(sent).toStrictEqual({ '127.0.0.1': 'hush', '127.0.0.2': undefined });
});

it("lets the command continue a program's job only when told to go without its hooks", async () => {
  const site = await startSite({ '/': linksTo('/a', '/b'), '/a': 'a', '/b': 'b' });
  const dir = jobPath();
  await crawl({ seeds: site.url(), dir, delay: 0, maxPages: 1, onPage: () => 1 }).done;
  await dragline(['resume', dir, '--max-pages', 2, '--without-hooks']);
  const { stderr } = await dragline(['resume', dir, '--max-pages', 3], { exit: 2 });
  expect(stderr).toMatch(/onPage.*--without-hooks/);
  expect(await exported(dir)).toHaveLength(2);
});

it("gives the file and line of a handler's error, and shows an object that was thrown", async () => {
  const site = await startSite({ '/': linksTo('/object'), '/object': 'x' });
  function onPage({ depth }) {
    throw depth === 0 ? new Error('no price') : { missing: 'price' };
  }
  const records = await collect(crawl({ seeds: site.url(), dir: jobPath(), delay: 0, onPage }));
  expect(records.map(({ error }) => error.message)).toEqual([
    expect.stringMatching(/^no price \(later-runs\.test\.ts:\d+\)$/),
    "{ missing: 'price' }",
  ]);
});
