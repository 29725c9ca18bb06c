import { expect, it } from 'vitest';
import { archivedPages } from '../warc/warc-check.ts';
import { FAST, launch, linesOf } from '../support/command.ts';
import { jobPath } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';
import { crawled, recordsOnDisk, sorted, urlsIn } from '../support/web.ts';

const PRELOAD = `--import=${new URL('../support/power-cut.js', import.meta.url).href}`;
const PAGES = { '/': `kelp ${linksTo('/a', '/b')}`, '/a': 'kelp kelp', '/b': linksTo('/a') };

/** Cuts a new crawl at each step in turn, until one gets to its end. Gives the names of the steps. */
async function atEveryStep(how, check) {
  const site = await startSite(PAGES);
  const steps = [];
  for (let step = 1; ; step++) {
    const dir = `${jobPath()}/deep`;
    const args = ['crawl', site.url(), '--dir', dir, '--warc', '--find', 'kelp', '--jsonl', ...FAST];
    const cut = await launch(args, { env: { NODE_OPTIONS: PRELOAD, CUT_AT: String(step), CUT_AS: how } }).ended;
    const name = /cut at (.*)/.exec(cut.stderr)?.[1];
    if (!name) return steps.join('\n');
    steps.push(name);
    site.log.length = 0;
    await check({ site, dir, cut, name, goOn: () => crawled({ dir, seeds: [site.url()], warc: true, find: 'kelp' }) });
  }
}

async function expectWhole({ site, dir, cut, name, goOn }) {
  const { summary } = await goOn();
  const urls = sorted(Object.keys(PAGES).map((path) => site.url(path)));
  expect(urlsIn(recordsOnDisk(dir)), name).toEqual(urls);
  expect(urlsIn(await archivedPages(dir)), name).toEqual(urls);
  expect(summary, name).toMatchObject({ state: 'finished', fetched: 3, matches: { kelp: 3 } });
  // What was printed had been committed, so it is not asked for again.
  for (const { url } of linesOf(cut.stdout)) expect(urlsIn(site.requests()), name).not.toContain(url);
}

it('comes to the same result after a power cut at any step of creating the job or of a commit', async () => {
  const steps = await atEveryStep('power', expectWhole);
  for (const kind of [
    /rename/,
    /write .*pages\.jsonl/,
    /sync .*pages\.jsonl/,
    /sync .*\.warc\.gz/,
    /end of transaction/,
  ]) {
    expect(steps).toMatch(kind);
  }
}, 600_000);

it('says that the disk is full whichever write finds it so, and then goes on', async () => {
  let refusals = 0;
  await atEveryStep('error', async (trial) => {
    const { code, stderr } = trial.cut;
    // A few steps, such as giving up the lock at the end, can fail at no cost.
    if (code !== 0) expect([code, stderr], trial.name).toEqual([1, expect.stringMatching(/the disk is full/)]);
    refusals += code;
    await expectWhole(trial);
  });
  expect(refusals).toBeGreaterThan(15);
}, 600_000);

it('would notice if records were not synced before their commit', async () => {
  await expect(atEveryStep('unsynced', ({ goOn }) => goOn())).rejects.toThrow(/pages\.jsonl holds only 0 bytes/);
}, 600_000);
