// The crawls that are compared, and what Dragline aims for in each.
import { articleAt, linksOfArticle, pathOfArticle } from './encyclopedia.js';
import { gzippedPythonManual, postgresManual, reachablePages } from './manuals.js';
import { startNginx } from './nginx.js';
import { figure } from './script.js';
import { pageTree, pageWith, startSite } from './site.js';

const ARTICLES = 20_000_000;
const LATENCY_MS = 100;
const SMALL_PAGES_PER_HOST = 100;
const WIDE_CONCURRENCY = 256;

const manualSite = (root, tls = false) => ({
  paths: reachablePages(root),
  serve: (dir, hosts) => startNginx({ root, dir, hosts, tls }),
});

const atLeast = (target, ratio, least) => ({ target, measured: figure(ratio, 2), isMet: ratio >= least });
const atMost = (target, ratio, most) => ({ target, measured: figure(ratio, 2), isMet: ratio <= most });

/** Judges Dragline's rate against wget2's, its rate and memory against the release's, and the CPU that `--warc` adds. */
const againstWget =
  (leastRatio) =>
  ({ dragline, wget2, release, warc, 'release-warc': oldWarc }) =>
    [
      wget2 && atLeast(`${leastRatio} times wget2's rate`, dragline.rate / wget2.rate, leastRatio),
      release && atLeast("the release's rate", dragline.rate / release.rate, 1),
      release && atMost("no more than the release's memory", dragline.peakMb / release.peakMb, 1),
      release &&
        warc &&
        oldWarc &&
        atMost(
          '--warc adds two thirds of the CPU that it did in the release',
          (warc.cpuMs - dragline.cpuMs) / (oldWarc.cpuMs - release.cpuMs),
          2 / 3,
        ),
    ].filter(Boolean);

function encyclopedia() {
  const pageOf = (article) => pageWith(linksOfArticle(article, ARTICLES).map(pathOfArticle));
  const sample = Array.from({ length: 1000 }, (_, article) => pageOf(article).length);
  return {
    paths: [pathOfArticle(0)],
    meanPageBytes: sample.reduce((sum, bytes) => sum + bytes) / sample.length,
    serve: () => startSite(({ path }) => pageOf(articleAt(path))),
  };
}

const BESIDE_WGET = ['dragline', 'wget2', 'release'];
const MANUAL = {
  title: 'PostgreSQL manual',
  crawlers: BESIDE_WGET,
  concurrency: 64,
  site: () => manualSite(postgresManual()),
};
const SCATTERED = {
  title: 'The first pages of a site with scattered links',
  crawlers: BESIDE_WGET,
  hosts: 1,
  concurrency: 16,
  site: encyclopedia,
};

/**
 * `site()` gives the `paths` that each host has, the seed first, and `serve(dir, hosts)`. A site with `firstPages`
 * has no end, and each crawler is stopped after about that many. `judge` gets the medians of
 * the crawlers that ran, and gives a verdict on each target that those can settle.
 */
export const WORKLOADS = {
  manual: { ...MANUAL, crawlers: [...BESIDE_WGET, 'warc', 'release-warc'], hosts: 20, judge: againstWget(1.1) },
  'manual-200': { ...MANUAL, isLong: true, hosts: 200, judge: againstWget(1.3) },
  scattered: { ...SCATTERED, firstPages: 5000, judge: againstWget(1) },
  'scattered-30000': { ...SCATTERED, isLong: true, firstPages: 30_000, judge: againstWget(1.1) },
  find: {
    title: 'PostgreSQL manual, counting a word',
    crawlers: ['dragline', 'scrapy', 'crawlee'],
    hosts: 20,
    concurrency: 64,
    word: 'VACUUM',
    site: () => manualSite(postgresManual()),
    judge({ dragline: { rate, peakMb }, scrapy, crawlee }) {
      const memory = { target: 'under 300 MB', measured: `${figure(peakMb)} MB`, isMet: peakMb < 300 };
      if (!scrapy || !crawlee) return [memory];
      const ratio = rate / Math.max(scrapy.rate, crawlee.rate);
      const target = '20 times the faster of Scrapy and Crawlee';
      return [{ target, measured: `${figure(ratio, 1)} times`, isMet: ratio >= 20 }, memory];
    },
  },
  python: {
    title: 'Python manual, TLS and gzip',
    crawlers: BESIDE_WGET,
    hosts: 20,
    concurrency: 64,
    isGzipped: true,
    site: async () => manualSite(await gzippedPythonManual(), true),
    judge: againstWget(1.25),
  },
  latency: {
    title: `Small pages, ${LATENCY_MS} ms of latency`,
    crawlers: ['dragline'],
    hosts: 1000,
    concurrency: WIDE_CONCURRENCY,
    site: () => ({
      paths: Array.from({ length: SMALL_PAGES_PER_HOST }, (_, n) => `/${n}`),
      serve: (_, hosts) => startSite(pageTree(SMALL_PAGES_PER_HOST), { hosts, latencyMs: LATENCY_MS }),
    }),
    judge({ dragline }) {
      // Each host's robots.txt takes a slot for as long as a page does.
      const pageShare = SMALL_PAGES_PER_HOST / (SMALL_PAGES_PER_HOST + 1);
      const allowed = WIDE_CONCURRENCY * (1000 / LATENCY_MS) * pageShare;
      const share = dragline.rate / allowed;
      const target = `90% of the ${figure(allowed)} pages/s that latency allows`;
      return [{ target, measured: `${figure(share * 100, 1)}%`, isMet: share >= 0.9 }];
    },
  },
};
