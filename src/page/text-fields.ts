// The fields of a reading that come from its text, whatever the format: `text`, `matches` and `snippets`.
import { shorten } from './detach.js';
import { Finder } from './find.js';
import { type ReadSettings, type Reading, markTruncated } from './reading.js';

/** A record is written as one string of JSON, so each of its long fields may take this many characters of that. */
const MAX_JSON_LENGTH = 32_000_000;
/** JSON writes a control character as `\u0001`. */
const ESCAPE_LENGTH = 6;

/** How much of `text` fits in a record. */
function lengthThatFits(text: string): number {
  if (text.length * ESCAPE_LENGTH <= MAX_JSON_LENGTH) return text.length;
  let room = MAX_JSON_LENGTH;
  for (let at = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    room -= unit < 0x20 && unit !== 0x0a ? ESCAPE_LENGTH : 1;
    if (room < 0) return at;
  }
  return text.length;
}

/** Cuts a text or a Markdown that is too long for a record. Matches have been counted in the whole of it. */
export function limitLengths(reading: Reading): void {
  for (const field of ['text', 'markdown'] as const) {
    const text = reading[field] ?? '';
    const length = lengthThatFits(text);
    if (length === text.length) continue;
    reading[field] = shorten(text, length);
    markTruncated(reading, field);
  }
}

export class TextFields {
  /** Whether the visible text is kept or searched. */
  readonly needsText: boolean;
  private readonly keepsText: boolean;
  private readonly searchesSource: boolean;
  private readonly finder: Finder | undefined;

  /** A bad pattern is a usage error. */
  constructor({ text, find }: Pick<ReadSettings, 'text' | 'find'>) {
    this.finder = find?.patterns.length ? new Finder(find) : undefined;
    this.keepsText = text;
    this.searchesSource = find?.in === 'source';
    this.needsText = text || (this.finder !== undefined && !this.searchesSource);
  }

  /** The visible text and the decoded body are passed as functions, so that each is made only if it is needed. */
  addTo(reading: Reading, visibleText: () => string, source: () => string): void {
    const text = this.needsText ? visibleText() : '';
    if (this.keepsText) reading.text = text;
    if (!this.finder) return;
    const found = this.finder.find(this.searchesSource ? source() : text);
    reading.matches = found.matches;
    reading.snippets = found.snippets;
    if (found.cut) markTruncated(reading, 'matches');
  }
}
