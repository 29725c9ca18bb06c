// Joins a shop's listings with their products' pages. A listing has a ".card" for each product, with a link and a ".price",
// and an "a.next"; a product's page has a ".weight". Stop it however you like and run it again: each row is printed once.
//   node examples/catalogue.js https://shop.example/all
import { crawl, openJob } from 'dragline';

const dir = 'crawls/catalogue';

await crawl({
  seeds: process.argv[2],
  dir,
  // Otherwise a "related products" link could reach a product before its listing does, and without the listing's context.
  follow: false,
  onPage({ $, context, enqueue }) {
    if (context) return { ...context, weight: $('.weight').text() };
    for (const card of $('.card:has(a[href])')) {
      const link = $('a[href]', card).first();
      enqueue(link.attr('href'), { context: { name: link.text(), price: $('.price', card).text() } });
    }
    for (const next of $('a.next[href]')) enqueue(next.attribs.href);
  },
}).done;

// The job holds the rows of every run, not just this one's.
const job = await openJob(dir);
for await (const row of job.rows()) console.log(JSON.stringify(row));
await job.close();
