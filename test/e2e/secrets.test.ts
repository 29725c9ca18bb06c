// Where a secret must not end up: in a job, a URL, the process list, or the sight of other users.
import { chmodSync, readFileSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { optionsToSave, settingsFor } from '../../src/options/saved.ts';
import { formRequest, parsePage } from '../../src/page/forms/submit.ts';
import { parseRequest } from '../../src/policy/request.ts';
import { FAST, crawlInto, dragline, launch } from '../support/command.ts';
import { jobPath, tempDir } from '../support/scratch.ts';
import { startSite } from '../support/site.ts';
import { warcRecords } from '../warc/warc-check.ts';

test.runIf(process.platform === 'linux')('the process list shows the command without its secrets', async () => {
  let listed;
  const site = await startSite(() => (listed = readFileSync(`/proc/${crawl.child.pid}/cmdline`, 'utf8')));
  const seeds = [site.url().replace('//', '//ann:hush@'), site.url('/feed?api_key=hush-hush')];
  const headers = ['--header', 'X-One: hush', '--header=X-Two: hush'];
  const crawl = launch(['crawl', ...seeds, '--dir', jobPath(), ...FAST, ...headers]);
  const { stderr } = await crawl.ended;
  expect(listed).toMatch(/^dragline crawl http:.* --per-host 8 --header \* --header=\*/);
  expect(listed).not.toContain('hush');
  expect(stderr).toContain('has "api_key" in its query');
});

test('a config file takes values from the environment, and refuses a variable that is not set', async () => {
  const site = await startSite({ '/': '' });
  const config = join(tempDir(), 'crawl.json');
  writeFileSync(config, JSON.stringify({ seeds: ['${SITE}'], header: { 'X-Pass': '${PASS} $${PASS} $PASS' } }));
  const env = { SITE: site.url(), PASS: '"$&${SITE}' };
  await crawlInto(['--config', config], { env });
  expect(site.requests()[0].headers['x-pass']).toBe('"$&${SITE} ${PASS} $PASS');
  const { stderr } = await crawlInto(['--config', config], { env: { SITE: site.url() }, exit: 2 });
  expect(stderr).toContain('variable PASS is not set');
});

test('a request, which is stored, takes no password', () => {
  const body = Buffer.from('<form method=post><input name=q><input name=pin type=PASSWORD><input name=pwd></form>');
  const page = parsePage({ url: 'http://site/', headers: { 'content-type': 'text/html' }, body });
  for (const name of ['pin', 'pwd']) expect(() => formRequest(page, 'form', { [name]: 1 })).toThrow(/password field/);
  expect(formRequest(page, 'form', { q: 'tea', pin: null }).body).toBe('q=tea&pwd=');
  for (const kind of ['form', 'json'])
    expect(() => parseRequest({ [kind]: { 'user[password]': 'x' } }, 'enqueue')).toThrow(/is a password/);
});

test('a header is a secret unless its name is known to be harmless', async () => {
  const site = await startSite({ '/': { headers: { 'x-pass': 'hush' }, body: '<a href=/b>b</a>' } });
  const headers = ['--header', 'X-Pass: hush', '--header', 'Accept-Language: cy'];
  const { dir } = await crawlInto([site.url(), '--warc', '--max-pages', 1, ...headers]);
  expect((await dragline(['resume', dir, '--max-pages', 2], { exit: 2 })).stderr).toContain('--header X-Pass');
  await dragline(['resume', dir, '--max-pages', 2, ...headers.slice(0, 2)]);
  expect(site.requests()[1].headers).toMatchObject({ 'x-pass': 'hush', 'accept-language': 'cy' });
  const archived = (await warcRecords(dir)).map(({ block }) => block).join();
  expect(archived).toContain('Accept-Language: cy');
  expect(archived + readFileSync(join(dir, 'store-2.mdb'), 'latin1')).not.toContain('hush');
});

test('a header that a job has already stored stays, and need not be given again', () => {
  const saved = { options: { header: [['X-Team', 'blue']] }, secrets: [] };
  const storedWith = (header) => optionsToSave(settingsFor({ header }, saved), ['free']).header;
  for (const given of [undefined, [['X-Team', 'blue']]]) expect(storedWith(given)).toEqual([['X-Team', 'blue']]);
  expect(storedWith([['X-Team', 'red']])).toEqual([]);
});

test.runIf(process.platform !== 'win32')('only its owner can read a job with secrets', async () => {
  const site = await startSite({ '/': '' });
  const isOpen = (...path) => (statSync(join(...path)).mode & 0o077) !== 0;
  const secret = ['--header', 'X-Pass: hush', '--warc'];
  const { dir } = await crawlInto([site.url(), ...secret]);
  expect(isOpen(dir)).toBe(false);
  for (const format of ['jsonl', 'llms']) {
    const out = join(tempDir(), 'export');
    await dragline(['export', dir, '--format', format, '--out', out]);
    expect(isOpen(out)).toBe(false);
  }

  const home = tempDir();
  chmodSync(home, 0o755);
  writeFileSync(join(home, 'notes.txt'), '');
  chmodSync(join(home, 'notes.txt'), 0o644);
  await dragline(['crawl', site.url(), '--dir', home, ...secret]);
  expect(['', ...readdirSync(home)].filter((name) => isOpen(home, name))).toEqual(['', 'notes.txt']);
});
