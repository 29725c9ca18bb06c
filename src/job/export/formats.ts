// The export formats. A new one is a row here and a file that exports its `format`.
import type { PagePart } from '../gaps/gaps.js';
import type { Format } from './format.js';

export type Choice = 'rows' | 'hosts' | 'changed' | 'all' | 'chunkSize' | 'type' | 'match' | 'baseUrl';

export interface FormatRow {
  load(): Promise<{ format: Format }>;
  /** A `stream` is one file, which may also go to stdout. The others need a path. */
  makes: 'stream' | 'file' | 'folder';
  /** An output path that ends in one of these chooses the format. */
  extensions?: string[];
  /** The choices that it heeds. Making another is a usage error. */
  takes?: Choice[];
  /** The parts of a page that it does not use. Its user is told of every gap, except the gaps in these. */
  unused?: PagePart[];
}

export const FORMATS = {
  jsonl: {
    load: () => import('./jsonl.js'),
    makes: 'stream',
    extensions: ['.jsonl', '.ndjson', ''],
    takes: ['rows', 'hosts', 'changed'],
  },
  csv: {
    load: () => import('./csv/csv.js'),
    makes: 'stream',
    extensions: ['.csv'],
    takes: ['rows', 'hosts', 'changed'],
  },
  markdown: {
    load: () => import('./markdown/markdown.js'),
    makes: 'folder',
    takes: ['changed', 'all'],
    unused: ['data'],
  },
  llms: { load: () => import('./markdown/llms.js'), makes: 'folder', takes: ['all'], unused: ['data'] },
  chunks: {
    load: () => import('./chunks.js'),
    makes: 'stream',
    takes: ['changed', 'all', 'chunkSize'],
    unused: ['data'],
  },
  sitemap: {
    load: () => import('./sitemap.js'),
    makes: 'stream',
    extensions: ['.xml'],
    takes: ['baseUrl'],
    unused: ['text', 'data'],
  },
  mirror: { load: () => import('./mirror/mirror.js'), makes: 'folder', unused: ['text', 'data'] },
  files: { load: () => import('./files.js'), makes: 'folder', takes: ['type', 'match'], unused: ['text', 'data'] },
  wacz: { load: () => import('./wacz/wacz.js'), makes: 'file', extensions: ['.wacz'], unused: ['text', 'data'] },
} satisfies Record<string, FormatRow>;

export type FormatName = keyof typeof FORMATS;
