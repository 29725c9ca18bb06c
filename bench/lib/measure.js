// Runs a program and reads its cost from Linux's /proc. CPU time is that of all children that end meanwhile, so it is
// right only for one measured program at a time. Proxy settings are not passed on, nor are certificates,
// which would add to every start of Node.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { giveUp } from './script.js';

const MAIN = fileURLToPath(new URL('../../dist/bin/dragline.js', import.meta.url));
const SAMPLE_MS = 25;
/** USER_HZ is 100 on every architecture that Node runs on. */
const TICK_MS = 10;
const KEPT_STDERR_LENGTH = 8000;

if (!existsSync('/proc/self/stat')) giveUp('The benchmarks need Linux, for /proc and the addresses 127.x.y.z.');

const plainEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/_proxy$|^NODE_EXTRA_CA_CERTS$/i.test(name)),
);

function childrenCpuMs() {
  const fields = readFileSync('/proc/self/stat', 'utf8').split(') ').at(-1).split(' ');
  return (Number(fields[13]) + Number(fields[14])) * TICK_MS;
}

function memoryMb(pid) {
  let status = '';
  try {
    status = readFileSync(`/proc/${pid}/status`, 'utf8');
  } catch {
    // It has just ended.
  }
  const read = (name) => Number(new RegExp(`${name}:\\s*(\\d+)`).exec(status)?.[1] ?? 0) / 1024;
  return { resident: read('VmHWM'), anonymous: read('RssAnon') };
}

/**
 * `ended` gives `{code, signal, stdout, stderr, startedAt, wallMs, cpuMs, peakMb, peakAnonymousMb}`. `peakMb` counts
 * mapped files too, such as the store's; anonymous memory is what the system cannot take back.
 */
export function launch([program, ...args], { env, cwd } = {}) {
  const cpuBeforeMs = childrenCpuMs();
  const result = { stdout: '', stderr: '', peakMb: 0, peakAnonymousMb: 0, startedAt: performance.now() };
  const child = spawn(program, args.map(String), {
    cwd,
    env: { ...plainEnv, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  child.stdout.setEncoding('utf8').on('data', (text) => (result.stdout += text));
  child.stderr
    .setEncoding('utf8')
    .on('data', (text) => (result.stderr = (result.stderr + text).slice(-KEPT_STDERR_LENGTH)));
  const sampler = setInterval(() => {
    const { resident, anonymous } = memoryMb(child.pid);
    result.peakMb = Math.max(result.peakMb, resident);
    result.peakAnonymousMb = Math.max(result.peakAnonymousMb, anonymous);
  }, SAMPLE_MS);
  const kill = () => child.kill('SIGKILL');
  process.prependListener('exit', kill);
  const ended = once(child, 'close')
    .then(([code, signal]) => {
      const wallMs = performance.now() - result.startedAt;
      return { ...result, code, signal, wallMs, cpuMs: childrenCpuMs() - cpuBeforeMs };
    })
    .finally(() => {
      clearInterval(sampler);
      process.off('exit', kill);
    });
  return { child, ended };
}

/** Runs to the end, and gives up unless the exit status is one of `exits`. */
export async function measure(command, { exits = [0], ...options } = {}) {
  const result = await launch(command, options).ended;
  if (!exits.includes(result.code))
    giveUp(`${command.slice(0, 4).join(' ')} … ended with ${result.signal ?? result.code}:\n${result.stderr}`);
  return result;
}

/** The command line for Dragline as built. */
export function dragline(...args) {
  if (!existsSync(MAIN)) giveUp('Dragline is not built. Run: npm run build');
  return [process.execPath, MAIN, ...args];
}

export const summaryOf = async (dir) => JSON.parse((await measure(dragline('status', dir, '--json'))).stdout);
