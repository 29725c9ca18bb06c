// robots.txt by RFC 9309. Only the rules for one agent are kept, and none of them holds on to the file's text.
// No pattern can backtrack: each piece between two wildcards is looked for once.
import { compileRule, firstMatching, longestPrefix, outranks, spellPath, type Rule } from './robots-pattern.js';

/** RFC 9309 §2.5. */
export const ROBOTS_MAX_BYTES: number = 500 * 1024;
const MAX_CRAWL_DELAY_MS = 5 * 60_000;
/** What V8 spends on an object, or on a string besides its characters. */
const OVERHEAD_BYTES = 48;

export interface RobotsRules {
  /** 0 if there is none. */
  readonly crawlDelayMs: number;
  /** As written, so perhaps relative. */
  readonly sitemaps: readonly string[];
  /** Roughly the memory held. */
  readonly weightBytes: number;
  /** The rule that bars this path, such as `Disallow: /admin`. */
  forbids(pathAndQuery: string): string | undefined;
}

export const ALLOW_ALL: RobotsRules = { crawlDelayMs: 0, sitemaps: [], weightBytes: 0, forbids: () => undefined };

type Field = 'agent' | 'allow' | 'disallow' | 'delay' | 'sitemap';

/** With the common misspellings, as §2.2.4 lets a crawler be lenient. */
const FIELDS = new Map<string, Field>([
  ['useragent', 'agent'],
  ['allow', 'allow'],
  ['disallow', 'disallow'],
  ['disalow', 'disallow'],
  ['dissallow', 'disallow'],
  ['dissalow', 'disallow'],
  ['diasllow', 'disallow'],
  ['crawldelay', 'delay'],
  ['sitemap', 'sitemap'],
]);

/** All the groups that name one agent, merged (§2.2.1). */
interface Groups {
  exist: boolean;
  delayMs: number;
  rules: Rule[];
}

/** A body that reaches the limit may have been cut there, so its unfinished last line is not read. */
export function parseRobots(body: Buffer, agent: string): RobotsRules {
  const token = productToken(agent);
  const own: Groups = { exist: false, delayMs: 0, rules: [] };
  const general: Groups = { exist: false, delayMs: 0, rules: [] };
  const sitemaps = new Set<string>();
  // Only a rule ends a run of user-agent lines (§2.2.4), yet a delay is meant for the agents just above it.
  const ruled = new Set<Groups>();
  const delayed = new Set<Groups>();
  let previous: Field = 'agent';
  let hasRules = false;

  for (const [field, value] of recordsOf(body)) {
    if (field === 'sitemap') {
      if (value) sitemaps.add(Buffer.from(value, 'latin1').toString());
      continue;
    }
    if (field === 'agent') {
      if (hasRules) ruled.clear();
      if (previous !== 'agent') delayed.clear();
      hasRules = false;
      const named = /^\*(?:\s|$)/.test(value) ? general : token && productToken(value) === token ? own : undefined;
      if (named) {
        named.exist = true;
        ruled.add(named);
        delayed.add(named);
      }
    } else if (field === 'delay') {
      for (const groups of delayed) groups.delayMs = Math.max(groups.delayMs, delayMsOf(value));
    } else {
      hasRules = true;
      if (/^[/*]/.test(value)) for (const { rules } of ruled) rules.push(compileRule(value, field === 'allow'));
    }
    previous = field;
  }
  const { rules, delayMs } = own.exist ? own : general;
  const binding = rules.some(({ allow }) => !allow) ? rules : [];
  if (binding.length + delayMs + sitemaps.size === 0) return ALLOW_ALL;
  return new AgentRules(binding, delayMs, [...sitemaps]);
}

class AgentRules implements RobotsRules {
  readonly crawlDelayMs: number;
  readonly sitemaps: readonly string[];
  readonly weightBytes: number = 6 * OVERHEAD_BYTES;
  readonly #prefixes: Rule[];
  readonly #wildcards: Rule[];

  constructor(rules: Rule[], crawlDelayMs: number, sitemaps: string[]) {
    this.crawlDelayMs = crawlDelayMs;
    this.sitemaps = sitemaps;
    const byPattern = new Map<string, Rule>();
    for (const rule of rules) if (rule.allow || !byPattern.has(rule.pattern)) byPattern.set(rule.pattern, rule);
    const distinct = [...byPattern.values()];
    this.#prefixes = distinct.filter(({ pieces }) => !pieces).sort((a, b) => (a.pattern < b.pattern ? -1 : 1));
    this.#wildcards = distinct.filter(({ pieces }) => pieces).sort((a, b) => +outranks(b, a) - +outranks(a, b));
    for (const { pattern, pieces = [] } of distinct)
      this.weightBytes += pattern.length + (2 + pieces.length) * OVERHEAD_BYTES;
    for (const sitemap of sitemaps) this.weightBytes += sitemap.length + OVERHEAD_BYTES;
  }

  forbids(pathAndQuery: string): string | undefined {
    if (pathAndQuery === '/robots.txt') return undefined;
    const path = spellPath(pathAndQuery);
    const prefix = longestPrefix(this.#prefixes, path);
    const deciding = firstMatching(this.#wildcards, path, prefix) ?? prefix;
    return deciding && !deciding.allow ? `Disallow: ${deciding.written}` : undefined;
  }
}

/** Known fields with their values, a character to a byte. */
function* recordsOf(body: Buffer): Generator<[Field, string]> {
  for (const line of linesOf(body)) {
    const text = line.split('#', 1)[0]!;
    const colon = text.indexOf(':');
    const [name, value] = colon < 0 ? withoutColon(text) : [text.slice(0, colon), text.slice(colon + 1)];
    const field = FIELDS.get(name.toLowerCase().replace(/[ \t_-]|\xc2\xa0/g, ''));
    if (field) yield [field, trimBlanks(value)];
  }
}

function withoutColon(text: string): [string, string] {
  const words = trimBlanks(text).split(/[ \t]+/, 3);
  return words.length === 2 ? [words[0]!, words[1]!] : ['', ''];
}

/** `trim` would also take 0xA0, the last byte of many UTF-8 characters. */
function trimBlanks(text: string): string {
  let end = text.length;
  while (end > 0 && text.charCodeAt(end - 1) <= 0x20) end--;
  return text.slice(0, end).replace(/^(?:[ \t]|\xc2\xa0)+/, '');
}

function linesOf(body: Buffer): string[] {
  let bytes = body.subarray(0, ROBOTS_MAX_BYTES + 1);
  const mark = bytes.toString('hex', 0, 2);
  if (mark === 'fffe' || mark === 'feff') {
    const units = Buffer.from(bytes.subarray(0, bytes.length & ~1));
    bytes = Buffer.from((mark === 'feff' ? units.swap16() : units).toString('utf16le'));
  }
  const lines = bytes
    .toString('latin1')
    .replace(/^\xef(?:\xbb\xbf?)?/, '')
    .split(/[\r\n]+/);
  if (body.length >= ROBOTS_MAX_BYTES) lines.pop();
  return lines;
}

/** `Dragline/1.0` names `dragline`. Digits count, as they do in the names of real crawlers. */
const productToken = (name: string): string => /^[\w-]*/.exec(name.trim())![0].toLowerCase();

function delayMsOf(seconds: string): number {
  const ms = Math.round(Number.parseFloat(seconds.replace(',', '.')) * 1000);
  return ms > 0 ? Math.min(ms, MAX_CRAWL_DELAY_MS) : 0;
}
