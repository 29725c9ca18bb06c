import { statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { RECORDS_FILE } from '../../base/job-files.js';
import type { Command } from 'commander';
import { JobHandle } from '../../job/job.js';
import { parseValue } from '../../options/parse.js';
import { type JobFlags, takingJob, withJob } from '../input/job-argument.js';
import { portNumber } from '../input/ui-flag.js';
import { commandLine, plain, tell } from '../output/terminal.js';
import { onStopSignal } from '../signals.js';

const CHECK_EVERY_MS = 1000;

/** Resolves on the first signal. One Ctrl-C often arrives twice, and the second must not cut the closing short. */
const signalled = (): Promise<undefined> =>
  new Promise((resolve) => {
    onStopSignal((exitCode) => {
      process.exitCode ??= exitCode;
      resolve(undefined);
    });
  });

/** Changes when the job's directory is given a new job. */
function fileIdOf({ dir }: JobHandle): string {
  const stats = dir === undefined ? undefined : statSync(join(dir, RECORDS_FILE), { throwIfNoEntry: false });
  return `${stats?.ino} ${stats?.birthtimeMs}`;
}

/**
 * Resolves with the new job once `--fresh` has replaced this one. An embedded store does not notice, and goes on
 * reading the deleted files, so the directory is watched. A shared store fails instead.
 */
async function successorOf(job: JobHandle, { store, name }: JobFlags): Promise<JobHandle> {
  const fileId = fileIdOf(job);
  for (;;) {
    await sleep(CHECK_EVERY_MS, 0, { ref: false });
    if (fileIdOf(job) === fileId && (await job.saved().catch(() => undefined))) continue;
    const successor = await JobHandle.open({ dir: job.dir, store, name }).catch(() => undefined);
    if (successor) return successor;
  }
}

async function serve(first: JobHandle, flags: JobFlags, port: number | undefined): Promise<void> {
  const jobArguments = first.dir === undefined ? ['--store', 'URL', '--name', first.label] : [first.dir];
  const command = (name: string): string => commandLine(name, ...jobArguments);
  const dashboard = await (await import('../../ui/dashboard.js')).Dashboard.listen(port);
  let job = first;
  try {
    await dashboard.show({ job, command });
    const ended = signalled();
    tell(`The dashboard of ${plain(job.label)} is at ${dashboard.url}\nCtrl-C closes it, and stops no crawl.`);
    for (;;) {
      const successor = await Promise.race([ended, successorOf(job, flags)]);
      if (!successor) return;
      await dashboard.show({ job: successor, command });
      await job.close();
      job = successor;
    }
  } finally {
    await dashboard.close();
    await job.close();
  }
}

export function define(program: Command): void {
  takingJob(program.command('ui').description('Watch and steer a job in the browser, and serve /metrics'))
    .option('--port <n>', 'the port on 127.0.0.1; 0 is any (default: 7373 if it is free)')
    .action((dir: string | undefined, flags: JobFlags & { port?: string }) => {
      const port = flags.port === undefined ? undefined : parseValue(portNumber, flags.port, '--port');
      return withJob(dir, flags, (job) => serve(job, flags, port));
    });
}
