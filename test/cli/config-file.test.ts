import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { crawlInto, dragline, linesOf } from '../support/command.ts';
import { tempDir } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';

function fileOf(name, content) {
  const path = join(tempDir(), name);
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
  return path;
}
const config = (content) => ['--config', fileOf('options.json', content)];
const brokenFolder = () => join(fileOf('index.html', '<title>Quay</title><a href="/tides">Tides</a>'), '..');

it("takes a check's own options, and lets a flag replace a list", async () => {
  const [folder, markdown] = [brokenFolder(), join(tempDir(), 'report.md')];
  const args = ['check', folder, ...config({ offline: true, ignore: ['tides'], accept: [403], markdown, retries: 0 })];
  await dragline(args);
  expect(existsSync(markdown)).toBe(true);
  await dragline([...args, '--ignore', 'ferries'], { exit: 1 });
});

it('takes the options of crawl, recrawl, search and export', async () => {
  const site = await startSite({ '/': linksTo('/a'), '/a': '<p>Slack water' });
  const seedFiles = fileOf('seeds.txt', site.url());
  const { dir, stdout } = await crawlInto(config({ seedFiles, text: true, quiet: true, jsonl: true }));
  expect(linesOf(stdout)).toHaveLength(2);
  expect((await dragline(['recrawl', dir, ...config({ keep: 0 })])).stderr).toContain('Deleted 1 old round');
  const search = config({ pattern: ['SLACK'], ignoreCase: true, word: false, maxCount: 1, filesWithMatches: true });
  expect((await dragline(['search', dir, ...search])).stdout).toBe(`${site.url('/a')}\n`);
  const out = join(tempDir(), 'pages.csv');
  await dragline(['export', dir, ...config({ out })]);
  expect(readFileSync(out, 'utf8')).toContain(site.url('/a'));
});

it.each([
  ['check', '{"accept": 403,\n"accept": 410}', /line 2 repeats "accept"/],
  ['check', '{"hosts": {"a.test": {"delay": 1}, "b.test": {"delay": 1, "delay": 2}}}', /repeats "delay"/],
  ['check', { jsonl: true }, /"jsonl" in .* is not an option/],
  ['check', { fail_on: 'seo' }, /Did you mean failOn\?/],
  ['check', { offline: 'no' }, /"offline" in .* needs/],
  ['check', { baseUrl: ['https://a.test/', 'https://b.test/'] }, /"baseUrl" in .* needs one value/],
  ['search', { in: 'title' }, /"in" in .*text, source/],
  ['report', { maxDepth: 1 }, /"dragline report --help"/],
])('names the fault when %s is given %j', async (command, content, cause) => {
  expect((await dragline([command, brokenFolder(), ...config(content)], { exit: 2 })).stderr).toMatch(cause);
});
