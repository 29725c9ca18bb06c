// Lets warc/chain.ts, which knows nothing of stores, walk from an opened job to the earlier jobs behind it.
import { targetOf } from '../../policy/candidate.js';
import { ArchiveChain, type ChainedJob } from '../../warc/chain.js';
import type { OpenedJob } from '../opened-job.js';
import { openJobBehind } from '../rounds.js';

function chained(job: OpenedJob): ChainedJob {
  const { store, dir, label, settings } = job;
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
      const earlier = await openJobBehind(job);
      return earlier && chained(earlier);
    },
    close: () => store.close(),
  };
}

/** The job must have been opened by its directory. */
export const archiveChainOf = (job: OpenedJob): ArchiveChain => new ArchiveChain(chained(job));
