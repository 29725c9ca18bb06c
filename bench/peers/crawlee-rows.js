// Crawlee's CheerioCrawler on the scraping benchmark: node crawlee-rows.js TASK_AS_JSON SEED
// Writes rows.jsonl in the current directory. Its queue stays in memory, which is its fastest setting.
import { createWriteStream } from 'node:fs';
import { createRequire } from 'node:module';

const { CheerioCrawler, Configuration, log, LogLevel } = createRequire(new URL('../.work/crawlee/', import.meta.url))(
  '@crawlee/cheerio',
);

const { follow, each, select, concurrency } = JSON.parse(process.argv[2]);
const rows = createWriteStream('rows.jsonl');

log.setLevel(LogLevel.OFF);
const crawler = new CheerioCrawler(
  {
    minConcurrency: concurrency,
    maxConcurrency: concurrency,
    respectRobotsTxtFile: true,
    useSessionPool: false,
    persistCookiesPerSession: false,
    async requestHandler({ $, enqueueLinks }) {
      for (const element of $(each)) {
        const cells = Object.entries(select).map(([name, css]) => [name, $(element).find(css).first().text()]);
        rows.write(`${JSON.stringify(Object.fromEntries(cells))}\n`);
      }
      await enqueueLinks({ selector: follow });
    },
  },
  new Configuration({ persistStorage: false, availableMemoryRatio: 0.8 }),
);
await crawler.run([process.argv[3]]);
rows.end();
