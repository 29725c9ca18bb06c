import { describe, expect, test } from 'vitest';
import { decodeBody } from '../../src/base/charset.js';
import { loadDom } from '../../src/page/html/dom.js';
import { isReadable, mediaTypeOf } from '../../src/page/media-type.js';
import { latin1, pathsOf, readerWith } from './read.js';

const read = await readerWith({ text: true });

describe('text', () => {
  test.each([
    ['<title>Tide</title>ta<i>bl</i>es<p>low<br>high</p>water', 'Tide tables low high water'],
    ['one</div>word', 'oneword'],
    [' a&nbsp;\n b\u3000c ', 'a b c'],
    ['har&shy;bour\u200bs', 'harbours'],
    ['n<b>\u0303</b> &lt;&ampx &#150; &bogus; &#x1F30A;', 'ñ <&x – &bogus; 🌊'],
    ['<script>a</script><style>b</style><!--c--><template>d</template><iframe>e</iframe><img alt=f>', ''],
    ['<textarea><b>&amp;</textarea><xmp><b>&amp;</xmp>', '<b>& <b>&amp;'],
    ['<svg><style>a</style><text>b</text><text><![CDATA[<c>]]></text></svg>', 'b <c>'],
  ])('of %j is %j', (html, text) => expect(read(html).text).toBe(text));

  test('of a plain text page keeps its angle brackets', () => {
    expect(read('<a href=x>\n &amp;', { 'content-type': 'text/plain' })).toMatchObject({
      kind: 'text',
      text: '<a href=x> &amp;',
      links: [],
    });
  });

  test('keeps an endless run of combining marks in parts that are quick to order', () => {
    expect(read(`x${'\u0301'.repeat(61)}`).text.split('\u034f')).toHaveLength(3);
  });

  test('of a page larger than the shared buffer is whole', () => {
    expect(read(`${'é '.repeat(600_000)}end`).text).toHaveLength(1_200_003);
  });
});

test('takes the first HTML title, collapsed and bounded', () => {
  expect(read('<svg><title>icon</title></svg><title> A\n&amp; <b> </title><title>B</title>').title).toBe('A & <b>');
  expect(read(`<title>${'x'.repeat(5000)}`).title).toHaveLength(1000);
  expect(read('<title> </title>')).not.toHaveProperty('title');
});

test('tells a page made by scripts from one that only has some', async () => {
  const shell = '<title>App</title><noscript>Turn scripts on.</noscript><div id=root></div><script src=a.js></script>';
  const pages = [
    shell,
    shell + 'Words. '.repeat(50),
    `${shell}<a href=1><a href=2><a href=3>`,
    '<script type=application/ld+json></script>',
  ];
  for (const reader of [read, await readerWith()]) {
    expect(pages.map((page) => 'shell' in reader(page))).toEqual([true, false, true, false]);
  }
});

describe('charset', () => {
  const padding = `<!--${' '.repeat(2000)}-->`;
  test.each([
    ['the byte order mark', '\xef\xbb\xbf\xc3\xa5', 'text/html;charset=koi8-r', 'utf-8', 'å'],
    ['a UTF-16 byte order mark', '\xfe\xff\x04\x16', 'text/html', 'utf-16be', 'Ж'],
    [
      'the header',
      '<meta charset=utf-8>\xa4',
      'text/html; Charset="latin9x", text/html;charset=l9',
      'iso-8859-15',
      '€',
    ],
    ['a meta tag', '<meta charset=" EUC-KR ">\xb0\xa1', 'text/html;charset=nonsense', 'euc-kr', '가'],
    [
      'http-equiv',
      `<meta content="text/html;charset='big5'" http-equiv=content-type>\xa4\x40`,
      'text/html',
      'big5',
      '一',
    ],
    ['a meta tag late in the head', `<head>${padding}<meta charset=cp1251>\xc6`, 'text/html', 'windows-1251', 'Ж'],
    [
      'the bytes, not a meta tag late in the body',
      `<p>${padding}<meta charset=cp1251>\xc6`,
      'text/html',
      'windows-1252',
      'Æ',
    ],
    [
      'a real meta tag, not one in a script',
      '<script>"<meta charset=gbk>"</script><meta charset=cp1251>\xc6',
      'text/html',
      'windows-1251',
      'Ж',
    ],
    [
      'an XML declaration',
      '<?xml version="1.0" encoding="ISO-8859-2"?>\xb1',
      'application/xhtml+xml',
      'iso-8859-2',
      'ą',
    ],
    ['escapes among ASCII bytes', '\x1b$B$"\x1b(B', 'text/html;charset=iso-2022-jp', 'iso-2022-jp', 'あ'],
    ['bytes that are valid UTF-8', '\xc3\xa5', 'text/plain', 'utf-8', 'å'],
    ['the label, even where bytes are invalid', 'a\xff<b>\xc3', 'text/html;charset=utf-8', 'utf-8', 'a\ufffd\ufffd'],
  ])('goes by %s', (_, bytes, type, charset, text) => {
    expect(read(latin1(bytes), { 'content-type': type })).toMatchObject({ charset, text });
  });

  test('decodes a body without its byte order mark', () => {
    expect([
      decodeBody(Buffer.from('\ufeffå'), 'utf-8'),
      decodeBody(Buffer.from('\ufeffå', 'utf16le'), 'utf-16le'),
    ]).toEqual(['å', 'å']);
  });
});

describe('media type', () => {
  test.each([
    [' Text/HTML ;q="a,b/c"', 'text/html', true],
    ['text/plain, image/png, */*, junk', 'image/png', false],
    ['text/javascript', 'text/javascript', false],
    ['html', undefined, true],
    [undefined, undefined, true],
  ])('of %j is %j', (header, type, readable) =>
    expect([mediaTypeOf(header), isReadable(header)]).toEqual([type, readable]),
  );

  test.each([
    ['\n <BODY>', 'html'],
    ['Dear <b>', 'text'],
    ['%PDF-1.7', 'other'],
    ['PK\x03\x04', 'other'],
  ])('of an unlabelled %j is %s', (body, kind) => expect(read(body, { 'content-type': undefined }).kind).toBe(kind));
});

test('reads XML for links only when it is XHTML', () => {
  const roots = ['html xmlns', 'feed xmlns:h'].map((root) => `<${root}="http://www.w3.org/1999/xhtml"><a href="/x"/>`);
  expect(roots.map((xml) => pathsOf(read(xml, { 'content-type': 'application/xml' })))).toEqual([['/x'], []]);
});

describe('--select', () => {
  test('gives text, attributes and the source of a script, under any name', async () => {
    const select = Object.fromEntries([
      ['__proto__', 'li'],
      ['mail', 'a[href$="@site.test"] @HREF'],
      ['json', 'script'],
      ['cells', 'table > tbody td'],
      ['none', 'li@title'],
    ]);
    const { data } = (await readerWith({ select }))(
      '<li>A<br>b<script>{"c":1}</script><li> <a href="mailto:d@site.test">d&amp;</a></li><table><td>e</table>',
    );
    expect(JSON.stringify(data)).toBe(
      '{"__proto__":["A b","d&"],"mail":["mailto:d@site.test"],"json":["{\\"c\\":1}"],"cells":["e"],"none":[]}',
    );
  });

  test.each(['li[', 'li:unheard-of', '', '@href', 'a@', 'ul >', '//div[@id="x"]'])(
    'refuses %j by name',
    async (css) => {
      await expect(readerWith({ select: { price: css } })).rejects.toMatchObject({
        kind: 'usage',
        message: expect.stringContaining('--select price'),
      });
    },
  );
});

describe('awkward markup', () => {
  test('is read to its last link and word', async () => {
    const readAll = await readerWith({ text: true, markdown: true, assets: true, linkDetails: true, anchors: true });
    const attributes = Array.from({ length: 20_000 }, (_, n) => `a${n}`).join(' ');
    const starts = ['<div><b>', '<ul><li>', '<table><td>', '<blockquote>', '</i>'].map((tags) => tags.repeat(5000));
    for (const start of [...starts, `<p ${attributes}>`]) {
      const reading = readAll(`${start}<a href=/last>end</a>`);
      expect([pathsOf(reading), reading.text]).toEqual([['/last'], 'end']);
      expect(reading.markdown).toContain('[end](http://site.test/last)');
    }
  });

  test('gives a tree that can be walked', () => {
    const $ = loadDom(`${'<span>'.repeat(50_000)}<h1>é</h1>`);
    expect([$('h1').html(), $.root().text(), $('span').length]).toEqual(['é', 'é', 50_000]);
  });
});
