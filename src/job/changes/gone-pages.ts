// Whether a page that an export of any age has a file for is gone from the job as it stands.
import { targetOf, targetOfRecord } from '../../policy/candidate.js';
import { type Rules, compileRules, judge } from '../../policy/ruling.js';
import { scopesHolding } from '../../policy/scope.js';
import { isSuccess } from '../../record.js';
import type { Summary } from '../../store/summary.js';
import { Copies } from '../inheritance/copies.js';
import type { OpenedJob } from '../opened-job.js';
import { type RecordKey, recordsIn } from '../records.js';
import { openJobBefore } from '../rounds.js';
import { isUndecided, metNoTrouble } from './answers.js';
import { Fates } from './fates.js';

export class GonePages {
  private readonly rules: Rules;
  private readonly copies: Copies;
  private readonly fates: Fates | undefined;

  private constructor(
    private readonly job: OpenedJob,
    private readonly summary: Summary,
    private readonly before: Copies | undefined,
  ) {
    this.rules = compileRules(job.settings);
    this.copies = new Copies(job);
    this.fates = before && new Fates(job, summary, before);
  }

  /** Call it before the job's pages are read, since a running crawl may finish in the meantime. */
  static async open(job: OpenedJob): Promise<GonePages> {
    const summary = await job.store.summary();
    const before = await openJobBefore(job);
    return new GonePages(job, summary, before && new Copies(before));
  }

  /**
   * `fetchedAt` is that of the export's copy. `hasMetSite` says that the job has found other pages of the export, and so
   * not just a blank or a notice. Calls must not overlap.
   */
  async isGone(request: RecordKey, hasMetSite: boolean, fetchedAt = ''): Promise<boolean> {
    const { job } = this;
    const inherited = await this.copies.inherited();
    if ((await inherited?.lookUp([request]))?.[0]) return false;
    const [record] = await recordsIn(job, [request]);
    // A 2xx page without content may be in the archive of another worker.
    if (record) return !isUndecided(record) && !isSuccess(record.status);
    const [last] = (await this.before?.lookUp([request])) ?? [];
    if (last) {
      const [judged] = await this.fates!.of([last.record]);
      return judged!.fate !== 'undecided' && judged!.fate !== 'unsought';
    }
    // A page that the job once had would be inherited unless it had gone. Of any other, only a flawless crawl can tell.
    const knownSince = inherited?.totals.knownSince;
    const wasKnown = knownSince !== undefined && fetchedAt >= knownSince;
    if (!wasKnown && !(hasMetSite && metNoTrouble(this.summary))) return false;
    const { scope, ignoreParam } = job.settings;
    const target = targetOf(request.url, ignoreParam);
    const isInScope = scope === 'any' || (await job.store.hasSeedRules(scopesHolding(target, scope))).includes(true);
    const [state] = await job.store.lookUp([targetOfRecord(request, ignoreParam)]);
    return isInScope && !state && judge(target, 'link', true, this.rules).admit;
  }

  async close(): Promise<void> {
    this.fates?.close();
    await this.copies.close();
    await this.before?.close();
    await this.before?.job.store.close();
  }
}
