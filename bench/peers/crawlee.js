// Crawlee's CheerioCrawler on the benchmark: node crawlee.js WORD CONCURRENCY SEED…
// Writes a record for each page to the current directory, and prints the word's total. Its queue stays in memory,
// which is its fastest setting. It has no limit for a single host.
import { createWriteStream } from 'node:fs';
import { createRequire } from 'node:module';

const { CheerioCrawler, Configuration, log, LogLevel } = createRequire(new URL('../.work/crawlee/', import.meta.url))(
  '@crawlee/cheerio',
);

const [word, concurrency, ...seeds] = process.argv.slice(2);
const records = createWriteStream('pages.jsonl');
let total = 0;

log.setLevel(LogLevel.OFF);
const crawler = new CheerioCrawler(
  {
    minConcurrency: Number(concurrency),
    maxConcurrency: Number(concurrency),
    respectRobotsTxtFile: true,
    useSessionPool: false,
    persistCookiesPerSession: false,
    async requestHandler({ $, request, enqueueLinks }) {
      const count = $('html').text().split(word).length - 1;
      total += count;
      records.write(`${JSON.stringify({ url: request.url, title: $('title').text(), count })}\n`);
      await enqueueLinks({ strategy: 'same-origin' });
    },
  },
  new Configuration({ persistStorage: false, availableMemoryRatio: 0.8 }),
);
await crawler.run(seeds);
records.end();
console.log(total);
