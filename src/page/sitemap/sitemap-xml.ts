// The locations in an XML sitemap, sitemap index, RSS, RDF or Atom feed. There is no stack of open elements, so tags
// that are never closed or never opened cost nothing and hide nothing.
import { Tokenizer, type TokenizerCallbacks } from 'htmlparser2';

export type OnLocation = (location: string, isSitemap: boolean, base: string) => void;

export interface SitemapReader {
  write(text: string): void;
  /** The input is over, and was not cut by a limit or by damaged gzip. */
  end(): void;
}

/** Longer text cannot be a URL, and is not kept. */
const MAX_TEXT_LENGTH = 16 * 1024;
const ENTRIES = new Set(['url', 'sitemap', 'item', 'entry']);
const ROOTS = new Set(['urlset', 'sitemapindex', 'rss', 'rdf', 'channel', 'feed']);
/** Children of an entry that have a `loc` or `link` of their own, which is not the entry's. */
const ATTACHMENTS = new Set(['image', 'video', 'source', 'content', 'description', 'summary']);
const ABSOLUTE = /^https?:\/\//i;

interface Entry {
  kind: string;
  prefix: string;
  base: string;
  isLocated: boolean;
  /** An RSS `guid`, for an item that turns out to have no link. */
  fallback?: string;
}

export class XmlSitemapReader implements SitemapReader {
  private readonly tokenizer: Tokenizer;
  private readonly onLocation: OnLocation;
  private base: string;
  /** The latest part of the input. It starts `offset` characters into the whole, where the tokenizer's indexes count from. */
  private window = '';
  private offset = 0;
  private root: string | undefined;
  private entry: Entry | undefined;
  private attachment: string | undefined;
  private tag = '';
  private attributes = new Map<string, string>();
  private attributeName = '';
  private attributeValue = '';
  /** The text since the last tag. */
  private text = '';
  /** The element whose text is a location, while it is open. */
  private locationTag: string | undefined;

  constructor(url: string, onLocation: OnLocation) {
    this.base = url;
    this.onLocation = onLocation;
    this.tokenizer = new Tokenizer({ xmlMode: true }, this.callbacks());
  }

  write(text: string): void {
    const kept = this.window.slice(-MAX_TEXT_LENGTH);
    this.offset += this.window.length - kept.length;
    this.window = kept + text;
    this.tokenizer.write(text);
  }

  end(): void {
    const isInClosingTag = /<\/[\w:]{0,40}$/.test(this.window);
    if (isInClosingTag) this.endText();
  }

  private callbacks(): TokenizerCallbacks {
    const slice = (start: number, end: number): string =>
      this.window.slice(Math.max(start - this.offset, 0), Math.max(end - this.offset, 0));
    const addText = (text: string): void => {
      if (this.entry && this.text.length < MAX_TEXT_LENGTH) this.text += this.text ? text : text.trimStart();
    };
    const addValue = (text: string): void => {
      if (this.attributeValue.length < MAX_TEXT_LENGTH) this.attributeValue += text;
    };
    const ignore = (): void => {};
    return {
      ontext: (start, end) => addText(slice(start, end)),
      ontextentity: (code) => addText(String.fromCodePoint(code)),
      oncdata: (start, end, endOffset) => addText(slice(start, end - endOffset)),
      onopentagname: (start, end) => {
        this.tag = slice(start, end).toLowerCase();
        if (this.attributes.size > 0) this.attributes.clear();
      },
      onattribname: (start, end) => {
        this.attributeName = slice(start, end);
        this.attributeValue = '';
      },
      onattribdata: (start, end) => addValue(slice(start, end)),
      onattribentity: (code) => addValue(String.fromCodePoint(code)),
      onattribend: () => {
        if (/^(?:href|rel|xml:base|rdf:about)$/.test(this.attributeName))
          this.attributes.set(this.attributeName, this.attributeValue);
      },
      onopentagend: () => this.open(this.tag),
      onselfclosingtag: () => {
        this.open(this.tag);
        this.close(this.tag);
      },
      onclosetag: (start, end) => this.close(slice(start, end).toLowerCase()),
      oncomment: ignore,
      ondeclaration: ignore,
      onprocessinginstruction: ignore,
      onend: ignore,
    };
  }

  private open(tag: string): void {
    const [prefix, name] = partsOf(tag);
    // Some generators wrap the text of a `loc` in another element.
    if (this.locationTag === 'loc' && this.text === '' && name === 'url') return;
    this.endText();
    const entry = this.entry;
    if (!entry && ROOTS.has(name)) {
      this.root ??= name;
      this.base = this.baseWithin(this.base);
    } else if (this.startsEntry(prefix, name)) {
      this.endEntry();
      const fallback = this.attributes.get('rdf:about');
      this.entry = { kind: name, prefix, base: this.baseWithin(this.base), isLocated: false, fallback };
    } else if (entry && !this.attachment) {
      if (ATTACHMENTS.has(name)) this.attachment = tag;
      else if (prefix === entry.prefix || prefix === '') this.openChild(entry, name);
    }
  }

  private startsEntry(prefix: string, name: string): boolean {
    if (!ENTRIES.has(name)) return false;
    if (this.entry) return name === this.entry.kind && prefix === this.entry.prefix;
    const isFeed = this.root !== undefined && this.root !== 'urlset' && this.root !== 'sitemapindex';
    return isFeed === (name === 'item' || name === 'entry');
  }

  private openChild(entry: Entry, name: string): void {
    if (entry.kind === 'url' || entry.kind === 'sitemap') {
      if (name === 'loc') this.locationTag = name;
    } else if (name === 'link' && this.attributes.has('href')) {
      const isPage = (this.attributes.get('rel') ?? 'alternate') === 'alternate';
      if (isPage) this.locate(entry, this.attributes.get('href')!, this.baseWithin(entry.base));
    } else if (name === 'link' || name === 'guid') {
      this.locationTag = name;
    }
  }

  private close(tag: string): void {
    const [prefix, name] = partsOf(tag);
    const entry = this.entry;
    const endsEntry = name === entry?.kind && prefix === entry.prefix;
    // A location written straight into its entry, with no `loc`.
    if (endsEntry && !entry.isLocated && ABSOLUTE.test(this.text)) this.locationTag ??= 'loc';
    this.endText();
    if (tag === this.attachment) this.attachment = undefined;
    if (endsEntry) this.endEntry();
  }

  private endText(): void {
    if (this.entry && this.locationTag === 'guid') this.entry.fallback = this.text;
    else if (this.entry && this.locationTag) this.locate(this.entry, this.text, this.entry.base);
    this.text = '';
    this.locationTag = undefined;
  }

  private endEntry(): void {
    const entry = this.entry;
    if (entry?.fallback && !entry.isLocated && ABSOLUTE.test(entry.fallback))
      this.locate(entry, entry.fallback, entry.base);
    this.entry = this.attachment = undefined;
  }

  private locate(entry: Entry, text: string, base: string): void {
    const location = text.trim();
    if (location === '' || text.length >= MAX_TEXT_LENGTH) return;
    entry.isLocated = true;
    const lacksScheme = /^www\./i.test(location);
    const isSitemap = entry.kind === 'sitemap' || this.root === 'sitemapindex';
    this.onLocation(lacksScheme ? `//${location}` : location, isSitemap, base);
  }

  private baseWithin(outer: string): string {
    const base = this.attributes.get('xml:base');
    const inner = base && URL.canParse(base, outer) ? new URL(base, outer).href : outer;
    return inner.length < MAX_TEXT_LENGTH ? inner : outer;
  }
}

function partsOf(tag: string): [prefix: string, name: string] {
  const colon = tag.indexOf(':');
  return colon < 0 ? ['', tag] : [tag.slice(0, colon), tag.slice(colon + 1)];
}
