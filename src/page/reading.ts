// What goes into reading a page and what comes out. All of it is plain data, so it can cross to another thread.
import type { Unsafe } from '../policy/actions.js';
import type { Fingerprint } from './known-links.js';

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
  /** Selectors for the Markdown's main content, and for what to leave out of it. */
  content?: string[];
  drop?: string[];
  /** Name to `CSS` or `CSS@attribute`. */
  select?: Record<string, string>;
  /** With `select`: a selector for the elements that each give a row. */
  each?: string | undefined;
  /** A selector for the tables whose rows are wanted. */
  table?: string | undefined;
  /** Selectors for the links to follow. The others are marked `unselected`. */
  follow?: string[];
  meta?: boolean;
  digest?: boolean;
  /** Only this page is wanted. Every link is `unselected`, except where a page that only refreshes leads. */
  onePage?: boolean | undefined;
  /** Read PDFs. */
  pdf?: boolean;
  /** Read Word, PowerPoint and Excel files. */
  office?: boolean;
  /** Also give images, scripts, styles, fonts and media. */
  assets: boolean;
  /** With `assets`: also give each frame as an asset, and read the playlists of streams. */
  embeds?: boolean;
  /** The links of HTML pages are not wanted, which saves resolving them. */
  skipsLinks?: boolean;
  /** The memory of a `KnownLinks`, if the links are wanted only in order to queue them. */
  knownLinks?: SharedArrayBuffer | undefined;
  /** Give each link's text, spelling and fragments, and the links that are no valid URL. */
  linkDetails: boolean;
  /** With `linkDetails`, for a file: give each link's `places`, and count links to a disk among the `malformed`. */
  linkLines?: boolean;
  /** With `assets`: also give the target of any other `link` element, unless that is only a host to connect to. */
  everyLinkElement?: boolean;
  /** Give the page's anchors. */
  anchors: boolean;
  /** Mark the links that are `unsafe` to follow while logged in. */
  unsafeLinks?: boolean;
  /** Keep a link's fragment if it is an application's route: `#/…` or `#!…`. */
  routes?: boolean;
  /** A program's `onPage` will be given the page. See `Reading.forHandler`. */
  hasHandler?: boolean;
  /** The name that robots meta tags and `X-Robots-Tag` may address, besides `robots`. */
  robotsAgent: string;
}

/** Add to these what one reader is to take from a page. */
export const READS_NOTHING = { text: false, markdown: false, assets: false, linkDetails: false, anchors: false };

export interface PageSource {
  url: string;
  /** Response headers as latin1, by lower-case name. `content-type`, `link`, `refresh` and `x-robots-tag` are read. */
  headers: Record<string, string | undefined>;
  body: Buffer;
  /** Overrides the setting `routes`, as for a page that was rendered. */
  keepsRoutes?: boolean | undefined;
  /** With `knownLinks`: the depth of the page's links. Those that are known at this depth or less may be left out. */
  linkDepth?: number | undefined;
}

export interface Link {
  /** An http(s) URL in WHATWG form as the page spelt it, without credentials. It has a fragment only if that is a route. */
  readonly url: string;
  /** Set on what the page needs in order to be shown, such as an image. */
  readonly asset?: true;
  /** Set on an asset that is a page within the page, and so has assets of its own. */
  readonly frame?: true;
  /** The first text that the page gives it. An image's is its `alt`. */
  readonly text?: string;
  /** As the page first wrote it, without its fragment. Absent if that equals `url`. */
  readonly written?: string;
  /** Without the `#`, as the URL has them. */
  readonly fragments?: readonly string[];
  /** For each of `fragments`, the text of the first link that has it, or ''. Absent if each would equal `text`. */
  readonly fragmentTexts?: readonly string[];
  /** For each of `fragments`, what that link has before its `#`. Absent if each would be as `written` says. */
  readonly fragmentSpellings?: readonly string[];
  /** With `linkLines`: each place where the page has it. */
  readonly places?: readonly LinkPlace[];
  /** To follow it with a session would log out, or might change something. */
  readonly unsafe?: Unsafe;
  /** No `follow` selector matches or holds a link to it. */
  readonly unselected?: true;
  /** By this it can be added to the known links. */
  readonly fingerprint?: Fingerprint | undefined;
}

/** One place where a file has a link. */
export interface LinkPlace {
  /** From 1. */
  line: number | undefined;
  /** Without its fragment. Absent if that equals the link's URL. */
  written?: string;
  fragment?: string;
  text?: string;
}

/**
 * A link or an asset that is wrong as it is written, and so is never requested. Unless it has an `error`, it is meant for
 * the web but is no valid URL, such as `http://exa mple.com/`. The check of a folder finds the other kinds.
 */
export interface MalformedLink {
  written: string;
  text?: string;
  line?: number;
  url?: string;
  error?: { code: 'malformed' | 'local-address' | 'base-path' | 'outside-folder'; message: string };
  /** It cannot be checked, but may well be what its author meant. */
  isBlocked?: true;
}

/** What a page says about itself. Each field is there only if the page has it. */
export interface PageMeta {
  description?: string;
  lang?: string;
  /** The text of each `h1`. */
  h1?: string[];
  author?: string;
  /** As the page wrote it, which is usually in ISO 8601. */
  published?: string;
  /** The page's translations. */
  alternates?: { hreflang: string; url: string }[];
  /** By property, without `og:`. Of a repeated property, the first value. */
  openGraph?: Record<string, string>;
  /** The objects in the page's JSON-LD scripts. */
  jsonLd?: unknown[];
}

/** A field of the record that a limit of reading can cut. */
export type TruncatedField = 'title' | 'links' | 'text' | 'matches' | 'markdown' | 'data' | 'meta';

/** What `select` takes from a page: each name's values or, with `each`, a row for each match. */
export type SelectedData = Record<string, string[]> | Record<string, string | null>[];

/** Every string in a reading is a copy (see detach.ts), so a reading does not keep its page in memory. */
export interface Reading {
  /**
   * - `html`
   * - `text`: plain text, Markdown or a document.
   * - `asset`: a style sheet, script, SVG file, manifest or playlist. Its links are the further assets that it needs.
   * - `other`: it has no links and no text.
   */
  kind: 'html' | 'text' | 'asset' | 'other';
  /** Why the body could not be read, in words for users. The kind is then `other`, and the record must fail. */
  unreadable?: string;
  /** These two are as in a record. */
  digest?: string | undefined;
  unread?: string;
  truncated?: TruncatedField[];
  /** In lower case. */
  charset?: string;
  title?: string;
  /** In the page's order; a URL stands at most once as a link and once as an asset. */
  links: Link[];
  /** What links are resolved against, if a `base` element makes that differ from the page's URL. */
  base?: string;
  malformed?: MalformedLink[];
  /** Where a `Refresh` header, or else the first `meta` tag of that kind, leads. It is among the links too. */
  refresh?: string;
  /** The same, if the page has next to nothing else. Given only with `anchors` or `meta`. */
  refreshesTo?: string;
  nofollow: boolean;
  noindex?: true;
  /** Absolute, without a fragment. */
  canonical?: string;
  /** The page has scripts and next to no text of its own. It is `empty` if it has at most a placeholder for its content. */
  shell?: 'empty' | 'short';
  /** The page loads JavaScript modules, which may compute the names of further files. */
  loadsModules?: true;
  text?: string;
  /** Every pattern, with 0 if it is not there. */
  matches?: Record<string, number>;
  snippets?: string[];
  markdown?: string;
  /** These two come with `markdown`, and are as in a record. */
  headingIds?: string[];
  lang?: string;
  meta?: PageMeta;
  data?: SelectedData;
  /** Those of `selectorNames(settings)` that matched on this page. */
  matchedSelectors?: string[];
  /** The values of `id`, and of `name` on `a`. */
  anchors?: string[];
  /** A handler's page makes these on first use. A document must not be read on the main thread, so it brings them along. */
  forHandler?: Pick<Reading, 'text' | 'markdown' | 'meta'>;
}

export const emptyReading = (kind: Reading['kind'], charset?: string): Reading => ({
  kind,
  charset,
  links: [],
  nofollow: false,
});

export const unreadableReading = (cause: string): Reading => ({ ...emptyReading('other'), unreadable: cause });

/** Whether its links are followed even if it was fetched as an asset, as those of a style sheet are. */
export const needsOtherAssets = ({ kind }: Reading): boolean => kind === 'asset';

export function markTruncated(reading: Reading, field: TruncatedField): void {
  reading.truncated ??= [];
  if (!reading.truncated.includes(field)) reading.truncated.push(field);
}

/** A marked copy, since a link may be shared with other pages. `Object.assign` is several times as fast as a spread here. */
export const unselected = (link: Link): Link => Object.assign({ url: link.url, unselected: true as const }, link);

/** The URLs that a page links to, without its assets. */
export const linkUrls = (links: readonly Link[]): string[] => links.filter(({ asset }) => !asset).map(({ url }) => url);
