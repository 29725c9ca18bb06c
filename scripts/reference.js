// Writes docs/commands.md from the built command's own --help. With --check it only says whether that page is current.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const PAGE = 'docs/commands.md';

function sectionsFor(command) {
  const help = execFileSync(process.execPath, ['dist/bin/dragline.js', ...command, '--help'], { encoding: 'utf8' });
  const listed = /^Commands:\n((?: .*\n)+)/m.exec(help)?.[1] ?? '';
  const subcommands = [...listed.matchAll(/^ {2}(\w+)/gm)].map(([, name]) => name).filter((name) => name !== 'help');
  // Its options are those of `crawl`, which would be shown twice.
  const shown =
    command[0] === 'resume'
      ? `${help.split('\nThe job:')[0]}\nOptions: those of crawl, but --seeds, --dir and --fresh.`
      : help;
  return [
    `## ${['dragline', ...command].join(' ')}\n\n\`\`\`text\n${shown.trim()}\n\`\`\`\n`,
    ...subcommands.flatMap((name) => sectionsFor([...command, name])),
  ];
}

const page = [
  '# Commands\n',
  'What `--help` prints for each command; `npm run reference` writes this page.\n',
  ...sectionsFor([]),
].join('\n');

if (!process.argv.includes('--check')) writeFileSync(PAGE, page);
else if (readFileSync(PAGE, 'utf8') !== page) {
  console.error(`${PAGE} differs from --help. Run: npm run reference`);
  process.exitCode = 1;
}
