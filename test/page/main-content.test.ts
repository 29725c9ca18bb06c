import { describe, expect, test } from 'vitest';
import { readerWith } from './read.js';

const read = await readerWith({ markdown: true });
const markdownOf = (html: string): string => read(html).markdown;
const ARTICLE = '<meta property=og:type content=article>';
const times = (count: number, make: (n: number) => string) => Array.from({ length: count }, (_, n) => make(n)).join('');
const paragraphs = (count: number) =>
  times(count, (n) => `<p>Hive ${n}. ${'The bees fly out at dawn. '.repeat(10)}</p>`);

describe('folded text', () => {
  test.each([
    '<h3>Stings?</h3><div style="display: none">Rarely</div>',
    '<h3>Stings?</h3><p hidden>Well,</p><p aria-hidden=true>Rarely</p>',
    '<div><h3>Stings?</h3></div><div><div style="display:none">Rarely</div></div>',
    '<dl><dt>Stings?<dd style="display:none">Rarely</dl>',
    '<div style="display:none"><h3>Stings?</h3><p>Rarely.</div>',
  ])('is kept in %s', (html) => expect(markdownOf(`<main>${paragraphs(2)}${html}</main>`)).toMatch(/Stings[^]*Rarely/));

  test("is not a widget's hidden state", () => {
    expect(
      markdownOf(`<main><h2>Honey</h2>${paragraphs(2)}<div style="display:none">Added</div></main>`),
    ).not.toContain('Added');
  });
});

describe.each(['', ARTICLE])('a closing section, in a page with "%s",', (head) => {
  const links = '<ul><li><a href=/wasps>Wasps and hornets</a></ul>';
  test.each([
    ['a plain heading', `<h1>Bees</h1>${paragraphs(9)}<h2>Siehe auch</h2>${links}`],
    [
      'a heading with its id',
      `<div><h1>Bees</h1>${paragraphs(20)}</div><h2 class=x id=next-steps>Next steps</h2>${links}`,
    ],
    [
      'a section with its id',
      `<div><h1>Bees</h1>${paragraphs(20)}</div><section id=related><h2>Related</h2>${links}</section>`,
    ],
    [
      'a box like the others',
      `<h1>Bees</h1><div class=s><h2>Use</h2>${paragraphs(20)}</div><div class=s><h2>References</h2>${links}</div>`,
    ],
  ])('is kept under %s', (_, html) => expect(markdownOf(`${head}<main>${html}</main>`)).toMatch(/## .+\n\n- \[Wasps/));
});

test('a story that does not say what it is comes without its date line, its tags and the boxes after it', () => {
  const markdown = markdownOf(`<div><h1>Bees</h1><div><time>3 May</time> 4 min</div><div class=x>${paragraphs(5)}
    <p><a href=/t>Insects</a></p></div><div class=y><h3 class=z>Elsewhere</h3><p>Wasps are out</p></div></div>`);
  expect(markdown).toMatch(/^# Bees\n\nHive 0[^]*Hive 4[^\n]*dawn\.$/);
});

test('a listing keeps its cards whatever it says it is, and a story leaves them out', () => {
  const cards = `<div>${times(8, (n) => `<div><h3><a href=/${n}>Heather honey no. ${n}</a></h3><p>Dark and thick, in a jar of 250 g</p></div>`)}</div>`;
  const product = '<meta property=og:type content=product>';
  expect(
    markdownOf(
      `${product}<main><h1>Honey</h1><div>${paragraphs(1)}</div>${cards}${cards.replaceAll('Heather', 'Lime tree')}${paragraphs(1)}</main>`,
    ),
  ).toContain('Heather honey no. 7');
  expect(markdownOf(`${ARTICLE}<main><h1>Honey</h1>${cards}${paragraphs(9)}</main>`)).not.toContain('Heather');
});

test('each tab is named before its own panel, and a language is named once', () => {
  const code = (language, text) =>
    `<div class=language-${language}><span class=lang>${language}</span><pre>${text}</pre></div>`;
  const tabs = '<input type=radio><label>apt</label><input type=radio><label>brew</label>';
  expect(markdownOf(`<div><div>${tabs}</div><div>${code('sh', 'one')}${code('text', 'two')}</div></div>`)).toBe(
    '**apt**\n\n```sh\none\n```\n\n**brew**\n\n```\ntwo\n```',
  );
});

test('items that only a style sets apart do not fuse, and a word in two spans stays one', () => {
  const lines = [
    '<label>red</label><label>blue</label>',
    '<span class=a>Jars</span><span class=b>12</span>',
    '<span class=a>H</span><span class=b>oney</span>',
  ];
  expect(markdownOf(`<p>${lines.join('<p>')}`)).toBe('red blue\n\nJars 12\n\nHoney');
});

test('labels before a box with words of its own are no tabs', () => {
  expect(markdownOf('<div><label>A</label><label>B</label></div><div>Either<p>one<p>two</div>')).toContain('Either');
});
