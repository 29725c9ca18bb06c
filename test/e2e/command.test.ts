import { existsSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { FAST, crawlInto, dragline, exported, launch, statusOf } from '../support/command.ts';
import { jobPath, tempDir, waitFor } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';
import { numbered } from '../support/web.ts';

const NOWHERE = 'http://127.0.0.1:9/';

function fileOf(content) {
  const path = join(tempDir(), 'file');
  writeFileSync(path, content);
  return path;
}

it('needs only a URL: it prints a line a page, and keeps the job under crawls/', async () => {
  const site = await startSite({ '/': linksTo('/here', '/gone'), '/here': '' });
  const cwd = tempDir();
  const { stdout, stderr } = await dragline(['crawl', site.url()], { cwd });
  // The two links may be in flight together, so either may be printed first.
  expect(stdout.split(/(?<=\n)/).sort()).toEqual([
    `  0  200  ${site.url()}\n`,
    `  1  200  ${site.url('/here')}\n`,
    `  1  404  ${site.url('/gone')}\n`,
  ]);
  expect(stderr).toMatch(/Finished after .*3 visited.*pending +0/s);
  expect(readdirSync(join(cwd, 'crawls'))).toEqual(['127.0.0.1']);
  expect((await dragline(['status'], { cwd })).stdout).toContain('finished');
  expect((await dragline(['crawl', site.url()], { cwd })).stderr).toContain('Continuing');
  expect(site.paths()).toHaveLength(3);
});

it('lists only the matching pages with --find, and totals them', async () => {
  const site = await startSite({ '/': `Tide ${linksTo('/a', '/b')}`, '/a': 'tide, TIDE, tides', '/b': 'ebb' });
  const { stdout, stderr } = await crawlInto([site.url(), '--find', 'tide', '-i', '-w']);
  expect(stdout).toBe(`    1  ${site.url()}\n    2  ${site.url('/a')}\n`);
  expect(stderr).toMatch(/matches +tide: 3/);
});

it('says what holds the crawl back, in plain lines when piped', async () => {
  const site = await startSite({ '/': linksTo(...numbered(500)) });
  const { printed } = launch(['crawl', site.url(), '--dir', jobPath(), '--delay', '1s']);
  await waitFor('progress', () => printed.stderr.includes('\n'));
  expect(printed.stderr).toMatch(
    /^\d+ pages?, [\d.]+\/s, \d+ pending, 0 problems, limited by --delay on 127\.0\.0\.1\n/,
  );
});

it('lets no page or server write control codes to the terminal', async () => {
  const site = await startSite(
    { '/': `<title>\x1b[2J\x9b</title>reef\x07\u202e ${linksTo('/x')}` },
    { robots: 'User-agent: *\nDisallow: /x' },
  );
  const { dir, ...printed } = await crawlInto([site.url(), '--find', 'reef', '--jsonl']);
  const all = [printed, await dragline(['why', site.url(), dir]), await dragline(['export', dir])];
  expect(all.map(({ stdout, stderr }) => stdout + stderr).join('')).not.toMatch(/[\x07\x1b\x9b\u202e]/);
});

it.each([
  ['robots.txt', { '/robots.txt': 'User-agent: *\nDisallow: /' }, 1, /Disallow: \/.*--ignore-robots/],
  ['scope', { '/': linksTo('http://127.0.0.2:9/') }, 0, /out of scope\. --scope/],
  ['nofollow', { '/': `<meta name=robots content=nofollow>${linksTo('/a')}` }, 0, /nofollow.*--ignore-nofollow/],
  ['a refusal', { '/': { status: 403 } }, 1, /answered 403.*--user-agent/],
])('says why a crawl was short: %s', async (_, pages, exit, hint) => {
  expect((await crawlInto([(await startSite(pages)).url()], { exit })).stderr).toMatch(hint);
});

it('exits 1 with the cause when a seed cannot be reached', async () => {
  const { dir, stderr } = await crawlInto([NOWHERE, '--retries', 0], { exit: 1 });
  expect(stderr).toMatch(/refused/);
  expect(await exported(dir)).toMatchObject([{ outcome: 'failed', error: { code: 'connection' } }]);
});

it.each([
  [['--max-dpeth', '1'], /--max-dpeth/],
  [['--max-depth', '-1'], /--max-depth needs a whole number/],
  [['--delay', '2'], /--delay needs a duration with its unit/],
  [['--timeout', '0'], /--timeout needs a duration above 0/],
  [['--max-size', 'big'], /--max-size needs a size/],
  [['--scope', 'site'], /--scope needs one of/],
  [['--include', '(?=a)'], /--include: "\(\?=a\)"/],
  [['--find', '[', '--regex'], /--find/],
  [['--find', ''], /--find/],
  [['-i'], /--ignore-case does nothing by itself/],
  [['--select', 'h1'], /NAME=CSS/],
  [['--select', 'a=p['], /--select/],
  [['--header', 'Authorization Bearer hush'], /^(?!.*hush).*--header needs the form/s],
  [['--cookies', 'absent.txt'], /absent\.txt/],
  [['--since', 'absent'], /no job in .*absent/],
  [['--config', 'absent.json'], /absent\.json/],
  [['--seeds', 'absent.csv'], /absent\.csv/],
  [['gopher://127.0.0.1/'], /gopher/],
])('exits 2 for %j, names the cause and creates nothing', async (args, cause) => {
  const dir = jobPath();
  expect((await dragline(['crawl', NOWHERE, '--dir', dir, ...args], { exit: 2 })).stderr).toMatch(cause);
  expect(existsSync(dir)).toBe(false);
});

describe('--config', () => {
  const config = '{\r\n  // ours\r\n  "seeds": ["http://127.0.0.1:9/a//b"], "maxPages": 0,\r\n}';

  it.each([
    ['a byte order mark', `\ufeff${config}`],
    ['UTF-16', Buffer.from(`\ufeff${config}`, 'utf16le')],
  ])('is read with comments, a trailing comma and %s', async (_, content) => {
    const { dir } = await crawlInto(['--config', fileOf(content)]);
    expect((await dragline(['frontier', 'ls', dir])).stdout).toContain('http://127.0.0.1:9/a//b');
  });

  it.each([
    ['{"max_depth": 1}', /"max_depth" in .* is not an option\. Did you mean maxDepth\?/],
    ['{"delay": "soon"}', /"delay" in .* needs a duration/],
    ['{"hosts": {"a.example": {"dealy": 1}}}', /without "dealy"/],
    ['{\n"header": “X-Key: hush”}', /^(?!.*hush).*line 2 is not JSON\. Use straight double quotes/s],
    ['[]', /one JSON object/],
  ])('names the fault in %s', async (content, cause) => {
    expect((await crawlInto([NOWHERE, '--config', fileOf(content)], { exit: 2 })).stderr).toMatch(cause);
  });

  it('gives way to a flag', async () => {
    const site = await startSite({ '/': linksTo(...numbered(9)) });
    const { dir } = await crawlInto([site.url(), '--config', fileOf('{"maxPages": 2}'), '--max-pages', 4]);
    expect((await statusOf(dir)).fetched).toBe(4);
  });
});

it('points to crawl when a URL stands in place of the command', async () => {
  expect((await dragline([NOWHERE], { exit: 2 })).stderr).toContain('crawl URL');
});

it('does not print the value of a misspelt option', async () => {
  const { stderr } = await crawlInto([NOWHERE, '--heder=Authorization: hush'], { exit: 2 });
  expect(stderr).toMatch(/^(?!.*hush).*'--heder'/s);
});

it("asks for a proxy's password again only while that proxy is used", async () => {
  const { dir } = await crawlInto([NOWHERE, '--proxy', 'http://user:hush@127.0.0.1:9', '--max-pages', 0]);
  expect((await dragline(['resume', dir], { exit: 2 })).stderr).toContain('the password in --proxy');
  await dragline(['resume', dir, '--proxy', 'none']);
  await dragline(['resume', dir]);
});

it('reads seeds from stdin, and reports a bad line by its number', async () => {
  const { dir, stderr } = await crawlInto(['--seeds', '-', '--max-pages', 0], {
    input: `${NOWHERE}a\nftp://127.0.0.1/\n${NOWHERE}b\n`,
  });
  expect(stderr).toMatch(/stdin, line 2 is skipped/);
  expect((await statusOf(dir)).pending).toBe(2);
});

describe('on continuing', () => {
  it('refuses by name what would change the results, and keeps what is left out', async () => {
    const site = await startSite(({ path }) => `sand ${linksTo(`${path}x`)}`);
    const { dir } = await crawlInto([site.url(), '--find', 'sand', '--max-depth', 3, '--max-pages', 1]);
    for (const args of [['--find', 'silt'], ['--scope', 'any'], ['--warc'], ['--max-depth', '2']]) {
      expect((await dragline(['resume', dir, ...args], { exit: 2 })).stderr).toContain(`${args[0]} can`);
    }
    await dragline(['resume', dir, '--max-pages', 'none', '--scope', 'host']);
    expect(await statusOf(dir)).toMatchObject({ fetched: 4, matches: { sand: 4 } });
  });

  it('takes a shorter delay at once', async () => {
    const site = await startSite({ '/': linksTo('/a') });
    const { dir } = await crawlInto([site.url(), '--ignore-robots', '--delay', '2h', '--max-pages', 1]);
    await dragline(['resume', dir, '--delay', 0, '--max-pages', 'none']);
    expect(site.paths()).toEqual(['/', '/a']);
  });

  it("wants each secret again, having sent it to the seed's host only and kept it nowhere", async () => {
    const site = await startSite(({ path }) => (path === '/' ? linksTo('/a', site.url('/out', 2)) : ''), { hosts: 2 });
    const secrets = {
      'the password for 127.0.0.1': [site.url().replace('//', '//kim:hush1@')],
      '--header X-Token': ['--header', 'X-Token: hush2'],
      '--cookies': [
        '--cookies',
        fileOf([1, 2].map((host) => `127.0.0.${host}\tFALSE\t/\tFALSE\t0\tid\thush3\n`).join('')),
      ],
    };
    const rest = ['--dir', jobPath(), '--scope', 'any', '--allow-private', '--warc', ...FAST];
    const runs = [
      await dragline([
        'crawl',
        ...Object.values(secrets).flat(),
        ...rest,
        '--max-pages',
        1,
        '--header',
        'Accept-Language: cy',
      ]),
    ];
    for (const name of Object.keys(secrets)) {
      const others = Object.entries(secrets).flatMap(([other, args]) => (other === name ? [] : args));
      expect((await dragline(['crawl', ...others, ...rest], { exit: 2 })).stderr).toContain(name);
    }
    runs.push(await dragline(['crawl', ...Object.values(secrets).flat(), ...rest, '--max-pages', 9]));
    const sentTo = (path) => site.log.find((request) => request.path === path).headers;
    expect(sentTo('/a')).toMatchObject({
      authorization: `Basic ${btoa('kim:hush1')}`,
      'x-token': 'hush2',
      cookie: 'id=hush3',
      'accept-language': 'cy',
    });
    expect(Object.keys(sentTo('/out')).join()).not.toMatch(/authorization|x-|cookie|language/);
    const kept = ['job.json', 'store-2.mdb', 'pages.jsonl'].map((name) => readFileSync(join(rest[1], name), 'latin1'));
    expect([...kept, ...runs.map(({ stdout, stderr }) => stdout + stderr)].join()).not.toMatch(/hush\d/);
  });
});
