import { describe, expect, test } from 'vitest';
import { readerWith } from './read.js';

const read = await readerWith({ markdown: true });
const PROSE = 'The ferry leaves at dawn. '.repeat(12).trim();

describe('writes', () => {
  test.each([
    ['headings without their permalinks', '<h2><a href=#t>Tides</a><a href=#t>¶</a></h2>x<hr>', '## Tides\n\nx\n\n---'],
    ['emphasis around words only', 'a<b> b </b><i>c</i><i>d</i><b></b> e<i>(f)</i>', 'a **b** *cd* e(f)'],
    [
      'code as it stands',
      '<code>a_<em>*b*</em></code> <code>`</code> <code><a href=/f>f</a>()</code>',
      '`a_*b*` `` ` `` [`f`](http://site.test/f)`()`',
    ],
    [
      'text that only looks like syntax',
      '<p>1. *a* [b] &lt;c> d_e &amp;lt;<br># f<br>===',
      '1\\. \\*a\\* \\[b\\] \\<c> d_e \\&lt;  \n\\# f  \n\\===',
    ],
    [
      'absolute links and images',
      '<base href=/b/>!<a href="x(1)#y">t</a> <img src=i.png alt="a]"> <a href="javascript:0">j</a>',
      '\\![t](http://site.test/b/x\\(1\\)#y) ![a\\]](http://site.test/b/i.png) j',
    ],
    ['a link around blocks', '<a href=/card><h3>Name</h3><p>More</p></a>', '### [Name](http://site.test/card)\n\nMore'],
    [
      'fences with their language',
      '<div class=highlight-sh><pre>\n  <b>a</b>  &lt;<br>```\n</pre></div>',
      '````sh\n  a  <\n```\n````',
    ],
    ['nested lists', '<ol start=9><li>a<ul><li>b</ul><li>c</ol>', '9. a\n   - b\n10. c'],
    ['blocks in a list', '<ul><li>a<pre>b\n\nc</pre><li>d</ul>', '- a\n\n  ```\n  b\n\n  c\n  ```\n\n- d'],
    ['quotations', '<blockquote><p>a<p>b</blockquote>', '> a\n>\n> b'],
    ['definitions', '<dl><dt>Ebb<dd>Falling water</dl>', '**Ebb**\n\nFalling water'],
    [
      'tables with spans',
      '<table><caption>C<tr><th>a<th>b<tr><td rowspan=2>|<td><p>1<p>2<tr><td>3</table>',
      'C\n\n| a | b |\n| --- | --- |\n| \\| | 1<br>2 |\n|  | 3 |',
    ],
    ['a layout table as its content', '<table><tr><td><h1>a</h1><td>b<tr><td>c</table>', '# a\n\nb\n\nc'],
    ['no control characters', '<p>a\x1b[0m\x01</p><pre>\x07b</pre>', 'a\\[0m\n\n```\nb\n```'],
  ])('%s', (_, html, markdown) => expect(read(html).markdown).toBe(markdown));
});

describe('keeps only the content', () => {
  test.each([
    ['of main', `<p>Offer</p><div role=main><nav>Up</nav><p>${PROSE}<p hidden>x</p><button>Copy</button></div>`],
    ['of a lone article', `<div>Offer</div><article>${PROSE}<footer>Share</footer></article>`],
    [
      'of a page with named parts',
      `<header>Site</header><ul class="top-nav"><li>Home</ul><p>${PROSE}<aside>Ad</aside><div id=footer>©</div>`,
    ],
    ['of a wrapper named after a sidebar', `<div class="page sidebar"><p>${PROSE}</div><main></main>`],
  ])('%s', (_, html) => expect(read(html).markdown).toBe(PROSE));

  test("and a header that holds the page's title", () => {
    expect(read('<header><h1>Ferries</h1><nav>Home</nav></header><p>Daily').markdown).toBe('# Ferries\n\nDaily');
  });
});

test('reads XHTML past a self-closed script', () => {
  expect(read('<script src="a.js"/><p>Here</p>', { 'content-type': 'application/xhtml+xml' }).markdown).toBe('Here');
});
