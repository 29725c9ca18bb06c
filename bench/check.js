// `dragline check` on folders of real manuals, anchors included, beside lychee.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { dragline, measure } from './lib/measure.js';
import { figure, giveUp, holds, median, printHardware, printTable, readArguments } from './lib/script.js';

const MANUALS = {
  sqlite: { folder: '/usr/share/doc/sqlite3', debian: 'sqlite3-doc' },
  python: { folder: '/usr/share/doc/python3.11/html', debian: 'python3.11-doc' },
  postgresql: { folder: '/usr/share/doc/postgresql-doc-15/html', debian: 'postgresql-doc-15' },
  git: { folder: '/usr/share/doc/git-doc', debian: 'git-doc' },
};

const options = readArguments(
  `Usage: node bench/check.js [${Object.keys(MANUALS).join('] [')}] [--rounds 3] [--lychee PROGRAM]

Without a name it checks the SQLite and Python manuals. Both programs are offline.
To install lychee: micromamba create -p bench/.work/lychee -c conda-forge lychee`,
  { rounds: 3, lychee: 'lychee' },
);

const names = options.names.length > 0 ? options.names : ['sqlite', 'python'];
const places = [join(import.meta.dirname, '.work/lychee/bin'), ...process.env.PATH.split(delimiter)];
const lychee = [options.lychee, ...places.map((place) => join(place, options.lychee))].find(existsSync);
if (!lychee) giveUp('lychee was not found. --help says how to install it.');

/** lychee lists a missing file once for each fragment that links add to it. */
const targetOf = ({ url, status }) => (status.text.includes('fragment') ? url : url.split('#')[0]);

/** Each gives the distinct targets that it finds at fault, so that a fast run which found nothing would show. */
const CHECKERS = {
  dragline: {
    command: (folder) => dragline('check', folder, '--offline', '--json'),
    faults: ({ broken, missingAnchors }) => broken.length + missingAnchors.length,
  },
  lychee: {
    command: (folder) => [
      lychee,
      '--offline',
      '--include-fragments',
      '--no-progress',
      '--format=json',
      `--root-dir=${folder}`,
      `${folder}/**/*.html`,
    ],
    faults: ({ error_map: errors }) => new Set(Object.values(errors).flat().map(targetOf)).size,
  },
};

const rows = [];
for (const name of names) {
  const { folder, debian } = MANUALS[name] ?? giveUp(`The manuals are ${Object.keys(MANUALS).join(', ')}.`);
  if (!existsSync(folder)) giveUp(`${folder} is missing. Install it: sudo apt-get install ${debian}`);
  const runs = { dragline: [], lychee: [] };
  for (let round = 0; round < options.rounds; round++) {
    for (const [checker, { command }] of Object.entries(CHECKERS))
      runs[checker].push(await measure(command(folder), { exits: checker === 'lychee' ? [0, 2] : [0, 1] }));
  }
  const usual = (checker, field) => median(runs[checker].map((run) => run[field]));
  for (const [checker, { faults }] of Object.entries(CHECKERS)) {
    rows.push([
      name,
      checker,
      figure(faults(JSON.parse(runs[checker][0].stdout))),
      figure(usual(checker, 'wallMs') / 1000, 2),
      figure(usual(checker, 'cpuMs') / 1000, 2),
      figure(usual(checker, 'peakMb')),
      checker === 'dragline' ? holds(usual('dragline', 'wallMs') <= usual('lychee', 'wallMs')) : '',
    ]);
  }
}
printTable(['manual', 'checker', 'faults', 'wall, s', 'CPU, s', 'peak MB', 'no slower than lychee'], rows);
printHardware();
