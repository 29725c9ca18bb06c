// The job's own state, which every transaction reads and writes. It is stored as JSON.
import type { Holder } from '../holder.js';
import { FORMAT } from '../job-file.js';
import { type HashKey, newHashKey } from './index/hash.js';

export interface Head {
  /** Absent before format 3. */
  format?: number;
  holder: Holder | null;
  /** Raised by every edit. */
  generation: number;
  /** Raised by every request to stop. */
  stops: number;
  /** The last number given out as an ordinal or a serial. */
  serial: number;
  /** How many URLs the job knows, which is also the last URL's number. */
  urls: number;
  /** How many hashes the `l` table has ever been given. */
  shown: number;
  hashKey: HashKey;
  recordsBytes: number;
  /** The last committed bytes of pages.jsonl, which show whether the file is still the one that was written. */
  recordsTail: string;
  maxDepth: number | null;
  /** The budgets under which the retired queues were retired. */
  budgets: string;
  /** Origins that have answered, the latest first. */
  reachableOrigins: string[];
  seedsUnread: boolean;
}

export const newHead = (): Head => ({
  format: FORMAT,
  holder: null,
  generation: 0,
  stops: 0,
  serial: 0,
  urls: 0,
  shown: 0,
  hashKey: newHashKey(),
  recordsBytes: 0,
  recordsTail: '',
  maxDepth: null,
  budgets: '',
  reachableOrigins: [],
  seedsUnread: true,
});
