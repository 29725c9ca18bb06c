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
    ['powers and ruby', '10<sup>3</sup> <ruby>潮<rp>(<rt>しお<rp>)</ruby>', '10<sup>3</sup> 潮'],
    ['MathML as TeX', '<math><mfrac><mn>1</mn><msup><mi>r</mi><mn>2</mn></msup></mfrac></math>', '$\\frac{1}{r^2}$'],
    [
      'code without line numbers',
      '<table><tr><td class=gutter><pre>1\n2</pre><td><pre>a\n3</pre></table>',
      '```\na\n3\n```',
    ],
    ['tasks', '<ul><li><input type=checkbox checked> a<li><input type=checkbox> b</ul>', '- [x] a\n- [ ] b'],
    [
      'lazy images and players',
      '<img src=/x.gif data-srcset="/s.jpg 1x, /l.jpg 2x"><video><source src=/v.mp4></video>',
      '![](http://site.test/l.jpg) [Video](http://site.test/v.mp4)',
    ],
    [
      'closed accordions',
      '<button aria-expanded=false aria-controls=a>Dogs?</button><p id=a hidden>Yes',
      '**Dogs?**\n\nYes',
    ],
    [
      'streamed parts in their place',
      '<p>a</p><!--$?--><template id=B:0></template>Loading<!--/$--><p>c</p><div hidden id=S:0><p>b</div>',
      'a\n\nb\n\nc',
    ],
    ['a number in code as code', '<pre>x = <span class="hl num">4</span></pre>', '```\nx = 4\n```'],
    ['code without the numbers beside it', '<pre class=line-numbers>1\n2</pre><pre>a\nb</pre>', '```\na\nb\n```'],
    [
      'a formula that is hidden behind its picture',
      '<span style="display: none"><math alttext=a^2></math></span>',
      '$a^2$',
    ],
    [
      'short answers in panels that nothing names',
      '<h3><button>Cats</button></h3><p style="display:none">No</p><button aria-expanded=false>Dogs?</button><p hidden>Yes',
      '### Cats\n\nNo\n\n**Dogs?**\n\nYes',
    ],
    [
      'lines without their unnamed numbers',
      '<pre><div><span>1</span><div>a</div></div><div><span>2</span><div>b</div></div></pre>',
      '```\na\nb\n```',
    ],
    [
      'an image without an address only where it stands for words',
      '<p>Go <img alt=left></p><div><img alt=Icon></div>',
      'Go left',
    ],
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
    ['of a page with a sign-up box', `<p>${PROSE}</p><div><h3>Join us</h3><form><input type=email></form></div>`],
    ['of a wrapper named after a sidebar', `<div class="page sidebar"><p>${PROSE}</div><main></main>`],
    [
      'of a page whose main is in a modal',
      `<p>${PROSE}</p><div class=modal><main></main></div><div id=cookie-bar>Accept</div>`,
    ],
  ])('%s', (_, html) => expect(read(html).markdown).toBe(PROSE));

  test("and a header that holds the page's title", () => {
    expect(read('<header><h1>Ferries</h1><nav>Home</nav></header><p>Daily').markdown).toBe('# Ferries\n\nDaily');
  });
});

describe('in an article', () => {
  const article = (html: string) => read(`<meta property=og:type content=article>${html}`).markdown;
  const paragraphs = (name: string, count: number) => Array.from({ length: count }, (_, n) => `${name} ${n}. ${PROSE}`);
  const box = (name: string, count: number, style = name) =>
    `<div class=${style}><p>${paragraphs(name, count).join('<p>')}</div>`;

  test('keeps the lead that stands with the title, but not the byline', () => {
    const lead = 'Fares are to rise in the spring, for the first time since the new quay was opened to ferries.';
    const html = `<div><h1>Fares</h1><p class=author>By ${lead}<p>${lead}</div>${box('text', 6)}`;
    expect(article(html)).toBe(['# Fares', lead, ...paragraphs('text', 6)].join('\n\n'));
  });

  test('keeps a text that is split in parts, and leaves out the boxes and comments after it', () => {
    const html = box('one', 4, 'text') + box('quote', 1) + box('two', 2, 'text') + box('other', 2) + box('comments', 9);
    expect(article(html)).toBe(
      [...paragraphs('one', 4), ...paragraphs('quote', 1), ...paragraphs('two', 2)].join('\n\n'),
    );
  });

  test("makes a picture's caption its description, and keeps any other caption as text", () => {
    const html = `<figure><img src=/q alt=Quay><figcaption>At dawn</figure><figure><pre>a</pre><figcaption>Code</figure>`;
    expect(article(html)).toBe('![Quay At dawn](http://site.test/q)\n\n```\na\n```\n\nCode');
  });
});

test("keeps a forum's short posts, whatever they are named", () => {
  const posts = [PROSE, 'Thanks!', 'Thanks!'];
  const html = posts.map(
    (text) => `<div class=comment><p class=rank>Member<div class=post-details>${text}</div></div>`,
  );
  expect(read(`<body class=forum>${html.join('')}`).markdown).toBe(posts.join('\n\n'));
});

test("takes a heading that links to its own page for the title, but not one that links to the site's top", () => {
  const html = `<title>Fares - Ferries</title><header><h1><a href=/>Ferries</a></h1></header>
    <header><h1><a href=/t/1>Fares</a></h1></header>Daily`;
  expect(read(html).markdown).toBe('# [Fares](http://site.test/t/1)\n\nDaily');
});

test("keeps a manual's sidebar that holds an example", () => {
  const html = `<div role=main><aside class=sidebar><pre>run()</pre></aside><p>${PROSE}</div>`;
  expect(read(html).markdown).toContain('run()');
});

test('reads XHTML past a self-closed script', () => {
  expect(read('<script src="a.js"/><p>Here</p>', { 'content-type': 'application/xhtml+xml' }).markdown).toBe('Here');
});

describe('after the text of an article', () => {
  const article = (paragraphs, rest) =>
    read(`<meta property=og:type content=article><main><article><h1>Chowder</h1>
      <div class=story>${`<p>${PROSE}`.repeat(paragraphs)}</div>${rest}</article>
      <div><h2>Our shop</h2><p>Open daily</div></main>`).markdown;

  test.each([
    ['a section', '<section><h2>You need</h2><ul><li>Two haddock</ul></section>'],
    ['a box under a heading', '<h2>You need</h2><div><ul><li>Two haddock</ul></div>'],
    ['questions', '<div><details><summary>Which fish?</summary><p>Two haddock</details></div>'],
    ['notes', '<div role=doc-endnotes><ol><li><a href=/fish>Two haddock</a></ol></div>'],
  ])('keeps %s, but not what is outside the article', (_, rest) => {
    for (const paragraphs of [2, 20]) {
      expect(article(paragraphs, rest)).toContain('Two haddock');
      expect(article(paragraphs, rest)).not.toContain('Open daily');
    }
  });
});

test('keeps a list that is repeated under another heading, but not a copy under the same one', () => {
  const list = `<ul><li>${PROSE}</ul>`;
  const count = (html) => read(`<main>${html}</main>`).markdown.split(PROSE).length - 1;
  expect(count(`<h2>3.1</h2><h3>Fixed</h3>${list}<h2>2.9</h2><h3>Fixed</h3>${list}`)).toBe(2);
  expect(
    count(`<section><div><h2>3.1</h2></div>${list}</section><section><div><h2>2.9</h2></div>${list}</section>`),
  ).toBe(2);
  expect(count(`<h2>3.1</h2>${list}${list}`)).toBe(1);
});

test.each([
  ['<div class=math>\n<span class=eqno>(2.1)<a href=#e>¶</a></span>\\[h_1 = 0\\]</div>', '$$h_1 = 0 \\tag{2.1}$$'],
  [
    '<div class="amsmath math">\n\\begin{align*}h &amp;= 1\\end{align*}</div>',
    '$$\\begin{align*}h &= 1\\end{align*}$$',
  ],
  ['<span class=math-container>$h_{1}$</span>', '$h_{1}$'],
  ['<span class=math-container>$$\\sum h$$</span>', '$$\\sum h$$'],
])('writes the TeX in %j', (html, markdown) => expect(read(html).markdown).toBe(markdown));

test.each([
  ['<div class=faq-row><button>Dogs</button><div class=hidden>On a lead</div></div>', '**Dogs**\n\nOn a lead'],
  ['<button>Dogs?</button> <div x-show=open style="display: none;">Yes</div>', '**Dogs?**\n\nYes'],
  ['<button>Dogs</button><div hidden>They go free.</div>', '**Dogs**\n\nThey go free.'],
  ['<p>Fares</p><button>Sort</button><ul hidden><li>By price</ul>', 'Fares'],
])('tells an accordion without ARIA from a menu in %s', (html, markdown) => expect(read(html).markdown).toBe(markdown));

test('keeps the picture in a zoom button, but not an icon', () => {
  const html = '<button class=lightbox><img src=/map.png alt=Map>Enlarge</button><button><img src=/x.png></button>';
  expect(read(html).markdown).toBe('![Map](http://site.test/map.png)');
});

test('keeps a table of cookies and a section about sharing, but not the boxes of those names', () => {
  const { markdown } = read(`<main><h1>Privacy</h1>${`<p>${PROSE}</p>`.repeat(3)}
    <table class=cookie-list><tr><th>Name<th>Use<tr><td class=cookie-name>berth<td>Booking</table>
    <section class=doc-sharing><h2>Sharing a cabin</h2><p>${PROSE}</section>
    <section class=sharing><h2>Tell a friend</h2><a href=/mail>Mail</a></section>
    <div class=cookie-bar>Accept all</div></main>`);
  expect(markdown).toMatch(/\| berth \| Booking \|\n\n## Sharing a cabin/);
  expect(markdown).not.toMatch(/Tell a friend|Accept all/);
});

test('writes declarative shadow DOM, and no other template', () => {
  const html = `<tide-card><template shadowrootmode=open><style>p {}</style><h2>Tides</h2><button>Go</button><img alt=x>
    <slot></slot></template><p>High at noon</tide-card><template><p>Unused</template>`;
  expect(read(html).markdown).toBe('## Tides\n\nHigh at noon');
});

test("prefers a picture's lazy source to its placeholder", () => {
  const html = '<picture><source data-srcset="/s.webp 1x, /l.webp 2x"><img src=/blank.gif alt=Pier></picture>';
  expect(read(html).markdown).toBe('![Pier](http://site.test/l.webp)');
});
