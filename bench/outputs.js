// What archives cost, how fast search is, and whether the readers' memory grows with the job.
import { once } from 'node:events';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { postgresManual, reachablePages } from './lib/manuals.js';
import { dragline, measure, summaryOf } from './lib/measure.js';
import { startNginx } from './lib/nginx.js';
import { figure, giveUp, holds, median, printHardware, printTable, readArguments } from './lib/script.js';
import { storeJob } from './lib/stored-job.js';
import { diskBytes, inScratch } from './lib/work.js';

const USAGE = `Usage: node bench/outputs.js [warc] [search] [memory] [rows] [options]
  --hosts N    copies of the PostgreSQL manual to crawl and search (20)
  --rounds N   runs of which each time is the median (3)
  --small N    records, or rows, in the smaller job (100000)
  --large N    records, or rows, in the larger job (1000000)`;
const { names, hosts, rounds, small, large } = readArguments(USAGE, { hosts: 20, rounds: 3, small: 1e5, large: 1e6 });

const WORD = 'VACUUM';
/** V8 lets its heap grow for a while before it settles. */
const FLAT_RATIO = 1.25;

/** Gives `use` a function that crawls every copy of the manual into a new job. */
function withManual(use) {
  return inScratch(async (scratch) => {
    const nginx = await startNginx({ root: postgresManual(), dir: scratch, hosts });
    const seeds = Array.from({ length: hosts }, (_, n) => nginx.url('/index.html', n));
    const expected = hosts * reachablePages(postgresManual()).length;
    const dir = join(scratch, 'job');
    await use(async (...options) => {
      rmSync(dir, { recursive: true, force: true });
      const run = await measure(
        dragline('crawl', ...seeds, '--dir', dir, '--delay', 0, '--per-host', 16, '--quiet', ...options),
      );
      const summary = await summaryOf(dir);
      if (summary.fetched < expected) giveUp(`Only ${summary.fetched} of ${expected} pages were fetched.`);
      return { ...run, ...summary, dir, disk: diskBytes(dir) };
    });
    await nginx.stop();
  });
}

async function warcRate(crawl) {
  const runs = { plain: [], '--warc': [] };
  for (let round = 0; round < rounds; round++) {
    runs.plain.push(await crawl());
    runs['--warc'].push(await crawl('--warc'));
  }
  const rateOf = (some) => median(some.map(({ fetched, wallMs }) => (fetched / wallMs) * 1000));
  printTable(
    ['crawl', 'pages/s', 'CPU µs a page', 'peak MB', 'disk MB'],
    Object.entries(runs).map(([name, some]) => [
      name,
      figure(rateOf(some)),
      figure(median(some.map(({ cpuMs, fetched }) => (cpuMs / fetched) * 1000))),
      figure(median(some.map(({ peakMb }) => peakMb))),
      figure(some[0].disk / 1e6),
    ]),
  );
  const share = rateOf(runs['--warc']) / rateOf(runs.plain);
  console.log(`--warc keeps ${figure(share * 100)}% of the rate. At least 75%: ${holds(share >= 0.75)}\n`);
}

const linesOf = (text) =>
  text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));

async function searchRate(crawl) {
  const rows = [];
  for (const kept of ['text', 'warc', 'markdown']) {
    const { dir, matches } = await crawl(`--${kept}`, '--find', WORD);
    const bytes = linesOf(readFileSync(join(dir, 'pages.jsonl'), 'utf8'))
      .filter((record) => record.matches)
      .reduce((sum, record) => sum + (kept === 'warc' ? record.bytes : Buffer.byteLength(record[kept])), 0);
    const runs = [];
    for (let round = 0; round < rounds; round++) runs.push(await measure(dragline('search', WORD, dir, '--json')));
    const count = linesOf(runs[0].stdout).reduce((sum, page) => sum + page.count, 0);
    if (kept !== 'markdown' && count !== matches[WORD]) giveUp(`search counts ${count}, --find ${matches[WORD]}.`);
    const [rate, cpuRate] = ['wallMs', 'cpuMs'].map((time) => bytes / 1000 / median(runs.map((run) => run[time])));
    rows.push([`--${kept}`, figure(bytes / 1e6), figure(count), figure(rate), figure(cpuRate), holds(rate >= 100)]);
  }
  printTable(['search after', 'MB kept', 'matches', 'MB/s with start-up', 'MB a CPU second', '100 MB/s'], rows);
}

async function readersOf(records, scratch) {
  const [dir, out] = [join(scratch, 'job'), join(scratch, 'out')];
  await storeJob(dir, records);
  const commands = {
    ...Object.fromEntries(
      ['jsonl', 'csv', 'sitemap', 'markdown', 'wacz'].map((format) => [
        `export ${format}`,
        ['export', dir, '--format', format, '--out', `${out}.${format}`],
      ]),
    ),
    'search text': ['search', '-l', 'page 7777', dir],
    'search WARC': ['search', '-l', '--in', 'source', '<title>Page 7', dir],
    report: ['report', dir, '--html', `${out}.html`],
  };
  const runs = {};
  for (const [name, args] of Object.entries(commands))
    runs[name] = await measure(dragline(...args), { exits: name.startsWith('search') ? [0, 1] : [0] });
  return runs;
}

const ROWS_A_PAGE = 50;

/** Scrapes a catalogue of `count` products from a server of its own, and exports their rows. */
async function rowReadersOf(count, scratch) {
  const card = (n) => `<li data-id="${n}"><h2>Product ${n}, green</h2><a href="/item/${n}">more</a><b>-${n % 90}.5</b>`;
  const server = createServer(({ url }, response) => {
    const first = Number(url.slice(1)) * ROWS_A_PAGE || 0;
    response.setHeader('content-type', 'text/html');
    response.end(Array.from({ length: ROWS_A_PAGE }, (_, n) => card(first + n)).join(''));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const [dir, seeds] = [join(scratch, 'job'), join(scratch, 'seeds.txt')];
  const urlOf = (_, n) => `http://127.0.0.1:${server.address().port}/${n}\n`;
  writeFileSync(seeds, Array.from({ length: count / ROWS_A_PAGE }, urlOf).join(''));
  const fields = ['id=@data-id', 'name=h2', 'link=a@href', 'change=b'].flatMap((field) => ['--select', field]);
  const pace = ['--max-depth', 0, '--delay', 0, '--per-host', 16, '--quiet'];
  await measure(dragline('crawl', '--seeds', seeds, '--dir', dir, '--each', 'li', ...fields, ...pace));
  server.close();
  const runs = {};
  for (const format of ['jsonl', 'csv']) {
    const run = await measure(dragline('export', dir, '--rows', '--out', join(scratch, `rows.${format}`)));
    if (!run.stderr.includes(`Wrote ${count.toLocaleString('en-US')} rows`)) giveUp(run.stderr);
    runs[`export --rows ${format}`] = run;
  }
  return runs;
}

async function memory(runsOf) {
  const before = await inScratch((scratch) => runsOf(small, scratch));
  const after = await inScratch((scratch) => runsOf(large, scratch));
  const cells = (run) => [figure(run.peakAnonymousMb), figure(run.peakMb), figure(run.wallMs / 1000, 1)];
  const header = (records) => [`${figure(records)}: own MB`, 'with mapped files', 'seconds'];
  printTable(
    ['reader', ...header(small), ...header(large), 'flat'],
    Object.keys(before).map((name) => [
      name,
      ...cells(before[name]),
      ...cells(after[name]),
      holds(after[name].peakAnonymousMb <= before[name].peakAnonymousMb * FLAT_RATIO),
    ]),
  );
}

const PARTS = {
  warc: () => withManual(warcRate),
  search: () => withManual(searchRate),
  memory: () => memory(readersOf),
  rows: () => memory(rowReadersOf),
};
for (const name of names) if (!Object.hasOwn(PARTS, name)) giveUp(`There is no part "${name}".\n\n${USAGE}`);
printHardware();
for (const name of names.length > 0 ? names : Object.keys(PARTS)) await PARTS[name]();
