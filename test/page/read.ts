import { PageReader } from '../../src/page/reader.js';

export const PAGE = 'http://site.test/dir/page';

export const OFF = {
  text: false,
  markdown: false,
  assets: false,
  linkDetails: false,
  anchors: false,
  robotsAgent: 'dragline',
};

/** A function that reads a body, given as a string or as bytes, with these settings. */
export async function readerWith(settings = {}, method = 'read') {
  const reader = await PageReader.create({ ...OFF, ...settings });
  return (body, headers = {}, url = PAGE) =>
    reader[method]({ url, headers: { 'content-type': 'text/html', ...headers }, body: Buffer.from(body) });
}

export const pathsOf = ({ links }) => links.map(({ url }) => url.replace('http://site.test', ''));

export const latin1 = (text) => Buffer.from(text, 'latin1');

/** For fast-check. bench/fuzz-page.js sets these variables for long runs. */
export const RUNS = { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 1000) };

/** The same for documents, with a function that returns a promise. */
export const documentReaderWith = (settings) => readerWith({ pdf: true, office: true, ...settings }, 'readAny');
