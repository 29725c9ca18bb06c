// Real sites to crawl: Debian's packages of two manuals.
import { cpSync, existsSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { giveUp } from './script.js';
import { inScratch, WORK } from './work.js';

function manualOf(name) {
  const root = `/usr/share/doc/${name}/html`;
  return existsSync(root) ? root : giveUp(`${root} is missing. Install it: sudo apt-get install ${name}`);
}

export const postgresManual = () => manualOf('postgresql-doc-15');
const pythonManual = () => manualOf('python3.11-doc');

/** Compressed beforehand, since a server that compresses as it goes would take the CPU from the crawler. */
export async function gzippedPythonManual() {
  const root = join(WORK, 'python-manual');
  if (existsSync(root)) return root;
  await inScratch((dir) => {
    const copy = join(dir, 'html');
    cpSync(pythonManual(), copy, { recursive: true, dereference: true, filter: (path) => existsSync(path) });
    for (const name of readdirSync(copy, { recursive: true, encoding: 'utf8' }).filter((path) =>
      /\.(?:html|txt)$/.test(path),
    ))
      writeFileSync(join(copy, `${name}.gz`), gzipSync(readFileSync(join(copy, name))));
    renameSync(copy, root);
  });
  return root;
}

/** The paths of the HTML files that `<a>` links lead to from /index.html, found without any crawler. */
export function reachablePages(root) {
  const pages = new Set(['/index.html']);
  for (const page of pages) {
    for (const [, href] of readFileSync(join(root, page), 'utf8').matchAll(/<a\s[^>]*?href="([^"#:]+\.html)["#]/g)) {
      const { pathname } = new URL(href, `file://${page}`);
      if (statSync(join(root, pathname), { throwIfNoEntry: false })?.isFile()) pages.add(pathname);
    }
  }
  return [...pages];
}
