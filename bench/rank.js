// Ranked search: how often it finds the page that answers a question, how soon, and what a large job costs.
import { existsSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { openJob } from '../dist/index.js';
import { dragline, measure } from './lib/measure.js';
import { figure, giveUp, holds, median, printHardware, printTable, readArguments } from './lib/script.js';
import { startSite } from './lib/site.js';
import { storeJob } from './lib/stored-job.js';
import { diskBytes, inScratch } from './lib/work.js';

const USAGE = `Usage: node bench/rank.js [hits] [speed] [scale] [--questions FILE] [--pages N] [--misses] [--jobs DIR]

  hits    the questions whose answer comes first, and among the first five
  speed   the time of a question to the Python manual
  scale   indexing a job of --pages pages (100,000), each made of 12 paragraphs of that manual, and a question to it

--questions lists { manual, question, paths }. A model wrote and labelled those in bench/questions.json.
--misses prints each question whose answer did not come first. --jobs keeps the crawled manuals for another run.
It needs: apt-get install sqlite3-doc nodejs-doc apache2-doc python3.11-doc postgresql-doc-15`;

const options = readArguments(USAGE, {
  questions: join(import.meta.dirname, 'questions.json'),
  pages: 100_000,
  misses: false,
  jobs: '',
});

/** Each manual's folder under /usr/share/doc, its first page, and what else its crawl needs. */
const MANUALS = {
  python: ['python3.11/html', '/index.html'],
  postgresql: ['postgresql-doc-15/html', '/index.html'],
  sqlite: ['sqlite3', '/index.html'],
  // all.html is the whole manual once more.
  node: ['nodejs/api', '/index.html', '--exclude', 'all\\.html'],
  'apache-fr': ['apache2-doc/manual', '/fr/index.html', '--scope', 'prefix'],
  'apache-ja': ['apache2-doc/manual', '/ja/index.html', '--scope', 'prefix'],
};
const TIMED = ['how do I read the lines of a large text file?', 'what is a context manager', 'start a new process'];

async function jobOf(manual, scratch) {
  const dir = join(options.jobs || scratch, manual);
  if (existsSync(dir)) return dir;
  const [folder, start, ...flags] = MANUALS[manual];
  const root = join('/usr/share/doc', folder);
  if (!existsSync(join(root, start))) giveUp(`${root} is missing.\n\n${USAGE}`);
  const site = await startSite(({ path }) => {
    const file = join(root, path);
    const isPage = path.endsWith('.html') && statSync(file, { throwIfNoEntry: false })?.isFile();
    return isPage ? { body: readFileSync(file) } : undefined;
  });
  await measure(dragline('crawl', site.url(start), '--dir', dir, '--markdown', '--delay', 0, '--quiet', ...flags));
  site.stop();
  return dir;
}

async function hits(scratch) {
  const questions = JSON.parse(readFileSync(options.questions, 'utf8'));
  const rows = [];
  for (const manual of new Set(questions.map((each) => each.manual))) {
    const job = await openJob(await jobOf(manual, scratch));
    const places = [];
    for (const { question, paths } of questions.filter((each) => each.manual === manual)) {
      const found = [];
      for await (const { url } of job.search(question, { rank: true, maxCount: 5 })) found.push(new URL(url).pathname);
      places.push(found.findIndex((path) => paths.includes(path)));
      if (options.misses && places.at(-1) !== 0)
        console.log(`${places.at(-1) + 1 || '-'} ${question}  ${found.join(' ')}`);
    }
    await job.close();
    const within = (count) => places.filter((place) => place >= 0 && place < count).length;
    rows.push([manual, places.length, within(1), within(5)]);
  }
  const totals = [1, 2, 3].map((column) => rows.reduce((sum, row) => sum + row[column], 0));
  printTable(['manual', 'questions', 'answer first', 'among five'], [...rows, ['all', ...totals]]);
}

/** Whole processes. The first question builds the index. */
async function printCosts(name, dir, limitMs) {
  const ask = (question) => measure(dragline('search', '--rank', question, dir));
  const first = await ask(TIMED[0]);
  const later = [];
  for (const question of [...TIMED, ...TIMED, ...TIMED]) later.push(await ask(question));
  const middle = (field) => median(later.map((run) => run[field]));
  printTable(
    [name, 'seconds', 'CPU seconds', 'peak MB', `under ${limitMs / 1000} s`],
    [
      ['the first question', figure(first.wallMs / 1000, 1), figure(first.cpuMs / 1000, 1), figure(first.peakMb), ''],
      [
        'a later one',
        figure(middle('wallMs') / 1000, 2),
        figure(middle('cpuMs') / 1000, 2),
        figure(middle('peakMb')),
        holds(middle('wallMs') < limitMs),
      ],
    ],
  );
  const megabytes = (bytes) => `${figure(bytes / 1e6)} MB`;
  const [index, records] = [diskBytes(join(dir, 'search-index')), statSync(join(dir, 'pages.jsonl')).size];
  console.log(`The index takes ${megabytes(index)}, beside ${megabytes(records)} of records.\n`);
}

async function speed(scratch) {
  const dir = await jobOf('python', scratch);
  rmSync(join(dir, 'search-index'), { recursive: true, force: true });
  await printCosts('The Python manual', dir, 500);
}

async function scale(scratch) {
  const manual = await openJob(await jobOf('python', scratch));
  const paragraphs = [];
  for await (const { markdown } of manual.pages('markdown'))
    paragraphs.push(...markdown.split('\n\n').filter((block) => /^[A-Z].{100,1000}$/.test(block)));
  await manual.close();
  // Every page also has a word of its own, so that the vocabulary grows with the job.
  const markdownOf = (n) =>
    Array.from({ length: 12 }, (_, k) => {
      const paragraph = paragraphs[crc32(`${n} ${k}`) % paragraphs.length];
      return k % 4 === 0 ? `## Part ${k / 4 + 1} of page${n.toString(36)}\n\n${paragraph}` : paragraph;
    }).join('\n\n');
  const dir = join(scratch, 'large');
  await storeJob(dir, options.pages, markdownOf);
  await printCosts(`${figure(options.pages)} pages`, dir, 1000);
}

const PARTS = { hits, speed, scale };
const names = options.names.length > 0 ? options.names : Object.keys(PARTS);
if (!names.every((name) => name in PARTS)) giveUp(USAGE);
printHardware();
await inScratch(async (scratch) => {
  for (const name of names) await PARTS[name](scratch);
});
