import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { ALLOW_ALL, parseRobots, ROBOTS_MAX_BYTES } from '../../src/policy/robots.ts';
import { SEED } from '../support/scratch.ts';

const parse = (text, agent = 'dragline') => parseRobots(Buffer.from(text), agent);
const forAll = (...rules) => parse(['User-agent: *', ...rules].join('\n'));
const barred = (rules, paths) => paths.filter((path) => rules.forbids(path));

describe('groups', () => {
  const PATHS = ['/a', '/b', '/c'];

  it.each([
    ['falls back on the group for *', 'User-agent: other\nDisallow: /a\nUser-agent: *\nDisallow: /b', ['/b']],
    [
      'merges its own groups and drops the general one',
      'User-agent: DRAGLINE/2.1\nDisallow: /a\nUser-agent: *\nDisallow: /b\nUser-agent: dragline\nDisallow: /c',
      ['/a', '/c'],
    ],
    ['takes an empty group of its own as leave', 'User-agent: *\nDisallow: /\nUser-agent: dragline\nDisallow:', []],
    ['does not answer to a longer or shorter name', 'User-agent: dragline2\nUser-agent: drag\nDisallow: /', []],
    ['ignores rules above the first group', 'Disallow: /a\nUser-agent: *\nDisallow: /b', ['/b']],
    [
      'lets no other record end a list of agents',
      'User-agent: dragline\n\nSitemap: /m.xml\nCrawl-delay: 1\nUser-agent: other\nDisallow: /a',
      ['/a'],
    ],
    ['forgives misspellings and a missing colon', 'User agent : *\nDissalow: /a\n\tDisallow /b # why', ['/a', '/b']],
    ['reads any line ends after a byte order mark', '\ufeffUser-agent:*\rDisallow:/a\r\nDisallow:/c', ['/a', '/c']],
  ])('%s', (_, text, expected) => expect(barred(parse(text), PATHS)).toEqual(expected));

  it('reads UTF-16', () => {
    const little = Buffer.from('\ufeffUser-agent: *\r\nDisallow: /b', 'utf16le');
    for (const body of [little, Buffer.from(little).swap16()])
      expect(barred(parseRobots(body, 'dragline'), PATHS)).toEqual(['/b']);
  });

  it('holds nothing for a file that asks nothing', () => {
    expect(parse('<html><body>Not here</body></html>')).toBe(ALLOW_ALL);
    expect(forAll('Allow: /', 'Disallow:')).toBe(ALLOW_ALL);
    expect(forAll('Disallow: /a', 'Disallow: /b').weightBytes).toBeGreaterThan(forAll('Disallow: /a').weightBytes);
  });
});

describe('rules', () => {
  it('names the rule that decides', () => {
    const rules = forAll('Disallow: /shop', 'Allow: /shop/open', 'Disallow: /shop/*.zip$');
    expect(rules.forbids('/shop/till')).toBe('Disallow: /shop');
    expect(rules.forbids('/shop/open/all.zip')).toBe('Disallow: /shop/*.zip$');
    expect(rules.forbids('/shop/open/all.zip?v=2')).toBeUndefined();
  });

  it('never bars robots.txt itself', () =>
    expect(barred(forAll('Disallow: /'), ['/robots.txt', '/robots.txt.old'])).toEqual(['/robots.txt.old']));

  it.each([
    ['/voilà', '/voil%c3%a0'],
    ['/%7eann', '/~ann'],
    ['/~ann', '/%7Eann'],
    ['/my files', '/my%20files'],
    ['/star-%2A', '/star-*'],
    ['/cost-%24', '/cost-$5'],
    ['/a$b', '/a$b'],
    ['/*?f[0]=', '/list?f%5B0%5D=x'],
    ['/go?to=https://x', '/go?to=https%3A%2F%2Fx'],
  ])('matches %s with %s', (pattern, path) => expect(forAll(`Disallow: ${pattern}`).forbids(path)).toBeDefined());

  it('keeps an escaped slash or star apart from a real one', () =>
    expect(barred(forAll('Disallow: /a/b', 'Disallow: /c%2Ad'), ['/a%2Fb', '/cxd'])).toEqual([]));

  it('keeps control characters out of the rule that it names', () =>
    expect(forAll('Disallow: /\x1b[2J').forbids('/%1B[2J')).toBe('Disallow: /%1B[2J'));

  it('does not backtrack', () =>
    expect(forAll(`Disallow: /${'*z'.repeat(200)}*y$`).forbids(`/${'z'.repeat(4000)}`)).toBeUndefined());

  it('decides the same among thousands of wildcard rules as alone', () => {
    const crowd = Array.from({ length: 1100 }, (_, n) => `Disallow: /*x${n}`);
    const letters = (minLength, maxLength) => fc.string({ unit: fc.constantFrom('a', 'b'), minLength, maxLength });
    fc.assert(
      fc.property(fc.array(letters(3, 7), { minLength: 1, maxLength: 4 }), letters(100, 130), (pieces, path) => {
        const rule = `Disallow: /*${pieces.join('*')}`;
        expect(forAll(rule, ...crowd).forbids(`/${path}`)).toBe(forAll(rule).forbids(`/${path}`));
      }),
      { seed: SEED },
    );
  });

  it('decides as trying every rule as a regular expression does', () => {
    const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 5 });
    const rule = fc.record({ allow: fc.boolean(), body: text('a', 'b', '/', '*'), end: fc.constantFrom('', '', '$') });
    fc.assert(
      fc.property(fc.array(rule, { maxLength: 12 }), text('a', 'b', '/'), (rules, path) => {
        const [winner] = rules
          .filter(({ body, end }) => new RegExp(`^${body.replaceAll('*', '.*')}${end}`).test(path))
          .sort((a, b) => (b.body + b.end).length - (a.body + a.end).length || b.allow - a.allow);
        const lines = rules.map(({ allow, body, end }) => `${allow ? 'Allow' : 'Disallow'}: /${body}${end}`);
        expect(forAll(...lines).forbids(`/${path}`) === undefined).toBe(winner?.allow ?? true);
      }),
      { seed: SEED, numRuns: 3000 },
    );
  });
});

describe('other records', () => {
  it.each([
    ['0.25', 250],
    ['1,5', 1500],
    ['86400', 300_000],
    ['-3', 0],
    ['soon', 0],
  ])('reads a Crawl-delay of %s as %d ms', (value, ms) =>
    expect(forAll(`Crawl-delay: ${value}`).crawlDelayMs).toBe(ms),
  );

  it("does not take another agent's delay", () =>
    expect(forAll('Crawl-delay: 2', 'User-agent: other', 'Crawl-delay: 60').crawlDelayMs).toBe(2000));

  it('lists each sitemap once, wherever it stands', () =>
    expect(parse('Sitemap: /é.xml\nUser-agent: x\nsitemap:https://a.test/b\nSitemap: /é.xml').sitemaps).toEqual([
      '/é.xml',
      'https://a.test/b',
    ]));
});

it('drops the line that the size limit cuts, whoever cut it', () => {
  const start = '\nUser-agent: *\nDisallow: /early\nDisallow: /';
  const body = Buffer.from(`${start.padStart(ROBOTS_MAX_BYTES, '#')}private\nDisallow: /late\n`);
  for (const bytes of [body, body.subarray(0, ROBOTS_MAX_BYTES)])
    expect(barred(parseRobots(bytes, 'dragline'), ['/early', '/public', '/private', '/late'])).toEqual(['/early']);
});
