// Prints the first heading of every page within two links of a URL.
//   node examples/headings.js https://example.com/
import { crawl } from 'dragline';

const run = crawl({
  seeds: process.argv[2],
  dir: 'crawls/headings',
  maxDepth: 2,
  onPage: (page) => ({ heading: page.$('h1').first().text().trim() }),
});

for await (const { url, data } of run) if (data) console.log(JSON.stringify({ url, ...data }));
