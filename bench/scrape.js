// Rows from a shop's catalogue beside Scrapy and Crawlee, the same from an archive, and the memory of `export --rows`.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { dragline, measure } from './lib/measure.js';
import { startNginx } from './lib/nginx.js';
import { figure, giveUp, holds, median, printHardware, printTable, readArguments } from './lib/script.js';
import { startSite } from './lib/site.js';
import { WORK, inScratch } from './lib/work.js';
import { CRAWLERS } from './peers/crawlers.js';

const USAGE = `Usage: node bench/scrape.js [rows] [from] [memory] [options]
  --pages N    products in the catalogue, each with a page (20000)
  --rounds N   runs of which each time is the median (3)
  --only LIST  of dragline, scrapy and crawlee
  --small N    rows in the smaller export (100000)
  --large N    rows in the larger export (1000000)`;
const DEFAULTS = { pages: 20_000, rounds: 3, only: 'dragline,scrapy,crawlee', small: 1e5, large: 1e6 };
const { names, pages, rounds, only, small, large } = readArguments(USAGE, DEFAULTS);

/** Every crawler gets these selectors, and this many requests in flight. */
const TASK = {
  follow: '.card h2 a, .pager a',
  each: '.product',
  select: { name: 'h1', price: '.price', stock: '.stock', sku: 'table td' },
  concurrency: 16,
};
const CARDS_PER_LIST = 50;
const TARGET_RATIO = 5;
/** V8 lets its heap grow for a while before it settles. */
const FLAT_RATIO = 1.25;

const times = (count, make) => Array.from({ length: count }, (_, n) => make(n)).join('\n');
const rowOf = (n) => ({ name: `Rope no. ${n}`, price: `£${n % 90}.50`, stock: `${n % 23} in stock`, sku: `R-${n}` });

/** A page with a shop's usual head, menu and footer. A product's comes to about 10 KB and 200 elements. */
const shopPage = (title, main) => `<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>${title} | The Chandlery</title>
<meta name="viewport" content="width=device-width"><link rel="stylesheet" href="/static/shop.css"></head>
<body><header class="top"><a href="/list/0.html" class="logo">The Chandlery</a></header>
<nav class="side"><ul>${times(50, (n) => `<li class="menu-item"><a href="/category/${n}.html">Category ${n}</a></li>`)}</ul></nav>
<main>${main}</main>
<footer><ul>${times(10, (n) => `<li><a href="/help/${n}.html">Help topic ${n}</a></li>`)}</ul></footer>
<script src="/static/shop.js"></script></body></html>`;

const card = (n, kind) => `<article class="${kind}"><img src="/img/${n}.jpg" alt="${rowOf(n).name}">
<h2><a href="/item/${n}.html">${rowOf(n).name}</a></h2><p class="from">${rowOf(n).price}</p></article>`;

function productPage(n) {
  const { name, price, stock, sku } = rowOf(n);
  const description = 'Three strands of soft polyester, which holds a knot well and is kind to the hands. '.repeat(6);
  return shopPage(
    name,
    `<div class="product"><h1>${name}</h1><p class="price">${price}</p><p class="stock">${stock}</p>
${times(5, () => `<p>${description}</p>`)}
<table><tr><th>Code</th><td>${sku}</td></tr>${times(7, (row) => `<tr><th>Measure ${row}</th><td>${n + row} mm</td></tr>`)}</table></div>
<section class="related">${times(6, (other) => card((n * 7 + other) % pages, 'suggestion'))}</section>`,
  );
}

/** Writes the catalogue's files, and returns how many there are. */
function writeCatalogue(root) {
  for (const folder of ['item', 'list']) mkdirSync(join(root, folder), { recursive: true });
  for (let n = 0; n < pages; n++) writeFileSync(join(root, `item/${n}.html`), productPage(n));
  const lists = Math.ceil(pages / CARDS_PER_LIST);
  for (let list = 0; list < lists; list++) {
    const first = list * CARDS_PER_LIST;
    const cards = times(Math.min(CARDS_PER_LIST, pages - first), (n) => card(first + n, 'card'));
    const pager = times(
      Math.min(5, lists - list - 1),
      (n) => `<a href="/list/${list + n + 1}.html">${list + n + 2}</a>`,
    );
    writeFileSync(join(root, `list/${list}.html`), shopPage('Ropes', `${cards}<div class="pager">${pager}</div>`));
  }
  return pages + lists;
}

const peer = (name) => fileURLToPath(new URL(`peers/${name}`, import.meta.url));
const SELECTORS = ['--follow', TASK.follow, '--each', TASK.each];
for (const [name, css] of Object.entries(TASK.select)) SELECTORS.push('--select', `${name}=${css}`);
const PACE = ['--delay', 0, '--per-host', TASK.concurrency];

/** The time is that of both commands, since the peers write their file as they go. */
async function scrapeWithDragline(dir, ...source) {
  const job = join(dir, 'job');
  const crawl = await measure(dragline('crawl', ...source, '--dir', job, ...SELECTORS, '--quiet'));
  const rows = await measure(dragline('export', job, '--rows', '--out', join(dir, 'rows.jsonl')));
  return {
    wallMs: crawl.wallMs + rows.wallMs,
    cpuMs: crawl.cpuMs + rows.cpuMs,
    peakMb: Math.max(crawl.peakMb, rows.peakMb),
  };
}

/** Each leaves rows.jsonl in `dir`. */
const SCRAPERS = {
  dragline: (seed, dir) => scrapeWithDragline(dir, seed, ...PACE),
  scrapy: (seed, cwd) =>
    measure([join(WORK, 'scrapy/bin/python'), peer('scrapy_rows.py'), JSON.stringify(TASK), seed], { cwd }),
  crawlee: (seed, cwd) => measure([process.execPath, peer('crawlee-rows.js'), JSON.stringify(TASK), seed], { cwd }),
};

function checkRows(label, dir) {
  const spelt = ({ name, price, stock, sku }) => [name, price, stock, sku].join('|');
  const lines = readFileSync(join(dir, 'rows.jsonl'), 'utf8').trimEnd().split('\n');
  const found = new Set(lines.map((line) => spelt(JSON.parse(line))));
  const right = Array.from({ length: pages }, (_, n) => spelt(rowOf(n))).filter((row) => found.has(row)).length;
  if (right !== pages || lines.length !== pages)
    giveUp(`${label} gave ${lines.length} rows, and ${right} of the ${pages} right ones.`);
}

/** Runs the contenders in turn, prints their table, and returns the pages a second of each. */
async function compare(contenders, pageCount) {
  const runs = Object.fromEntries(Object.keys(contenders).map((label) => [label, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [label, scrape] of Object.entries(contenders)) {
      await inScratch(async (dir) => {
        runs[label].push(await scrape(dir));
        checkRows(label, dir);
      });
    }
  }
  const medianOf = (label, name) => median(runs[label].map((run) => run[name]));
  const rates = Object.fromEntries(
    Object.keys(runs).map((label) => [label, (pageCount / medianOf(label, 'wallMs')) * 1000]),
  );
  printTable(
    ['', 'pages/s', 'CPU µs a page', 'peak MB'],
    Object.keys(runs).map((label) => [
      label,
      figure(rates[label]),
      figure((medianOf(label, 'cpuMs') / pageCount) * 1000),
      figure(medianOf(label, 'peakMb')),
    ]),
  );
  return rates;
}

function withCatalogue(use) {
  return inScratch(async (scratch) => {
    const root = join(scratch, 'site');
    const pageCount = writeCatalogue(root);
    const nginx = await startNginx({ root, dir: scratch });
    await use(nginx.url('/list/0.html'), pageCount, scratch);
    await nginx.stop();
  });
}

async function rowsBesidePeers(seed, pageCount) {
  const chosen = only.split(',');
  for (const name of chosen) if (!Object.hasOwn(SCRAPERS, name)) giveUp(`There is no crawler "${name}".\n\n${USAGE}`);
  const labelOf = Object.fromEntries(
    chosen.map((name) => [name, `${CRAWLERS[name].label} ${CRAWLERS[name].prepare()}`]),
  );
  const rates = await compare(
    Object.fromEntries(chosen.map((name) => [labelOf[name], (dir) => SCRAPERS[name](seed, dir)])),
    pageCount,
  );
  if (chosen.length < Object.keys(SCRAPERS).length) return;
  const ratio = rates[labelOf.dragline] / Math.max(rates[labelOf.scrapy], rates[labelOf.crawlee]);
  console.log(
    `Dragline is ${figure(ratio, 1)} times the faster peer. At least ${TARGET_RATIO}: ${holds(ratio >= TARGET_RATIO)}\n`,
  );
}

async function rowsFromArchive(seed, pageCount, scratch) {
  const archive = join(scratch, 'archive');
  await measure(dragline('crawl', seed, ...PACE, '--dir', archive, '--follow', TASK.follow, '--warc', '--quiet'));
  const rates = await compare(
    {
      'over loopback': (dir) => SCRAPERS.dragline(seed, dir),
      '--from': (dir) => scrapeWithDragline(dir, '--from', archive),
    },
    pageCount,
  );
  console.log(`--from is at least as fast: ${holds(rates['--from'] >= rates['over loopback'])}\n`);
}

/** Crawls pages of 100 rows each, and exports them in both formats. */
function exportRows(count) {
  const pageCount = Math.ceil(count / 100);
  return inScratch(async (scratch) => {
    const site = await startSite(({ path }) => {
      const page = Number(path.slice(1));
      const rows = times(100, (n) => `<li><b>${rowOf(page * 100 + n).name}</b><i>${rowOf(n).price}</i>`);
      return `${rows}${times(10, (n) => (page * 10 + n < pageCount ? `<a href="/${page * 10 + n}"></a>` : ''))}`;
    });
    const job = join(scratch, 'job');
    await measure(
      dragline(
        'crawl',
        site.url('/0'),
        ...PACE,
        '--dir',
        job,
        '--each',
        'li',
        '--select',
        'name=b',
        '--select',
        'price=i',
        '--quiet',
      ),
    );
    site.stop();
    const runs = {};
    for (const format of ['jsonl', 'csv']) {
      const out = join(scratch, `rows.${format}`);
      runs[format] = await measure(dragline('export', job, '--rows', '--out', out));
      const lines = readFileSync(out, 'latin1').trimEnd().split('\n').length - (format === 'csv' ? 1 : 0);
      if (lines !== pageCount * 100) giveUp(`The ${format} export has ${lines} of ${pageCount * 100} rows.`);
    }
    return runs;
  });
}

async function memory() {
  const [before, after] = [await exportRows(small), await exportRows(large)];
  const cells = (run) => [figure(run.peakAnonymousMb), figure(run.wallMs / 1000, 1)];
  printTable(
    ['export --rows', `${figure(small)}: own MB`, 'seconds', `${figure(large)}: own MB`, 'seconds', 'flat'],
    Object.keys(before).map((format) => [
      format,
      ...cells(before[format]),
      ...cells(after[format]),
      holds(after[format].peakAnonymousMb <= before[format].peakAnonymousMb * FLAT_RATIO),
    ]),
  );
}

const PARTS = { rows: () => withCatalogue(rowsBesidePeers), from: () => withCatalogue(rowsFromArchive), memory };
for (const name of names) if (!Object.hasOwn(PARTS, name)) giveUp(`There is no part "${name}".\n\n${USAGE}`);
printHardware();
for (const name of names.length > 0 ? names : Object.keys(PARTS)) await PARTS[name]();
