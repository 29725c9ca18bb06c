import fc from 'fast-check';
import { expect, it } from 'vitest';
import { shellKindOf } from '../../src/page/html/shell.ts';
import { SEED } from '../support/scratch.ts';

const PROSE = 'The ferry leaves the north quay at seven, and is back before the tide turns. '.repeat(4);
const LINKS = Array.from({ length: 80 }, (_, n) => `<a href="/${n}">Department number ${n}</a>`).join('');
const MENU = `<nav><nav>${LINKS}</nav>${LINKS}</nav>`;
const kindOf = (html) => shellKindOf(Buffer.from(`<!doctype html><title>Ferries</title>${html}`), false);

it.each([
  ['an empty mount', '<div id="root"></div><noscript>You need to enable JavaScript to run this app.</noscript>'],
  ['a long plea for scripts', `<app-root></app-root><noscript>Please turn on JavaScript. ${PROSE}</noscript>`],
  ['a long menu and an empty main', `${MENU}<main><div class="spinner"></div></main><footer>${PROSE}</footer>`],
  ['a heading and a placeholder', `<div>${LINKS}</div><div role="main"><h1>Fares</h1><p>Wird geladen…</p></div>`],
  ['a long menu and nothing else', `${MENU}<div id="view"></div>`],
  ['a menu and an empty mount', `<div>${LINKS}</div><div id="app"></div>`],
  ['text that is only in scripts and templates', `<script>x = '<main>${PROSE}'</script><template>${PROSE}</template>`],
])('takes %s for an empty shell', (_, html) => expect(kindOf(html)).toBe('empty'));

it.each([
  ['an article', `${MENU}<main><p>${PROSE}</main>`],
  ['a short article behind a long menu', `${MENU}<main><h1>Contact</h1><p>Ring the office.</main>`],
  ['a picture behind a long menu', `${MENU}<main><img src="ferry.jpg"></main>`],
  ['a list of links', LINKS],
  ['an article with an empty widget', `<p>${PROSE}</p><div id="app"></div>`],
  ['content that is in noscript', `<div id="app"></div><noscript><p>${PROSE}</noscript>`],
  ['content that is streamed after its place', `<main>Loading…</main><div hidden id="S:0">${PROSE.repeat(6)}</div>`],
])('takes %s for no shell', (_, html) => expect(kindOf(html)).toBeUndefined());

it('tells a short page, and one that refreshes without a script', () => {
  const refresh = '<meta http-equiv="refresh" content="0; url=/new">';
  expect([`<p>No sailings today.`, refresh, `<noscript>${refresh}</noscript>`].map(kindOf)).toEqual([
    'short',
    'refresh',
    'empty',
  ]);
});

it('finds a shell in any markup that has next to no text', () => {
  const tags = ['main', 'nav', 'div id=root', 'a', 'h1', 'noscript', 'template', 'p', 'img'];
  const piece = fc.constantFrom('word ', ...tags.flatMap((tag) => [`<${tag}>`, `</${tag}>`]));
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 30 }), (pieces) => kindOf(pieces.join('')) !== undefined),
    { seed: SEED },
  );
});
