// For tests of --render.
import { crawlInto, exported } from './command.ts';

export const script = (code) => `<script>${code}</script>`;

export const scriptFile = (body) => ({ headers: { 'content-type': 'text/javascript' }, body });

/** The job's records by path and query, sorted. */
export async function pagesOf(dir) {
  const entries = (await exported(dir)).map((record) => [record.url.replace(/^.*?\/\/[^/]*/, ''), record]);
  return Object.fromEntries(entries.toSorted(([a], [b]) => (a < b ? -1 : 1)));
}

export async function render(args, options) {
  const result = await crawlInto([...args, '--render', '--text'], options);
  return { ...result, pages: await pagesOf(result.dir) };
}
