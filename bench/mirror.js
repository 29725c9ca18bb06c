// A browsable copy of the Python manual beside `wget -mkEp`, and whether the export's memory grows with the job.
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { gzippedPythonManual } from './lib/manuals.js';
import { dragline, measure } from './lib/measure.js';
import { needProgram, startNginx } from './lib/nginx.js';
import { figure, giveUp, holds, median, printHardware, printTable, readArguments } from './lib/script.js';
import { storeJob } from './lib/stored-job.js';
import { inScratch } from './lib/work.js';

const USAGE = `Usage: node bench/mirror.js [speed] [memory] [options]
  --rounds N   runs of which each time is the median (3)
  --small N    records in the smaller job (100000)
  --large N    records in the larger job (1000000)`;
const { names, rounds, small, large } = readArguments(USAGE, { rounds: 3, small: 1e5, large: 1e6 });

/** V8 lets its heap grow for a while before it settles. */
const FLAT_RATIO = 1.25;
/** wget's status when the server answered some request with an error. The manual has a few dead links. */
const WGET_SERVER_ERROR = 8;

const filesUnder = (dir) =>
  readdirSync(dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());

/** Each makes a copy of `seed` in `out`, and gives the runs of its commands. */
const COPIERS = {
  'dragline crawl, then export': async (seed, out, job) => [
    await measure(dragline('crawl', seed, '--dir', job, '--warc', '--assets', '--delay', 0, '--quiet')),
    await measure(dragline('export', job, '--format', 'mirror', '--out', out)),
  ],
  'wget -mkEp': async (seed, out) => [
    await measure([needProgram('wget'), '-mkEp', '-q', '--no-proxy', '-P', out, seed], {
      exits: [0, WGET_SERVER_ERROR],
    }),
  ],
};

async function speed(scratch) {
  const nginx = await startNginx({ root: await gzippedPythonManual(), dir: scratch });
  const [out, job] = [join(scratch, 'out'), join(scratch, 'job')];
  const results = new Map(Object.keys(COPIERS).map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, copy] of Object.entries(COPIERS)) {
      const runs = await copy(nginx.url('/index.html'), out, job);
      const total = (key) => runs.reduce((sum, run) => sum + run[key], 0);
      results.get(name).push({ wallMs: total('wallMs'), cpuMs: total('cpuMs'), files: filesUnder(out).length });
      for (const dir of [out, job]) rmSync(dir, { recursive: true, force: true });
    }
  }
  await nginx.stop();
  const [ours, wget] = [...results].map(([name, runs]) => {
    const medianOf = (key) => median(runs.map((run) => run[key]));
    return { name, files: medianOf('files'), wallMs: medianOf('wallMs'), cpuMs: medianOf('cpuMs') };
  });
  if (ours.files < wget.files) giveUp(`The mirror has ${ours.files} files, and wget's has ${wget.files}.`);
  printTable(
    ['copy', 'files', 'seconds', 'CPU seconds'],
    [ours, wget].map(({ name, files, wallMs, cpuMs }) => [
      name,
      figure(files),
      figure(wallMs / 1000, 2),
      figure(cpuMs / 1000, 2),
    ]),
  );
  console.log(`No slower than wget: ${holds(ours.wallMs <= wget.wallMs)}\n`);
}

function exportOf(records) {
  return inScratch(async (scratch) => {
    await storeJob(join(scratch, 'job'), records);
    return measure(dragline('export', join(scratch, 'job'), '--format', 'mirror', '--out', join(scratch, 'out')));
  });
}

async function memory() {
  const runs = [await exportOf(small), await exportOf(large)];
  printTable(
    ['records', 'own MB', 'seconds', 'CPU seconds'],
    runs.map(({ peakAnonymousMb, wallMs, cpuMs }, n) => [
      figure([small, large][n]),
      figure(peakAnonymousMb),
      figure(wallMs / 1000, 1),
      figure(cpuMs / 1000, 1),
    ]),
  );
  console.log(`Flat: ${holds(runs[1].peakAnonymousMb <= runs[0].peakAnonymousMb * FLAT_RATIO)}\n`);
}

const PARTS = { speed: () => inScratch(speed), memory };
for (const name of names) if (!Object.hasOwn(PARTS, name)) giveUp(`There is no part "${name}".\n\n${USAGE}`);
printHardware();
for (const name of names.length > 0 ? names : Object.keys(PARTS)) await PARTS[name]();
