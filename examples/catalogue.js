// Harvests a shop whose category pages have an <h1>, and links of class "product" to pages with a ".price".
// Stop it however you like and run it again: each product is printed once, with its category.
//   node examples/catalogue.js https://shop.example/
import { crawl, openJob } from 'dragline';

const dir = 'crawls/catalogue';

await crawl({
  seeds: process.argv[2],
  dir,
  shouldFollow: (url) => !url.pathname.startsWith('/cart'),
  onPage({ $, context, enqueue }) {
    if (context) return { category: context.category, name: $('h1').text(), price: $('.price').text() };
    const category = $('h1').text();
    for (const link of $('a.product[href]')) enqueue(link.attribs.href, { priority: 'soon', context: { category } });
  },
}).done;

// The job holds the records of every run, not just this one's.
const job = await openJob(dir);
for await (const { data } of job.records()) if (data) console.log(JSON.stringify(data));
await job.close();
