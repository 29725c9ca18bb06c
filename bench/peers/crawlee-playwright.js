// Crawlee's PlaywrightCrawler on the rendering benchmark: node crawlee-playwright.js CHROMIUM WORD CONCURRENCY WAIT SEED
// Prints the word's total. WAIT is `quiet`, for 500 ms without requests, or a selector to wait for.
import { createRequire } from 'node:module';

const { Configuration, LogLevel, PlaywrightCrawler, log } = createRequire(
  new URL('../.work/crawlee-playwright/', import.meta.url),
)('@crawlee/playwright');

const [executablePath, word, concurrency, wait, seed] = process.argv.slice(2);
const args = ['--disable-background-networking', '--disable-component-update', '--disable-sync', '--disable-quic'];
let total = 0;

log.setLevel(LogLevel.OFF);
const crawler = new PlaywrightCrawler(
  {
    minConcurrency: Number(concurrency),
    maxConcurrency: Number(concurrency),
    respectRobotsTxtFile: true,
    useSessionPool: false,
    persistCookiesPerSession: false,
    launchContext: { launchOptions: { executablePath, args } },
    browserPoolOptions: { useFingerprints: false },
    async requestHandler({ page, enqueueLinks }) {
      await (wait === 'quiet' ? page.waitForLoadState('networkidle') : page.waitForSelector(wait));
      const text = await page.innerText('body');
      total += text.split(word).length - 1;
      await enqueueLinks({ strategy: 'same-origin' });
    },
  },
  new Configuration({ persistStorage: false, availableMemoryRatio: 0.8 }),
);
await crawler.run([seed]);
console.log(total);
