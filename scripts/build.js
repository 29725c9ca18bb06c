// Compiles src/ into an empty dist/. The stamp is written last, so a build that was cut short is never taken for whole.
import { execFileSync } from 'node:child_process';
import { chmodSync, rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
rmSync('dist', { recursive: true, force: true });
try {
  execFileSync(process.execPath, ['node_modules/typescript/bin/tsc'], { stdio: ['ignore', 2, 2] });
} catch {
  process.exit(1);
}
chmodSync('dist/cli/main.js', 0o755);
writeFileSync('dist/.built', '');
