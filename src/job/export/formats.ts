// The export formats. A new one is a row here and a file that exports its `format`.
import type { Format } from './format.js';

export type Choice = 'rows' | 'changed' | 'type' | 'match';

export interface FormatRow {
  load(): Promise<{ format: Format }>;
  /** A `stream` is one file, which may also go to stdout. The others need a path. */
  makes: 'stream' | 'file' | 'folder';
  /** An output path that ends in this chooses the format. */
  extension?: string;
  /** The choices that it heeds. Making another is a usage error. */
  takes?: Choice[];
}

export const FORMATS = {
  jsonl: { load: () => import('./jsonl.js'), makes: 'stream', takes: ['rows', 'changed'] },
  csv: { load: () => import('./csv/csv.js'), makes: 'stream', extension: '.csv', takes: ['rows', 'changed'] },
  markdown: { load: () => import('./markdown/markdown.js'), makes: 'folder', takes: ['changed'] },
  llms: { load: () => import('./markdown/llms.js'), makes: 'folder' },
  sitemap: { load: () => import('./sitemap.js'), makes: 'stream', extension: '.xml' },
  mirror: { load: () => import('./mirror/mirror.js'), makes: 'folder' },
  files: { load: () => import('./files.js'), makes: 'folder', takes: ['type', 'match'] },
  wacz: { load: () => import('./wacz/wacz.js'), makes: 'file', extension: '.wacz' },
} satisfies Record<string, FormatRow>;

export type FormatName = keyof typeof FORMATS;
