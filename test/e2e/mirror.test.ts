// The exports that are made from an archive's bodies: the mirror, and files.
import { randomBytes } from 'node:crypto';
import { appendFileSync, existsSync, readFileSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';
import { describe, expect, it, onTestFinished } from 'vitest';
import { hasChromium, launchChromium } from '../support/chromium.ts';
import { FAST, crawlInto, dragline, launch } from '../support/command.ts';
import { script, scriptFile } from '../support/rendering.ts';
import { tempDir } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';

const typed = (type, body, headers) => ({ headers: { 'content-type': type, ...headers }, body });
const moved = (location) => ({ status: 301, headers: { location } });
const svg = (inside) =>
  typed('image/svg+xml', `<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7">${inside}</svg>`);

/** `files` has the paths inside the first host's folder. */
async function exportOf(dir, format, args = [], out = join(tempDir(), 'out')) {
  const { stderr } = await dragline(['export', dir, '--format', format, '--out', out, ...args]);
  const root = join(out, readdirSync(out).find((name) => name.startsWith('127.')) ?? '');
  const files = readdirSync(root, { recursive: true })
    .map(String)
    .filter((name) => statSync(join(root, name)).isFile());
  return { out, root, stderr, files: files.toSorted(), read: (name) => readFileSync(join(root, name)) };
}

/** Opens a mirror from its files. `failures` gathers what does not load. */
async function browse(out) {
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  const failures = [];
  page.on('request', (request) => request.url().startsWith('http') && failures.push(request.url()));
  page.on('console', (message) => message.type() === 'error' && failures.push(message.text()));
  await page.goto(pathToFileURL(join(out, 'index.html')).href);
  await page.waitForURL(/127\.0\.0\.1/);
  return { page, failures };
}

const colourOf = (page, selector) => page.$eval(selector, (element) => getComputedStyle(element).color);

describe('a mirror', () => {
  it('links to what the job holds, through redirects, and to the web for the rest', async () => {
    const site = await startSite({
      '/': linksTo('/old#a', '/tip#b', '/Doc', '/doc?utm_source=x', '/lost', '/to-lost', '/untyped'),
      '/old': moved('/docs/'),
      '/tip': moved('/docs/#tip'),
      '/to-lost': moved('/lost'),
      '/docs/': linksTo('/'),
      '/Doc': { headers: { refresh: '5; url=/old' }, body: 'upper' },
      '/doc?utm_source=x': 'lower',
      '/untyped': (_, response) => void response.end('<html><a href="/">home</a>'),
    });
    const { dir } = await crawlInto([site.url(), '--warc']);
    const requests = site.log.length;
    const { read, stderr } = await exportOf(dir, 'mirror');
    const hrefsIn = (name) => [...String(read(name)).matchAll(/href="(.*?)"/g)].map(([, href]) => href);
    const [old, tip, upper, lower, ...rest] = hrefsIn('index.html');
    expect([old, tip, ...rest]).toEqual([
      'docs/index.html#a',
      'docs/index.html#tip',
      site.url('/lost'),
      site.url('/to-lost'),
      'untyped.html',
    ]);
    expect([upper, lower].map((name) => String(read(name)).slice(-5))).toEqual(['upper', 'lower']);
    expect([...hrefsIn('docs/index.html'), ...hrefsIn('untyped.html')]).toEqual(['../index.html', 'index.html']);
    expect(String(read(upper))).toContain('content="5; url=docs/index.html"');
    expect(stderr).toContain('without --assets');
    expect(site.log).toHaveLength(requests);
  });

  it('replaces its own files when it is made again, but not one that the user edited', async () => {
    const pages = { '/': '<img src=/logo.png>first', '/logo.png': typed('image/png', 'first') };
    const site = await startSite(pages);
    const crawl = async () => (await crawlInto([site.url(), '--warc', '--assets'])).dir;
    const first = await crawl();
    const { out, root, read } = await exportOf(first, 'mirror');
    Object.assign(pages, { '/': '<img src=/logo.png>second', '/logo.png': typed('image/png', 'second') });
    await exportOf(await crawl(), 'mirror', [], out);
    expect(String(read('logo.png'))).toBe('second');

    appendFileSync(join(root, 'index.html'), ' and my notes');
    const { stderr } = await dragline(['export', first, '--format', 'mirror', '--out', out], { exit: 2 });
    expect(stderr).toContain(join(root, 'index.html'));
    expect(String(read('index.html'))).toContain('second and my notes');
    expect(String(read('logo.png'))).toBe('second');
  });

  it("takes a recrawl's unchanged bodies from the earlier job", async () => {
    const site = await startSite(({ headers }) =>
      headers['if-none-match'] ? { status: 304 } : { headers: { etag: '"1"' }, body: 'kept' },
    );
    const earlier = await crawlInto([site.url(), '--warc']);
    const { dir } = await crawlInto([site.url(), '--warc', '--since', earlier.dir]);
    expect(site.requests().at(-1).status).toBe(304);
    expect(String((await exportOf(dir, 'mirror')).read('index.html'))).toContain('kept');
    expect(String((await exportOf(dir, 'files')).read('index.html'))).toBe('kept');
  });

  it('leaves a script whole that its server labels as HTML', async () => {
    const source = 'document.write("<a href=/x>")';
    const site = await startSite({ '/': '<script src="/menu.js"></script>', '/menu.js': typed('text/html', source) });
    const { dir } = await crawlInto([site.url(), '--warc', '--assets']);
    expect(String((await exportOf(dir, 'mirror')).read('menu.js'))).toBe(source);
  });

  it('is refused for a job with no archive or no page, and leaves nothing', async () => {
    const site = await startSite({ '/': 'a page' });
    const out = join(tempDir(), 'out');
    for (const { args, cause } of [
      { args: [site.url()], cause: '--warc' },
      { args: [site.url('/lost'), '--warc'], cause: 'no archived page' },
    ]) {
      const dir = join(tempDir(), 'job');
      await launch(['crawl', '--dir', dir, ...FAST, ...args]).ended;
      expect((await dragline(['export', dir, '--format', 'mirror', '--out', out], { exit: 2 })).stderr).toContain(
        cause,
      );
      expect(existsSync(out)).toBe(false);
    }
  });

  it.runIf(hasChromium)(
    'shows a site in an old charset from its files, with its styles, icons and scripts',
    async () => {
      const latin2 = (type, text) => typed(type, Buffer.from(text, 'latin1'));
      const site = await startSite({
        '/': latin2(
          'text/html; charset=iso-8859-2',
          `<!doctype html><link rel=stylesheet href=/look crossorigin><script src=/title.js></script><script type=module src=/app.js></script>
        <h1 id=star>\xa3\xf3d\xbc</h1><img data-src=/img/lazy><svg><use href="/icons.svg#star"/></svg>`,
        ),
        '/look': typed('text/css', gzipSync('@import url(css/more.css);'), { 'content-encoding': 'gzip' }),
        '/css/more.css': typed('text/css', 'h1 { color: rgb(0, 9, 0); background: url(../img/lazy) }'),
        '/title.js': latin2('text/javascript', 'document.title = "\xa3"'),
        '/app.js': scriptFile(''),
        '/img/lazy': svg(''),
        '/icons.svg': svg('<symbol id="star"><rect width="5" height="5"/></symbol>'),
      });
      const { out, stderr } = await exportOf(
        (await crawlInto([site.url(), '--warc', '--assets', '--no-render'])).dir,
        'mirror',
      );
      expect(stderr).toContain('--render');
      const { page, failures } = await browse(out);
      const facts = await page.evaluate(() => [
        document.compatMode,
        document.title,
        document.querySelector('h1').textContent,
        document.images[0].naturalWidth,
        document.querySelector('use').getBBox().width,
      ]);
      expect(facts).toEqual(['CSS1Compat', 'Ł', 'Łódź', 7, 5]);
      expect(await colourOf(page, 'h1')).toBe('rgb(0, 9, 0)');
      expect(failures).toEqual([]);
    },
  );

  it.runIf(hasChromium)("shows an app's views as its scripts left them, with the styles that they made", async () => {
    const app = `
      rules.sheet.insertRule('h1 { color: rgb(1, 0, 0) }');
      card.attachShadow({ mode: 'open' }).innerHTML = '<style>:host b { color: rgb(2, 0, 0) } i { color: red }</style><b>card</b>';
      document.body.insertAdjacentHTML('beforeend', '<h1>View ' + location.hash + '</h1><i>plain</i><a href="#/about">About</a>');`;
    const site = await startSite({
      '/': `<!doctype html><link rel=stylesheet href=/look.css><style id=rules>p {}</style><body><div id=card></div>${script(app)}`,
      '/look.css': typed('text/css', 'i { color: rgb(3, 0, 0) }'),
    });
    const { dir } = await crawlInto([site.url(), '--warc', '--render']);
    expect((await exportOf(dir, 'files')).files).toEqual(['index.html', 'look.css']);
    const { out } = await exportOf(dir, 'mirror');
    const { page, failures } = await browse(out);
    await page.click('a');
    await page.waitForURL(/about/);
    expect(await page.locator('h1').allTextContents()).toEqual(['View #/about']);
    const colours = await Promise.all(['h1', 'b', 'i'].map((selector) => colourOf(page, selector)));
    expect(colours).toEqual(['rgb(1, 0, 0)', 'rgb(2, 0, 0)', 'rgb(3, 0, 0)']);
    expect(failures).toEqual([]);
  });
});

describe('exporting files', () => {
  const large = randomBytes(6_000_000);
  const attached = (name) =>
    typed('application/pdf', name, { 'content-disposition': `attachment; filename="${name}"` });
  const pages = {
    '/a.pdf': typed('application/octet-stream', 'untyped'),
    '/dl?1': attached('..\\\\..\\\\Chart.pdf'),
    '/dl?2': attached(Buffer.from('Żagle').toString('latin1')),
    '/large': typed('video/mp4', gzipSync(large), { 'content-encoding': 'gzip' }),
    '/empty.csv': typed('text/csv', ''),
    '/lost.pdf': { status: 404, ...typed('application/pdf', 'lost') },
  };
  const crawlFiles = async () => {
    const site = await startSite({ ...pages, '/': linksTo(...Object.keys(pages)) });
    return (await crawlInto([site.url(), '--warc'])).dir;
  };

  it('writes each 2xx body as the server had it, and chooses by type and URL', async () => {
    const dir = await crawlFiles();
    const { files, read } = await exportOf(dir, 'files');
    expect(files).toEqual(['a.pdf', 'chart.pdf', 'empty.csv', 'index.html', 'large.mp4', 'żagle.pdf']);
    expect(read('large.mp4').equals(large)).toBe(true);
    expect((await exportOf(dir, 'files', ['--type', 'PDF'])).files).toEqual(['a.pdf', 'chart.pdf', 'żagle.pdf']);
    expect((await exportOf(dir, 'files', ['--type', 'video/*,pdf', '--match', '\\?1|large'])).files).toEqual([
      'chart.pdf',
      'large.mp4',
    ]);
    const { stderr } = await dragline(['export', dir, '--format', 'files', '--out', tempDir(), '--type', 'image/'], {
      exit: 2,
    });
    expect(stderr).toContain('pdf,image/*');
  });

  it('finds every PDF, however its server labels it', async () => {
    const pdfs = {
      '/get?1': typed('application/octet-stream', '%PDF-1.7'),
      '/get?2': typed('application/x-pdf', 'old label'),
      '/get?9': typed('text/html', '%PDF-1.4', { 'content-disposition': 'attachment; filename="Year.pdf"' }),
      '/get?3': typed('application/x-download', 'named', { 'content-disposition': 'filename="Tides.pdf"' }),
    };
    const others = {
      '/get?4': typed('application/octet-stream', 'PK'),
      '/get?5': typed('application/octet-stream', ''),
    };
    const site = await startSite({ ...pdfs, ...others, '/': linksTo(...Object.keys({ ...pdfs, ...others })) });
    const { dir } = await crawlInto([site.url(), '--warc']);
    expect((await exportOf(dir, 'files', ['--type', 'pdf'])).files).toEqual([
      'get_1.pdf',
      'get_2.pdf',
      'tides.pdf',
      'year.pdf',
    ]);
  });

  it("can be run again, but never overwrites a file of the user's", async () => {
    const dir = await crawlFiles();
    const { out, root, read } = await exportOf(dir, 'files', ['--type', 'csv']);
    await exportOf(dir, 'files', ['--type', 'csv'], out);
    writeFileSync(join(root, 'a.pdf'), 'mine');
    await dragline(['export', dir, '--format', 'files', '--out', out], { exit: 2 });
    expect(String(read('a.pdf'))).toBe('mine');
    expect(readdirSync(root).toSorted()).toEqual(['a.pdf', 'empty.csv']);
  });
});

it.each(['mirror', 'files', 'wacz'])('says what an export as %s lacks, and only that', async (format) => {
  const pages = {
    '/': '<img src="/theme/a.png"><img src="/locked.png"><img src="/gone.png">',
    '/locked.png': { status: 403 },
  };
  const site = await startSite(pages, { robots: { body: 'User-agent: *\nDisallow: /theme/' } });
  const warningsOf = async (...args) => {
    const { dir } = await crawlInto([site.url(), '--warc', '--assets', ...args]);
    const { stderr } = await dragline(['export', dir, '--format', format, '--out', join(tempDir(), 'out')]);
    return stderr.trim().split('\n').slice(1);
  };
  expect(await warningsOf('--exclude', 'theme|locked')).toEqual([]);
  expect(await warningsOf()).toEqual([
    expect.stringMatching(/lacks 1 URL that the site refused, such as http/),
    expect.stringMatching(/robots.txt keeps out 1 URL/),
  ]);
  expect(await warningsOf('--max-pages', 1)).toContainEqual(expect.stringContaining('The crawl has not finished'));
});
