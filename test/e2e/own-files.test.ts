import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, it } from 'vitest';
import { removeOutputs } from '../../src/base/own-files.ts';
import { crawl, openJob, recrawl } from '../../src/index.ts';
import { saveScreenshot } from '../../src/load/rendering/screenshots.ts';
import { storedJob } from '../job/stored-job.ts';
import { FAST, crawlInto, dragline, exported } from '../support/command.ts';
import { hasPostgres, usePostgres } from '../support/postgres.ts';
import { jobPath, tempDir } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';

const read = (...path) => fs.readFileSync(join(...path), 'utf8');
const filesUnder = (dir) =>
  fs
    .readdirSync(dir, { recursive: true })
    .filter((name) => fs.lstatSync(join(dir, name)).isFile())
    .map(String)
    .sort();

function put(dir, name, content = 'mine') {
  fs.mkdirSync(dirname(join(dir, name)), { recursive: true });
  fs.writeFileSync(join(dir, name), content);
}

async function exportTo(dir, options) {
  const job = await openJob(dir);
  return job.export(options).finally(() => job.close());
}

describe("a job's directory", () => {
  it("keeps the user's files where they were put, through rounds, --keep and --fresh", async () => {
    const site = await startSite({ '/': 'Tides.' });
    const dir = jobPath();
    const options = { seeds: site.url(), dir, delay: 0, warc: true };
    await crawl(options).done;
    const mine = ['screenshots/quay.png', 'store-2.mdb.bak', 'warc/index.cdx'];
    for (const name of mine) put(dir, name);
    await recrawl({ dir }).done;
    expect(fs.readdirSync(join(dir, 'rounds/1/warc'))).toEqual([expect.stringMatching(/^dragline-/)]);
    put(dir, 'rounds/1/warc/notes.txt');
    await recrawl({ dir, keep: 1 }).done;
    expect(filesUnder(join(dir, 'rounds/1'))).toEqual(['warc/notes.txt']);

    put(dir, 'rounds/2/prices.csv');
    await crawl({ ...options, fresh: true }).done;
    expect(filesUnder(join(dir, 'rounds'))).toEqual(['1/warc/notes.txt', '2/prices.csv']);
    expect((await dragline(['recrawl', dir])).stderr).toContain('1-yours-1');
    for (const name of [...mine, 'rounds/1-yours-1/warc/notes.txt']) expect(read(dir, name)).toBe('mine');
    expect(await exported(join(dir, 'rounds/1'))).toHaveLength(1);
  });

  it('keeps a screenshot that has been drawn on', async () => {
    const dir = tempDir();
    const [edited] = await Promise.all(['a', 'b'].map((page) => saveScreenshot(dir, page, Buffer.from(page))));
    fs.appendFileSync(join(dir, edited), 'an arrow');
    put(dir, 'screenshots/shot-1700000000000000.png');
    await removeOutputs(dir);
    expect(filesUnder(dir)).toEqual([edited, 'screenshots/shot-1700000000000000.png']);
  });
});

describe('an export to a folder', () => {
  const edition = (word) =>
    storedJob(
      ['ebb', 'flood', 'slack'].map((name) => ({ url: `https://example.com/${name}`, markdown: `${word} ${name}` })),
      { markdown: true },
    );

  it.each([
    ['llms', '', 'llms.txt'],
    ['sitemap', 'sitemap.xml', 'sitemap.xml'],
  ])('%s: does not replace a list of pages with an empty one', async (format, name, list) => {
    const folder = tempDir();
    const out = join(folder, name);
    const closed = await storedJob([{ url: 'https://example.com/ebb', status: 403 }], { markdown: true });
    await exportTo(closed, { format, out });
    await exportTo(closed, { format, out });
    await exportTo(await edition('Monday'), { format, out });
    await expect(exportTo(closed, { format, out })).rejects.toThrow('was left as it is');
    expect(read(folder, list)).toContain('https://example.com/flood');
  });

  it('says how many files of an earlier export are still there', async () => {
    const out = tempDir();
    const fewer = await storedJob([{ url: 'https://example.com/ebb', markdown: 'Friday ebb' }], { markdown: true });
    expect((await exportTo(await edition('Monday'), { format: 'markdown', out })).warnings).toEqual([]);
    expect((await exportTo(fewer, { format: 'markdown', out })).warnings).toEqual([
      'Kept 2 files of an earlier export that this one does not have.',
    ]);
  });

  it.each([
    ['markdown', 'example.com/flood.md'],
    ['llms', 'llms-full.txt'],
  ])('%s: replaces what version 0.1 wrote, but not a later edit', async (format, name) => {
    const out = tempDir();
    await exportTo(await edition('Monday'), { format, out });
    fs.rmSync(join(out, `.dragline-${format}`));
    await exportTo(await edition('Tuesday'), { format, out });
    fs.appendFileSync(join(out, name), 'A note.');
    await expect(exportTo(await edition('Friday'), { format, out })).rejects.toThrow(`${name} is in the way`);
    expect(read(out, name)).toMatch(/Tuesday flood[^]*A note/);
    expect(filesUnder(out).filter((file) => read(out, file).includes('Friday'))).toEqual([]);
  });

  it('can be made again after it broke off among its moves', async () => {
    const out = tempDir();
    const monday = await edition('Monday');
    await exportTo(monday, { format: 'markdown', out });
    const die = `import fs from 'node:fs'; import { syncBuiltinESMExports } from 'node:module';
      const { renameSync } = fs;
      fs.renameSync = (from, to) => (renameSync(from, to), to.endsWith('.md') && process.kill(process.pid, 'SIGKILL'));
      syncBuiltinESMExports();`;
    const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(die)}` };
    await dragline(['export', await edition('Tuesday'), '--format', 'markdown', '--out', out], { env, exit: null });
    const pages = () =>
      filesUnder(join(out, 'example.com')).map((name) => /\w+day/.exec(read(out, 'example.com', name))[0]);
    expect(pages().sort()).toEqual(['Monday', 'Monday', 'Tuesday']);
    await exportTo(await edition('Friday'), { format: 'markdown', out });
    expect(pages()).toEqual(['Friday', 'Friday', 'Friday']);
    expect(fs.readdirSync(out).sort()).toEqual(['.dragline-markdown', 'example.com']);
    expect(read(out, '.dragline-markdown').match(/\n/g)).toHaveLength(3);
  });

  it('with --changed, passes by an edited file until its page changes', async () => {
    const pages = { '/': linksTo('/fees', '/fair', '/fuel'), '/fees': 'Ten.', '/fair': 'June.', '/fuel': 'Diesel.' };
    const site = await startSite(pages);
    const [dir, out] = [jobPath(), tempDir()];
    await crawl({ seeds: site.url(), dir, delay: 0, markdown: true }).done;
    await exportTo(dir, { format: 'markdown', out });
    const folder = join(out, `127.0.0.1_${site.port}`);
    for (const name of ['fees.md', 'fair.md']) fs.appendFileSync(join(folder, name), 'A note.');
    const update = () => recrawl({ dir }).done.then(() => exportTo(dir, { format: 'markdown', out, changed: true }));

    Object.assign(pages, { '/fair': { status: 410 }, '/fuel': 'Petrol.' });
    expect((await update()).warnings).toContainEqual(expect.stringMatching(/Kept 1 edited file.*fair\.md/));
    expect(read(folder, 'fuel.md')).toContain('Petrol.');
    pages['/fees'] = 'Twelve.';
    await expect(update()).rejects.toThrow('fees.md is in the way');
    for (const name of ['fees.md', 'fair.md']) expect(read(folder, name)).toContain('A note.');
  });

  it('files: replaces a download that the site has changed, but not one that the user has', async () => {
    const pdf = (body) => ({ headers: { 'content-type': 'application/pdf' }, body });
    const pages = { '/chart.pdf': pdf('first') };
    const site = await startSite(pages);
    const [dir, out] = [jobPath(), tempDir()];
    async function publish(body) {
      pages['/chart.pdf'] = pdf(body);
      await crawl({ seeds: site.url('/chart.pdf'), dir, delay: 0, warc: true, fresh: true }).done;
      await exportTo(dir, { format: 'files', out });
    }
    await publish('first');
    await publish('second');
    const [name, ...others] = filesUnder(out);
    expect([read(out, name), others]).toEqual(['second', []]);
    put(out, name, 'signed');
    await expect(publish('third')).rejects.toThrow('in the way');
    expect(read(out, name)).toBe('signed');
  });
});

function keepsTheJob(newLocation) {
  async function startClub() {
    const state = { logIns: 0 };
    const site = await startSite(async ({ path, headers }, { req }) => {
      if (path === '/gate') {
        if (req.method === 'GET' || (await text(req)) !== 'pin=1')
          return '<form method=post><input type=password name=pin></form>';
        return { status: 302, headers: { location: '/', 'set-cookie': `pass=${++state.logIns}` } };
      }
      if (headers.cookie === 'pass=old') return { status: 302, headers: { location: '/gate' } };
      const isIn = headers.cookie === `pass=${state.logIns}` || headers['x-key'] === 'good';
      return isIn ? `Session ${state.logIns} ${linksTo('/a')}` : { status: 401 };
    });
    const location = newLocation();
    const run = (options) => crawl({ seeds: site.url(), ...location, delay: 0, retries: 0, text: true, ...options });
    const logIn = (pin) => ({ login: { url: '/gate', fields: { pin } } });
    await run(logIn('1')).done;
    const sessions = async () => (await exported(location.dir)).map((record) => /\d/.exec(record.text)[0]);
    return { state, run, logIn, sessions, dir: location.dir };
  }

  it('keeps the job until the new run can start, and logs in once', async () => {
    const { state, run, logIn, sessions, dir } = await startClub();
    put(dir, 'warc/notes.txt');
    await expect(run({ fresh: true, ...logIn('2') }).done).rejects.toThrow('Cannot log in');
    await expect(run({ fresh: true, header: { 'x-key': 'stale' } }).done).rejects.toThrow('answers 401');
    await expect(run({ fresh: true, header: { cookie: 'pass=old' } }).done).rejects.toThrow('asks for a log-in');
    await expect(run({ fresh: true, seeds: 'http://127.0.0.1:1/' }).done).rejects.toThrow('as it was');
    await run({ fresh: true, signal: AbortSignal.abort(), ...logIn('1') }).done;
    expect(await sessions()).toEqual(['1', '1']);
    expect((await run({ fresh: true, ...logIn('1') }).done).fetched).toBe(2);
    expect([await sessions(), state.logIns, read(dir, 'warc/notes.txt')]).toEqual([['2', '2'], 2, 'mine']);
  });
}

describe('--fresh', () => {
  keepsTheJob(() => ({ dir: jobPath() }));

  it('keeps the job if a later seed file is bad, or if the new run would read it', async () => {
    const site = await startSite({ '/': 'Tides.' });
    const { dir } = await crawlInto([site.url(), '--warc']);
    await recrawl({ dir }).done;
    const folder = tempDir();
    put(folder, 'long.txt', Array.from({ length: 25_000 }, (_, n) => site.url(`/${n}`)).join('\n'));
    const seeds = ['long.txt', 'typo.txt'].flatMap((name) => ['--seeds', join(folder, name)]);
    const refusal = async (...args) =>
      (await dragline(['crawl', '--dir', dir, '--fresh', ...FAST, ...args], { exit: 2 })).stderr;
    expect(await refusal(...seeds)).toContain('typo.txt');
    expect(await refusal(site.url(), '--since', join(dir, 'rounds/1'))).toContain('would delete');
    expect(await exported(join(dir, 'rounds/1'))).toHaveLength(1);
  });
});

describe.runIf(hasPostgres)('--fresh on a shared job', () => {
  const server = usePostgres();
  keepsTheJob(() => server.newJob());
});

describe('a check', () => {
  it('replaces no crawl unasked, and adds to the summary of its CI step', async () => {
    const site = await startSite({ '/': 'Tides.' });
    const { dir } = await crawlInto([site.url()]);
    expect((await dragline(['check', site.url(), '--dir', dir], { exit: 2 })).stderr).toContain('--fresh');
    const cwd = tempDir();
    put(cwd, 'summary', 'Built.');
    await dragline(['report', dir, '--markdown', 'summary'], {
      cwd,
      env: { GITHUB_STEP_SUMMARY: join(cwd, 'summary') },
    });
    expect(read(cwd, 'summary')).toMatch(/^Built\.\n\n## Site report/);
  });

  it('does not take a Markdown file that was meant to be checked for its report', async () => {
    const cwd = tempDir();
    for (const name of ['README.md', 'NEWS.md']) put(cwd, name, '# Tides');
    expect((await dragline(['check', '--markdown', 'README.md', 'NEWS.md'], { cwd, exit: 2 })).stderr).toContain(
      'no report',
    );
    expect(read(cwd, 'README.md')).toBe('# Tides');
    for (let run = 0; run < 2; run++) await dragline(['check', '--markdown', 'report.md', 'NEWS.md'], { cwd });
  });
});
