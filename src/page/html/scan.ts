// What the scanner is asked for, and what it finds.
import type { Reference } from '../links.js';
import type { ReadSettings, TruncatedField } from '../reading.js';
import { MetaTags } from './meta-tags.js';
import type { VisibleText } from './visible-text.js';

/** `text` asks for the visible text, whatever it is wanted for. */
export type ScanSettings = Pick<
  ReadSettings,
  | 'text'
  | 'assets'
  | 'embeds'
  | 'linkDetails'
  | 'linkLines'
  | 'everyLinkElement'
  | 'unsafeLinks'
  | 'anchors'
  | 'meta'
  | 'robotsAgent'
>;

export interface Scan {
  references: Reference[];
  /** The first `base` element's `href`, unresolved. */
  base: string | undefined;
  title: string | undefined;
  /** Valid only until the next page is scanned, since all pages share one buffer. */
  text: VisibleText | undefined;
  anchors: Set<string> | undefined;
  metaTags: MetaTags | undefined;
  /** The first canonical link's `href`, unresolved. */
  canonical: string | undefined;
  /** Those of the references that `meta` tags refresh to. */
  refreshTargets: string[];
  nofollow: boolean;
  noindex: boolean;
  hasScripts: boolean;
  loadsModules: boolean;
  /** With `assets`: the scripts in the page that may name other files. */
  inlineScripts: { source: string; isImportMap: boolean; start: number }[];
  truncated: TruncatedField[];
}

export const emptyScan = (settings: ScanSettings, text: VisibleText | undefined): Scan => ({
  references: [],
  base: undefined,
  title: undefined,
  text,
  anchors: settings.anchors ? new Set() : undefined,
  metaTags: settings.meta ? new MetaTags(text!) : undefined,
  canonical: undefined,
  refreshTargets: [],
  nofollow: false,
  noindex: false,
  hasScripts: false,
  loadsModules: false,
  inlineScripts: [],
  truncated: [],
});
