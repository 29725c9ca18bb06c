import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { expect, it } from 'vitest';
import { chunksOf } from '../../src/job/chunks/chunks.ts';
import { parseDocument } from '../../src/page/html/dom.ts';
import { MarkdownWriter } from '../../src/page/markdown/markdown.ts';
import { SEED } from '../support/scratch.ts';

const parser = new MarkdownIt();
const url = 'https://harbour.example/guide';
const pageOf = (html) => ({
  url,
  title: 'Guide',
  ...new MarkdownWriter({ content: ['body'] }).write(parseDocument(Buffer.from(html), false), url, 'utf-8'),
});
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n)).join('');

it('links each chunk to the nearest heading that has an anchor', () => {
  const html = `<h1>Guide</h1><p>a<h2 id=own>Own <code>id</code></h2><p>b<h3>None</h3><p>c
    <div id=section><div><h2>Section</h2></div><p>d<blockquote><h2 id=quoted>Quoted</h2></blockquote></div>
    <div id=wrapper><h2><span id=inside>Inside</span></h2><p>e<p><a name="just before"></a></p><h2>Before</h2><p>f</div>
    <p id=paragraph>g<h2>Last</h2><pre># code</pre>`;
  expect(chunksOf(pageOf(html)).map((chunk) => `${chunk.headings.join(' > ')} ${new URL(chunk.url).hash}`)).toEqual([
    'Guide ',
    'Guide > Own id #own',
    'Guide > Own id > None #own',
    'Guide > Section #section',
    'Guide > Inside #inside',
    'Guide > Before #just%20before',
    'Guide > Last ',
  ]);
});

it('gives a heading a chunk of its own only if no later chunk stands under it', () => {
  const chunks = chunksOf(pageOf('<h1>Guide</h1><h2>Soon</h2><h2>Fees</h2><p>Ten.'));
  expect(chunks.map(({ markdown }) => markdown)).toEqual(['## Soon', '## Fees\n\nTen.']);
});

it('repeats the head of a table, and the fence of code, in each piece', () => {
  const table = `<table><tr><th>Boat<th>Fee${times(30, (n) => `<tr><td>boat ${n}<td>${n}`)}</table>`;
  const code = `<pre class=language-sh>${times(30, (n) => `moor ${n} \`\`\`\n`)}</pre>`;
  const [rows, lines] = [table, code].map((html) => chunksOf(pageOf(html), 150).map(({ markdown }) => markdown));
  expect(Math.min(rows.length, lines.length)).toBeGreaterThan(2);
  for (const piece of rows) expect(piece).toMatch(/^\| Boat \| Fee \|\n\| --- \| --- \|(\n\| boat \d+ \| \d+ \|)+$/);
  for (const piece of lines) expect(piece).toMatch(/^````sh\n(moor \d+ ```\n)+````$/);
});

it('takes no comment in a file of plain text for a heading', () => {
  const [chunk] = chunksOf({ url, contentType: 'text/plain', markdown: '# set up\r\n\r\nmake\r\n' });
  expect(chunk).toMatchObject({ headings: [], markdown: '# set up\n\nmake' });
});

it('keeps the ids of the sections that an edit left alone, and gives twins ids of their own', () => {
  const idsWith = (fee) =>
    chunksOf(pageOf(`<h2>Fees</h2><p>${fee}${'<h2>Note</h2><p>Ask.'.repeat(2)}`)).map(({ id }) => id);
  const [before, after] = [idsWith(10), idsWith(12)];
  expect(new Set([...before, ...after]).size).toBe(4);
  expect(after.slice(1)).toEqual(before.slice(1));
});

it('puts every word in one chunk, within the size, and leaves code as code', () => {
  const several = (part, most) => fc.array(part, { minLength: 1, maxLength: most }).map((parts) => parts.join(''));
  const line = fc.integer({ min: 1, max: 4 }).map((count) => '@ '.repeat(count));
  const { block } = fc.letrec((tie) => ({
    block: fc.oneof(
      { maxDepth: 3 },
      line.map((text) => `<p>${text}</p>`),
      several(
        line.map((text) => `# ${text.replaceAll('@', '%')}\n`),
        25,
      ).map((code) => `<pre>${code}</pre>`),
      several(
        line.map((text) => `<tr><td>${text}<td>.`),
        25,
      ).map((rows) => `<table><tr><th>A<th>B${rows}</table>`),
      fc.integer({ min: 1, max: 4 }).map((level) => `<h${level}>Part</h${level}>`),
      several(
        several(tie('block'), 2).map((item) => `<li>${item}`),
        4,
      ).map((items) => `<ol>${items}</ol>`),
      several(tie('block'), 3).map((inner) => `<blockquote>${inner}</blockquote>`),
    ),
  }));
  const property = fc.property(several(block, 8), fc.integer({ min: 200, max: 500 }), (html, size) => {
    let next = 0;
    const page = pageOf(html.replace(/[@%]/g, (sign) => `${sign === '@' ? 'w' : 'c'}${next++}`));
    const pieces = chunksOf(page, size).map(({ markdown }) => markdown);
    expect(pieces.join(' ').match(/[wc]\d+/g)).toEqual(page.markdown.match(/[wc]\d+/g));
    for (const piece of pieces) {
      expect(piece.length).toBeLessThanOrEqual(size);
      expect(parser.render(piece).replace(/<pre>[^]*?<\/pre>/g, '')).not.toMatch(/c\d|```|\|/);
    }
  });
  fc.assert(property, { seed: SEED, numRuns: 150 });
});
