import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import GithubSlugger from 'github-slugger';
import { expect, it } from 'vitest';
import { launchNode } from '../support/command.ts';

const read = (path) => readFileSync(path, 'utf8');
const PAGES = [
  'README.md',
  'CONTRIBUTING.md',
  ...readdirSync('docs').flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : [])),
];

it('has a page of commands that is in step with --help', async () => {
  expect(await launchNode(['scripts/reference.js', '--check']).ended).toMatchObject({ code: 0, stderr: '' });
});

it('shows only options that exist', () => {
  const known = new Set(read('docs/commands.md').match(/--[a-z-]+/g));
  const commands = PAGES.flatMap((page) => read(page).match(/^(?:dragline|npm start --) [^#|\n]*/gm) ?? []);
  expect(commands.length).toBeGreaterThan(20);
  expect(
    commands.flatMap((line) => line.match(/(?<= )--[a-z][a-z-]*/g) ?? []).filter((flag) => !known.has(flag)),
  ).toEqual([]);
});

it('has no broken link, and no page that the README leaves out', () => {
  const targetsIn = (page) =>
    [...read(page).matchAll(/\]\(([\w./-]+)(?:#[\w-]+)?\)/g)].map(([, path]) => join(dirname(page), path));
  expect(PAGES.flatMap(targetsIn).filter((path) => !existsSync(path))).toEqual([]);
  expect(PAGES.slice(1).filter((page) => !targetsIn('README.md').includes(page))).toEqual([]);
});

it('links only to headings that exist', () => {
  const anchorsOf = (page) => {
    const slugger = new GithubSlugger();
    return [...read(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) => slugger.slug(heading));
  };
  const links = [...PAGES, 'CHANGELOG.md', 'SECURITY.md'].flatMap((page) =>
    [...read(page).matchAll(/\]\(([\w./-]*)#([\w-]+)\)/g)].map(([, path, anchor]) => ({
      page,
      target: path ? join(dirname(page), path) : page,
      anchor,
    })),
  );
  expect(links.length).toBeGreaterThan(50);
  expect(links.filter(({ target, anchor }) => !anchorsOf(target).includes(anchor))).toEqual([]);
});
