/**
 * Whether tests that need an outside program can run, for `describe.runIf`. Without the program they are skipped with
 * a line that says how to get it; in CI that is a failure.
 */
export function needs(program, isInstalled, install) {
  if (isInstalled) return true;
  const message = `${program} is missing. Install it with: ${install}`;
  if (process.env.CI) throw new Error(message);
  process.stderr.write(`Skipping tests: ${message}\n`);
  return false;
}
