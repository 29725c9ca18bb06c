import { expect, it } from 'vitest';
import { launchNode } from '../support/command.ts';

it("compiles a user's program against the built package, and catches its mistakes", async () => {
  const flags = [
    '--ignoreConfig',
    '--noEmit',
    '--strict',
    '--module',
    'nodenext',
    '--target',
    'es2022',
    '--types',
    'node',
  ];
  const compiling = launchNode(['node_modules/typescript/bin/tsc', ...flags, 'test/types/program.mts']);
  expect(await compiling.ended).toMatchObject({ stdout: '', code: 0 });
});
