// Two rounds of an endless site stop at different places. That the earlier one lacks a page therefore does not make the page
// new, if it lies where that round stopped looking and shows next to nothing that the site does not show elsewhere.
import type { OpenedJob } from '../../../job/opened-job.js';
import { targetOf } from '../../../policy/candidate.js';
import type { QueuedUrl } from '../../../store/lease.js';
import { countAside } from '../../../store/rules/aside.js';
import type { Store } from '../../../store/store.js';
import type { Showing } from '../novelty.js';

export class Unexplored {
  private exists: Promise<boolean> | undefined;

  constructor(private readonly earlier: OpenedJob) {}

  /** For a URL that the earlier job has no copy of. `own` is this job's store, which holds the page that led to it. */
  async explains(url: QueuedUrl, showing: Showing | undefined, own: Pick<Store, 'lookUp'>): Promise<boolean> {
    const mayBeReal = url.role === 'page' && (showing?.novelty ?? 'new') === 'new';
    if (mayBeReal || url.via === undefined) return false;
    const { store, settings } = this.earlier;
    this.exists ??= store.summary().then(({ counts }) => countAside(counts, 'endless') > 0);
    if (!(await this.exists)) return false;
    const via = targetOf(url.via, settings.ignoreParam);
    const [before, viaBefore] = await store.lookUp([url, via]);
    if (before) return before.state === 'aside';
    // The earlier job would know the URL if that page had had the link then.
    if (viaBefore?.record) return false;
    const [viaNow] = await own.lookUp([via]);
    return viaNow?.record !== undefined && viaNow.record.change !== 'new';
  }
}
