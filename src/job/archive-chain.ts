// Lets warc/chain.ts, which knows nothing of stores, walk from an opened job to the earlier jobs behind it.
import { targetOf } from '../policy/candidate.js';
import { ArchiveChain as Chain, type ChainedJob } from '../warc/chain.js';
import { type OpenedJob, findEarlierJob, openJobAt } from './opened-job.js';

export { MAX_JOBS_BACK } from '../warc/chain.js';

function chained({ store, dir, label, settings }: OpenedJob): ChainedJob {
  const { since, ignoreParam } = settings;
  return {
    dir: dir!,
    label,
    since,
    async recordOf(url) {
      const [state] = await store.lookUp([targetOf(url, ignoreParam)]);
      return state?.record;
    },
    async openEarlier() {
      const earlierDir = since && findEarlierJob(since, dir);
      return earlierDir ? chained(await openJobAt({ dir: earlierDir })) : undefined;
    },
    close: () => store.close(),
  };
}

/** The job must have been opened by its directory. */
export const archiveChainOf = (job: OpenedJob): Chain => new Chain(chained(job));

export class ArchiveChain extends Chain {
  constructor(job: OpenedJob) {
    super(chained(job));
  }
}
