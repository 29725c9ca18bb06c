// Whether a crawl with default options ends by itself, and with how many of a site's real pages. wget2 has no rule for
// this, so it gets a cap: past that many requests the server answers only 404, and the crawl counts as not ended.
import { join } from 'node:path';
import { SITES } from './lib/endless-sites.js';
import { dragline, measure } from './lib/measure.js';
import { figure, printTable, readArguments } from './lib/script.js';
import { startSite } from './lib/site.js';
import { inScratch } from './lib/work.js';

const { cap, only, names } = readArguments(
  'Usage: node bench/endless.js [WORD…] [--cap 40000] [--only dragline,wget2]\nWORD chooses the sites whose name holds it.',
  { cap: 40_000, only: 'dragline,wget2' },
);
/** wget2's status when a server answered with an error. */
const WGET_SAW_AN_ERROR = 8;

const CRAWLERS = {
  dragline: (seed, dir) => measure(dragline('crawl', seed, '--dir', join(dir, 'job'), '--delay', 0, '--quiet')),
  wget2: (seed, dir) =>
    measure(
      ['wget2', '--no-config', '--quiet', '--recursive', '--level=inf', '--ignore-tags=img', '--delete-after', seed],
      {
        cwd: dir,
        env: { HOME: dir },
        exits: [0, WGET_SAW_AN_ERROR],
      },
    ),
};

async function crawl(run, answer) {
  const found = new Set();
  let requests = 0;
  const site = await startSite(({ path }) => {
    if (++requests > cap) return undefined;
    const html = answer(new URL(path, 'http://site'));
    for (const [, n] of html.matchAll(/<!--real (\d+)/g)) found.add(n);
    return html;
  });
  await inScratch((dir) => run(site.url('/'), dir));
  site.stop();
  return [figure(found.size), requests > cap ? `not ended at ${figure(cap)}` : figure(requests)];
}

const crawlers = Object.entries(CRAWLERS).filter(([name]) => only.split(',').includes(name));
const rows = [];
for (const [name, { realPages, answer }] of Object.entries(SITES)) {
  if (names.length > 0 && !names.some((word) => name.includes(word))) continue;
  const row = [name, figure(realPages)];
  for (const [, run] of crawlers) row.push(...(await crawl(run, answer)));
  rows.push(row);
}
printTable(['site', 'real pages', ...crawlers.flatMap(([name]) => [`${name}: found`, 'requests'])], rows);
