// Scores the main content of `--markdown` against labelled pages, beside Readability and Defuddle, with each one's CPU.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { brotliDecompressSync } from 'node:zlib';
import { textOfMarkdown } from '../dist/job/markdown-text.js';
import { parseDocument } from '../dist/page/html/dom.js';
import { MarkdownWriter } from '../dist/page/markdown/markdown.js';
import { figure, giveUp, printHardware, printTable, readArguments } from './lib/script.js';
import { WORK } from './lib/work.js';

const USAGE = `Usage: node bench/content.js FILE... [--every N] [--only NAME] [--worst N]

A FILE is JSON Lines, which may be compressed with Brotli (.br). Each line is a page: {id, url, html} with either
"content", the whole text that is wanted, or "with" and "without", snippets that are wanted and not. It may have a "kind".

  --every N    take every Nth page only
  --only NAME  dragline, readability or defuddle
  --worst N    list the ids of Dragline's N worst pages

Two public sets have these forms:
  WCXB, by Murrough Foley (CC BY 4.0), whose labels were drafted by a model and reviewed by people:
    github.com/Murrough-Foley/web-content-extraction-benchmark
  Trafilatura's evaluation pages (Apache-2.0), labelled by Adrien Barbaresi, Lukas Kozmus, Lena Klink and tsolewski:
    github.com/adbar/trafilatura`;

const PEERS = ['@mozilla/readability@0.6.0', 'defuddle@0.19.13', 'linkedom@0.18.15'];
const PEERS_DIR = join(WORK, 'extractors');
/** Texts are compared as bags of runs of this many words. */
const RUN_WORDS = 4;

const { names: files, every, only, worst } = readArguments(USAGE, { every: 1, only: '', worst: 0 });
if (files.length === 0) giveUp(USAGE);

function installPeers() {
  if (existsSync(join(PEERS_DIR, 'node_modules', 'defuddle'))) return;
  mkdirSync(PEERS_DIR, { recursive: true });
  const args = ['install', '--prefix', PEERS_DIR, '--no-audit', '--no-fund', '--ignore-scripts', ...PEERS];
  execFileSync('npm', args, { stdio: ['ignore', 2, 2] });
}

const peer = (name) => createRequire(join(PEERS_DIR, 'any.js'))(name);
const writer = new MarkdownWriter();

/** The peers give HTML. It becomes text by way of our writer, outside the measured time, so that all are scored alike. */
function textOfHtml(html, url) {
  const document = parseDocument(Buffer.from(`<body>${html ?? ''}`), false);
  return textOfMarkdown(new MarkdownWriter({ content: ['body'] }).write(document, url, 'utf-8').markdown);
}

/** `load` gives a function from a page to its content, which `toText` turns into plain text. */
const EXTRACTORS = {
  dragline: {
    load: () => (page) => writer.write(parseDocument(Buffer.from(page.html), false), page.url, 'utf-8').markdown,
    toText: textOfMarkdown,
  },
  readability: {
    load() {
      installPeers();
      const [{ Readability }, { parseHTML }] = ['@mozilla/readability', 'linkedom'].map(peer);
      return ({ html }) => new Readability(parseHTML(html).document).parse()?.content;
    },
    toText: textOfHtml,
  },
  defuddle: {
    async load() {
      installPeers();
      const { Defuddle } = await import(pathToFileURL(join(PEERS_DIR, 'node_modules/defuddle/dist/node.js')));
      const { parseHTML } = peer('linkedom');
      // Without `useAsync: false` it would ask other sites about some pages.
      return async ({ html, url }) => (await Defuddle(parseHTML(html).document, url, { useAsync: false })).content;
    },
    toText: textOfHtml,
  },
};

function readPages(file) {
  const bytes = readFileSync(file);
  const lines = String(file.endsWith('.br') ? brotliDecompressSync(bytes) : bytes).split('\n');
  const pages = lines.filter((line, index) => line && index % every === 0).map((line) => JSON.parse(line));
  return pages.map((page) => ({ ...page, url: URL.canParse(page.url) ? page.url : 'https://example.com/' }));
}

function bagOfRuns(text) {
  const words = text.match(/[\p{L}\p{N}_]+/gu) ?? [];
  const size = words.length === 0 ? 0 : Math.max(1, words.length - RUN_WORDS + 1);
  const counts = new Map();
  for (let start = 0; start < size; start++) {
    const run = words.slice(start, start + RUN_WORDS).join(' ');
    counts.set(run, (counts.get(run) ?? 0) + 1);
  }
  return { size, counts };
}

/** How much was given, how much was wanted, and how much is both. */
function compare(page, text) {
  if (page.content === undefined) {
    const found = (snippets) => snippets.filter((snippet) => text.includes(snippet.replace(/\s+/g, ' ').trim())).length;
    return { both: found(page.with), given: found(page.with) + found(page.without), wanted: page.with.length };
  }
  const [given, wanted] = [bagOfRuns(text), bagOfRuns(page.content)];
  let both = 0;
  for (const [run, count] of given.counts) both += Math.min(count, wanted.counts.get(run) ?? 0);
  return { both, given: given.size, wanted: wanted.size };
}

/** As each set's authors score it: whole texts are averaged page by page, and snippets are pooled. */
function scoreOf(results) {
  const total = (list, valueOf) => list.reduce((sum, result) => sum + valueOf(result), 0);
  const share = (of) => {
    const counted = results.filter((result) => result[of] > 0);
    if (counted.length === 0) return 0;
    if (results[0].page.content !== undefined) return total(counted, (each) => each.both / each[of]) / counted.length;
    return total(counted, ({ both }) => both) / total(counted, (each) => each[of]);
  };
  const [precision, recall] = [share('given'), share('wanted')];
  return { f1: (2 * precision * recall) / (precision + recall || 1), precision, recall };
}

async function runOn(pages, { load, toText }) {
  const extract = await load();
  const results = [];
  let cpuMs = 0;
  let errors = 0;
  for (const page of pages) {
    const before = process.cpuUsage();
    let content = '';
    try {
      content = (await extract(page)) ?? '';
    } catch {
      errors++;
    }
    const { user, system } = process.cpuUsage(before);
    cpuMs += (user + system) / 1000;
    results.push({ page, ...compare(page, toText(content, page.url)) });
  }
  return { results, cpuMs, errors };
}

if (only && !(only in EXTRACTORS)) giveUp(USAGE);
printHardware();
console.log(`Peers: ${PEERS.join(', ')}. CPU includes parsing the page.\n`);
for (const file of files) {
  const pages = readPages(file);
  const kinds = [...new Set(pages.flatMap(({ kind }) => kind ?? []))].sort((a, b) => a.localeCompare(b));
  const rows = [];
  for (const name of only ? [only] : Object.keys(EXTRACTORS)) {
    const { results, cpuMs, errors } = await runOn(pages, EXTRACTORS[name]);
    const { f1, precision, recall } = scoreOf(results);
    const byKind = kinds.map((kind) => scoreOf(results.filter(({ page }) => page.kind === kind)).f1);
    const lost = results.filter(({ both, wanted }) => both < wanted / 2).length;
    const scores = [f1, precision, recall, ...byKind].map((score) => figure(score, 3));
    rows.push([name, ...scores, lost, errors, figure(cpuMs / pages.length, 1)]);
    if (name !== 'dragline' || worst === 0) continue;
    const ranked = results.toSorted((a, b) => a.both / (a.given + a.wanted) - b.both / (b.given + b.wanted));
    console.log(
      `Worst: ${ranked
        .slice(0, worst)
        .map(({ page }) => page.id)
        .join(' ')}\n`,
    );
  }
  console.log(`${basename(file)}, ${figure(pages.length)} pages:\n`);
  printTable(['', 'F1', 'precision', 'recall', ...kinds, 'lost over half', 'errors', 'CPU ms a page'], rows);
}
