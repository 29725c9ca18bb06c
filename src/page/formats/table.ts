// The formats that Dragline reads. To add a media type, write its reader in this folder and give it a row here.
import type { ReadSettings } from '../reading.js';
import { cssReader } from './css.js';
import type { FormatReader, ReaderTools } from './format-reader.js';
import { htmlReader } from './html.js';
import { plainTextReader } from './plain-text.js';

export interface FormatRow {
  /** Tested against the media type, in lower case and without parameters. The first row that matches wins. */
  mediaTypes: RegExp;
  /** Makes the reader, once on each thread that needs it. A heavy reader should be imported here, on demand. */
  load(tools: ReaderTools): FormatReader | Promise<FormatReader>;
  /** Whether one body can take seconds or a great deal of memory. It is then read in the pool, which has limits. */
  isCostly(settings: ReadSettings): boolean;
}

const runsRegex = ({ find }: ReadSettings): boolean => find !== undefined && find.regex && find.patterns.length > 0;
const buildsTree = ({ markdown, select = {} }: ReadSettings): boolean => markdown || Object.keys(select).length > 0;

const ROWS = {
  html: {
    mediaTypes: /^text\/html$/,
    load: (tools) => htmlReader(tools, 'html'),
    isCostly: (settings) => buildsTree(settings) || runsRegex(settings),
  },
  xhtml: {
    mediaTypes: /^application\/xhtml\+xml$/,
    load: (tools) => htmlReader(tools, 'xhtml'),
    isCostly: (settings) => buildsTree(settings) || runsRegex(settings),
  },
  css: { mediaTypes: /^text\/css$/, load: cssReader, isCostly: () => false },
  text: { mediaTypes: /^text\/(?!.*script$)/, load: plainTextReader, isCostly: runsRegex },
} satisfies Record<string, FormatRow>;

export type Format = keyof typeof ROWS;

export const FORMATS = new Map(Object.entries(ROWS) as [Format, FormatRow][]);
