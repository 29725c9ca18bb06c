// Writes docs/commands.md from the built command's own --help. With --check it only says whether that page is current.
// An option that several commands describe in the same words is described once, and only named after that.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const PAGE = 'docs/commands.md';
/** An option or the argument `dir`, with the further lines of its description. */
const ENTRY = /^ {2}(?:(?:-\w, )?(--[\w-]+)|dir ).*\n(?: {3,}.*\n)*/gm;
const EMPTY_GROUP = /^[A-Z].*:\n(?:\n|(?!.))/gm;

/** The help of a command, or of each command under it. `crawl` goes first, since it has most of the options. */
function helpsOf(words) {
  const help = execFileSync(process.execPath, ['dist/bin/dragline.js', ...words, '--help'], { encoding: 'utf8' });
  const listed = /^Commands:\n((?: .*\n)+)/m.exec(help)?.[1] ?? '';
  const names = [...listed.matchAll(/^ {2}(\w+)/gm)].map(([, name]) => name).filter((name) => name !== 'help');
  if (names.length === 0) return [{ command: ['dragline', ...words].join(' '), help }];
  names.sort((a, b) => Number(b === 'crawl') - Number(a === 'crawl'));
  return names.flatMap((name) => helpsOf([...words, name]));
}

/** For the words of each entry, the first command that had them. */
const firstWith = new Map();

function sectionFor({ command, help }) {
  const borrowed = new Map();
  const shown = help.replace(ENTRY, (entry, flag) => {
    const words = entry.replace(/\s+/g, ' ');
    if (!firstWith.has(words)) firstWith.set(words, command);
    const first = firstWith.get(words);
    if (first === command) return entry;
    if (flag && flag !== '--help') borrowed.set(first, [...(borrowed.get(first) ?? []), `\`${flag}\``]);
    return '';
  });
  const also = [...borrowed].map(([first, flags]) => `\nAs in \`${first.split(' ').at(-1)}\`: ${flags.join(', ')}.\n`);
  return `## ${command}\n\n\`\`\`text\n${shown.replace(EMPTY_GROUP, '').trim()}\n\`\`\`\n${also.join('')}`;
}

const page = [
  '# Commands\n',
  'This is what `--help` prints for each command, except that an option which two commands share is described once. `npm run reference` writes this page.\n',
  ...helpsOf([]).map(sectionFor),
].join('\n');

if (!process.argv.includes('--check')) writeFileSync(PAGE, page);
else if (readFileSync(PAGE, 'utf8') !== page) {
  console.error(`${PAGE} differs from --help. Run: npm run reference`);
  process.exitCode = 1;
}
