// Takes the URLs with a query out of every queue that has grown past a size. It works while the job is being crawled.
//   node examples/prune.js crawls/example.com 1000
import { openJob } from 'dragline';

const [dir, most] = process.argv.slice(2);
const job = await openJob(dir);

for await (const { queue, pending } of job.frontier.queues()) {
  if (pending <= Number(most)) continue;
  const { deleted } = await job.frontier.remove({ queue, match: '\\?', block: true });
  console.log(`${queue}: ${deleted} of ${pending} deleted`);
}
await job.close();
