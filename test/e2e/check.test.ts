import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { describe, expect, it } from 'vitest';
import { check, crawl, openJob } from '../../dist/index.js';
import { crawlInto, dragline, exported, launch } from '../support/command.ts';
import { jobPath, tempDir, waitFor } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';
import { sorted } from '../support/web.ts';

const OUTSIDE = ['--allow-private', '--retries', 0];
const to = (location) => ({ status: 301, headers: { location } });

/** The site's own URLs read as paths, and those of its second host as `other:/path`. */
const shorten = (site, text) => text.replaceAll(site.url(''), '').replaceAll(site.url('', 2), 'other:');
const textOf = async (site, exit, ...args) =>
  shorten(site, (await dragline(['check', site.url(), ...OUTSIDE, ...args], { exit })).stdout);
const reportOf = async (site, exit, ...args) => JSON.parse(await textOf(site, exit, '--json', ...args));
const urlsIn = (findings) => findings.map(({ url }) => url).sort();

describe('the exit status', () => {
  it('is 0 for a sound site, and nothing is left behind', async () => {
    const site = await startSite({ '/': linksTo('/a#x'), '/a': '<p id="x">' });
    const home = tempDir();
    const { stdout, stderr } = await dragline(['check', site.url()], { cwd: home, env: { TMPDIR: home } });
    expect(stdout).toMatch(/Broken links: none\n\nMissing anchors: none/);
    expect(stderr).toContain('\nPassed: no broken links, no missing anchors in 2 pages.\n');
    expect(readdirSync(home).filter((name) => name !== 'node-compile-cache')).toEqual([]);
  });

  it('is that of the signal after Ctrl-C, and nothing is left behind', async () => {
    const site = await startSite({ '/': linksTo('/hangs'), '/hangs': () => {} });
    const home = tempDir();
    const { child, ended } = launch(['check', site.url()], { cwd: home, env: { TMPDIR: home } });
    await waitFor('the request', () => site.paths().includes('/hangs'));
    child.kill('SIGINT');
    expect(await ended).toMatchObject({ code: 130, stdout: '' });
    expect(readdirSync(home).filter((name) => name !== 'node-compile-cache')).toEqual([]);
  });

  it('is 1 while the crawl is unfinished, and a kept job then goes on', async () => {
    const site = await startSite({ '/': linksTo('/a', '/b'), '/a': 'a', '/b': 'b' });
    const dir = jobPath();
    expect(await textOf(site, 1, '--dir', dir, '--max-pages', 1)).toContain('2 URLs are pending');
    await dragline(['report', dir, '--fail-on', 'broken'], { exit: 1 });
    const { stderr } = await dragline(['check', site.url('/b'), '--dir', dir], { exit: 2 });
    expect(stderr).toContain(`an unfinished check of ${site.url()}`);
    await textOf(site, 0, '--dir', dir);
    expect(sorted(site.paths())).toEqual(['/', '/a', '/b']);
  });

  it('never rests on a finished job', async () => {
    const pages = { '/': linksTo('/a'), '/a': 'a' };
    const site = await startSite(pages);
    const dir = jobPath();
    await textOf(site, 0, '--dir', dir);
    delete pages['/a'];
    await textOf(site, 1, '--dir', dir);
  });

  it('is 1 if robots.txt keeps the crawl from every page', async () => {
    const site = await startSite({ '/': 'home' }, { robots: { body: 'User-agent: *\nDisallow: /' } });
    expect(await textOf(site, 1)).toContain('No page could be read.');
  });

  it('follows --fail-on, for which a seed that redirects is no finding', async () => {
    const pages = { '/': to('/home'), '/home': linksTo('#nowhere') };
    const site = await startSite(pages);
    await textOf(site, 0, '--fail-on', 'broken,redirects');
    pages['/home'] = linksTo('/');
    await textOf(site, 1, '--fail-on', 'redirects');
  });

  it.each([
    [['--fail-on', 'broken,typos'], /--fail-on needs one or more of broken, anchors/],
    [['--accept', '599-500'], /--accept needs statuses or ranges/],
    [['--ignore', '('], /--ignore: "\(" is not a regular expression/],
    [['--ignore-file', 'absent.txt'], /cannot read absent.txt/],
    [['--base-url', 'https://example.com/'], /is no folder/],
    [['--json', '--csv', '-'], /cannot both go to stdout/],
    [['--table', 'table'], /unknown option '--table'/],
    [['.'], /has to be checked by itself/],
  ])('is 2 for %j, before any request', async (args, message) => {
    const site = await startSite({});
    expect((await dragline(['check', site.url(), ...args], { exit: 2 })).stderr).toMatch(message);
    expect(site.log).toEqual([]);
  });

  it('is 1 for a report that is to fail on what its crawl did not look for', async () => {
    const site = await startSite({ '/': linksTo('#lost') });
    const { dir } = await crawlInto([site.url()]);
    const { stderr } = await dragline(['report', dir, '--fail-on', 'anchors,seo'], { exit: 1 });
    expect(stderr).toMatch(/without --check-links cannot show missing anchors, .* --meta cannot show SEO findings/);
  });

  it("is 2 rather than delete a crawl's pages", async () => {
    const site = await startSite({ '/': 'home' });
    const { dir } = await crawlInto([site.url(), '--text']);
    expect((await dragline(['check', site.url(), '--dir', dir], { exit: 2 })).stderr).toContain('--fresh');
    expect((await dragline(['check', site.url(), '--fresh'], { exit: 2 })).stderr).toContain('Add --dir');
    await textOf(site, 0, '--dir', dir, '--fresh');
  });
});

describe('a finding', () => {
  it('gives the page, the link as written and its text', async () => {
    const site = await startSite({
      '/': linksTo('/docs/a'),
      '/docs/a': `<meta name="robots" content="nofollow"><a href="../gone">Prices</a> <a href="b#here">Here</a>
        <a href="b#lost">Lost</a> <a href="https://bad host/">Shop</a> <img src="chart.png" alt="Chart">`,
      '/docs/b': '<p id="here">',
    });
    const { broken, missingAnchors } = await reportOf(site, 1);
    expect(broken.flatMap(({ links }) => links)).toEqual([
      { from: '/docs/a', href: '/docs/chart.png', written: 'chart.png', text: 'Chart' },
      { from: '/docs/a', href: '/gone', written: '../gone', text: 'Prices' },
      { from: '/docs/a', written: 'https://bad host/', text: 'Shop' },
    ]);
    expect(broken[2]).toMatchObject({ url: 'https://bad host/', error: { code: 'malformed' } });
    expect(missingAnchors[0].links).toEqual([
      { from: '/docs/a', href: '/docs/b#lost', written: 'b#lost', text: 'Lost' },
    ]);
  });

  it('of an anchor gives the spelling of the link that has the fragment', async () => {
    const site = await startSite({ '/': linksTo('/', '#lost', './#gone') });
    const { missingAnchors } = await reportOf(site, 1);
    expect(missingAnchors.map(({ links }) => links[0].written)).toEqual(['./#gone', '#lost']);
  });

  it('is not made of an anchor in a page whose script redirects with the fragment', async () => {
    const refresh = '<meta http-equiv="refresh" content="0; url=/new">';
    const site = await startSite({
      '/': linksTo('/forwards#here', '/drops#here'),
      '/forwards': `${refresh}<script>location.replace('/new' + location.hash)</script>`,
      '/drops': refresh,
      '/new': '<p id="here">',
    });
    expect(urlsIn((await reportOf(site, 1)).missingAnchors)).toEqual(['/drops']);
  });

  it('of a redirect lists every page that links to it, also halfway along a chain', async () => {
    const site = await startSite({
      '/': linksTo('/old', '/a'),
      '/a': linksTo('/old', '/b'),
      '/b': linksTo('/older'),
      '/old': to('/older'),
      '/older': to('/'),
    });
    expect((await reportOf(site, 0)).redirects).toMatchObject([
      { url: '/old', from: ['/', '/a'] },
      { url: '/older', from: ['/b'] },
    ]);
  });

  it('shows a path in another script decoded', async () => {
    const site = await startSite({ '/': '<a href="/%D1%87%D0%B0%D0%B9%20%E2%80%AE">tea</a>' });
    expect(await textOf(site, 1)).toContain('404  /чай%20%E2%80%AE');
  });
});

describe('an outside link', () => {
  const withOutside = async (pages) => {
    const links = () => linksTo(...Object.keys(pages).map((path) => site.url(path, 2)));
    const byPath = Object.fromEntries(Object.entries(pages).map(([path, page]) => [path.split('#')[0], page]));
    const site = await startSite({ ...byPath, '/': links }, { hosts: 2 });
    return site;
  };

  it('is unverified if the site turns robots away, and broken if it only refuses', async () => {
    const site = await withOutside({
      '/999': { status: 999 },
      '/429': { status: 429 },
      '/header': { status: 403, headers: { 'cf-mitigated': 'challenge' } },
      '/body': { status: 503, body: '<title>Just a moment...</title>' },
      '/forbidden': { status: 403, body: 'Members only' },
    });
    const { broken, unverified } = await reportOf(site, 1, '--delay', 0, '--max-delay', 0);
    expect(urlsIn(broken)).toEqual(['other:/forbidden']);
    expect(urlsIn(unverified)).toEqual(['other:/429', 'other:/999', 'other:/body', 'other:/header']);
  });

  it('has its anchor checked, unless scripts may supply that or the body breaks off', async () => {
    const site = await withOutside({
      '/plain#lost': `<p id="here">${linksTo('/onward')}`,
      '/readme#usage': '<h2 id="user-content-usage">',
      '/app#settings': '<script src="/app.js"></script>',
      '/cut#late': (_, response) => {
        response.writeHead(200, { 'content-type': 'text/html' }).write('<p>', () => response.destroy());
      },
    });
    const { broken, missingAnchors } = await reportOf(site, 1, '--delay', 0);
    expect([broken, urlsIn(missingAnchors)]).toEqual([[], ['other:/plain']]);
    expect(site.paths()).not.toContain('/onward');
  });

  it('is unverified if a bot check answers for its robots.txt too', async () => {
    const challenge = { status: 503, body: '<title>Just a moment...</title>' };
    const other = await startSite({ '/': challenge }, { robots: challenge, hosts: 2 });
    const site = await startSite({ '/': linksTo(other.url('/', 2)) });
    expect(await reportOf(site, 0)).toMatchObject({ broken: [], unverified: [{ error: { code: 'challenge' } }] });
  });

  it('is no redirect to mend if it only takes a detour for a cookie', async () => {
    const pages = {
      '/': () => linksTo(site.url('/paper', 2)),
      '/paper': ({ headers }) => (headers.cookie ? 'paper' : to('/gate')),
      '/gate': { status: 302, headers: { location: '/paper', 'set-cookie': 'in=1' } },
    };
    const site = await startSite(pages, { hosts: 2 });
    expect(await reportOf(site, 0, '--delay', 0, '--fail-on', 'broken,redirects')).toMatchObject({ redirects: [] });
    expect(site.paths()).toContain('/gate');
  });

  it('is not requested with --offline, and the report says so', async () => {
    const site = await withOutside({ '/gone': { status: 404 } });
    expect(await textOf(site, 0, '--offline')).toContain(
      '1 link to another host was not checked, because of --offline.',
    );
    expect(site.log.filter(({ host }) => host !== '127.0.0.1')).toEqual([]);
  });
});

it('neither requests nor reports what is ignored, and takes accepted statuses as working', async () => {
  const site = await startSite({
    '/': linksTo('/old/a', '/moved', '/members', '/#legacy', '/cdn-cgi/l/email-protection#1f', 'http://{host}:x/'),
    '/moved': to('/old/b'),
    '/members': { status: 401 },
  });
  const file = join(tempDir(), 'ignore.txt');
  writeFileSync(file, Buffer.from('\ufeff# Known (see the wiki\r\n/old/  # archived\r\n\r\n/#legacy\r\n', 'utf16le'));
  const report = await reportOf(site, 0, '--ignore-file', file, '--ignore', '{host}', '--accept', '400-403');
  expect(report).toMatchObject({ broken: [], missingAnchors: [], redirects: [] });
  expect(site.paths().filter((path) => path.startsWith('/old/'))).toEqual([]);
});

it("writes several forms at once, in which a page's text stays text", async () => {
  const site = await startSite({
    '/': `<a href="/gone">=SUM(A1) *bold* &lt;b&gt;</a> <a href="/lost">ask @someone at www.example.com</a>${linksTo('/a')}`,
    '/a': '<a href="/gone">again</a>',
  });
  const [csv, markdown] = ['a.csv', 'a.md'].map((name) => join(tempDir(), name));
  expect(await textOf(site, 1, '--csv', csv, '--markdown', markdown)).toContain('Broken links: 2');
  const rows = parse(shorten(site, readFileSync(csv, 'utf8')), { columns: true, bom: true });
  expect(rows.filter(({ url }) => url === '/gone')).toEqual([
    {
      kind: 'broken',
      url: '/gone',
      status: '404',
      detail: '',
      page: '/',
      link: '/gone',
      text: "'=SUM(A1) *bold* <b>",
      line: '',
    },
    { kind: 'broken', url: '/gone', status: '404', detail: '', page: '/a', link: '/gone', text: 'again', line: '' },
  ]);
  const summary = readFileSync(markdown, 'utf8');
  expect(summary).toContain('**Failed: 2 broken links.**');
  expect(summary).toContain('=SUM(A1) \\*bold\\* \\<b\\>');
  expect(summary).toContain('`“ask @someone at www.example.com” as /lost`');
});

it("does not delete a handler's data unasked", async () => {
  const site = await startSite({ '/': 'Tea.' });
  const dir = jobPath();
  await crawl({ seeds: site.url(), dir, onPage: () => ({ price: 1 }) }).done;
  expect((await dragline(['check', site.url(), '--dir', dir], { exit: 2 })).stderr).toContain('--fresh');
  expect(await exported(dir)).toMatchObject([{ data: { price: 1 } }]);
});

it('follows a POST through a 307 or 308 in the report', async () => {
  const site = await startSite({
    '/moved': { status: 307, headers: { location: '/api' } },
    '/api': ({ headers }) => (headers['content-type'] ? 'Rows.' : { status: 405 }),
    '/dead': { status: 308, headers: { location: '/nowhere' } },
    '/loop': { status: 307, headers: { location: '/loop' } },
  });
  const dir = jobPath();
  const posts = ['/moved', '/dead', '/loop'].map((path) => ({ url: site.url(path), json: { q: 'tea' } }));
  await crawl({ seeds: [...posts, site.url('/api')], dir, delay: 0 }).done;
  const job = await openJob(dir);
  const { redirects } = await job.report().finally(() => job.close());
  const ends = Object.fromEntries(redirects.map(({ url, end }) => [shorten(site, url), end]));
  expect(ends).toEqual({ '/moved': 'ok', '/dead': 'broken', '/loop': 'loop' });
});

it('takes a login function and an ignoreFile from a program, and refuses null for options', async () => {
  const site = await startSite({
    '/': ({ headers }) => (headers.cookie === 'session=1' ? linksTo('/gone') : { status: 403 }),
    '/session': { headers: { 'set-cookie': 'session=1' } },
  });
  const [dir, ignoreFile] = [jobPath(), join(tempDir(), 'ignored.txt')];
  writeFileSync(ignoreFile, '# Known.\n/gone$\n');
  const login = ({ fetch }) => fetch(site.url('/session'));
  expect(await check(site.url(), { login, ignoreFile, dir })).toMatchObject({ passed: true });
  await expect(check(site.url(), null)).rejects.toMatchObject({ kind: 'usage' });
  const job = await openJob(dir);
  await expect(job.report(null).finally(() => job.close())).rejects.toMatchObject({ kind: 'usage' });
});

describe('an outside host that is given up', () => {
  const paths = Array.from({ length: 14 }, (_, n) => `/out/${n}`);
  async function reportWith(reply, exit) {
    const site = await startSite(
      (request, response) =>
        request.path === '/' ? linksTo(...paths.map((path) => site.url(path, 2))) : reply(request, response),
      { hosts: 2 },
    );
    const report = await reportOf(site, exit, '--delay', 0, '--max-delay', 0);
    expect(site.paths().length).toBeLessThan(paths.length);
    return report;
  }

  it.each([
    [503, {}],
    [429, {}],
    [503, { 'retry-after': '600' }],
  ])('has only unverified links behind a bot check that answers %i with %j', async (status, headers) => {
    const report = await reportWith(() => ({ status, headers, body: '<title>Just a moment...</title>' }), 0);
    expect(report.unverified).toHaveLength(paths.length);
  });

  it('has broken links if it is down', async () => {
    expect((await reportWith(() => ({ status: 503 }), 1)).broken).toHaveLength(paths.length);
  });

  it('says that it stopped answering with one full stop', async () => {
    const { broken } = await reportWith((_, response) => void response.destroy(), 1);
    const messages = broken.map(({ error }) => error.message);
    expect(messages).toContainEqual(expect.stringMatching(/it stopped answering: .*[^.]\.$/));
  });
});

it("looks for no anchor that a redirect's own fragment replaces", async () => {
  const site = await startSite({
    '/': linksTo('/old#x', '/older#x', '/plain#z'),
    '/older': to('/old'),
    '/old': to('/new#y'),
    '/plain': to('/new'),
    '/new': '<p id="y">',
  });
  expect((await reportOf(site, 1)).missingAnchors).toMatchObject([{ url: '/new', fragment: 'z' }]);
});

it('gives its own defaults in its help', async () => {
  const help = (await dragline(['check', '--help'])).stdout.replace(/\s+/g, ' ');
  expect(help).toMatch(
    /--max-delay [^(]*\(default: 2s\) --retries [^(]*\(default: 2\).*--timeout [^(]*\(default: 30s\)/,
  );
});
