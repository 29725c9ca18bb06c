// The crawlers compared, and how each is installed and run. All obey robots.txt, keep to the seeds' hosts, follow links
// to pages only, have no delay, and get the same limits on requests in flight where they have such limits.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { measure, summaryOf } from '../lib/measure.js';
import { needProgram } from '../lib/nginx.js';
import { giveUp } from '../lib/script.js';
import { seedFile } from '../lib/site.js';
import { WORK } from '../lib/work.js';

const SCRAPY_VERSION = '2.14.2';
const CRAWLEE_VERSION = '3.18.1';
const PER_HOST = 16;
/** wget2's status when a server answered with an error, as it does for a broken link. */
const WGET_SAW_AN_ERROR = 8;

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));
const firstLine = (program, ...args) => execFileSync(program, args, { encoding: 'utf8' }).split('\n', 1)[0];
const withTotal = (result) => ({ ...result, matches: Number(result.stdout) });

/** Runs the installer, unless it has run to its end for this version before. */
function installOnce(name, version, commandFor) {
  const dir = join(WORK, name);
  const stamp = `${dir}.version`;
  if (existsSync(dir) && existsSync(stamp) && readFileSync(stamp, 'utf8') === version) return;
  const [program, ...args] = commandFor(dir);
  console.error(`Installing ${name} ${version} in ${dir}`);
  mkdirSync(WORK, { recursive: true });
  try {
    execFileSync(program, args, { stdio: ['ignore', 2, 2] });
  } catch {
    giveUp(`${name} could not be installed. Run this where there is a network: npm run bench -- --install`);
  }
  writeFileSync(stamp, version);
}

/** A built checkout of Dragline, which crawls with these further flags. */
export function build(label, root, ...flags) {
  const main = join(root, 'dist/bin/dragline.js');
  return {
    label: [label, ...flags].join(' '),
    prepare() {
      if (!existsSync(main)) giveUp(`${root} is no built checkout of Dragline. Run there: npm run build`);
      return JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')).version;
    },
    async run({ seeds, dir, concurrency, word, limit, certificate, nodeOptions = [] }) {
      const job = join(dir, 'job');
      const pace = ['--delay', 0, '--concurrency', concurrency, '--per-host', PER_HOST];
      // A profile is of the same code before bundling, whose files tell the stages apart.
      const program = nodeOptions.length > 0 ? [...nodeOptions, join(root, 'dist/cli/main.js')] : [main];
      const command = ['crawl', '--seeds', seedFile(dir, seeds), '--dir', job, ...pace, '--quiet', ...flags];
      if (word) command.push('--find', word);
      if (limit) command.push('--max-pages', limit.pages);
      const env = certificate && { NODE_EXTRA_CA_CERTS: certificate };
      const result = await measure([process.execPath, ...program, ...command], { env });
      return { ...result, matches: word && (await summaryOf(job)).matches[word] };
    },
  };
}

/** `prepare()` installs the crawler and gives its version. `run(task)` gives what `measure` does, and `matches`. */
export const CRAWLERS = {
  dragline: build('Dragline', beside('../..')),
  warc: build('Dragline', beside('../..'), '--warc'),
  wget2: {
    label: 'wget2',
    prepare: () => /\d[\d.]+\d/.exec(firstLine(needProgram('wget2'), '--version'))[0],
    run({ seeds, dir, concurrency, limit, certificate }) {
      const command = ['wget2', '--no-config', '--quiet', '--recursive', '--level=inf', `--max-threads=${concurrency}`];
      command.push('--ignore-tags=img,link,script,object,form', '--compression=gzip', '--no-hsts', '--no-hpkp');
      // It has no limit on pages, so it is given as many bytes.
      if (limit) command.push(`--quota=${limit.bytes}`);
      if (certificate) command.push(`--ca-certificate=${certificate}`, '--no-ocsp');
      return measure([...command, ...seeds], { cwd: dir, env: { HOME: dir }, exits: [0, WGET_SAW_AN_ERROR] });
    },
  },
  scrapy: {
    label: 'Scrapy',
    prepare() {
      installOnce('scrapy', SCRAPY_VERSION, (dir) => [
        needProgram('micromamba', "see the Mamba project's guide, or leave Scrapy out with --only"),
        ...'create --yes --quiet --override-channels --channel conda-forge --prefix'.split(' '),
        dir,
        `scrapy=${SCRAPY_VERSION}`,
      ]);
      return SCRAPY_VERSION;
    },
    async run({ seeds, dir, concurrency, word }) {
      const command = [join(WORK, 'scrapy/bin/python'), beside('scrapy_spider.py'), word, concurrency, PER_HOST];
      return withTotal(await measure([...command, ...seeds], { cwd: dir }));
    },
  },
  crawlee: {
    label: 'Crawlee',
    prepare() {
      installOnce('crawlee', CRAWLEE_VERSION, (dir) => [
        ...'npm install --no-audit --no-fund --ignore-scripts --prefix'.split(' '),
        dir,
        `@crawlee/cheerio@${CRAWLEE_VERSION}`,
      ]);
      return CRAWLEE_VERSION;
    },
    async run({ seeds, dir, concurrency, word }) {
      const command = [process.execPath, beside('crawlee.js'), word, Math.min(concurrency, PER_HOST * seeds.length)];
      return withTotal(await measure([...command, ...seeds], { cwd: dir }));
    },
  },
};
