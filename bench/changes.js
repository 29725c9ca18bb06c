// Whether `diff` and `export --changed` keep their memory flat as a job grows, and so does a round that decides no page.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { jobToSave, settingsFor } from '../dist/options/saved.js';
import { targetOf } from '../dist/policy/candidate.js';
import { rulesOfSeeds } from '../dist/policy/scope.js';
import { emptyGroup } from '../dist/store/lease.js';
import { openerFor } from '../dist/store/open.js';
import { dragline, measure } from './lib/measure.js';
import { figure, giveUp, holds, printHardware, printTable, readArguments } from './lib/script.js';
import { inScratch } from './lib/work.js';

const USAGE = `Usage: node bench/changes.js [options]
  --small N    pages in the smaller job (100000)
  --large N    pages in the larger job (1000000)
  --files      also update a Markdown export, which takes a file for each page`;
const { small, large, files } = readArguments(USAGE, { small: 1e5, large: 1e6, files: false });

const GROUP = 2000;
const FAN_OUT = 10;
/** Of this many pages, one is new, one changed and one gone. */
const CYCLE = 50;
const [NEW, CHANGED, GONE] = [1, 2, 3];
/** V8 lets its heap grow for a while before it settles. */
const FLAT_RATIO = 1.25;

const urlOf = (n) => `https://example.com/part-${Math.floor(n / 1000)}/page-${n}.html`;

function resultOf(n, isRecrawl) {
  const url = urlOf(n);
  const change = isRecrawl ? ({ [NEW]: 'new', [CHANGED]: 'changed' }[n % CYCLE] ?? 'unchanged') : undefined;
  const markdown = `Item ${n} costs $${change === 'changed' ? 12 : 10}. ${'It holds a few words. '.repeat(8)}`;
  const answer = { outcome: 'fetched', status: 200, contentType: 'text/html', fetchedAt: new Date().toISOString() };
  const record = { url, depth: 0, ...answer, durationMs: 1, attempts: 1, title: `Page ${n}`, markdown, change };
  return { target: { ...targetOf(url, []), role: 'page', priority: 'normal' }, record, links: [] };
}

/** Writes a job through the real store but with no crawl, which is quicker. */
async function storeJob(dir, pages, since) {
  const store = await (await openerFor({ dir })).create();
  const settings = settingsFor({ markdown: true, ...(since && { since }) }, undefined);
  const lease = await store.lease(() => jobToSave(settings, [], urlOf(0), false));
  for (let first = 0; first < pages; first += GROUP) {
    const results = Array.from({ length: Math.min(GROUP, pages - first) }, (_, n) => first + n)
      .filter((n) => n % CYCLE !== (since ? GONE : NEW))
      .map((n) => resultOf(n, since !== undefined));
    await store.add({ seeds: results.map(({ target }) => target), seedRules: [], move: false, unread: false });
    await lease.commit({ ...emptyGroup(), results }, 0);
  }
  await lease.release();
  await store.close();
}

async function runsOf(pages, scratch) {
  const [before, after, out] = ['before', 'after', 'out'].map((name) => join(scratch, name));
  await storeJob(before, pages);
  await storeJob(after, pages, before);
  const runs = {
    diff: await measure(dragline('diff', after, '--json'), { exits: [1] }),
    'export --changed': await measure(dragline('export', after, '--changed')),
  };
  const expected = [NEW, CHANGED, GONE].reduce((sum, first) => sum + Math.ceil((pages - first) / CYCLE), 0);
  for (const [name, { stdout }] of Object.entries(runs)) {
    const given = stdout.split('\n').length - 1;
    if (given !== expected) giveUp(`${name} gave ${given} pages instead of ${expected}.`);
  }
  if (!files) return runs;
  const asFiles = ['--format', 'markdown', '--out', out];
  await measure(dragline('export', before, ...asFiles));
  return { ...runs, 'the same, as Markdown': await measure(dragline('export', after, '--changed', ...asFiles)) };
}

/** A tree of pages behind one seed, which is all that the site will be asked for. */
async function storeTree(dir, pages, origin) {
  const at = (n) => (n === 0 ? `${origin}/` : `${origin}/page-${n}`);
  const candidate = (n) => ({ ...targetOf(at(n), []), role: 'page', priority: 'normal' });
  const store = await (await openerFor({ dir })).create();
  const settings = settingsFor({ markdown: true, retries: 0 }, undefined);
  const lease = await store.lease(() => jobToSave(settings, [], at(0), false));
  const seeds = [candidate(0)];
  await store.add({
    seeds,
    seedRules: rulesOfSeeds(seeds, settings.scope, { trusted: true }),
    move: false,
    unread: false,
  });
  // A group holds only pages that an earlier one has led to.
  for (let first = 0, end = 1; first < pages; first = end, end = Math.min(pages, end + GROUP, end * FAN_OUT + 1)) {
    const results = Array.from({ length: end - first }, (_, index) => {
      const n = first + index;
      const children = Array.from({ length: FAN_OUT }, (_, child) => n * FAN_OUT + child + 1).filter(
        (child) => child < pages,
      );
      const record = {
        ...resultOf(n, false).record,
        url: at(n),
        via: n > 0 ? at(Math.floor((n - 1) / FAN_OUT)) : undefined,
      };
      const notes = { links: children.map((child) => ({ url: at(child) })) };
      return { target: candidate(n), record, notes, links: children.map(candidate) };
    });
    await lease.commit({ ...emptyGroup(), results }, 0);
  }
  await lease.release();
  await store.close();
}

/** Two nights on which the seed answers 500, and then one search of all that was inherited. */
async function outageRunsOf(pages, scratch) {
  const server = createServer(({ url }, response) => response.writeHead(url === '/robots.txt' ? 404 : 500).end());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const dir = join(scratch, 'nightly');
  try {
    await storeTree(dir, pages, `http://127.0.0.1:${server.address().port}`);
    const night = () => measure(dragline('recrawl', dir, '--quiet', '--keep', '0'), { exits: [0, 1] });
    const runs = { 'recrawl, no page decided': await night(), 'the night after': await night() };
    const search = await measure(dragline('search', '-l', `Item ${pages - 1} costs`, dir));
    if (!search.stdout.includes(`page-${pages - 1}`)) giveUp('The last page was not inherited.');
    return { ...runs, 'search of that round': search };
  } finally {
    server.close();
  }
}

const allRunsOf = async (pages, scratch) => ({
  ...(await runsOf(pages, scratch)),
  ...(await outageRunsOf(pages, scratch)),
});

printHardware();
const few = await inScratch((scratch) => allRunsOf(small, scratch));
const many = await inScratch((scratch) => allRunsOf(large, scratch));
const header = (pages) => [`${figure(pages)}: own MB`, 'with mapped files', 'CPU seconds'];
const cells = (run) => [figure(run.peakAnonymousMb), figure(run.peakMb), figure(run.cpuMs / 1000, 1)];
printTable(
  ['command', ...header(small), ...header(large), 'flat'],
  Object.keys(few).map((name) => [
    name,
    ...cells(few[name]),
    ...cells(many[name]),
    holds(many[name].peakAnonymousMb <= few[name].peakAnonymousMb * FLAT_RATIO),
  ]),
);
