// How complete each host of a job is, for `export --hosts`.
import { targetOfRecord } from '../../policy/candidate.js';
import { hostOf } from '../../policy/identity.js';
import { type PageRecord, isProblem, isSuccess } from '../../record.js';
import { flawOf } from '../../store/rules/flaws.js';
import { wasThere } from '../changes/answers.js';
import { InheritedFile } from '../inheritance/inherited-file.js';
import type { OpenedJob } from '../opened-job.js';
import { allQueues, pendingUrls, unreadSitemaps } from '../queues/frontier.js';
import { readRecords } from '../records.js';
import { leavesPdfsUnread } from './kinds.js';

export const HOST_COLUMNS = ['host', 'state', 'pages', 'problems', 'blocked', 'pending', 'setAside', 'cause'] as const;

interface Tally {
  pages: number;
  problems: number;
  blocked: number;
  setAside: number;
  /** The cause of the host's first gap. */
  gap?: string;
  /** What the host first answered, if that was no page. */
  answer?: string;
}

const noTally = (): Tally => ({ pages: 0, problems: 0, blocked: 0, setAside: 0 });

function causeOfGap(job: OpenedJob, record: PageRecord): string | undefined {
  const flaw = flawOf(record);
  if (flaw === 'unrendered') return 'A page that scripts build was not rendered.';
  if (flaw === 'unread') return 'A document was not read.';
  if (flaw === 'stream') return record.unread;
  if (flaw === 'truncated') return 'A page passed a limit and was cut short.';
  if (flaw === 'pdf') return leavesPdfsUnread(job) ? 'A PDF was not read.' : undefined;
  return flaw || isProblem(record) ? answerOf(record) : undefined;
}

function answerOf({ error, status, redirect, role }: PageRecord): string {
  if (error) return error.message;
  if (redirect !== undefined) return `It redirects to ${redirect}`;
  return role && isSuccess(status) ? 'Only assets or checked links are there.' : `It answered ${status}.`;
}

async function tallyRecords(job: OpenedJob): Promise<Map<string, Tally>> {
  const tallies = new Map<string, Tally>();
  for await (const batch of readRecords(job)) {
    const lacking: { record: PageRecord; tally: Tally; cause: string }[] = [];
    for (const record of batch) {
      const host = hostOf(record.url);
      const tally = tallies.get(host) ?? noTally();
      tallies.set(host, tally);
      if (record.outcome === 'fetched' && !record.role && isSuccess(record.status)) tally.pages++;
      else tally.answer ??= answerOf(record);
      const cause = causeOfGap(job, record);
      if (cause !== undefined) lacking.push({ record, tally, cause });
    }
    // A URL that has been queued again counts only as pending.
    const states = await job.store.lookUp(
      lacking.map(({ record }) => targetOfRecord(record, job.settings.ignoreParam)),
    );
    for (const { record, tally, cause } of lacking.filter((_, n) => states[n]?.state !== 'pending')) {
      tally.gap ??= cause;
      if (isProblem(record)) tally.problems++;
      else if (record.outcome === 'blocked') tally.blocked++;
    }
  }
  return tallies;
}

async function tallyAside(job: OpenedJob, tallies: Map<string, Tally>): Promise<void> {
  for await (const urls of pendingUrls(job, { aside: true })) {
    for (const { queue, aside } of urls) {
      const tally = tallies.get(queue);
      if (!tally) continue;
      tally.setAside++;
      tally.gap ??= `URLs were set aside as ${aside}.`;
    }
  }
}

/** The gaps that no record shows. */
async function tallyUnrecorded(job: OpenedJob, tallies: Map<string, Tally>): Promise<void> {
  for await (const { url } of unreadSitemaps(job)) {
    const tally = tallies.get(hostOf(url));
    if (!tally) continue;
    tally.problems++;
    tally.gap ??= 'A sitemap could not be read.';
  }
  const inherited = InheritedFile.open(job);
  try {
    for await (const copies of inherited?.all() ?? []) {
      for (const { url } of copies.filter(wasThere)) {
        const tally = tallies.get(hostOf(url));
        if (tally) tally.gap ??= 'Some pages were not read this time, so their last good copy is kept.';
      }
    }
  } finally {
    await inherited?.close();
  }
}

/** A row for each host that has a record or a pending URL, by name. */
export async function* hostRows(job: OpenedJob): AsyncGenerator<Record<(typeof HOST_COLUMNS)[number], unknown>[]> {
  const tallies = await tallyRecords(job);
  await tallyAside(job, tallies);
  await tallyUnrecorded(job, tallies);
  for await (const queues of allQueues(job)) {
    yield queues
      .filter(({ queue, pending }) => pending > 0 || tallies.has(queue))
      .map(({ queue: host, pending, reason }) => {
        const { pages, problems, blocked, setAside, gap, answer } = tallies.get(host) ?? noTally();
        const waiting = pending > 0 ? reason || 'The crawl has not finished.' : undefined;
        const cause = waiting ?? gap ?? (pages === 0 ? answer : undefined);
        const state = pages === 0 ? 'unreached' : cause === undefined ? 'complete' : 'partial';
        return { host, state, pages, problems, blocked, pending, setAside, cause };
      });
  }
}
