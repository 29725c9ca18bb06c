// The formats that Dragline reads. To add a media type, write its reader in this folder and give it a row here.
import { STREAM_TYPES, STREAM_URLS } from '../../policy/streams.js';
import type { ReadSettings } from '../reading.js';
import { cssReader } from './css.js';
import type { DocumentReader, FormatReader, ReaderTools } from './format-reader.js';
import { buildsTree, htmlReader } from './html.js';
import { plainTextReader } from './plain-text.js';

interface Signs {
  /** Tested against the media type, in lower case and without parameters. The first row that matches wins. */
  mediaTypes: RegExp;
  /** For a format that servers often label vaguely: those labels, and the URL or the first bytes that give it away. */
  vague?: { mediaTypes: RegExp; urls?: RegExp; start?: RegExp };
  /** The option that asks for this format. Without one, it is always read. */
  option?: 'assets' | 'embeds' | 'pdf' | 'office';
}

interface PageRow extends Signs {
  /** Makes the reader, once on each thread that needs it. A reader that most crawls do not need is imported here. */
  load(tools: ReaderTools): FormatReader | Promise<FormatReader>;
  /** Whether one body can take seconds or a great deal of memory. It is then read in the pool, which has limits. */
  isCostly(settings: ReadSettings): boolean;
}

/** A document is always read in the pool, and its library is too heavy to load before one turns up. */
interface DocumentRow extends Signs {
  loadOnFirstUse(tools: ReaderTools): Promise<DocumentReader>;
}

export type BodyFormatRow = PageRow | DocumentRow;

/** A body must be kept to see what it is, so the large downloads that are plainly something else are ruled out by name. */
const MAY_BE_DOCUMENT =
  /^(?!\w+:\/\/[^/]*\/[^?#]*\.(?:zip|[gx7]z|tgz|bz2|zst|tar|rar|iso|img|dmg|exe|msi|deb|rpm|apk|jar|whl|mp[34]|mkv|woff2?)(?:[?#]|$))/i;

const runsRegex = ({ find }: ReadSettings): boolean => find !== undefined && find.regex && find.patterns.length > 0;
/** For one page, starting a thread takes far longer than Markdown does. The user's own selectors may take any time. */
const isHtmlCostly = (settings: ReadSettings): boolean =>
  buildsTree(
    settings.onePage ? { ...settings, markdown: Boolean(settings.content?.length || settings.drop?.length) } : settings,
  ) || runsRegex(settings);
const never = (): boolean => false;

const ROWS = {
  html: {
    mediaTypes: /^text\/html$/,
    load: (tools) => htmlReader(tools, 'html'),
    isCostly: isHtmlCostly,
  },
  xhtml: {
    mediaTypes: /^application\/xhtml\+xml$/,
    load: (tools) => htmlReader(tools, 'xhtml'),
    isCostly: isHtmlCostly,
  },
  css: { mediaTypes: /^text\/css$/, load: cssReader, isCostly: never },
  javascript: {
    mediaTypes: /^(?:text|application)\/(?:x-)?(?:java|ecma)script$/,
    option: 'assets',
    load: async (tools) => (await import('./javascript.js')).javascriptReader(tools),
    isCostly: never,
  },
  svg: {
    mediaTypes: /^image\/svg\+xml$/,
    option: 'assets',
    load: async (tools) => (await import('./svg.js')).svgReader(tools),
    isCostly: never,
  },
  manifest: {
    mediaTypes: /^application\/manifest\+json$/,
    vague: {
      mediaTypes: /^(?:application\/json|text\/plain|\w+\/octet-stream)$/,
      urls: /(?:\.webmanifest|manifest[\w.-]{0,80}\.json)(?:\?|$)/i,
    },
    option: 'assets',
    load: async (tools) => (await import('./manifest.js')).manifestReader(tools),
    isCostly: never,
  },
  stream: {
    mediaTypes: STREAM_TYPES,
    vague: { mediaTypes: /^(?:text\/plain|\w+\/(?:octet-stream|xml)|(?:audio|video)\/.*)$/, urls: STREAM_URLS },
    option: 'embeds',
    load: async (tools) => (await import('./stream.js')).streamReader(tools),
    isCostly: never,
  },
  pdf: {
    mediaTypes: /^application\/(?:x-)?pdf$/,
    vague: { mediaTypes: /^\w+\/(?:octet-stream|(?:force-|x-)?download)$/, urls: MAY_BE_DOCUMENT, start: /^%PDF-/ },
    option: 'pdf',
    loadOnFirstUse: async (tools) => (await import('./pdf.js')).pdfReader(tools),
  },
  office: {
    mediaTypes:
      /^application\/vnd\.(?:openxmlformats-officedocument\.|ms-\w+\.(?:document|presentation|slideshow|sheet)\.macro)/,
    vague: {
      mediaTypes: /^\w+\/(?:octet-stream|(?:force-|x-)?download|zip|msword|vnd\.ms-(?:word|excel|powerpoint))$/,
      urls: MAY_BE_DOCUMENT,
      start: /^PK\x03\x04[^]{26}(?:\[Content_Types\]|_rels\/|docProps\/|customXml\/|word\/|ppt\/|xl\/)/,
    },
    option: 'office',
    loadOnFirstUse: async (tools) => (await import('./office.js')).officeReader(tools),
  },
  markdown: {
    mediaTypes: /^text\/(?:x-)?(?:web-)?(?:markdown|mdx)$/,
    vague: {
      mediaTypes: /^(?:text\/plain|\w+\/octet-stream)$/,
      urls: /^\w+:\/\/[^/]*\/(?:[^?#]*\.(?:md|mdx|markdown)|(?:[^?#]*\/)?llms(?:-[\w-]+)?\.txt)(?:[?#]|$)/i,
      start: /^(?:\xff\xfe|\xfe\xff|(?!\s*<(?:!doctype|html))[^\0]*$)/i,
    },
    load: async (tools) => (await import('./markdown.js')).markdownReader(tools),
    isCostly: () => true,
  },
  text: { mediaTypes: /^text\/(?!.*script$)/, load: plainTextReader, isCostly: runsRegex },
} satisfies Record<string, BodyFormatRow>;

export type BodyFormat = keyof typeof ROWS;

export const BODY_FORMATS = new Map(Object.entries(ROWS) as [BodyFormat, BodyFormatRow][]);
