import { expect, it } from 'vitest';
import { sieveFor, textOfMarkdown } from '../../src/job/markdown-text.ts';
import { PageReader } from '../../src/page/reader.ts';

const reader = await PageReader.create({ text: true, markdown: true, robotsAgent: 'dragline' });

it.each([
  '<h2>Tides</h2><p>the <b>spring</b> <em>ti</em>de is <del>low</del> high</p>',
  '<p>see <a href="/tide_(sea)">the tables</a>, or <a href="http://example.com/x">http://example.com/x</a></p>',
  '<ul><li>ebb<ol><li>slack</li><li>turn</li></ol></li><li>flow</li></ul><blockquote>said so</blockquote><hr>end',
  '<pre><code>**a** [b](c) \\* &amp;amp;\n# d | e\n```</code></pre><p>after</p>',
  '<h2>1. Tides</h2><ol><li><h3>2. Ebb</h3></ol>',
  '<p>un<a href="/a(b)">link</a>ed in<code>code</code>s</p>',
  '<p>call <code>__init__(*args)</code> on max_depth</p>',
  '<table><tr><th>port</th><th>height</th></tr><tr><td>Brest</td><td>7|8</td></tr></table>',
  '<p>2 * 3 &lt; 7 &amp; a[0] | b &lt;div&gt; _x_ C:\\dir</p>',
  '<p>a<img src="/a.png" alt="picture">b<br>c H<sub>2</sub>O</p>',
])('reads the Markdown of %s as a reader sees the page', (html) => {
  const body = Buffer.from(`<main>${html}</main>`);
  const { text, markdown } = reader.read({
    url: 'http://example.com/',
    headers: { 'content-type': 'text/html' },
    body,
  });
  expect(textOfMarkdown(markdown), markdown).toBe(text);
  for (const word of text.split(' ')) {
    expect(markdown).toMatch(sieveFor([word], false));
    expect(markdown).toMatch(sieveFor(['absent', word.toUpperCase()], true));
  }
  expect(markdown).not.toMatch(sieveFor(['absent'], true));
});
