// Counts the non-overlapping matches of users' patterns. A crawl and an offline search share it, so their counts agree.
import { usageError } from '../base/errors.js';
import { compileRe2 } from '../policy/pattern.js';
import { detach } from './detach.js';
import { collapseText, toNfc } from './html/visible-text.js';
import type { FindSettings } from './reading.js';

export interface FoundMatches {
  /** Every pattern, with 0 if it is not there. */
  matches: Record<string, number>;
  snippets: string[];
  /** Counting ran out of its budget, so `matches` are lower bounds. */
  cut: boolean;
}

type Span = [start: number, end: number];

/** Reports each match that is not empty, in order. Returns false if it gave up before the end of the text. */
type Search = (text: string, onMatch: (start: number, end: number) => void) => boolean;

const SNIPPETS_PER_PATTERN = 3;
const CONTEXT_LENGTH = 60;
const MAX_SHOWN_MATCH = 200;
/** RE2 finds one match in linear time, but finding all can be quadratic, as with `a*b|a`. */
const regexBudgetMs = (text: string): number => 1000 + text.length / 1000;

const WORD_CLASS = String.raw`\p{L}\p{N}\p{M}_`;
const METACHARACTER = /[\\^$.|?*+()[\]{}]/g;

/** In UTF-16 code units. */
const characterLength = (text: string, at: number): number => (text.codePointAt(at)! > 0xffff ? 2 : 1);

/** Returns a test of whether a match is a whole word. */
function wordEdges(): (text: string, start: number, end: number) => boolean {
  const wordBefore = new RegExp(`(?<=[${WORD_CLASS}])`, 'uy');
  const wordAfter = new RegExp(`[${WORD_CLASS}]`, 'uy');
  return (text, start, end) => {
    wordBefore.lastIndex = start;
    wordAfter.lastIndex = end;
    return !wordBefore.test(text) && !wordAfter.test(text);
  };
}

/** Simple case folding maps a character to one of the same length, so a match is as long as `literal`. */
function literalSearch(literal: string, { ignoreCase, word }: FindSettings): Search {
  const anyCase = ignoreCase ? new RegExp(literal.replace(METACHARACTER, '\\$&'), 'giu') : undefined;
  const standsAlone = word ? wordEdges() : undefined;
  const next = (text: string, from: number): number => {
    if (!anyCase) return text.indexOf(literal, from);
    anyCase.lastIndex = from;
    return anyCase.test(text) ? anyCase.lastIndex - literal.length : -1;
  };
  const firstLength = characterLength(literal, 0);
  return (text, onMatch) => {
    for (let start = next(text, 0); start >= 0;) {
      const end = start + literal.length;
      const counts = standsAlone?.(text, start, end) ?? true;
      if (counts) onMatch(start, end);
      start = next(text, counts ? end : start + firstLength);
    }
    return true;
  };
}

function regexSearch(source: string, { ignoreCase, word }: FindSettings): Search {
  const bare = compileRe2(source, '--find', ignoreCase);
  // RE2 has no look-around and its \b knows only ASCII, so a word's neighbours are matched along with it.
  const whole = word
    ? compileRe2(`(?:^|[^${WORD_CLASS}])(${source})(?:[^${WORD_CLASS}]|$)`, '--find', ignoreCase)
    : bare;
  const group = word ? 1 : 0;
  return (text, onMatch) => {
    if (!bare.test(text)) return true;
    const deadline = performance.now() + regexBudgetMs(text);
    const matcher = whole.matcher(text);
    for (let from = 0; from < text.length && matcher.find(from);) {
      const start = matcher.start(group);
      const end = matcher.end(group);
      if (end > start) onMatch(start, end);
      const movesOn = end > from && (word || end > start);
      from = movesOn ? end : end + characterLength(text, end);
      if (from < text.length && performance.now() > deadline) return false;
    }
    return true;
  };
}

function compile(pattern: string, settings: FindSettings): Search {
  const source = settings.regex || settings.in === 'source' ? toNfc(pattern) : collapseText(pattern);
  if (source === '') throw usageError('--find: the text to find is empty. Give a word or a phrase.');
  const isRegex = settings.regex && source.search(METACHARACTER) >= 0;
  return isRegex ? regexSearch(source, settings) : literalSearch(source, settings);
}

/** The match with the words around it, on one line. */
function snippetAround(text: string, start: number, matchEnd: number): string {
  const end = Math.min(matchEnd, start + MAX_SHOWN_MATCH);
  let before = text.slice(Math.max(0, start - CONTEXT_LENGTH), start);
  let rest = text.slice(start, end + CONTEXT_LENGTH);
  if (start > CONTEXT_LENGTH) before = `…${before.replace(/^\S{0,20}\s|^[\udc00-\udfff]/, '')}`;
  if (end + CONTEXT_LENGTH < text.length) rest = `${rest.replace(/\s\S{0,20}$|[\ud800-\udbff]$/, '')}…`;
  return detach((before + rest).replace(/\s{2,}|[^\S ]/g, ' ').trim());
}

export class Finder {
  private readonly searches: [pattern: string, search: Search][];
  private readonly inSource: boolean;

  constructor(settings: FindSettings) {
    this.searches = [...new Set(settings.patterns)].map((pattern) => [pattern, compile(pattern, settings)]);
    this.inSource = settings.in === 'source';
  }

  /** `text` is a reading's text, or a decoded body for a search in the source. */
  find(text: string): FoundMatches {
    const searched = this.inSource ? toNfc(text) : text;
    const snippets = new Set<string>();
    let cut = false;
    const counts = this.searches.map(([pattern, search]): [string, number] => {
      let count = 0;
      let shown = 0;
      let shownUpTo = 0;
      const finished = search(searched, (start, end) => {
        count++;
        if (shown === SNIPPETS_PER_PATTERN || start < shownUpTo) return;
        snippets.add(snippetAround(searched, start, end));
        shown++;
        shownUpTo = end + CONTEXT_LENGTH;
      });
      cut ||= !finished;
      return [pattern, count];
    });
    return { matches: Object.fromEntries(counts), snippets: [...snippets], cut };
  }

  /** Where the patterns match in a snippet: in order, with overlapping matches merged. */
  locate(snippet: string): Span[] {
    const spans: Span[] = [];
    for (const [, search] of this.searches) search(snippet, (start, end) => spans.push([start, end]));
    const merged: Span[] = [];
    for (const span of spans.sort(([a], [b]) => a - b)) {
      const previous = merged.at(-1);
      if (previous && span[0] < previous[1]) previous[1] = Math.max(previous[1], span[1]);
      else merged.push(span);
    }
    return merged;
  }
}
