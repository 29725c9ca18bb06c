// Sites that never end, and sites that end but look like junk. `answer(url)` gives a page's HTML, or nothing for a 404.
// A real page says `<!--real N-->`.
import { createHash } from 'node:crypto';

const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const WEEKDAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
const THIS_MONTH = 2030 * 12;

const range = (count) => Array.from({ length: count }, (_, n) => n);
const bytesOf = (...key) => createHash('shake128', { outputLength: 300 }).update(key.join()).digest();

/** Words that no other key gives. */
function words(count, ...key) {
  const letters = [...bytesOf(...key)].map((byte) => String.fromCharCode(97 + (byte % 26))).join('');
  return range(count)
    .map((n) => letters.slice(n * 7, n * 7 + 7))
    .join(' ');
}

const page = (text, links = []) =>
  `<!doctype html><title>Site</title><nav><a href="/">Home</a> All that we have, in one place</nav><main><p>${text}</p>
  ${links.map((href) => `<li><a href="${href}">more</a>`).join('')}</main>`;
const real = (n, text = words(40, 'real', n), links = []) => page(`${text} <!--real ${n}-->`, links);

/** Each month spells out its days' dates. Every third month of five years has an event. */
function calendar(pathOf, hasEvents = true) {
  const hasEvent = (month) => hasEvents && Math.abs(month - THIS_MONTH + 0.5) < 30 && month % 3 === 0;
  const link = (month, ...day) =>
    pathOf([Math.floor(month / 12), (month % 12) + 1, ...day].map((n) => String(n).padStart(2, '0')));
  return (url) => {
    if (url.pathname === '/') return page('Start', [link(THIS_MONTH)]);
    if (url.pathname === '/event') return real(url.searchParams.get('id'));
    const [year, monthOfYear, day] = (url.pathname + url.search).match(/\d+/g).map(Number);
    const month = year * 12 + monthOfYear - 1;
    const dateOf = (n) => `${WEEKDAYS[new Date(year, month % 12, n).getDay()]} ${n} ${MONTHS[month % 12]} ${year}`;
    if (day) return page(`Nothing on ${dateOf(day)}`, [link(month)]);
    const links = [link(month - 1), link(month + 1), ...range(28).map((n) => link(month, n + 1))];
    const days = range(28)
      .map((n) => `<li>${dateOf(n + 1)}`)
      .join('');
    return hasEvent(month)
      ? page(`${days}<li>${words(3, month)}`, [...links, `/event?id=${month}`])
      : page(days, links);
  };
}

/** 300 products, twelve to a page, and seven filters of four values that combine in every way. */
function shop(pathOf) {
  const traits = range(300).map((n) => bytesOf('traits', n));
  const VALUES = 'north south east west'.split(' ');
  return (url) => {
    if (url.pathname.startsWith('/product/')) return real(url.pathname.slice('/product/'.length));
    const path = url.pathname + url.search;
    const chosen = range(7).map((filter) =>
      VALUES.findIndex((value) => path.match(`${'abcdefg'[filter]}[=_]${value}`)),
    );
    const at = Number(/page[=-](\d+)/.exec(path)?.[1] ?? 0);
    const hits = range(300).filter((n) =>
      chosen.every((value, filter) => value < 0 || traits[n][filter] % 4 === value),
    );
    const shown = hits.slice(at * 12, at * 12 + 12);
    const pairsOf = (values) =>
      values.flatMap((value, filter) => (value < 0 ? [] : [['abcdefg'[filter], VALUES[value]]]));
    const narrower = range(28).map((k) => pathOf(pairsOf(chosen.with(k >> 2, k & 3))));
    const next = hits.length > at * 12 + 12 ? [pathOf(pairsOf(chosen), at + 1)] : [];
    const names = shown.map((n) => `<li>${words(3, 'name', n)}`).join('');
    return page(names, [...shown.map((n) => `/product/${n}`), ...next, ...narrower]);
  };
}

/** `count` pages by `?id`, which only a chain of lists of bare links leads to. A calendar wastes requests beside them. */
function listed(count, textOf) {
  const beside = calendar((date) => `/cal?date=${date.join('-')}`, false);
  return (url) => {
    const { pathname, searchParams: query } = url;
    if (pathname === '/') return page('Start', ['/list?page=0', '/cal?date=2100-01']);
    if (pathname === '/item') return real(query.get('id'), textOf(query.get('id')));
    if (pathname !== '/list') return beside(url);
    const at = Number(query.get('page'));
    const next = (at + 1) * 20 < count ? [`/list?page=${at + 1}`] : [];
    return page('Items', [...range(20).map((k) => `/item?id=${at * 20 + k}`), ...next]);
  };
}

/** Each page links only to the next, and differs from the other versions' in one word. */
function versions({ pathname }) {
  if (pathname === '/')
    return page(
      'Start',
      range(30).map((version) => `/docs/en/v${version}/p0`),
    );
  const [version, n] = pathname.match(/\d+/g).map(Number);
  return real(version * 100 + n, `${words(40, n)}<li>v${version}`, n < 99 ? [`p${n + 1}`] : []);
}

export const SITES = {
  'calendar, by query': { realPages: 20, answer: calendar((date) => `/cal?date=${date.join('-')}`) },
  'calendar, by path': { realPages: 20, answer: calendar((date) => `/cal/${date.join('/')}`) },
  'shop, filters in the query': {
    realPages: 300,
    answer: shop((pairs, at) => `/shop?${new URLSearchParams(at ? [...pairs, ['page', at]] : pairs)}`),
  },
  'shop, filters in the path': {
    realPages: 300,
    answer: shop((pairs, at) => `/shop${pairs.map((pair) => `/${pair.join('_')}`).join('')}${at ? `/page-${at}` : ''}`),
  },
  'entries of three words, and a calendar': { realPages: 3000, answer: listed(3000, (id) => words(3, id)) },
  'photographs with no text, and a calendar': {
    realPages: 1500,
    answer: listed(1500, (id) => `<img src="/${id}.jpg">`),
  },
  'tables of small numbers, and a calendar': {
    realPages: 1500,
    answer: listed(
      1500,
      (id) =>
        `<table>${[...bytesOf(id).subarray(0, 40)].map((n, k) => `${k % 8 ? '' : '<tr>'}<td>${n % 50}`).join('')}</table>`,
    ),
  },
  '30 versions of a manual': { realPages: 3000, answer: versions },
};
