import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { check, openJob, recrawl } from '../../dist/index.js';
import { dragline } from '../support/command.ts';
import { tempDir } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';
import { sorted } from '../support/web.ts';

function folderOf(files) {
  const root = tempDir();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
  return root;
}

const pagesBy = (findings) => Object.fromEntries(findings.map(({ url, from }) => [url, from]));

it('checks each file once, under its path, however it is reached', async () => {
  const { passed, report } = await check(
    folderOf({
      'index.html': linksTo('/teas', 'teas/', 'teas/index.html?a=1', 'prices', 'Prices.html', 'grüner tee (1).html'),
      'teas/index.html': `<link rel="stylesheet" href="a.css">${linksTo('../gone?a=1', '/prices?b#lost')}`,
      'teas/a.css': 'p { background: url(leaf.png) }',
      'prices.html': linksTo('/gone', '/'),
      'grüner tee (1).html': 'tea',
      'draft/100% & more?.html': linksTo('.'),
      'robots.txt': 'User-agent: *\nDisallow: /',
    }),
  );
  expect(passed).toBe(false);
  expect(pagesBy(report.broken)).toEqual({
    'Prices.html': ['index.html'],
    'draft/': ['draft/100% & more?.html'],
    gone: ['prices.html', 'teas/index.html'],
    'teas/leaf.png': ['teas/a.css'],
  });
  expect(report.missingAnchors).toMatchObject([{ url: 'prices.html', fragment: 'lost', from: ['teas/index.html'] }]);
  expect(report).toMatchObject({ pages: 5, redirects: [] });
  expect(JSON.stringify(report)).not.toContain('folder.invalid');
});

it('reads nothing outside the folder, and gives that as the cause', async () => {
  const root = folderOf({
    'site/index.html': linksTo(
      'notes.html',
      'up/secret.html',
      '../secret.html',
      'a%2f..%2f..%2fsecret.html',
      'pipe.html',
    ),
    'site/real.html': linksTo('copy.html', 'here/here/real.html'),
    'secret.html': linksTo('/read'),
  });
  const links = { 'notes.html': '../secret.html', up: '..', 'copy.html': 'real.html', here: '.' };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(root, 'site', name));
  execFileSync('mkfifo', [join(root, 'site', 'pipe.html')]);
  const { report } = await check(join(root, 'site'));
  expect(Object.fromEntries(report.broken.map(({ url, status, error }) => [url, error?.code ?? status]))).toEqual({
    'a/../../secret.html': 'outside-folder',
    'notes.html': 'outside-folder',
    'secret.html': 'outside-folder',
    'up/secret.html': 'outside-folder',
    'pipe.html': 404,
  });
  expect(report.statuses).toEqual({ 200: 2, 404: 2, failed: 3 });
  expect(JSON.stringify(report)).not.toContain('folder.invalid');
});

it('comes to an end though symlinks lead round in a circle', async () => {
  const root = folderOf({ 'a/index.html': linksTo('next/'), 'b/index.html': linksTo('next/') });
  symlinkSync('../b', join(root, 'a/next'));
  symlinkSync('../a', join(root, 'b/next'));
  const { passed, report } = await check(root, { offline: true });
  expect([passed, report.summary.skipped.trap]).toEqual([true, 0]);
});

it('takes links under --base-url as its own, and asks the live site only about the rest', async () => {
  const live = await startSite({ '/docs/removed': 'still live', '/blog': 'blog' });
  const root = folderOf({ 'a.html': linksTo(live.url('/docs/removed'), '/docs/a', '../blog', '/shop') });
  const { report } = await check(root, { baseUrl: live.url('/docs') });
  expect(pagesBy(report.broken)).toEqual({
    [live.url('/docs/removed')]: [live.url('/docs/a.html')],
    [live.url('/shop')]: [live.url('/docs/a.html')],
  });
  expect(sorted(live.paths())).toEqual(['/blog', '/shop']);
  const offline = await check(root, { baseUrl: live.url('/docs'), offline: true });
  expect(offline.report.warnings[0]).toContain(`2 links to anything but ${live.url('/docs/')} were not checked`);
});

it('matches --ignore against paths, never against a made-up address', async () => {
  const root = folderOf({ 'index.html': linksTo('drafts/x', 'gone', 'https://example.invalid/') });
  const { report } = await check(root, { ignore: ['^drafts/', /^https?:/] });
  expect(pagesBy(report.broken)).toEqual({ gone: ['index.html'] });
});

it('audits a folder without taking the other names of a file for faults', async () => {
  const page = (name, head, body = '') =>
    `<title>${name}</title><meta name="description" content="${name}">${head}<h1>${name}</h1>${body}`;
  const languages = '<link rel="alternate" hreflang="en" href="/en/"><link rel="alternate" hreflang="de" href="/de">';
  const entries = ['', 'en/', 'lonely', 'gone'].map((path) => `<url><loc>https://tea.test/${path}</loc></url>`);
  const root = folderOf({
    'index.html': page('Home', '', linksTo('/en/')),
    'en/index.html': page('Tea', `<link rel="canonical" href="https://tea.test/en/">${languages}`),
    'de.html': page('Tee', languages),
    'lonely.html': page('Lonely', '', linksTo('/lonely')),
    '404.html': '<title>Page not found</title>',
    'sitemap.xml': `<urlset>${entries.join('')}</urlset>`,
  });
  const { report } = await check(root, { baseUrl: 'https://tea.test/', offline: true, sitemaps: true });
  expect(report.seo.map(({ kind, url }) => [kind, url])).toEqual([
    ['bad-sitemap-entry', 'https://tea.test/gone'],
    ['orphan', 'https://tea.test/lonely.html'],
  ]);
});

it('does not pass a folder with no page, and refuses a file or a path that is not there', async () => {
  const root = folderOf({ 'notes.txt': 'no page' });
  expect((await dragline(['check', root], { exit: 1 })).stdout).toContain('The folder holds no HTML or Markdown file');
  expect((await dragline(['check', join(root, 'notes.txt')], { exit: 2 })).stderr).toContain('is a file');
  expect((await dragline(['check', 'public'], { exit: 2, cwd: root })).stderr).toContain('There is no folder "public"');
});

it('checks files whose paths would look like a trap on the web', async () => {
  const { report } = await check(folderOf({ 'index.html': 'home', 'a/a/a/a/a/index.html': linksTo('gone') }));
  expect(pagesBy(report.broken)).toEqual({ 'a/a/a/a/a/gone': ['a/a/a/a/a/index.html'] });
});

it('reads every file with follow, and checks the links that it selects', async () => {
  const folder = folderOf({ 'index.html': `${linksTo('menu')}<main>${linksTo('gone')}</main>`, 'b.html': 'Tea.' });
  expect(pagesBy((await check(folder, { follow: 'main a' })).report.broken)).toEqual({ gone: ['index.html'] });
});

it("stores only the folder's own answers, and lists its files afresh in the next round", async () => {
  const root = folderOf({ 'site/a/one.html': linksTo('/out.html'), 'site/a/two.html': 'two', 'private.html': 'no' });
  symlinkSync('../private.html', join(root, 'site/out.html'));
  const dir = join(root, 'job');
  async function stored() {
    const job = await openJob(dir);
    const answers = {};
    for await (const { url, status, error } of job.records()) answers[new URL(url).pathname] = error?.code ?? status;
    await job.close();
    return answers;
  }
  await check(join(root, 'site'), { dir });
  expect(await stored()).toEqual({ '/a/one.html': 200, '/a/two.html': 200, '/out.html': 'outside-folder' });
  rmSync(join(root, 'site/a/two.html'));
  writeFileSync(join(root, 'site/three.html'), 'three');
  await recrawl({ dir }).done;
  expect(await stored()).toEqual({ '/a/one.html': 200, '/three.html': 200, '/out.html': 'outside-folder' });
  rmSync(join(root, 'site'), { recursive: true });
  expect((await dragline(['resume', dir], { exit: 2 })).stderr).toContain('Put the folder back');
});

it('leaves the files that --exclude or --ignore match unread', async () => {
  const root = folderOf({ 'index.html': 'home', 'old/a.html': linksTo('gone'), 'drafts/b.html': linksTo('/lost') });
  const { passed, report } = await check(root, { exclude: ['/old/'], ignore: ['^drafts/'] });
  expect([passed, report.pages]).toEqual([true, 1]);
});
