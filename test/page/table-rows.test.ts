import { describe, expect, test } from 'vitest';
import { readerWith } from './read.js';

const dataOf = async (settings, html) => (await readerWith(settings))(html).data;

describe('--table', () => {
  test.each([
    [
      'fills in spans, and joins header rows',
      `<thead><tr><th rowspan=2>Tea<th colspan=2>Price<tr><th>tin<th>bag</thead>
       <tr><td rowspan=0>Sencha<td colspan=2>4<tr><td>5<tbody><tr><td>Assam<td>6<td>7<tfoot><tr><td>Sum<td>15`,
      [
        { Tea: 'Sencha', 'Price tin': '4', 'Price bag': '4' },
        { Tea: 'Sencha', 'Price tin': '5', 'Price bag': null },
        { Tea: 'Assam', 'Price tin': '6', 'Price bag': '7' },
      ],
    ],
    [
      'finds a header with no thead, and leaves out its repeats',
      '<tr><td><th>kg<th>kg<tr><th>Mon<td>1<td>2<tr><td><th>kg<th>kg<tr><th>Tue<td>3<td>4',
      [
        { 'column 1': 'Mon', kg: '1', 'kg 2': '2' },
        { 'column 1': 'Tue', kg: '3', 'kg 2': '4' },
      ],
    ],
    [
      'numbers the columns of a table with no header',
      '<tr><th>Leaf<td><tr><th>Origin<td>Uji<br>Japan',
      [
        { 'column 1': 'Leaf', 'column 2': '' },
        { 'column 1': 'Origin', 'column 2': 'Uji Japan' },
      ],
    ],
  ])('%s', async (_, html, rows) => {
    expect(await dataOf({ table: '.stock' }, `<div class=stock><table>${html}</table></div>`)).toEqual(rows);
  });

  test('says that it cut a table whose spans ask for too much', async () => {
    const reading = (await readerWith({ table: 'table' }))('<table><tr><td colspan=99999999>a<td>b');
    expect([Object.keys(reading.data[0]).length, reading.truncated]).toEqual([1000, ['data']]);
  });

  test('cannot go with --select', async () => {
    await expect(readerWith({ table: 'table', select: { a: 'b' } })).rejects.toThrow('Leave one out');
  });
});

describe('--select', () => {
  test.each([
    ['dt:text-is("Size") + dd', ['L']],
    ["dt:text-is('Size (cm)') + dd", ['90']],
    ['dt:text-is(Size):first + dd', ['L']],
    ['script', ['{"a":  "b\u00a0c"}\n']],
    ['img@src', ['/real.png', '/plain.png', '/wide.png']],
  ])('%s gives %j', async (css, values) => {
    const html = `<dl><dt>Size (cm)<dd>90<dt> <b>Size</b> <dd>L</dl><script>{"a":  "b\u00a0c"}\n</script>
      <img src=/blank.gif data-src=/real.png><img src=/plain.png srcset="/big.png 2x"><img src="data:," srcset="/wide.png 9w">`;
    expect(await dataOf({ select: { value: css } }, html)).toEqual({ value: values });
  });
});
