// HTML in which text stays text: whatever is put into a template is escaped, unless it is markup already.

export class Markup {
  constructor(readonly source: string) {}
}

type Part = Markup | string | number | false | undefined | Part[];

/** Control codes, and the marks that reorder a line. */
const UNSAFE = /[\0-\x08\x0b\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

function sourceOf(part: Part): string {
  if (part instanceof Markup) return part.source;
  if (Array.isArray(part)) return part.map(sourceOf).join('');
  if (part === false || part === undefined) return '';
  return String(part)
    .replace(/[&<>"']/g, (character) => (character === '&' ? '&amp;' : `&#${character.charCodeAt(0)};`))
    .replace(UNSAFE, '\ufffd');
}

export const markup = (literals: TemplateStringsArray, ...parts: Part[]): Markup =>
  new Markup(literals.map((literal, n) => literal + sourceOf(parts[n])).join(''));
