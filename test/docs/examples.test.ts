import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join, resolve } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, it, onTestFinished } from 'vitest';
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

it('catalogue.js gives each product the price in its listing, whatever else links to it', async () => {
  const card = (name, price) => `<div class=card><a href=/${name}>${name}</a><b class=price>${price}</b></div>`;
  const site = await startSite({
    '/': `${card('seine', 12)}<a class=next href=/2>next</a>${linksTo('/cart')}`,
    '/2': card('trawl', 30),
    '/seine': `<p class=weight>4 kg</p>${linksTo('/trawl')}`,
    '/trawl': '<p class=weight>9 kg</p>',
  });
  const rows = linesOf(await runExample('catalogue.js', site.url()));
  expect(rows.toSorted((a, b) => a.price - b.price)).toEqual([
    { name: 'seine', price: '12', weight: '4 kg', pageUrl: site.url('/seine') },
    { name: 'trawl', price: '30', weight: '9 kg', pageUrl: site.url('/trawl') },
  ]);
  expect(site.paths()).not.toContain('/cart');
});

it('api.js writes a row for each product on each page of the API', async () => {
  const answer = async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(404).end();
    const after = Number((await json(request)).variables?.after ?? 0);
    const pageInfo = { hasNextPage: after < 2, endCursor: String(after + 1) };
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ data: { products: { nodes: [{ name: `net ${after}`, price: after }], pageInfo } } }));
  };
  const server = createServer((request, response) => void answer(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const [cwd, url] = [tempDir(), `http://127.0.0.1:${server.address().port}/graphql`];
  const { code, stderr } = await launchNode([resolve('examples/api.js'), url], { cwd }).ended;
  expect([code, stderr]).toEqual([0, '']);
  const lines = readFileSync(join(cwd, 'products.csv'), 'utf8').trim().split(/\r?\n/);
  expect(lines).toEqual(['name,price,pageUrl', ...[0, 1, 2].map((n) => `net ${n},${n},${url}`)]);
});

it('prune.js cuts only the queues that are too long', async () => {
  const seeds = [...numbered(3, 'http://long.test/?'), 'http://long.test/', 'http://short.test/?a'];
  const { dir } = await crawled({ seeds, maxPages: 0 });
  expect(await runExample('prune.js', dir, 2)).toBe('long.test: 3 of 4 deleted\n');
});
