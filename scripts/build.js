// Compiles src/ into an empty dist/. The stamp is written last, so a build that was cut short is never taken for whole.
import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, isAbsolute, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import * as assemblyScript from 'assemblyscript/asc';
import { build } from 'rolldown';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
rmSync('dist', { recursive: true, force: true });
try {
  execFileSync(process.execPath, ['node_modules/typescript/bin/tsc'], { stdio: ['ignore', 2, 2] });
} catch {
  process.exit(1);
}
await buildSkimmer();
await buildPage();
await buildCommand();
writeFileSync('dist/.built', '');

/** The compiler checks its types too. */
async function buildSkimmer() {
  const options = '-O3 --converge --enable simd --runtime stub --use abort= --outFile dist/page/html/skim.wasm';
  const { error } = await assemblyScript.main(['src/page/html/wasm/skim.ts', ...options.split(' ')], {
    stderr: process.stderr,
  });
  if (error) process.exit(1);
}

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

/** The same code as dist/cli, in a few files: finding and loading a hundred small ones took 40% of a one-page crawl. */
async function buildCommand() {
  // All that a plain crawl loads goes into one of them. What options load later stays apart, and so does `--version`.
  const core = new Set(
    ['cli/program', 'cli/commands/crawl', 'cli/watch-run', 'store/embedded/opener'].map((name) =>
      resolve(`dist/${name}.js`),
    ),
  );
  for (const path of core) {
    for (const [, name] of readFileSync(path, 'utf8').matchAll(/^import .* from '(\..*)';$/gm))
      core.add(resolve(dirname(path), name));
  }
  await build({
    input: { dragline: './dist/cli/main.js' },
    platform: 'node',
    // Packages stay outside. A path starts with a dot, a slash or, on Windows, a drive.
    external: (id) => !id.startsWith('.') && !isAbsolute(id),
    output: {
      dir: 'dist/bin',
      codeSplitting: {
        groups: [
          { name: 'version', test: /dist.base.version\.js$/, priority: 1 },
          { name: 'core', test: (id) => core.has(resolve(id)) },
        ],
      },
    },
  });
  chmodSync('dist/bin/dragline.js', 0o755);
}
