// Keeps the list of a round's changes true. There is none while a run is under way, and a new one after each run or edit.
import type { JobHandle } from '../job/job.js';
import type { ChangeCounts, ChangeFilter, ChangeList, ChangeRow } from '../job/listings/change-list.js';
import type { ScanStep } from '../job/queues/scan.js';
import type { Summary } from '../store/summary.js';
import { versionOf } from './standing.js';

export class RoundChanges {
  private changes: ChangeList | undefined;
  private version: string | undefined;
  private closing: Promise<unknown> = Promise.resolve();

  constructor(private readonly job: JobHandle) {}

  get counts(): ChangeCounts | undefined {
    return this.changes?.counts;
  }

  get counted(): Promise<void> {
    return this.changes?.counted ?? Promise.resolve();
  }

  async follow(summary: Summary): Promise<void> {
    const version = summary.state === 'running' ? undefined : versionOf(summary);
    if (this.job.settings.since === undefined || version === this.version) return;
    void this.close();
    this.changes = undefined;
    this.version = version;
    if (version === undefined) return;
    const changes = await this.job.steps.changes().catch((error: unknown) => {
      // So that the next poll tries again.
      this.version = undefined;
      throw error;
    });
    if (version === this.version) this.changes = changes;
    else await changes.close();
  }

  async list(filter: ChangeFilter, limit: number): Promise<ScanStep<ChangeRow>> {
    return (await this.changes?.list(filter, limit)) ?? { rows: [], scanned: 0 };
  }

  /** `counts` stays, for the last overview. */
  async close(): Promise<void> {
    this.version = undefined;
    this.closing = Promise.allSettled([this.closing, this.changes?.close()]).then(() => {});
    await this.closing;
  }
}
