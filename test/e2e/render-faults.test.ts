import { chmodSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { archivedPages } from '../warc/warc-check.ts';
import { hasChromium } from '../support/chromium.ts';
import { FAST, dragline, launch, launchNode, statusOf } from '../support/command.ts';
import { pagesOf, render, script } from '../support/rendering.ts';
import { jobPath, tempDir, waitFor } from '../support/scratch.ts';
import { startSite } from '../support/site.ts';

const SPIN = script(`navigator.sendBeacon('/spinning'); for (;;);`);
const LIBRARY = new URL('../../dist/index.js', import.meta.url).href;

/** Those whose command line names a directory of one test's own, as that of each of its Chromium's processes does. */
function processesUnder(dir) {
  return readdirSync('/proc').flatMap((pid) => {
    try {
      const command = readFileSync(`/proc/${pid}/cmdline`, 'latin1');
      return command.includes(dir) ? [{ pid: Number(pid), command }] : [];
    } catch {
      return [];
    }
  });
}

function startCrawl(args) {
  const [TMPDIR, dir] = [tempDir(), jobPath()];
  // Where the tests run as root, Chromium runs as another user.
  chmodSync(TMPDIR, 0o755);
  const command = ['crawl', ...args, '--dir', dir, ...FAST, '--render', '--text'];
  const leftovers = () => [...processesUnder(TMPDIR), ...readdirSync(TMPDIR)];
  return { ...launch(command, { env: { TMPDIR } }), TMPDIR, dir, command, leftovers };
}

describe.runIf(hasChromium)('a page that misbehaves', () => {
  test('costs a try of its own if it spins, and leaves its host at full speed', async () => {
    const site = await startSite({ '/spin': SPIN, '/fine': 'fine' });
    const { dir, pages } = await render([site.url('/spin'), site.url('/fine'), '--timeout', '8s', '--retries', 1]);
    expect(pages['/spin']).toMatchObject({ outcome: 'failed', status: 200, attempts: 2, error: { code: 'timeout' } });
    expect(pages['/fine']).toMatchObject({ text: 'fine', attempts: 1 });
    expect(await statusOf(dir)).toMatchObject({ retries: 1, slowedHosts: [], parked: [] });
  });

  test('is read despite dialogs and downloads, and does not hold up the next by how it leaves', async () => {
    const pagesInTurn = [
      `alert(1); confirm(2); prompt(3); open('').alert(4)`,
      `onbeforeunload = (event) => event.preventDefault()`,
      `Object.assign(document.createElement('a'), { href: '/file.zip', download: 'x' }).click()`,
      `Object.assign(document.createElement('a'), { href: URL.createObjectURL(new Blob(['x'])), download: 'x' }).click()`,
      `onpagehide = () => { for (;;); }`,
      `print(); debugger`,
      '',
    ];
    const site = await startSite(({ path }) => {
      const n = Number(path.slice(1));
      const next = n + 1 < pagesInTurn.length ? `<a href="/${n + 1}"></a>` : '';
      return `<body>${next}${script(`${pagesInTurn[n]}; document.body.append('read')`)}`;
    });
    const { pages } = await render([site.url('/0'), '--retries', 0]);
    expect(Object.values(pages).map(({ text }) => text)).toEqual(pagesInTurn.map(() => 'read'));
  });

  test('fails alone if it grows too large, eats memory or opens windows without end', async () => {
    const site = await startSite({
      '/large': `<body>${script(`document.body.append('é'.repeat(60000))`)}`,
      '/heap': script('for (const held = []; ; ) held.push(new Array(1e6).fill(0.5))'),
      '/windows': script(`for (;;) open('')`),
      '/fine': 'fine',
    });
    const seeds = ['/large', '/heap', '/windows', '/fine'].map((path) => site.url(path));
    const { pages } = await render([...seeds, '--max-size', '100KB', '--retries', 0]);
    const ends = Object.entries(pages).map(([path, { error, text }]) => [path, error?.code ?? text]);
    expect(Object.fromEntries(ends)).toEqual({
      '/large': 'too-large',
      '/heap': 'browser',
      '/windows': 'browser',
      '/fine': 'fine',
    });
  });
});

describe.runIf(hasChromium && process.platform === 'linux')('the browser', () => {
  test('costs no page a try when it dies', async () => {
    let isKilled = false;
    const site = await startSite(({ path }) => {
      if (path === '/api') return isKilled ? 'data' : undefined;
      return script(`fetch('/api').then((reply) => reply.text()).then((text) => document.body.append(text))`);
    });
    const run = startCrawl([site.url('/a'), site.url('/b'), '--retries', 0]);
    await waitFor('both pages to run', () => site.paths().filter((path) => path === '/api').length === 2);
    const browser = processesUnder(run.TMPDIR).find(
      ({ command }) => /--headless/.test(command) && !/--type=/.test(command),
    );
    isKilled = process.kill(browser.pid, 'SIGKILL');
    expect((await run.ended).code).toBe(0);
    expect(Object.values(await pagesOf(run.dir))).toMatchObject(Array(2).fill({ text: 'data', attempts: 1 }));
    expect(site.paths().filter((path) => path !== '/api')).toHaveLength(2);
    await waitFor('nothing to be left', () => run.leftovers().length === 0);
  });

  test.each(['SIGINT', 'SIGKILL'])('leaves nothing behind after %s, and the page stays pending', async (signal) => {
    let isMended = false;
    const site = await startSite({ '/': () => (isMended ? script(`fetch('/api')`) : SPIN), '/api': 'data' });
    const run = startCrawl([site.url(), '--warc']);
    await waitFor('the page to spin', () => site.paths().includes('/spinning'));
    expect(processesUnder(run.TMPDIR).length).toBeGreaterThan(2);
    run.child.kill(signal);
    await run.ended;
    await waitFor('nothing to be left', () => run.leftovers().length === 0);
    expect(await statusOf(run.dir)).toMatchObject({ pending: 1, failed: 0 });
    isMended = true;
    await dragline(run.command);
    expect((await archivedPages(run.dir)).map(({ url }) => url)).toEqual([site.url(), site.url('/api')]);
  });

  test('is not waited for by a stop while it starts', async () => {
    const silent = join(tempDir(), 'chromium');
    writeFileSync(silent, '#!/bin/sh\nwhile sleep 1; do :; done\n', { mode: 0o755 });
    const run = startCrawl(['http://127.0.0.1:1/', '--browser', silent]);
    await waitFor('the browser to be started', () => processesUnder(run.TMPDIR).length > 0);
    run.child.kill('SIGINT');
    expect(await Promise.race([run.ended, sleep(30_000)])).toMatchObject({ code: 130 });
    await waitFor('nothing to be left', () => run.leftovers().length === 0);
  });

  test('makes the library print nothing, handle no signal and hold no process open', async () => {
    const site = await startSite({ '/': script(`console.error('noise'); throw new Error('noise')`) });
    const program = `
      import { crawl } from '${LIBRARY}';
      const onPage = () => ['SIGINT', 'SIGTERM', 'SIGHUP'].map((name) => process.listenerCount(name));
      const options = { seeds: ['${site.url()}'], dir: ${JSON.stringify(jobPath())}, render: true, onPage };
      for await (const { data } of crawl(options)) console.log(data.join());`;
    const ended = await launchNode(['--input-type=module', '-e', program]).ended;
    expect(ended).toMatchObject({ code: 0, stdout: '0,0,0\n', stderr: '' });
  });
});
