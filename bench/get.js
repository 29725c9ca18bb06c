// How much longer than a bare Node process `dragline get` takes to print a small page from this machine.
import { dragline, measure } from './lib/measure.js';
import { figure, giveUp, holds, median, printHardware, printTable, readArguments } from './lib/script.js';
import { pageWith, startSite } from './lib/site.js';

const LIMIT_MS = 250;
const TEXT = 'A few words, so that the page weighs about a kilobyte.';

const { runs } = readArguments('Usage: node bench/get.js [--runs N]', { runs: 21 });
const site = await startSite(() => pageWith(['/other'], `${TEXT} `.repeat(15)));
const [bare, got] = [[], []];
for (let run = 0; run < runs; run++) {
  bare.push(await measure([process.execPath, '-e', '0']));
  got.push(await measure(dragline('get', site.url('/'))));
  if (!got.at(-1).stdout.includes(TEXT)) giveUp('get did not print the page.');
}
site.stop();

const middle = (results, field) => median(results.map((result) => result[field]));
const extraMs = middle(got, 'wallMs') - middle(bare, 'wallMs');
printHardware();
printTable(
  ['command', 'ms', 'CPU ms'],
  Object.entries({ '`node -e 0`': bare, '`dragline get`': got }).map(([name, results]) => [
    name,
    figure(middle(results, 'wallMs')),
    figure(middle(results, 'cpuMs')),
  ]),
);
console.log(
  `${figure(extraMs)} ms more, as the median of ${runs} runs. Within ${LIMIT_MS} ms: ${holds(extraMs <= LIMIT_MS)}.`,
);
