import { describe, expect, it } from 'vitest';
import { RecentSet } from '../../src/base/recent-set.ts';
import { unseenIn } from '../../src/page/unseen.ts';
import { ASIDE_REASONS, MAX_DOUBT, PRIORITIES, rankOf, rankingOf } from '../../src/policy/candidate.ts';
import { earn, isSpent, newAllowance, nextDoubt, noveltyOf, spend } from '../../src/policy/endless.ts';
import { familyOf, formOf } from '../../src/policy/family.ts';
import { randomFrom } from '../support/web.ts';

const at = (path) => `https://a.test${path}`;
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));

it.each([
  ['/', 'plain', '/', 0],
  ['/v3/p7.html', 'plain', '/v3/…', 0],
  ['/wiki/Apollo_1967', 'plain', '/wiki/…', 0],
  ['/shop/red/large/cotton/', 'deep', '/shop/red/large/…', 0],
  ['/news/page-2', 'deep', '/news/…', 0],
  ['/s/zk2mq9xw4tr8yp5vn7ul/cart', 'generated', '/s/…', 1],
  ['/shop/size=large', 'generated', '/shop/…', 1],
  ['/c/deadbee5', 'generated', '/c/…', 1],
  ['/cal/2031/05/12', 'generated', '/cal/…', 3],
  ['/cal/may-2031', 'generated', '/cal/…', 1],
  ['/cal?date=2031-05-12', 'generated', '/cal?date=', 2],
  ['/log/9c07a1f/src', 'generated', '/log/…', 1],
  ['/git?p=a.git;a=blob;q=', 'generated', '/git?a=&p=&q=', 2],
])('takes %s for %s, of the family %s', (path, form, name, variables) => {
  expect([formOf(at(path)), familyOf(at(path))]).toEqual([form, { name, variables }]);
});

it('keeps the priority, the doubt and the reason for setting aside in a rank', () => {
  const standings = [{}, ...times(MAX_DOUBT, (n) => ({ doubt: n + 1 })), ...ASIDE_REASONS.map((aside) => ({ aside }))];
  for (const priority of PRIORITIES)
    for (const standing of standings)
      for (const url of [at('/'), at('/?q')])
        expect(rankingOf(rankOf({ url, priority, ...standing }))).toEqual({ priority, ...standing });
});

describe('a page that follows others', () => {
  function noveltyAfter(earlier, html, path = '/x') {
    const seen = new Set();
    const remember = (hash) => !seen.has(hash) && Boolean(seen.add(hash));
    for (const each of earlier) unseenIn(Buffer.from(each), at('/'), remember);
    return noveltyOf(unseenIn(Buffer.from(html), at(path), remember));
  }
  const rows = times(30, (n) => `<li>Buoy b${n} green`);
  const month = (year) => times(28, (n) => `<li>Friday ${n} May ${year}`).join('');
  const table = (step) => times(6, (row) => `<tr>${times(6, (n) => `<td>${(row + n * step) % 7}`).join('')}`).join('');

  it.each([
    ['the same rows in another order', 'none', rows.join(''), rows.toReversed().join('')],
    ['the same days of another year', 'none', month(2031), month(2042)],
    ['a token and a time', 'none', '<p>Made', '<p>Made <b>3fa9 xKqP beef</b> 12:30:59<input type=hidden value=secret>'],
    [
      'a tracking pixel and a script',
      'none',
      '',
      '<img src="/t?u=%2Fx"><img src=/p1.gif width=1><script>let fresh</script>',
    ],
    ['a picture with another query', 'none', '<img src="logo.png?1">', '<img src="logo.png?2">'],
    ['one unseen word', 'little', '<p>Port of', '<p>Port of Tromsø'],
    ['an unseen value in a form', 'little', '', '<input value="Trawler">'],
    ['other rows', 'new', rows.slice(0, 15).join(''), rows.slice(15).join('')],
    ['another table of the same small numbers', 'new', table(1), table(2)],
    ['another picture', 'new', '<img src=1.jpg>', '<img src=2.jpg>'],
    ['a text with no spaces', 'new', '', times(90, (n) => String.fromCodePoint(0x4e00 + n)).join('')],
  ])('with %s brings: %s', (_, novelty, earlier, html) => {
    expect(noveltyAfter([earlier], html)).toBe(novelty);
  });

  it('gains nothing by repeating its own URL, and loses no word beside it', () => {
    expect(noveltyAfter(['<p>Results for'], '<p>Results for Ålesund', '/find?q=%C3%85lesund')).toBe('none');
    expect(noveltyAfter(['<p>Code'], '<p>Code 9008 Tromsø', '/code/9008')).toBe('little');
  });
});

describe('an allowance', () => {
  const [months, items, manual] = ['/cal?m=1', '/item?id=1', '/docs/en/v1/a'].map((path) => familyOf(at(path)));
  function wasteAll(allowance) {
    let wasted = 0;
    for (; !isSpent(allowance, 'generated', months); wasted++)
      spend(allowance, { form: 'generated', family: months, novelty: 'none', leadsOn: true });
    return wasted;
  }

  it.each([
    [0, 1000],
    [100, 1500],
    [100_000, 20_000],
  ])('after %i new pages lasts for %i requests', (pages, requests) => {
    const allowance = newAllowance();
    times(pages, () => earn(allowance, []));
    expect(wasteAll(allowance)).toBe(requests);
  });

  it('that a calendar has spent closes no untried family, none that brings something, and no deep path', () => {
    const allowance = newAllowance();
    wasteAll(allowance);
    const fetchItem = (novelty) => spend(allowance, { form: 'generated', family: items, novelty, leadsOn: false });
    expect(isSpent(allowance, 'generated', items)).toBe(false);
    times(100, (n) => fetchItem(n % 2 ? 'none' : 'little'));
    expect(isSpent(allowance, 'generated', items)).toBe(false);
    times(5, () => fetchItem('none'));
    times(5, () => spend(allowance, { form: 'deep', family: manual, novelty: 'none', leadsOn: true }));
    expect([isSpent(allowance, 'generated', items), isSpent(allowance, 'deep', manual)]).toEqual([true, false]);
  });

  it('stays small however many families there are, and lets rel=nofollow wait longer', () => {
    const allowance = newAllowance();
    expect(nextDoubt(allowance, items, { isDiscouraged: true })).toBeGreaterThan(nextDoubt(allowance, items, {}));
    times(10_000, (n) => nextDoubt(allowance, familyOf(at(`/list?key${n}=1`)), {}));
    expect(JSON.stringify(allowance).length).toBeLessThan(4000);
  });
});

it('forgets the hashes that were met longest ago, and never claims one that it was not given', () => {
  const random = randomFrom(1);
  const hashes = [...new Set(times(200_000, () => random(2 ** 31) + 1))];
  const set = new RecentSet(2 ** 16);
  const [often] = hashes.splice(0, 1);
  set.add(often);
  expect(hashes.every((hash) => set.add(hash) && !set.add(often))).toBe(true);
  expect(hashes.slice(-1000).some((hash) => set.add(hash))).toBe(false);
  expect(hashes.slice(0, 1000).every((hash) => set.add(hash))).toBe(true);
});
