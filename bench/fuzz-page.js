// Runs the page reader's property tests for far longer than CI does, with a new seed each round.
// Usage: node bench/fuzz-page.js [ROUNDS] [CASES_PER_PROPERTY]
import { spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { fileURLToPath } from 'node:url';

const [rounds = '5', cases = '50000'] = process.argv.slice(2);
const vitest = ['node_modules/vitest/vitest.mjs', 'run', 'test/page/properties', '--testTimeout=0'];
const cwd = fileURLToPath(new URL('..', import.meta.url));

for (let round = 0; round < Number(rounds); round++) {
  const seed = String(randomInt(2 ** 31));
  console.log(`FUZZ_SEED=${seed} FUZZ_RUNS=${cases}`);
  const env = { ...process.env, FUZZ_SEED: seed, FUZZ_RUNS: cases };
  const { status } = spawnSync(process.execPath, vitest, { cwd, env, stdio: 'inherit' });
  if (status !== 0) process.exit(1);
}
