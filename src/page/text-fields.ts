// The fields of a reading that come from its text, whatever the format: `text`, `matches` and `snippets`.
import { Finder } from './find.js';
import type { ReadSettings, Reading } from './reading.js';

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
    if (found.cut) reading.matchesCut = true;
  }
}
