import { resolve } from 'node:path';
import { expect, it } from 'vitest';
import { launchNode, linesOf } from '../support/command.ts';
import { tempDir } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';
import { crawled, numbered } from '../support/web.ts';

async function runExample(name, ...args) {
  const { code, stdout, stderr } = await launchNode([resolve('examples', name), ...args], { cwd: tempDir() }).ended;
  expect([code, stderr]).toEqual([0, '']);
  return stdout;
}

it('headings.js prints the heading of each page', async () => {
  const site = await startSite({ '/': `<h1> Home </h1>${linksTo('/a', '/gone')}`, '/a': '<h1>A</h1><h1>B</h1>' });
  expect(linesOf(await runExample('headings.js', site.url())).map(({ heading }) => heading)).toEqual(['Home', 'A']);
});

it('catalogue.js gives each product its category, and stays out of the cart', async () => {
  const site = await startSite({
    '/': `<h1>Nets</h1><a class=product href=/seine>x</a>${linksTo('/cart')}`,
    '/seine': '<h1>Seine</h1><p class=price>12</p>',
  });
  expect(linesOf(await runExample('catalogue.js', site.url()))).toEqual([
    { category: 'Nets', name: 'Seine', price: '12' },
  ]);
  expect(site.paths()).toEqual(['/', '/seine']);
});

it('prune.js cuts only the queues that are too long', async () => {
  const seeds = [...numbered(3, 'http://long.test/?'), 'http://long.test/', 'http://short.test/?a'];
  const { dir } = await crawled({ seeds, maxPages: 0 });
  expect(await runExample('prune.js', dir, 2)).toBe('long.test: 3 of 4 deleted\n');
});
