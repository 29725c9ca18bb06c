// The answer of `search --rank`: for each page its heading path, its URL and a few lines with the words marked.
import { counted } from '../../base/units.js';
import type { JobHandle } from '../../job/job.js';
import type { RankOptions, RankedChunk, Ranking } from '../../job/search/rank/rank.js';
import { coloursFor, isTerminal, jsonLine, plain, print, tell } from './terminal.js';

const CLEAR_LINE = '\r\x1b[K';

export interface RankingForm {
  json?: boolean;
  filesWithMatches?: boolean;
  quiet?: boolean;
}

function forPeople(chunk: RankedChunk, ranking: Ranking): string {
  const { bold, cyan, red } = coloursFor(process.stdout);
  const path = chunk.headings.join(' > ') || chunk.title;
  const lines = ranking
    .excerptOf(chunk)
    .map((line) => line.map(({ text, isMarked }) => (isMarked ? bold(red(plain(text))) : plain(text))).join(''));
  return `${path && `${bold(plain(path))}\n`}${cyan(plain(chunk.url))}\n${lines.map((line) => `  ${line}\n`).join('')}`;
}

/** Returns whether any page was found. */
export async function printRanking(
  job: JobHandle,
  question: string,
  options: RankOptions,
  form: RankingForm,
): Promise<boolean> {
  const lacking = (await job.readGaps()).lines(['data']);
  const showsProgress = isTerminal(process.stderr) && !form.quiet;
  const onIndexing = (pages: number): unknown =>
    process.stderr.write(`${CLEAR_LINE}Indexing: ${counted(pages, 'page')}`);
  const ranking = await job
    .ranking(question, options, showsProgress ? { onIndexing } : {})
    .finally(() => showsProgress && process.stderr.write(CLEAR_LINE));
  const { results } = ranking;
  if (form.quiet && results.length > 0) return true;
  if (form.json) await print(results.map(jsonLine).join(''));
  else if (form.filesWithMatches) await print(results.map(({ url }) => `${plain(url)}\n`).join(''));
  else if (results.length > 0) await print(results.map((chunk) => forPeople(chunk, ranking)).join('\n'));
  else if (!form.quiet) tell('No page has any of those words.');
  for (const remark of [...ranking.warnings, ...lacking]) tell(plain(remark));
  return results.length > 0;
}
