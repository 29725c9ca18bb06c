import { expect, it } from 'vitest';
import { soft404Heading } from '../../src/job/report/findings/soft-404.ts';
import { crawlInto, dragline } from '../support/command.ts';
import { linksTo, startSite } from '../support/site.ts';

const page = (name, { title = name, description = `On ${name}`, h1 = name, head = '', body = '' } = {}) =>
  `<title>${title}</title><meta name="description" content="${description}">${head}${h1 && `<h1>${h1}</h1>`}${body}`;
const canonical = (href) => ({ head: `<link rel="canonical" href="${href}">` });
const languages = (paths) =>
  Object.keys(paths)
    .map((language) => `<link rel="alternate" hreflang="${language}" href="${paths[language]}">`)
    .join('');

it('finds each kind of fault, and none on sound pages or on pages that are not to be indexed', async () => {
  const regions = { head: languages({ 'en-GB': '/gb', 'en-US': '/us' }) };
  const pages = {
    '/green': page('Green', canonical('/green')),
    '/green?sort': page('Green', canonical('/green')),
    '/cart': '<meta name="robots" content="noindex">',
    '/gb': page('Delivery', regions),
    '/us': page('Delivery', regions),
    '/moved': { status: 301, headers: { location: '/green' } },

    '/untitled': page('Untitled', { title: '' }),
    '/pot-1': page('Small pot', { title: 'Pots' }),
    '/pot-2': page('Large pot', { title: 'Pots' }),
    '/undescribed': page('Undescribed', { description: '' }),
    '/cup-1': page('Small cup', { description: 'Cups' }),
    '/cup-2': page('Large cup', { description: 'Cups' }),
    '/headless': page('Headless', { h1: '' }),
    '/to-moved': page('A', canonical('/moved')),
    '/to-cart': page('B', canonical('/cart')),
    '/to-gone': page('C', canonical('/gone')),
    '/en': page('Black', { head: languages({ en: '/en', de: '/de' }) }),
    '/de': page('Schwarz'),
    '/sold-1': page('Page not found | Tea'),
    '/sold-2': page('Page not found | Tea'),
  };
  const listed = ['/green', '/lonely', '/cart', '/moved', '/gone'];
  const site = await startSite({
    ...pages,
    '/': page('Home', { body: linksTo(...Object.keys(pages)) }),
    '/lonely': page('Lonely', { body: linksTo('/lonely', '/') }),
    '/sitemap.xml': () =>
      `<urlset>${listed.map((path) => `<url><loc>${site.url(path)}</loc></url>`).join('')}</urlset>`,
  });
  const { dir } = await crawlInto([site.url(), '--meta', '--sitemaps', '--links']);
  const { stdout } = await dragline(['report', dir, '--json', '--fail-on', 'seo'], { exit: 1 });
  const found = {};
  for (const { kind, url } of JSON.parse(stdout).seo) (found[kind] ??= []).push(url.replace(site.url(''), ''));
  expect(found).toEqual({
    'soft-404': ['/sold-1', '/sold-2'],
    'bad-canonical': ['/to-cart', '/to-gone', '/to-moved'],
    'bad-sitemap-entry': ['/cart', '/gone', '/moved'],
    'one-way-hreflang': ['/en'],
    orphan: ['/lonely'],
    'missing-title': ['/untitled'],
    'duplicate-title': ['/pot-1', '/pot-2'],
    'missing-description': ['/undescribed'],
    'duplicate-description': ['/cup-1', '/cup-2'],
    'missing-h1': ['/headless'],
  });
});

it.each([
  ['/a', '404', true],
  ['/a', '404 Not Found', true],
  ['/a', 'Oops! That page can’t be found.', true],
  ['/a', 'Error 404 – Tea Shop', true],
  ['/a', 'Seite nicht gefunden - Teeladen', true],
  ['/404.html', 'Page not found', true],
  ['/a', 'Room 404', false],
  ['/a', 'Episodes | 404', false],
  ['/a', 'What to do when a module is not found', false],
  ['/http/status/404', '404 Not Found - HTTP', false],
])('takes %s with the heading "%s" for a soft 404: %s', (path, heading, isSoft404) => {
  expect(soft404Heading(`https://example.com${path}`, [heading]) !== undefined).toBe(isSoft404);
});
