// Where the time in V8 CPU profiles went. Only JavaScript threads are sampled: what libuv's threads do (zlib, fsync,
// the store's writes) is not in it.
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { figure, printTable } from './script.js';

const SHOWN_FUNCTIONS = 25;

/** None for a built-in or native function, which counts for its caller. */
function stageOf({ url, functionName }) {
  if (functionName === '(garbage collector)') return 'garbage collection';
  if (functionName === '(program)') return 'V8 and the event loop';
  if (url.startsWith('node:')) return 'node internals';
  const dependency = /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(url)?.[1];
  const folder = /.*\/dist\/([^/]+)/.exec(url)?.[1];
  return dependency ?? (folder && `src/${folder}`);
}

const add = (totals, key, amount) => totals.set(key, (totals.get(key) ?? 0) + amount);
const largestFirst = (totals) => [...totals].sort((a, b) => b[1] - a[1]);

/** `paths` holds a profile for each thread. */
export function printProfile(paths) {
  const own = new Map();
  const caused = new Map();
  const functions = new Map();
  let busyUs = 0;
  let idleUs = 0;
  for (const path of paths) {
    const { nodes, samples, timeDeltas } = JSON.parse(readFileSync(path, 'utf8'));
    const byId = new Map(nodes.map((node) => [node.id, node]));
    const spentUs = new Map();
    samples.forEach((id, n) => add(spentUs, id, timeDeltas[n + 1] ?? 0));
    const stack = [{ node: nodes[0], outer: 'node internals' }];
    while (stack.length > 0) {
      const { node, outer, outerFolder } = stack.pop();
      const { functionName, url, lineNumber } = node.callFrame;
      const stage = stageOf(node.callFrame) ?? outer;
      const folder = stage.startsWith('src/') ? stage : outerFolder;
      for (const id of node.children ?? []) stack.push({ node: byId.get(id), outer: stage, outerFolder: folder });
      const us = spentUs.get(node.id) ?? 0;
      if (functionName === '(idle)') {
        idleUs += us;
        continue;
      }
      busyUs += us;
      add(own, stage, us);
      add(caused, folder ?? stage, us);
      const name = (functionName || '(anonymous)').slice(0, 60).replaceAll('|', '\\|');
      add(functions, `${name} ${url ? `${basename(url)}:${lineNumber + 1}` : `in ${stage}`}`, us);
    }
  }
  const share = (us = 0) => `${figure((100 * us) / busyUs, 1)}%`;
  console.log(
    `Threads: ${paths.length}, busy for ${figure(busyUs / 1e6, 1)} s, idle for ${figure(idleUs / 1e6, 1)} s.\n`,
  );
  printTable(
    ['stage', 'its own code', 'with library calls counted for their caller'],
    largestFirst(own)
      .filter(([stage, us]) => Math.max(us, caused.get(stage) ?? 0) > busyUs / 1000)
      .map(([stage, us]) => [stage, share(us), share(caused.get(stage))]),
  );
  printTable(
    ['function', 'its own code'],
    largestFirst(functions)
      .slice(0, SHOWN_FUNCTIONS)
      .map(([name, us]) => [name, share(us)]),
  );
}
