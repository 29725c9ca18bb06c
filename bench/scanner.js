// How fast pages are read, in MB of HTML a second of CPU time, beside two other parsers.
// Usage: node bench/scanner.js [FOLDER…]   (by default Debian's PostgreSQL and Python manuals)
import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { Parser } from 'htmlparser2';
import { parse } from 'parse5';
import { PageReader } from '../dist/page/reader.js';

const MANUALS = ['/usr/share/doc/postgresql-doc-15/html', '/usr/share/doc/python3.11/html'];
const CPU_MS_PER_CASE = 1500;
const { values, positionals } = parseArgs({
  options: { only: { type: 'string', default: '' } },
  allowPositionals: true,
});

const find = (pattern, more) => ({
  patterns: [pattern],
  regex: false,
  ignoreCase: false,
  word: false,
  in: 'text',
  ...more,
});

async function dragline(settings) {
  const off = { text: false, markdown: false, assets: false, linkDetails: false, anchors: false };
  const reader = await PageReader.create({ ...off, robotsAgent: 'dragline', ...settings });
  return (page) => reader.read(page);
}

function htmlparser2({ url, body }) {
  const links = new Set();
  const onopentag = (name, { href }) => name === 'a' && href && links.add(URL.parse(href, url)?.href);
  new Parser({ onopentag }).end(body.toString());
}

const CASES = {
  links: () => dragline({}),
  '--find WORD': () => dragline({ find: find('table') }),
  '--find WORD -i -w': () => dragline({ find: find('table', { ignoreCase: true, word: true }) }),
  '--find REGEX': () => dragline({ find: find('v[a-z]+m\\b', { regex: true }) }),
  '--assets': () => dragline({ assets: true }),
  '--check-links': () => dragline({ linkDetails: true, anchors: true }),
  '--select': () => dragline({ select: { heading: 'h2' } }),
  '--markdown': () => dragline({ markdown: true }),
  'htmlparser2, links': () => htmlparser2,
  'parse5, tree': () => (page) => parse(page.body.toString()),
};

const cpuMs = () => (process.cpuUsage().user + process.cpuUsage().system) / 1000;

/** Each round is under a new host name, so that no link is known from the round before. */
function measure(read, files) {
  const headers = { 'content-type': 'text/html' };
  const started = cpuMs();
  let bytes = 0;
  let pages = 0;
  for (; pages % 16 !== 0 || cpuMs() - started < CPU_MS_PER_CASE; pages++) {
    const { name, body } = files[pages % files.length];
    read({ url: `http://host${Math.floor(pages / files.length)}.test/${name}`, headers, body });
    bytes += body.length;
  }
  const ms = cpuMs() - started;
  return { 'MB/s': Math.round(bytes / ms / 1000), 'µs a page': Math.round((ms * 1000) / pages) };
}

for (const folder of positionals.length > 0 ? positionals : MANUALS) {
  const names = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('.html'));
  const files = names.map((name) => ({ name, body: readFileSync(join(folder, name)) }));
  const rows = {};
  for (const [name, prepare] of Object.entries(CASES)) {
    if (new RegExp(values.only).test(name)) rows[name] = measure(await prepare(), files);
  }
  console.log(folder);
  console.table(rows);
}
