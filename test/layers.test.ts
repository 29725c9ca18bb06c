import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { jobPath } from './support/scratch.ts';

const ALLOWED = {
  'cli/a.ts': "import '../job/job.js'; import '../tasks/crawl.js'; import '../ui/dashboard.js'; import 'commander';",
  'mcp/a.ts': "export type { SearchHit } from '../job/search/search.js';",
  'crawl/engine/a.ts': "import '../visit/visit.js'; import '../../load/requester.js';",
  'store/open.ts': "await import('./postgres/opener.js');",
};

const REFUSED = {
  'index.ts': "export { Run } from './crawl/run.js';",
  'cli/b.ts': "await import('../job/search/search.js');",
  'cli/c.ts': "export type { OpenedJob } from '../job/opened-job.js';",
  'ui/b.ts': "export type { Colours } from '../cli/output/terminal.js';",
  'ui/page/b.tsx': "import '../../store/open.js';",
  'mcp/b.ts': "export * from '../job/records.js';",
  'load/b.ts': "import '../crawl/run.js';",
  'policy/b.ts': "export type Settings = import('../options/table.js').Settings;",
  'base/b.ts': "import '../policy/identity.js';",
  'crawl/hosts/b.ts': "import '../engine/engine.js';",
  'store/rules/b.ts': "import '../embedded/keys.js';",
  'job/b.ts': "import 'pg';",
  'unlisted/b.ts': "import '../base/errors.js';",
};

test('the linter refuses each kind of import that breaks the layers, and no other', () => {
  const root = jobPath();
  for (const [file, text] of Object.entries({ ...ALLOWED, ...REFUSED })) {
    mkdirSync(dirname(join(root, 'src', file)), { recursive: true });
    writeFileSync(join(root, 'src', file), text);
  }
  for (const file of ['.oxlintrc.json', 'package.json', 'scripts/layers.js']) cpSync(file, join(root, file));
  const oxlint = resolve('node_modules/oxlint/bin/oxlint');
  const { stdout } = spawnSync(process.execPath, [oxlint, '--format', 'json', 'src'], { cwd: root, encoding: 'utf8' });
  const refused = JSON.parse(stdout).diagnostics.filter(({ code }) => code === 'layers(imports)');
  expect(refused.map(({ filename }) => filename.slice('src/'.length)).sort()).toEqual(Object.keys(REFUSED).sort());
});
