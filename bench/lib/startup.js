// How much longer than a bare Node process Dragline takes to start, and to crawl one page.
import { join } from 'node:path';
import { dragline, measure } from './measure.js';
import { figure, giveUp, median } from './script.js';
import { pageWith, startSite } from './site.js';
import { inScratch } from './work.js';

/** The runs are short and noisy, so a round has several. */
const RUNS_PER_ROUND = 7;

export async function startupVerdicts(rounds) {
  const runs = rounds * RUNS_PER_ROUND;
  const site = await startSite(() => pageWith([]));
  const times = { bare: [], version: [], crawl: [] };
  for (let run = 0; run < runs; run++) {
    await inScratch(async (dir) => {
      const commands = {
        bare: [process.execPath, '-e', '0'],
        version: dragline('--version'),
        crawl: dragline('crawl', site.url('/'), '--dir', join(dir, 'job'), '--delay', 0, '--quiet'),
      };
      for (const [name, command] of Object.entries(commands)) times[name].push((await measure(command)).wallMs);
    });
  }
  const fetched = site.stop().filter(({ status }) => status === 200).length;
  if (fetched !== runs) giveUp(`${runs} crawls of one page fetched it ${fetched} times.`);
  const bareMs = median(times.bare);
  const verdict = (title, name, limitMs) => {
    const extraMs = median(times[name]) - bareMs;
    const target = `within ${limitMs} ms of \`node -e 0\` (${figure(bareMs)} ms)`;
    return { title, target, measured: `${figure(extraMs)} ms more`, isMet: extraMs <= limitMs };
  };
  return [verdict('`--version`', 'version', 60), verdict('A one-page crawl', 'crawl', 250)];
}
