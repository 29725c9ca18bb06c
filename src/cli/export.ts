import type { Command } from 'commander';
import { type JobFlags, takingJob, withJob } from './job-argument.js';
import { print } from './terminal.js';

export function define(program: Command): void {
  takingJob(program.command('export').description("Write out a job's records")).action(
    (dir: string | undefined, flags: JobFlags) =>
      withJob(dir, flags, async (job) => {
        for await (const batch of job.store.records()) await print(batch.map(({ json }) => `${json}\n`).join(''));
      }),
  );
}
