// The best pages for a question in plain words, each with its best chunk. It needs no model and makes no request.
import { tmpdir } from 'node:os';
import { diskError, usageError } from '../../../base/errors.js';
import { parseArguments, parseValue } from '../../../options/parse.js';
import { flag, text, whole } from '../../../options/values.js';
import type { Chunk } from '../../chunks/chunks.js';
import { stateOfRound } from '../../inheritance/inherited-file.js';
import type { OpenedJob } from '../../opened-job.js';
import { INDEX_VERSION, IndexFolder, type Indexed } from './index-folder.js';
import { type MarkedLine, Question } from './question.js';
import { bestPages } from './score.js';
import { DamagedSegment } from './segment.js';
import type { IndexWatcher } from './update.js';
import { runsIn } from './words.js';

const DEFAULT_LIMIT = 10;

export interface RankOptions {
  /** How many pages to give. Default: 10. */
  maxCount?: number;
  /** Also rank the pages whose content other pages have. */
  all?: boolean;
}

/** A page's best chunk. Scores can be compared only within one answer. */
export interface RankedChunk extends Chunk {
  score: number;
}

export interface Ranking {
  /** The best first. */
  results: RankedChunk[];
  /** Of pages that could not be read. The job's gaps are not among them. */
  warnings: string[];
  excerptOf(chunk: Chunk): MarkedLine[];
}

/** Changes whenever the job's pages may have. A worker of a shared job may have been given other workers' archives. */
async function stampOf(job: OpenedJob, all: boolean): Promise<string> {
  const summary = await job.store.summary();
  const { warc, markdown, since } = job.settings;
  const held =
    warc && !markdown && job.dir !== undefined && summary.workers
      ? (await (await import('../../archive/held-archives.js')).heldArchives(job)).here.length
      : 0;
  return JSON.stringify([
    INDEX_VERSION,
    all,
    job.firstSeed,
    since,
    await stateOfRound(job, summary),
    summary.statuses,
    held,
  ]);
}

async function openIndex(job: OpenedJob, all: boolean, watcher: IndexWatcher): Promise<Indexed> {
  const stamp = await stampOf(job, all);
  const folder = new IndexFolder(job.dir);
  const current = folder.openCurrent(stamp);
  if (current) return current;
  try {
    return await (await import('./update.js')).updateIndex(job, folder, { stamp, all }, watcher);
  } catch (error) {
    throw (error as NodeJS.ErrnoException).syscall === 'write' ? diskError(job.dir ?? tmpdir(), error) : error;
  }
}

function answer({ segments, warnings }: Indexed, asked: string, limit: number): Ranking {
  try {
    const pagesIn = new Map<string, number>();
    for (const { head } of segments)
      for (const [language, pages] of Object.entries(head.languages))
        pagesIn.set(language, (pagesIn.get(language) ?? 0) + pages);
    const question = new Question(
      asked,
      [...pagesIn.keys()].sort((a, b) => pagesIn.get(b)! - pagesIn.get(a)!),
    );
    const results = bestPages(segments, question.words, limit).map(({ segment, page, chunk, score }) => ({
      ...segment.chunksOf(page)[chunk]!,
      score: Number(score.toPrecision(5)),
    }));
    return { results, warnings, excerptOf: ({ markdown }) => question.excerptOf(markdown) };
  } finally {
    for (const segment of segments) segment.close();
  }
}

export async function rankPages(
  job: OpenedJob,
  question: unknown,
  options: unknown,
  watcher: IndexWatcher,
): Promise<Ranking> {
  const asked = parseValue(text, question, 'The question');
  const { maxCount: limit = DEFAULT_LIMIT, all = false } = parseArguments<RankOptions>('search', options, {
    maxCount: whole(1),
    all: flag,
  });
  if (runsIn(asked).length === 0) throw usageError('The question has no letters or digits. Ask it in words.');
  try {
    return answer(await openIndex(job, all, watcher), asked, limit);
  } catch (error) {
    if (!(error instanceof DamagedSegment)) throw error;
    new IndexFolder(job.dir).remove();
    return answer(await openIndex(job, all, watcher), asked, limit);
  }
}
