// What the scanner gathers for `--meta` as it passes the tags. meta.ts makes the record's `meta` of it afterwards.
import type { Tokenizer } from './tokenizer.js';
import type { VisibleText } from './visible-text.js';

/** Of headings, translations, `meta` tags and JSON-LD scripts, each. */
const MAX_ITEMS = 1000;
const MAX_HEADING_LENGTH = 1000;
const MAX_VALUE_LENGTH = 10_000;
const MAX_JSON_LD_BYTES = 2_000_000;

export class MetaTags {
  lang: string | undefined = undefined;
  /** The first `content` of each `meta` tag, by its `name`, `property` or `itemprop` in lower case. */
  readonly named = new Map<string, string>();
  readonly headings: string[] = [];
  readonly alternates: { hreflang: string; href: string }[] = [];
  readonly jsonLd: string[] = [];
  /** A limit left something out. */
  isCut = false;
  private jsonLdBytes = 0;
  /** The `h1` that is open. If it has no text, the `alt` of its image stands for that. */
  private heading: { textStart: number; alt: string | undefined } | undefined = undefined;

  constructor(private readonly text: VisibleText) {}

  onStartTag(tokens: Tokenizer): void {
    const { name } = tokens.tag;
    if (name === 'meta') this.onMeta(tokens);
    else if (name === 'link') this.onLink(tokens);
    else if (name === 'html') this.lang ??= tokens.attribute('lang') ?? tokens.attribute('xml:lang');
    else if (name === 'img' && this.heading) this.heading.alt ||= tokens.attribute('alt');
    else if (name === 'time' && tokens.attribute('itemprop') === 'datePublished')
      this.setNamed('datepublished', tokens.attribute('datetime'));
    else if (isHeading(name)) {
      this.endHeading();
      if (name === 'h1') this.heading = { textStart: this.text.length, alt: undefined };
    }
  }

  onEndTag(name: string): void {
    if (this.heading && isHeading(name)) this.endHeading();
  }

  /** Takes the content that `tokens` has just read. */
  addJsonLd({ bytes, textStart, textEnd }: Tokenizer): void {
    const fits = this.jsonLdBytes + textEnd - textStart <= MAX_JSON_LD_BYTES;
    if (!this.hasRoom(fits && this.jsonLd.length < MAX_ITEMS)) return;
    this.jsonLdBytes += textEnd - textStart;
    this.jsonLd.push(bytes.toString('utf8', textStart, textEnd));
  }

  endHeading(): void {
    if (!this.heading) return;
    const { textStart, alt } = this.heading;
    this.heading = undefined;
    const end = Math.min(this.text.length, textStart + MAX_HEADING_LENGTH);
    this.hasRoom(end === this.text.length);
    const heading = this.text.slice(textStart, end).toWellFormed() || alt?.slice(0, MAX_HEADING_LENGTH);
    if (heading && this.hasRoom(this.headings.length < MAX_ITEMS)) this.headings.push(heading);
  }

  private onMeta(tokens: Tokenizer): void {
    for (const attribute of ['name', 'property', 'itemprop']) {
      const name = tokens.attribute(attribute)?.trim().toLowerCase();
      // Microdata describes the things on a page, so its description is a product's and not the page's.
      if (name && (attribute !== 'itemprop' || name === 'datepublished'))
        this.setNamed(name, tokens.attribute('content'));
    }
  }

  private setNamed(name: string, content: string | undefined): void {
    if (!content?.trim() || this.named.has(name) || !this.hasRoom(this.named.size < MAX_ITEMS)) return;
    this.hasRoom(content.length <= MAX_VALUE_LENGTH);
    this.named.set(name, content.slice(0, MAX_VALUE_LENGTH).toWellFormed());
  }

  private onLink(tokens: Tokenizer): void {
    const hreflang = translationLanguage(tokens);
    const href = hreflang && tokens.attribute('href');
    if (hreflang && href !== undefined && this.hasRoom(this.alternates.length < MAX_ITEMS))
      this.alternates.push({ hreflang, href });
  }

  /** Returns `fits`, and notes a cut if that is false. */
  private hasRoom(fits: boolean): boolean {
    this.isCut ||= !fits;
    return fits;
  }
}

const isHeading = (name: string): boolean => name.length === 2 && name[0] === 'h' && name !== 'hr';

/** The language of a `link` tag that names a translation of the page. A feed in another language is not one. */
export function translationLanguage(tokens: Tokenizer): string | undefined {
  const hreflang = tokens.attribute('hreflang')?.trim();
  if (!hreflang || !/(?:^|\s)alternate(?:\s|$)/i.test(tokens.attribute('rel') ?? '')) return undefined;
  return /rss|atom|json/i.test(tokens.attribute('type') ?? '') ? undefined : hreflang;
}
