// Pages through a GraphQL API by its cursor, and writes a row for each product to products.csv.
// Stop it however you like and run it again: it goes on from the last answer that it committed.
//   node examples/api.js https://shop.example/graphql
import { crawl, openJob } from 'dragline';

const dir = 'crawls/api';
const query = `query ($after: String) {
  products(first: 100, after: $after) { nodes { name price } pageInfo { hasNextPage endCursor } }
}`;

await crawl({
  seeds: [{ url: process.argv[2], json: { query } }],
  dir,
  onPage(page) {
    // GraphQL reports its errors with a 200. Throwing marks the record as failed, so that `dragline retry` takes it up.
    if (page.json.errors) throw new Error(page.json.errors[0].message);
    const { nodes, pageInfo } = page.json.data.products;
    if (pageInfo.hasNextPage) page.enqueue(page.url, { json: { query, variables: { after: pageInfo.endCursor } } });
    return nodes;
  },
}).done;

const job = await openJob(dir);
await job.export({ format: 'csv', out: 'products.csv', rows: true });
const { problems } = await job.summary();
await job.close();

if (problems > 0) {
  console.error(`The rows are not complete. To see why: dragline report ${dir}`);
  process.exitCode = 1;
}
