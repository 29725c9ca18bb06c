import { readFileSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'cheerio';
import { describe, expect, it, onTestFinished } from 'vitest';
import { hasChromium, launchChromium } from '../support/chromium.ts';
import { FAST, crawlInto, dragline, launch } from '../support/command.ts';
import { hasPostgres, usePostgres } from '../support/postgres.ts';
import { jobPath, tempDir, waitFor } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';

const to = (location, status = 301) => ({ status, headers: { location } });
const numbered = (prefix, count) => Array.from({ length: count }, (_, n) => `${prefix}${n}`);
const crawl = async (site, ...options) => (await crawlInto([site.url(), '--retries', 0, ...options])).dir;

/** With the site's origin taken out, so that its URLs read as paths. */
const textOf = async (site, ...args) => (await dragline(['report', ...args])).stdout.replaceAll(site.url(''), '');
const jsonOf = async (site, ...args) => JSON.parse(await textOf(site, ...args, '--json'));
const holdersIn = (findings) => Object.fromEntries(findings.map(({ url, from }) => [url, from]));

const TANGLE = {
  '/': linksTo('/a', '/b', '/error', '/reset'),
  '/a': `<a href="/gone">Old prices</a> ${linksTo('/moved', '/ping', '/b#nowhere')}`,
  '/b': linksTo('/%67one?utm_source=b', '/moving', '/pong'),
  '/error': { status: 500 },
  '/reset': (_, response) => void response.destroy(),
  '/moving': to('/moved', 302),
  '/moved': to('/lost'),
  '/ping': to('/pong'),
  '/pong': to('/ping'),
};

function expectTangle({ broken, missingAnchors }) {
  const find = (pattern) => broken.filter(({ url }) => pattern.test(url));
  expect(broken).toHaveLength(5);
  expect(find(/one/)).toMatchObject([{ status: 404, from: ['/a', '/b'] }]);
  expect(find(/one/)[0].links[0]).toEqual({ from: '/a', href: '/gone', written: '/gone', text: 'Old prices' });
  expect(find(/lost/)).toMatchObject([{ from: ['/a', '/b'], links: [{ href: '/moved' }, { href: '/moving' }] }]);
  expect(find(/p[io]ng/)).toMatchObject([{ error: { code: 'redirect-loop' }, from: ['/a', '/b'] }]);
  expect(find(/error/)).toMatchObject([{ status: 500, from: ['/'] }]);
  expect(find(/reset/)).toMatchObject([{ error: { code: 'connection' }, from: ['/'] }]);
  expect(missingAnchors).toMatchObject([{ url: '/b', fragment: 'nowhere', from: ['/a'] }]);
}

describe('broken links', () => {
  it('come with every page that holds them, by any spelling and through redirects', async () => {
    const site = await startSite(TANGLE);
    expectTangle(await jsonOf(site, await crawl(site, '--check-links')));
  });

  it('come with the first page when links were not kept, and the report says so', async () => {
    const site = await startSite({ '/': linksTo('/a', '/moved'), '/a': linksTo('/moved'), '/moved': to('/lost') });
    const dir = await crawl(site);
    expect(holdersIn((await jsonOf(site, dir)).broken)).toEqual({ '/lost': ['/'] });
    expect(await textOf(site, dir)).toMatch(
      /only the page on which it was first found.*\n.*\/lost\n +on \/ +as \/moved/,
    );
  });

  it('include a seed, a missing image, an entry in a sitemap and an endless chain', async () => {
    const site = await startSite(({ path, url }) => {
      if (path.startsWith('/hop/')) return to(`/hop/${Number(path.slice(5)) + 1}`);
      if (path === '/sitemap.xml') return `<urlset><url><loc>${new URL('/listed', url).href}</loc></url></urlset>`;
      return path === '/' ? `<img src="/logo.png">${linksTo('/hop/0')}` : { status: 404 };
    });
    const { broken } = await jsonOf(site, await crawl(site, site.url('/seed'), '--links', '--assets', '--sitemaps'));
    expect(holdersIn(broken)).toEqual({
      '/seed': [],
      '/logo.png': ['/'],
      '/listed': ['/sitemap.xml'],
      '/hop/20': ['/'],
    });
  });

  it('do not include what is blocked or pending, which is called unchecked', async () => {
    const robots = { body: 'User-agent: *\nDisallow: /private' };
    const site = await startSite({ '/': linksTo('/private', '/a'), '/a': linksTo('/later') }, { robots });
    const dir = await crawl(site, '--max-pages', 3);
    const text = await textOf(site, dir);
    expect(text).toMatch(/1 URL is pending[^]*Broken links: none known[^]*not checked: 1[^]*robots +\/private/);
  });

  it('make --fail-on exit with 1, even if nobody reads the output, until a retry mends them', async () => {
    const pages = { '/': linksTo('/flaky'), '/flaky': { status: 500 } };
    const dir = await crawl(await startSite(pages));
    await dragline(['report', dir]);
    const { child, ended } = launch(['report', dir, '--fail-on', 'broken']);
    child.stdout.destroy();
    expect(await ended).toMatchObject({ code: 1, stderr: expect.stringContaining('Failed: 1 broken link') });
    pages['/flaky'] = 'Back again';
    await dragline(['retry', dir]);
    await dragline(['resume', dir]);
    await dragline(['report', dir, '--fail-on', 'broken']);
  });

  it('are grouped by folder, and listed whole by --all and --json', async () => {
    const pages = Object.fromEntries(numbered('/p', 110).map((path) => [path, linksTo('/typo', path)]));
    const site = await startSite({ ...pages, '/': linksTo(...Object.keys(pages), ...numbered('/old/', 40)) });
    const dir = await crawl(site, '--links');
    const text = await textOf(site, dir);
    expect(text).toMatch(
      /Broken links: 41\n +40 under \/old\/ \(all 404\)[^]*404 +\/typo[^]*and 80 more pages[^]*--all/,
    );
    const all = await textOf(site, dir, '--all');
    expect([all.match(/404 +\/old\//g).length, all.match(/on \/p\d+ /g).length]).toEqual([40, 110]);
    const typo = (await jsonOf(site, dir)).broken.at(-1);
    expect([typo.from.length, typo.links.length]).toEqual([110, 110]);
  });

  it("put the site's own before those of other hosts", async () => {
    const outside = () => numbered('/x/', 30).map((path) => site.url(path, 2));
    const site = await startSite({ '/': () => linksTo(...outside(), '/typo') }, { hosts: 2 });
    const text = await textOf(site, await crawl(site, '--check-links', '--allow-private'));
    expect(text).toMatch(/1 at 127.0.0.1, 30 at other hosts.\n +404 +\/typo[^]*30 under/);
  });
});

it('finds missing anchors through redirects, and only where the anchors are known', async () => {
  const site = await startSite({
    '/': linksTo('#here', '#top', '/old#café', '/old#named', '/old#absent', '/doc#absent', '/a.pdf#page=2', '/lost#x'),
    '/old': to('/doc'),
    '/doc': `<h1 id="café"></h1><a name="named"></a>${linksTo('#absent', '#named')}`,
    '/a.pdf': { headers: { 'content-type': 'application/pdf' }, body: '%PDF-1.7' },
  });
  expect((await jsonOf(site, await crawl(site, '--check-links'))).missingAnchors).toMatchObject([
    { url: '/', fragment: 'here', from: ['/'] },
    { url: '/doc', fragment: 'absent', from: ['/', '/doc'] },
  ]);
});

it('finds missing anchors when there are too many anchors to keep in memory', async () => {
  const pages = numbered('/p', 70);
  const long = numbered('a'.repeat(1000), 17_000).map((id) => `<p id="${id}">`);
  const site = await startSite(({ path }) => {
    if (path === '/') return linksTo('/long#absent', ...pages.flatMap((page) => [`${page}#here`, `${page}#absent`]));
    return path === '/long' ? long.join('') : '<p id="here">';
  });
  const { missingAnchors } = await jsonOf(site, await crawl(site, '--check-links'));
  expect(missingAnchors.map(({ fragment }) => fragment)).toEqual(Array(71).fill('absent'));
});

it('lists redirect chains from their starts, duplicates, matches and the largest pages', async () => {
  const site = await startSite({
    '/': linksTo('/one', '/away', '/copy', '/large', '/lost', '/lost-too'),
    '/one': to('/two'),
    '/two': to('/page', 302),
    '/away': to('http://127.0.0.2:9/'),
    '/page': '<title>Tea</title>',
    '/copy': '<title>Tea</title>',
    '/large': 'Tea '.repeat(1000),
  });
  const report = await jsonOf(site, await crawl(site, '--find', 'Tea', '--exclude', ':9/'));
  expect(report.redirects).toMatchObject([
    {
      url: '/one',
      status: 301,
      via: '/',
      end: 'ok',
      hops: [
        { url: '/two', status: 302 },
        { url: '/page', status: 200 },
      ],
    },
    { url: '/away', end: 'unchecked', hops: [{ url: 'http://127.0.0.2:9/' }] },
  ]);
  expect(report.duplicates).toEqual([{ title: 'Tea', bytes: 18, urls: ['/copy', '/page'] }]);
  expect(report.matches.map(({ url, count }) => `${count} ${url}`)).toEqual(['1000 /large', '1 /copy', '1 /page']);
  expect(report.largest[0]).toMatchObject({ url: '/large', bytes: 4000 });
  expect(report.statuses).toEqual({ 200: 4, 301: 2, 302: 1, 404: 2 });
});

it('names the round that a recrawl is compared with', async () => {
  const site = await startSite({ '/': 'home' });
  const dir = await crawl(site);
  await dragline(['recrawl', dir]);
  expect(await textOf(site, dir)).toContain('Against round 1: 0 new');
});

describe('after --since', () => {
  async function changedSite() {
    const pages = { '/same': 'same', '/deleted': '<title>Offers</title>', '/dropped': 'dropped', '/moved': 'moved' };
    pages['/'] = linksTo(...Object.keys(pages), '/never-there');
    const site = await startSite(pages);
    const earlier = await crawl(site);
    delete pages['/deleted'];
    Object.assign(pages, { '/': linksTo('/same', '/deleted', '/moved'), '/moved': to('/new'), '/new': 'new' });
    return { site, earlier };
  }

  it('lists what has gone, and counts the changes', async () => {
    const { site, earlier } = await changedSite();
    const { gone, since, changed } = await jsonOf(site, await crawl(site, '--since', earlier));
    expect(gone).toEqual([
      { url: '/deleted', reason: 'broken', status: 404, title: 'Offers' },
      { url: '/dropped', reason: 'unlinked' },
    ]);
    expect(changed.map(({ change, url }) => `${change} ${url}`)).toEqual(['changed /', 'changed /moved', 'new /new']);
    expect(since).toMatchObject({ new: 1, changed: 2, unchanged: 1, undecided: 0 });
  });

  it.each([
    ['--max-pages', 1],
    ['--max-depth', 0],
    ['--include', 'nothing'],
  ])('calls nothing gone that %s kept the crawl from', async (...limit) => {
    const { site, earlier } = await changedSite();
    const text = await textOf(site, await crawl(site, '--since', earlier, ...limit));
    expect(text).toMatch(/Gone since the earlier job: none known[^]*may have gone too: 4/);
  });

  it('gives the rest of the report when the earlier job has been deleted', async () => {
    const { site, earlier } = await changedSite();
    const dir = await crawl(site, '--since', earlier);
    rmSync(earlier, { recursive: true });
    expect(await textOf(site, dir)).toMatch(/Broken links: 1[^]*what has gone is not known/);
  });
});

describe('--html', () => {
  it('writes one file that loads nothing, in which page text stays text', async () => {
    const text = '&lt;script src=x&gt;"\x1b[31m\u009b';
    const page = `<title>${text}</title><a href="/gone?'&amp;lt;">${text}</a>${linksTo('/copy', '#"><img>')}`;
    const site = await startSite({ '/': page, '/copy': page });
    const dir = await crawl(site, '--check-links', '--find', '<script');
    const folder = tempDir();
    await dragline(['report', dir, '--html', join(folder, 'report.html')]);
    expect(readdirSync(folder)).toEqual(['report.html']);
    const $ = load(readFileSync(join(folder, 'report.html')));
    expect($('script, img, link, [src]')).toHaveLength(0);
    expect($('figure:has(svg)')).toHaveLength(3);
    for (const id of ['broken', 'duplicates', 'matches']) expect($(`#${id}`).text()).toContain('<script src=x>"');
    const targets = $('nav a[href]').map((_, tile) => $(tile.attribs.href).length);
    expect([...new Set(targets)]).toEqual([1]);
    expect($('nav a:not([href])').text()).toContain('Redirects');
    expect($('#broken a').attr('href')).toBe(site.url('/gone?%27&lt;'));
    for (const format of [[], ['--json']]) expect(await textOf(site, dir, ...format)).not.toMatch(/[\x1b\x9b]/);
  });

  it('stays small however long the lists are, and says how much it leaves out', async () => {
    const site = await startSite({ '/': linksTo(...numbered(`/${'long'.repeat(900)}`, 400)) });
    const html = (await dragline(['report', await crawl(site), '--html', '-'])).stdout;
    expect(html.length).toBeLessThan(500_000);
    const $ = load(html);
    const left = Number(/(\d+) more are listed/.exec($('#broken').text())[1]);
    expect($('#broken .finding').length + left).toBe(400);
  });

  it.runIf(hasChromium)('folds long lists on the screen, but not on paper', async () => {
    const site = await startSite({ '/': linksTo(...numbered('/old/', 25), ...numbered('/lost', 25)) });
    const html = (await dragline(['report', await crawl(site), '--html', '-'])).stdout;
    const browser = await launchChromium();
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    await page.setContent(html);
    const shown = page.locator('#broken .finding:visible');
    expect(await shown.count()).toBe(15);
    await page.locator('#broken > details summary').click();
    expect(await shown.count()).toBe(26);
    await page.emulateMedia({ media: 'print' });
    expect(await shown.count()).toBe(50);
  });

  it('is refused before the job is opened if it cannot be written', async () => {
    const { stderr } = await dragline(['report', jobPath(), '--html', join(jobPath(), 'report.html')], { exit: 2 });
    expect(stderr).toMatch(/Cannot write to .*report.html: there is no such file/);
  });
});

it('says what the crawl did not look for, and nothing of what it did', async () => {
  const site = await startSite({ '/': '<img src="/gone.png">' });
  const optionsNamed = async (...options) => (await textOf(site, await crawl(site, ...options))).match(/--[\w-]+/g);
  expect(await optionsNamed()).toEqual(['--check-links', '--assets', '--meta']);
  expect(await optionsNamed('--check-links', '--assets', '--meta')).toBeNull();
});

it('does not call a download broken because it is over --max-size', async () => {
  const site = await startSite({ '/': linksTo('/big'), '/big': 'x'.repeat(5000) });
  const { broken, warnings } = await jsonOf(site, await crawl(site, '--max-size', '1KB'));
  expect([broken, warnings.at(-1)]).toEqual([[], expect.stringMatching(/1 URL is larger than --max-size.*\/big/)]);
});

it('reports in every form on a job that has no records', async () => {
  const site = await startSite({});
  const dir = await crawl(site, '--max-pages', 0);
  expect(await jsonOf(site, dir)).toMatchObject({ records: 0, broken: [] });
  for (const format of [[], ['--html', '-'], ['--markdown', '-']])
    expect(await textOf(site, dir, ...format)).toContain('1 URL is pending');
});

it('works while the crawl runs', async () => {
  const site = await startSite({ '/': linksTo('/gone', '/hangs'), '/hangs': () => {} });
  const dir = jobPath();
  const { printed } = launch(['crawl', site.url(), '--dir', dir, '--links', ...FAST]);
  await waitFor('the broken link', () => printed.stdout.includes('/gone'));
  expect(await textOf(site, dir)).toMatch(/1 URL is pending\. It is still running[^]*404 +\/gone/);
});

describe.runIf(hasPostgres)('a shared job', () => {
  const server = usePostgres();

  it('gives the same report, by its name alone', async () => {
    const site = await startSite(TANGLE);
    const shared = ['--store', server.url(), '--name', 'tangle'];
    await crawl(site, '--check-links', ...shared);
    expectTangle(await jsonOf(site, ...shared));
  });
});
