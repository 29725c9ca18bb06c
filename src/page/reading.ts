// What goes into reading a page and what comes out. All of it is plain data, so it can cross to another thread.

export interface FindSettings {
  patterns: string[];
  regex: boolean;
  ignoreCase: boolean;
  word: boolean;
  in: 'text' | 'source';
}

export interface ReadSettings {
  find?: FindSettings;
  text: boolean;
  markdown: boolean;
  /** Name to `CSS` or `CSS@attribute`. */
  select?: Record<string, string>;
  /** Also give images, scripts, styles, fonts and media. */
  assets: boolean;
  /** Give each link's text and fragments. */
  linkDetails: boolean;
  /** Give the page's anchors. */
  anchors: boolean;
  /** The name that robots meta tags and `X-Robots-Tag` may address, besides `robots`. */
  robotsAgent: string;
}

export interface PageSource {
  url: string;
  /** Response headers as latin1, by lower-case name. `content-type`, `refresh` and `x-robots-tag` are read. */
  headers: Record<string, string | undefined>;
  body: Buffer;
}

export interface Link {
  /** An http(s) URL in WHATWG form as the page spelt it, without credentials or fragment. */
  readonly url: string;
  /** Set on what the page needs in order to be shown, such as an image. */
  readonly asset?: true;
  readonly text?: string;
  /** Without the `#`, as the URL has them. */
  readonly fragments?: readonly string[];
}

/** Every string in a reading is a copy (see detach.ts), so a reading does not keep its page in memory. */
export interface Reading {
  /** `other` has no links and no text. */
  kind: 'html' | 'text' | 'css' | 'other';
  /** In lower case. */
  charset?: string;
  title?: string;
  /** In the page's order; a URL stands at most once as a link and once as an asset. */
  links: Link[];
  nofollow: boolean;
  /** The page has scripts and next to no text or links of its own. */
  madeByScripts: boolean;
  text?: string;
  /** Every pattern, with 0 if it is not there. */
  matches?: Record<string, number>;
  snippets?: string[];
  /** Counting ran out of its budget, so `matches` are lower bounds. */
  matchesCut?: true;
  markdown?: string;
  data?: Record<string, string[]>;
  /** The values of `id`, and of `name` on `a`. */
  anchors?: string[];
}

export const emptyReading = (kind: Reading['kind'], charset?: string): Reading => ({
  kind,
  charset,
  links: [],
  nofollow: false,
  madeByScripts: false,
});

/** The URLs that a page links to, without its assets. */
export const linkUrls = (links: readonly Link[]): string[] => links.filter(({ asset }) => !asset).map(({ url }) => url);
