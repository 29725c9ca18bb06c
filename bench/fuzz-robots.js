// Fuzzes the robots.txt reader: made-up files against a plain model of RFC 9309, damaged ones for crashes, and the
// worst files of 500 KiB for time.
import assert from 'node:assert/strict';
import { parseRobots, ROBOTS_MAX_BYTES } from '../dist/policy/robots.js';
import { seededRandom } from './lib/random.js';
import { figure, printTable, readArguments } from './lib/script.js';

const { runs, seed } = readArguments('Usage: node bench/fuzz-robots.js [--runs 100000] [--seed 1]', {
  runs: 100_000,
  seed: 1,
});
const random = seededRandom(seed);
const below = (count) => Math.floor(random() * count);
const pick = (...choices) => choices[below(choices.length)];
const upTo = (count, make) => Array.from({ length: below(count + 1) }, make);

/** The model works on symbols, each of which a file or a URL may spell in several ways. */
const SPELLINGS = { a: ['a', '%61'], b: ['b'], '/': ['/'], e: ['é', '%C3%A9', '%c3%a9'], s: ['%2F', '%2f'] };
const OCTETS = { a: 1, b: 1, '/': 1, e: 6, s: 3, '*': 1, $: 1 };
const spelt = (symbols) => symbols.map((symbol) => pick(...(SPELLINGS[symbol] ?? [symbol]))).join('');
const symbol = () => pick('a', 'a', 'b', '/', 'e', 's');

const makeGroup = () => ({
  agents: upTo(1, () => 'other').concat(pick('*', 'dragline', 'DragLine/1', 'draglines')),
  rules: [0, ...upTo(4, () => 0)].map(() => ({
    allow: random() < 0.4,
    symbols: ['/', ...upTo(4, () => pick(symbol(), symbol(), '*')), ...pick([], [], ['$'])],
  })),
});

function fileOf(groups) {
  const line = (name, value) =>
    `${pick('', ' ')}${pick(name, name.toUpperCase())}${pick(':', ': ', ' :\t')}${value}${pick('', ' ', ' # /a')}`;
  const lines = groups.flatMap(({ agents, rules }) => [
    ...agents.map((agent) => line('User-agent', agent)),
    ...rules.map(({ allow, symbols }) => line(allow ? 'Allow' : 'Disallow', spelt(symbols))),
  ]);
  const noise = () => upTo(1, () => pick('', '# Disallow: /', 'Host: a', 'Sitemap: /map', 'Crawl-delay: 1'));
  return Buffer.from(lines.flatMap((text) => [text, ...noise()]).join(pick('\n', '\r', '\r\n')));
}

function modelAllows(groups, path) {
  const groupsFor = (name) => groups.filter(({ agents }) => agents.some((agent) => name.test(agent)));
  const own = groupsFor(/^dragline\b/i);
  const rank = ({ symbols, allow }) => symbols.reduce((sum, each) => sum + 2 * OCTETS[each], Number(allow));
  const matching = (own.length > 0 ? own : groupsFor(/^\*/))
    .flatMap(({ rules }) => rules)
    .filter(({ symbols }) => new RegExp(`^${symbols.join('').replaceAll('*', '.*')}`).test(path.join('')));
  return matching.sort((a, b) => rank(b) - rank(a))[0]?.allow ?? true;
}

let forbidden = 0;
for (let run = 0; run < runs; run++) {
  const groups = upTo(3, makeGroup);
  const file = fileOf(groups);
  const symbols = ['/', ...upTo(6, symbol)];
  const path = spelt(symbols);
  const context = () => `run ${run}: ${path} in ${JSON.stringify(file.toString('latin1'))}`;
  const isAllowed = parseRobots(file, 'dragline').forbids(path) === undefined;
  if (isAllowed !== modelAllows(groups, symbols)) assert.fail(context());
  if (!isAllowed) forbidden++;

  for (let changes = below(8); changes > 0; changes--) file[below(file.length)] = below(256);
  const damaged = parseRobots(file, 'dragline');
  if (!/^(?:Disallow: [ -~]+)?$/.test(damaged.forbids(path) ?? '') || !(damaged.crawlDelayMs >= 0))
    assert.fail(context());
}
console.log(`${figure(runs)} files agree with the model; ${figure(forbidden)} forbade their path.\n`);

const LONG_PATH = `/${'a'.repeat(4000)}`;
const WORST_LINES = {
  'plain prefixes': (n) => `Disallow: /a${n}\n`,
  'nested prefixes': (n) => `Disallow: /${'a'.repeat(n)}0\n`,
  'a wildcard in each rule': (n) => `Disallow: /*a${n}\n`,
  'many wildcards': (n) => `Disallow: /${'*a'.repeat(40)}*${n}$\n`,
  'long near matches': (n) => `Disallow: /*${n}${'a'.repeat(300)}\nDisallow: /*${'a'.repeat(300)}${n}\n`,
  'one line of blanks': () => ' \t',
  'only agents': () => 'User-agent: *\n',
};
const timed = (work) => {
  const start = performance.now();
  return [work(), figure(performance.now() - start, 2)];
};
const rows = Object.entries(WORST_LINES).map(([name, lineOf]) => {
  let text = 'User-agent: *\n';
  for (let n = 0; text.length < ROBOTS_MAX_BYTES - 2000; n++) text += lineOf(n);
  const [rules, parseMs] = timed(() => parseRobots(Buffer.from(text), 'dragline'));
  const [, matchMs] = timed(() => rules.forbids(LONG_PATH));
  return [name, parseMs, matchMs, figure(rules.weightBytes / 1024)];
});
printTable(['500 KiB of', 'ms to read', 'ms for a path of 4,000', 'KiB held'], rows);
