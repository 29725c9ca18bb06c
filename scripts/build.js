// Compiles src/ into an empty dist/. The stamp is written last, so a build that was cut short is never taken for whole.
import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'rolldown';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
rmSync('dist', { recursive: true, force: true });
try {
  execFileSync(process.execPath, ['node_modules/typescript/bin/tsc'], { stdio: ['ignore', 2, 2] });
} catch {
  process.exit(1);
}
await buildPage();
chmodSync('dist/cli/main.js', 0o755);
writeFileSync('dist/.built', '');

/** The dashboard's page, as four files that hold its libraries too. `npm run typecheck` checks its types. */
async function buildPage() {
  const read = (path) => readFileSync(path, 'utf8');
  const licences = ['preact', 'uplot'].map((name) => `/*! ${name}\n${read(`node_modules/${name}/LICENSE`)}*/`);
  await build({
    input: 'src/ui/page/app.tsx',
    tsconfig: 'src/ui/page/tsconfig.json',
    output: { file: 'dist/ui/page/app.js', minify: true, postBanner: licences.join('\n') },
  });
  const styles = ['node_modules/uplot/dist/uPlot.min.css', 'src/ui/page/theme.css', 'src/ui/page/layout.css'];
  writeFileSync('dist/ui/page/app.css', styles.map(read).join('\n'));
  for (const name of ['index.html', 'icon.svg']) copyFileSync(`src/ui/page/${name}`, `dist/ui/page/${name}`);
}
