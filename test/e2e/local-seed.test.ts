import { createServer } from 'node:http';
import { expect, test } from 'vitest';
import { FAST, dragline, exported, statusOf } from '../support/command.ts';
import { jobPath } from '../support/scratch.ts';
import { listenOn } from '../support/site.ts';

test('a local seed that was first tried while its server was down leaves no https twin', async () => {
  const server = createServer((_, response) => response.end());
  const port = await listenOn(server);
  server.close();
  const dir = jobPath();
  const args = ['crawl', `localhost:${port}`, '--dir', dir, ...FAST, '--retries', 0];
  await dragline(args, { exit: 1 });
  await listenOn(server, 1, port);
  await dragline(args);
  expect(await exported(dir)).toMatchObject([{ url: `http://localhost:${port}/`, status: 200 }]);
  expect(await statusOf(dir)).toMatchObject({ state: 'finished', failed: 0, problems: 0 });
});
