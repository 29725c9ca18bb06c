// Writes docs/commands.md from the built command's own --help. With --check it only says whether that page is current.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const PAGE = 'docs/commands.md';
const INTRODUCTION = `# Commands

This is what \`--help\` prints for each command, without the repeats. \`npm run reference\` writes this page.

- \`dir\` is a job's directory, and may be left out when \`crawls/\` holds just one job. A command that reads a job takes
  \`--store URL --name NAME\` in its place, for [a shared job](cluster.md).
- Every command but \`frontier\` takes [\`--config FILE\`](jobs.md#options-in-a-file).
`;

/** An option or the argument `dir`, with the further lines of its description. */
const ENTRY = /^ {2}(?:-\w, )?(--[\w-]+|dir) .*\n(?: {3,}.*\n)*/gm;
const EMPTY_GROUP = /^[A-Z].*:\n(?:\n|(?!.))/gm;
/** Only `crawl` shows these, since the introduction covers them. */
const COMMON = new Set(['dir', '--store', '--name', '--config', '--help']);
/** An option of these commands is only named where a later command has it in the same words. */
const LENDERS = new Set(['crawl', 'check']);

/** The help of a command, or of each command under it. `crawl` goes first. */
function helpsOf(words) {
  const help = execFileSync(process.execPath, ['dist/bin/dragline.js', ...words, '--help'], { encoding: 'utf8' });
  const listed = /^Commands:\n((?: .*\n)+)/m.exec(help)?.[1] ?? '';
  const names = [...listed.matchAll(/^ {2}(\w+)/gm)].map(([, name]) => name).filter((name) => name !== 'help');
  if (names.length === 0) return [{ command: words.join(' '), help }];
  names.sort((a, b) => Number(b === 'crawl') - Number(a === 'crawl'));
  return names.flatMap((name) => helpsOf([...words, name]));
}

const lenderOf = new Map();

function sectionFor({ command, help }) {
  const borrowed = new Map();
  const shown = help.replace(ENTRY, (entry, flag) => {
    if (COMMON.has(flag) && command !== 'crawl') return '';
    const words = entry.replace(/\s+/g, ' ');
    const lender = lenderOf.get(words);
    if (lender) borrowed.set(lender, [...(borrowed.get(lender) ?? []), `\`${flag}\``]);
    else if (LENDERS.has(command)) lenderOf.set(words, command);
    return lender ? '' : entry;
  });
  const also =
    command === 'resume'
      ? ['\nIt takes the options of `crawl`, but `--seeds`, `--dir` and `--fresh`.\n']
      : [...borrowed].map(
          ([lender, flags]) => `\nIt also takes these options of \`${lender}\`: ${flags.join(', ')}.\n`,
        );
  return `## dragline ${command}\n\n\`\`\`text\n${shown.replace(EMPTY_GROUP, '').trim()}\n\`\`\`\n${also.join('')}`;
}

const page = [INTRODUCTION, ...helpsOf([]).map(sectionFor)].join('\n');

if (!process.argv.includes('--check')) writeFileSync(PAGE, page);
else if (readFileSync(PAGE, 'utf8') !== page) {
  console.error(`${PAGE} differs from --help. Run: npm run reference`);
  process.exitCode = 1;
}
