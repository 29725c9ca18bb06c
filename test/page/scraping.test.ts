import { describe, expect, test } from 'vitest';
import { logsOut } from '../../src/policy/actions.js';
import { pathsOf, readerWith } from './read.js';

const without = (mark, { links }) => pathsOf({ links: links.filter((link) => !link[mark]) });

describe('--each', () => {
  test('gives a row for each match, with absolute addresses and null for what a row lacks', async () => {
    const select = { all: '', id: '@id', name: 'b', page: 'a@href', photo: '> img@SRC', note: 'i' };
    const { data } = (await readerWith({ each: 'li', select }))(
      `<base href=/boats/><b>No row</b>
       <li id=7><b> Skiff\n one</b><b>two</b><a name=top></a><a href="skiff#oars"></a><img src=s.png><i></i>
       <li><p><img src=deep.png></p><a href="http://[">x</a>`,
    );
    const [page, photo] = ['http://site.test/boats/skiff#oars', 'http://site.test/boats/s.png'];
    expect(data).toEqual([
      { all: 'Skiff onetwo', id: '7', name: 'Skiff one', page, photo, note: '' },
      { all: 'x', id: null, name: null, page: 'http://[', photo: null, note: null },
    ]);
  });

  test('gives no rows for a page with no match', async () => {
    expect((await readerWith({ each: 'li', select: { name: 'b' } }))('<b>x</b>').data).toEqual([]);
  });

  test('marks rows that were left out because nested matches repeat their text', async () => {
    const read = await readerWith({ each: 'div', select: { text: '' } });
    const { data, truncated } = read(`${'<div>'.repeat(200)}${'x'.repeat(200_000)}`);
    expect([data.length, truncated]).toEqual([100, ['data']]);
  });
});

describe('--follow', () => {
  test('selects the links that a selector matches or holds, and leaves assets and refreshes alone', async () => {
    const read = await readerWith({ follow: ['ol', '.more', 'link[rel=amphtml]'], assets: true });
    const reading = read(
      `<link rel=next href=/next><link rel=amphtml href=/amp><meta http-equiv=refresh content="9;url=/moved">
       <a href=/menu></a><a href=/one></a><a href=/told></a><img src=/logo>
       <ol><li><a href="/one#part"></a><iframe src=/framed></iframe><template><a href=/menu></a></template></ol>
       <a class=more href=two></a>`,
      { refresh: '9;url=/told' },
    );
    expect(without('unselected', reading)).toEqual(['/moved', '/one', '/told', '/logo', '/framed', '/dir/two', '/amp']);
    expect(pathsOf(reading)).toContain('/menu');
  });

  test("tells an application's routes apart when pages are rendered", async () => {
    const html = '<a href="#/cart"></a><p><a href="#!/shop"></a><a href="#top"></a>';
    expect(without('unselected', (await readerWith({ follow: ['p'], routes: true }))(html))).toEqual([
      '/dir/page#!/shop',
      '/dir/page',
    ]);
    expect(pathsOf((await readerWith())(html))).toEqual(['/dir/page']);
  });
});

test('names the selectors that matched', async () => {
  const settings = { follow: ['nav', 'a'], each: 'li', select: { name: 'b', size: 'i', link: 'b@href' } };
  const { matchedSelectors } = (await readerWith(settings))('<li><b></b><a></a></li><i>outside</i>');
  expect(matchedSelectors.toSorted()).toEqual(['--each li', '--follow a', '--select name=b']);
});

test.each([
  ['--follow', { follow: ['a['] }],
  ['--each', { each: '//li', select: { name: 'b' } }],
  ['--select name', { each: 'li', select: { name: '@' } }],
])('refuses a bad selector for %s', async (flag, settings) => {
  await expect(readerWith(settings)).rejects.toMatchObject({ kind: 'usage', message: expect.stringContaining(flag) });
});

describe('a link is unsafe', () => {
  test.each([
    ['/LOGOFF.aspx', true],
    ['/a/log-out/', true],
    ['/?action=Sign%20Out', true],
    ['/doLogOutNow', true],
    ['/?do=log%6Fut', true],
    ['/w?title=Special:UserLogout', true],
    ['/blog/outdoors', false],
    ['/catalog-offers', false],
    ['/design-out-crime', false],
    ['/logouts-explained', false],
    ['/login', false],
  ])('by its URL %s: %s', (path, expected) => expect(logsOut(`https://logout.test${path}`)).toBe(expected));

  test('by its text or its method, unless a plain link leads there too', async () => {
    const html = `<a href=/1>» Sign-out</a><a href=/2 aria-label="Log off"><svg></svg></a><a href=/3><i>logout</i>Log out</a>
      <a href=/4 data-turbo-method=delete>x</a><a href=/5 data-method=put>x</a><a href=/5#top>x</a>
      <a href=/6>x</a><a href=/6 data-method=put>x</a><a href=/7>How to log out</a><a href=/8 data-method=Get>x</a>`;
    expect(without('unsafe', (await readerWith({ unsafeLinks: true }))(html))).toEqual(['/5', '/6', '/7', '/8']);
    expect(without('unsafe', (await readerWith())(html))).toHaveLength(8);
  });
});
