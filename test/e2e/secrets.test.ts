// Where a secret must not end up: in a job, a URL, the process list, or the sight of other users.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { formRequest, parsePage } from '../../src/page/forms/submit.ts';
import { parseRequest } from '../../src/policy/request.ts';
import { FAST, crawlInto, launch } from '../support/command.ts';
import { jobPath, tempDir } from '../support/scratch.ts';
import { startSite } from '../support/site.ts';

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
