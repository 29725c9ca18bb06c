// A program as a user would write it. It is only compiled. Each `@ts-expect-error` is a mistake that the types must catch.
import {
  type CrawlOptions,
  type Job,
  type Page,
  type Row,
  type Seed,
  type Summary,
  check,
  crawl,
  get,
  openJob,
  recrawl,
} from 'dragline';

interface Book {
  title: string;
  pages: number;
}
interface Shelf {
  shelf: number;
}

const seeds: Seed<Shelf>[] = [
  'books.example',
  new URL('https://books.example/'),
  { url: '/find', form: { q: 'sea' }, context: { shelf: 1 } },
];

function booksOn(page: Page<Shelf>): Book[] {
  page.enqueue('/next', { context: { shelf: (page.context?.shelf ?? 0) + 1 }, priority: 'soon' });
  page.enqueue(page.form('form', { q: 'sky' }));
  // @ts-expect-error
  page.enqueue('/next', { context: { shelf: 'top' } });
  // @ts-expect-error
  page.enqueue('/next', { methd: 'PUT' });
  return [{ title: page.$('h1').text(), pages: page.links.length }];
}

const run = crawl<Book[], Shelf>({ seeds, follow: false, delay: '1s', maxPages: 'none', onPage: booksOn });
for await (const { data } of run) data?.[0]?.pages.toFixed();
export const summary: Summary = await run.summary();

// The data's type is inferred from the handler.
for await (const { data } of crawl({ seeds: 'books.example', onPage: async ({ url }) => ({ url }) })) data?.url.trim();

export const valid: CrawlOptions[] = [
  { scope: 'prefix', include: ['a', 'b'] as const, header: { Accept: 'text/html' }, hosts: { a: { delay: '2s' } } },
  { exclude: [/cart/i, 'search'], loggedOut: /sign in/i },
  { render: (url) => url.pathname === '/', scroll: true, click: '.more', maxSize: '5MB' },
  { login: { url: '/login', fields: { user: 'ann' } }, loggedOut: 'Sign in' },
  { login: async ({ fetch }) => (await fetch('/session', { method: 'POST' })).text() },
  // @ts-expect-error
  { scope: 'site' },
  // @ts-expect-error
  { follow: true },
  // @ts-expect-error
  { maxDepth: '2' },
  // @ts-expect-error
  { check: {} },
];

const job = await openJob<Book[]>('crawls/books.example');
for await (const row of job.rows()) {
  row satisfies Book & { pageUrl: string };
  // @ts-expect-error
  console.log(row.author);
}
for await (const hit of job.search(['sea', 'sky'], { word: true })) hit.count.toFixed();
(await job.report()).broken.map(({ url }) => url.trim());
await job.export({ out: 'books.csv', rows: true });
// @ts-expect-error
await job.export({ out: 'books', format: 'parquet' });

for await (const { data } of recrawl<Book[]>({ dir: 'crawls/books.example', keep: 2 })) data?.at(0)?.title.trim();

export const untyped: Job = await openJob({ store: 'postgres://db/', name: 'books' });
export const bare: Row<string[]> = { value: 'sea', pageUrl: 'https://books.example/' };
await check('a.example', { login: async ({ fetch }) => fetch('/session'), ignoreFile: 'ignored.txt' });

export const checker: (...args: never[]) => Promise<object> = check;

console.log((await get('books.example', { select: { title: 'h1' } })).markdown);
// @ts-expect-error -- one page has no depth
await get('books.example', { maxDepth: 2 });
for await (const { headings, score } of (await openJob('crawls/books')).search('sea stories', { rank: true }))
  console.log(headings.join(' > '), score.toFixed(1));
