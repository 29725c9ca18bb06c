// What reading gives, as the records and the handler of a real crawl show it.
import { text as bodyOf } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { linksTo, startSite } from '../support/site.ts';
import { crawled, sorted } from '../support/web.ts';

const typed = (type, body) => ({ headers: { 'content-type': type }, body });

test('a body that cannot be read fails its own record, and one that is cut says so', async () => {
  const site = await startSite({
    '/': linksTo('/torn.pdf', '/long', '/huge'),
    '/torn.pdf': typed('application/pdf', '%PDF-1.7 and no more'),
    '/long': `<title>${'x'.repeat(2000)}</title>`,
    '/huge': `${' '.repeat(5_000_000)}${linksTo('/last')}`,
    '/last': '',
  });
  const { at, summary } = await crawled({ seeds: site.url(), pdf: true });
  expect(at['/torn.pdf']).toMatchObject({ outcome: 'failed', error: { code: 'unreadable' } });
  expect([at['/long'].truncated, at['/last'].status, summary.state]).toEqual([['title'], 200, 'finished']);
});

test('a crawl follows the chosen links, and keeps a row for each match', async () => {
  const site = await startSite({
    '/': `${linksTo('/menu')}<li>One<li>Two</li><a class=next href=/2></a>`,
    '/2': '<li>Three',
  });
  const { at } = await crawled({ seeds: site.url(), follow: ['.next'], each: 'li', select: { name: '' } });
  expect(sorted(Object.keys(at))).toEqual(['/', '/2']);
  expect([...at['/'].data, ...at['/2'].data]).toEqual([{ name: 'One' }, { name: 'Two' }, { name: 'Three' }]);
});

test("a handler gets a page's parts on demand, and none of them goes into the record", async () => {
  const site = await startSite({
    '/': '<html lang=en><title>Quay</title><base href=/api/><main><h1>Berths</h1><p>Buy</p></main>',
    '/api/free': typed('application/json', '\ufeff{"free":3}'),
  });
  const { at } = await crawled({
    seeds: site.url(),
    onPage(page) {
      const { title, text, markdown, meta, via } = page;
      if (via) return { free: page.json.free, via, text, markdown, meta };
      page.enqueue('free');
      expect(() => page.json).toThrow(/text\/html.*not JSON/);
      return { title, text: { ...page }.text, markdown, meta };
    },
  });
  expect(at['/'].data).toEqual({
    title: 'Quay',
    text: 'Quay Berths Buy',
    markdown: '# Berths\n\nBuy',
    meta: { lang: 'en', h1: ['Berths'] },
  });
  expect(at['/api/free'].data).toEqual({ free: 3, via: site.url(), text: '', markdown: '', meta: {} });
  expect([at['/'].text, at['/'].markdown, at['/'].meta]).toEqual([undefined, undefined, undefined]);
});

test("a handler can send a page's form, with a context and headers of its own", async () => {
  const site = await startSite({
    '/': '<form method=post action=/find><input type=hidden name=token value=7><input name=q></form>',
    '/find': async ({ headers }, { req }) => [headers['content-type'], headers['x-shop'], await bodyOf(req)].join(' '),
  });
  const { at } = await crawled({
    seeds: site.url(),
    onPage({ context, html, enqueue, form }) {
      if (context) return [context, html];
      enqueue(form('form', { q: 'oars' }), { context: 'search', headers: { 'X-Shop': 'north' } });
    },
  });
  expect(at['/find'].data).toEqual(['search', 'application/x-www-form-urlencoded north token=7&q=oars']);
});

test.each([
  [() => new Map([['a', 1]]), /type Map\. Use Object\.fromEntries/],
  [() => ({ rows: [Promise.resolve(1)] }), /type Promise at "0"/],
  [async function* () {}, /type AsyncGenerator/],
])('a result that JSON would empty fails the record: %#', async (onPage, message) => {
  const site = await startSite({ '/': '' });
  const { at } = await crawled({ seeds: site.url(), onPage });
  expect(at['/'].error).toEqual({ code: 'handler', message: expect.stringMatching(message) });
});

test("a handler's data is marked as cut if the tree that it queried was", async () => {
  const site = await startSite({ '/': '<wbr>'.repeat(250_001) });
  const { at } = await crawled({ seeds: site.url(), onPage: ({ $ }) => $('body').length });
  expect(at['/']).toMatchObject({ data: 1, truncated: ['data'] });
});
