// The dashboard as a person uses it, in Chromium.
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { hasChromium, launchChromium } from '../support/chromium.ts';
import { crawlInto, dragline, launch, linesOf, statusOf } from '../support/command.ts';
import { jobPath, waitFor } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';
import { endlessSite, serving } from '../ui/rig.ts';

describe.runIf(hasChromium)('the dashboard', () => {
  let browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser.close());

  /** The test fails if the page throws, breaks its content policy or asks another server for anything. */
  async function open({ url }, options) {
    const page = await browser.newPage(options);
    const faults = [];
    page.setDefaultTimeout(60_000);
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (message) => message.text().includes('Content Security Policy') && faults.push(message.text()));
    page.on('request', (request) => request.url().startsWith(url) || faults.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    await page.goto(url);
    const button = (name) => page.getByRole('button', { name, exact: true });
    return { page, button, sees: (text) => page.getByText(text).first().waitFor() };
  }

  const openAtRest = async (dir, options) => open(await serving(['ui', dir, '--port', 0]), options);
  const pendingIn = async (dir) => linesOf((await dragline(['frontier', 'ls', dir, '--json'])).stdout);

  test('shows a crawl as it runs, stops it, and is left showing how it ended', async () => {
    const [site, dir] = [await endlessSite(), jobPath()];
    const crawl = await serving(['crawl', site.url(), '--dir', dir, '--quiet', '--ui', 0]);
    const { page, button, sees } = await open(crawl);
    await sees(/Running at [\d.]+ pages? a second/);
    await sees('Limited by --delay on 127.0.0.1');
    const newest = page.locator('.urls tbody tr').first();
    const shown = await newest.innerText();
    await waitFor('a newer page', async () => (await newest.innerText()) !== shown);
    expect(await page.locator('canvas').count()).toBe(3);
    await button('Stop').click();
    await button('Stop the crawl').click();
    expect((await crawl.ended).code).toBe(0);
    await sees(`Stopped with ${(await statusOf(dir)).pending} URLs pending`);
    await sees(`To open it again: dragline ui ${dir}`);
  });

  test('goes on showing its lists when the crawl has finished, and counts assets apart', async () => {
    let answer;
    const site = await startSite({
      '/': `<img src="/a.png">${linksTo('/last')}`,
      '/a.png': { headers: { 'content-type': 'image/png' } },
      '/last': () => new Promise((resolve) => (answer = resolve)),
    });
    const crawl = await serving(['crawl', site.url(), '--dir', jobPath(), '--assets', '--retries', 0, '--ui', 0]);
    const { page, button, sees } = await open(crawl);
    await button(site.url()).waitFor();
    await waitFor('the last request', () => answer);
    answer({ status: 500 });
    await crawl.ended;
    await sees('Finished with gaps: 2 pages, 1 asset visited');
    await button('127.0.0.1').waitFor();
    await page.getByRole('radio', { name: 'Problems 1' }).check();
    await button(site.url('/last')).waitFor();
    expect(await page.locator('.listing .error').count()).toBe(0);
  });

  test('at --budget, suggests a command that lifts it', async () => {
    const { dir } = await crawlInto([(await endlessSite()).url(), '--budget', 2]);
    const { sees } = await openAtRest(dir);
    await sees('Stopped at --budget');
    await sees(`dragline resume ${dir} --budget none`);
  });

  test('says what a crawl in another process waits for', async () => {
    const site = await startSite({
      '/': linksTo('/later'),
      '/later': { status: 429, headers: { 'retry-after': 600 } },
    });
    const dir = jobPath();
    launch(['crawl', site.url(), '--dir', dir]);
    await waitFor('the refusal', () => site.paths().includes('/later'));
    const { sees } = await openAtRest(dir);
    await sees('Limited by Retry-After on 127.0.0.1');
    await sees(/Retry-After, next in \d+m/);
  });

  test('keeps what a page wrote as text, and explains a URL', async () => {
    const markup = '<img id=injected src=x>';
    const escaped = markup.replace('<', '&lt;');
    const site = await startSite({ '/': linksTo('/odd'), '/odd': `<title>${escaped}</title>a needle ${escaped}` });
    const { dir } = await crawlInto([site.url(), '--find', 'needle']);
    const { page, button, sees } = await openAtRest(dir);
    await sees('Finished: 2 pages visited');
    await sees('is drawn from the records');
    await button(site.url('/odd')).click();
    const dialog = page.getByRole('dialog');
    await dialog.getByRole('heading', { name: markup }).waitFor();
    expect(await dialog.locator('blockquote').innerText()).toContain(`needle ${markup}`);
    expect(await dialog.locator('ol a').evaluateAll((links) => links.map(({ href, rel }) => [href, rel]))).toEqual(
      ['/', '/odd'].map((path) => [site.url(path), 'noopener noreferrer']),
    );
    expect(await page.locator('#injected').count()).toBe(0);
    await page.keyboard.press('Escape');
    await page.getByLabel('Explain any URL').fill('https://elsewhere.test/');
    await page.keyboard.press('Enter');
    await sees('Links to it are not followed');
  });

  test('pages and filters the frontier, and removes only after showing the count', async () => {
    const paths = Array.from({ length: 2500 }, (_, n) => `/${n < 2490 ? 'junk' : 'good'}/${n}`);
    const site = await startSite({ '/': linksTo(...paths) });
    const { dir } = await crawlInto([site.url(), '--max-pages', 1]);
    const { page, button, sees } = await openAtRest(dir);
    await button('127.0.0.1').click();
    await button('Next').click();
    await button(site.url('/junk/12')).waitFor();
    await page.getByLabel('Filter by pattern').fill('(');
    await sees('is not a regular expression');
    await page.getByLabel('Filter by pattern').fill('good/.*9$');
    await button(site.url('/good/2499')).waitFor();

    await button('Remove or block').click();
    await page.getByLabel('Pattern:').fill('junk');
    await page.keyboard.press('Enter');
    await sees('2,490 pending URLs match.');
    expect((await statusOf(dir)).pending).toBe(2500);
    await page.getByLabel('Also block').check();
    await button('Remove 2,490 and block').click();
    await sees('Removed 2,490 pending URLs.');
    await sees('Blocked patterns');
    expect((await pendingIn(dir)).map(({ url }) => url)).toEqual(paths.slice(2490).map((path) => site.url(path)));
    await button('Close').click();
    await button('Unblock junk on 127.0.0.1').click();
    await sees(/queued 2,490 URLs again\. To fetch: .* --max-pages none/);
  });

  test('retries one problem page, then the rest', async () => {
    const broken = { status: 500 };
    const site = await startSite({ '/': linksTo('/a', '/b', '/c'), '/a': broken, '/b': broken, '/c': broken });
    const { dir } = await crawlInto([site.url(), '--retries', 0]);
    const { page, button, sees } = await openAtRest(dir);
    await page.getByRole('radio', { name: 'Problems 3' }).check();
    await button(site.url('/b')).click();
    await button('Retry this page').click();
    await sees('It is queued again.');
    expect(await pendingIn(dir)).toMatchObject([{ url: site.url('/b') }]);
    await button('Close').click();
    await button('Retry problems').click();
    await button('Retry').click();
    await sees('Queued 2 problem pages.');
    await sees('Problems 0');
    await sees('Every problem page is queued again.');
  });

  test('opens the pages of a count, and the rows of a page', async () => {
    const site = await startSite({ '/': `<ul><li><b>Kettle</b><li><b>Pan</b></ul>${linksTo('/lost')}` });
    const { dir } = await crawlInto([site.url(), '--each', 'li', '--select', 'product=b']);
    const { page, button, sees } = await openAtRest(dir);
    await button('List 404: 1').click();
    await sees('Only 404');
    await button(site.url('/lost')).waitFor();
    expect(await page.locator('.urls tbody tr').count()).toBe(1);
    await page.getByLabel('Explain any URL').fill(site.url());
    await page.keyboard.press('Enter');
    await page.getByRole('heading', { name: '2 rows' }).waitFor();
    expect(await page.locator('dialog td').allInnerTexts()).toEqual(['Kettle', 'Pan']);
  });

  test('tells a tab in the background how a recrawl ended, and what it changed', async () => {
    let answer;
    const pages = { '/': '<p>Open on Monday' };
    const site = await startSite(pages);
    const { dir } = await crawlInto([site.url(), '--markdown']);
    pages['/'] = () => new Promise((resolve) => (answer = resolve));
    const recrawl = await serving(['recrawl', dir, '--ui', 0]);
    const { page, sees } = await open(recrawl);
    await sees('What has changed is known when the round has ended.');
    const isQuiet = page.waitForResponse(/events\?hidden/);
    await page.evaluate(() => {
      Object.defineProperty(document, 'hidden', { value: true });
      document.dispatchEvent(new Event('visibilitychange'));
    });
    await isQuiet;
    await waitFor('the request', () => answer);
    answer('<p>Open on Friday');
    await recrawl.ended;
    await sees('Finished: 1 page visited');
    expect(await page.title()).toMatch(/^finished/);
    await page.getByRole('radio', { name: 'Changes' }).check();
    expect(await page.locator('ins').innerText()).toBe('Friday');
  });

  test('adds URLs by keyboard alone, on a narrow and dark screen', async () => {
    const site = await startSite({});
    const { dir } = await crawlInto([site.url(), '--max-pages', 0]);
    const { page, sees } = await openAtRest(dir, { colorScheme: 'dark', viewport: { width: 360, height: 700 } });
    await sees('No page has been visited yet.');
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await press('Tab', 'Enter');
    await page.getByRole('dialog').waitFor();
    await page.keyboard.insertText(` ${site.url('/new')}\n\n`);
    await press('Tab', 'ArrowRight', 'Tab', 'Tab', 'Enter');
    await sees('1 URL added.');
    await press('Escape');
    expect((await pendingIn(dir))[0]).toMatchObject({ url: site.url('/new'), priority: 'soon' });
    const seen = await page.evaluate(() => ({
      focus: document.activeElement.textContent,
      width: document.documentElement.scrollWidth,
      isDark: Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)) < 50,
    }));
    expect(seen).toEqual({ focus: 'Add URLs', width: 360, isDark: true });
  });
});
