// What the reader of one format is given, and what it returns.
import type { LinkResolver } from '../links.js';
import type { ReadSettings, Reading } from '../reading.js';
import type { TextFields } from '../text-fields.js';

/** Shared by the readers of one thread. */
export interface ReaderTools {
  settings: ReadSettings;
  resolver: LinkResolver;
  textFields: TextFields;
}

export interface BodyToRead {
  url: string;
  body: Buffer;
  /** The `charset` parameter of the Content-Type header, as the server wrote it. */
  charsetLabel: string | undefined;
  /** These two are as in a `PageSource`. */
  keepsRoutes?: boolean | undefined;
  linkDepth?: number | undefined;
}

/** Reads the body alone. What the headers say about links and robots is added afterwards, for all formats alike. */
export type FormatReader = (content: BodyToRead) => Reading;

/** The same for a document, whose library may need to wait. */
export type DocumentReader = (content: BodyToRead) => Reading | Promise<Reading>;
