// Makes format 2's row for each URL of a format 1 store, with all that points at the row.
import { type Settings, settingsFromJson } from '../../../options/settings.js';
import { type Candidate, type Target, targetOf } from '../../../policy/candidate.js';
import { type PageRecord, isProblem } from '../../../record.js';
import type { StoredCandidate } from '../../lease.js';
import { pageRulesFor } from '../../rules/format-1-roles.js';
import { hostInKey, urlKey } from '../../rules/url-key.js';
import type { SavedJob } from '../../store.js';
import { tally } from '../../summary.js';
import type { Database, KeyValue, Reader } from '../database.js';
import { awaitingKey, outlinksKey, packNumber, problemKey, seedRuleKey } from '../keys.js';
import { type PackedOutlinks, packNumbers } from '../outlinks.js';
import type { RecordFile } from '../record-file.js';
import { SAVED } from '../tables.js';
import type { Transaction } from '../transaction.js';
import { NO_RECORD, type UrlRow, setCandidate, setTries } from '../url-row.js';
import {
  type OldCandidate,
  type OldOutlinks,
  type OldUrl,
  keptCandidate,
  rowKeyOf,
  unpackOldCandidate,
  unpackOldUrl,
} from './format-1.js';

export class UrlCopier {
  private readonly settings: Settings;
  private readonly pageRulesOf: (target: Target) => string[] | 'always';

  constructor(
    private readonly old: Reader,
    private readonly records: RecordFile,
  ) {
    this.settings = settingsFromJson(old.getJson<SavedJob>(SAVED)!.options);
    this.pageRulesOf = pageRulesFor(this.settings);
  }

  /** For an entry of the `q` table. */
  copyPending(transaction: Transaction, entry: KeyValue): void {
    const candidate = unpackOldCandidate(entry.value, hostInKey(entry.key, 1));
    const key = urlKey(candidate);
    this.copy(transaction, key, unpackOldUrl(this.old.get(`s${key}`)), candidate);
  }

  /** For an entry of the `s` table. */
  copyUnlessPending(transaction: Transaction, entry: KeyValue): void {
    const key = entry.key.slice(1);
    const url = unpackOldUrl(entry.value);
    if (url.state !== 'pending') this.copy(transaction, key, url, keptCandidate(this.old, key, url));
  }

  private copy(transaction: Transaction, key: string, url: OldUrl, kept: OldCandidate | undefined): void {
    const { db, head, totals, rows } = transaction;
    const row = rows.add(rowKeyOf(key), hostInKey(key));
    const { state, depth, via, ordinal, recordAt } = url;
    Object.assign(row, { state, depth, via: via === 0 ? 0 : -via, ordinal, recordAt });
    const record = recordAt === NO_RECORD ? undefined : this.records.recordAt(recordAt);
    let candidate = this.withRole(db, row, kept ?? this.rebuildCandidate(row, record));
    // A long URL that was removed unfetched is known only by its digest, so it cannot be given out as a seed.
    const isWhole = kept !== undefined || record !== undefined || urlKey(candidate) === key;
    if (depth === 0 && via === 0 && isWhole) {
      candidate = { ...candidate, trail: { ...candidate.trail, seed: true } };
      row.isSeed = true;
      db.put(`s${packNumber(++head.serial)}`, row.number);
    }
    setCandidate(row, candidate);
    if (state === 'pending') {
      if (kept!.tries > 0) setTries(row, { tries: kept!.tries, retryAt: kept!.retryAt });
      if (candidate.trail?.seed) totals.seedsPending++;
    }
    transaction.lists.add(row);
    if (record) tally(totals, record, 1);
    if (record && isProblem(record) && state !== 'pending') {
      row.isProblem = true;
      totals.problems++;
      db.put(problemKey(row.queue, row.key), row.number);
    }
  }

  /** Format 1 dropped a URL's candidate once it had left its queue. Its record, or else its key, says what it was. */
  private rebuildCandidate({ key, queue }: UrlRow, record: PageRecord | undefined): Candidate {
    if (record) {
      return { ...targetOf(record.url, this.settings.ignoreParam), role: record.role ?? 'page', priority: 'normal' };
    }
    const url = key.replace(/#sitemap$/, '');
    return { url, id: key, queue, role: url === key ? 'page' : 'sitemap', priority: 'normal' };
  }

  /** An asset or a check that is in scope becomes a page. One that is not waits for the scope to grow. */
  private withRole(db: Database, row: UrlRow, candidate: Candidate): StoredCandidate {
    const { role } = candidate;
    if (role !== 'asset' && role !== 'check') return candidate;
    const rules = this.pageRulesOf(candidate);
    if (rules !== 'always' && !rules.some((rule) => db.get(seedRuleKey(rule)) !== undefined)) {
      for (const rule of rules) db.put(awaitingKey(rule, row.number), row.number);
      return candidate;
    }
    if (row.state === 'done') return candidate;
    if (row.depth > this.settings.maxDepth) return { ...candidate, alsoAs: 'page' };
    return { ...candidate, role: 'page', alsoAs: role === 'asset' ? role : undefined };
  }
}

/** For an entry of the `e` table, once every URL has its row. */
export function copyOutlinks({ db, rows }: Transaction, { key, value }: KeyValue): void {
  const [, sameDepth, deeper] = value as OldOutlinks;
  const numberOf = (link: string): number => rows.findKey(rowKeyOf(link))!.number;
  const packed: PackedOutlinks = [packNumbers(sameDepth.map(numberOf)), packNumbers(deeper.map(numberOf))];
  db.put(outlinksKey(numberOf(key.slice(1))), packed);
}
