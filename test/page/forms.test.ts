import { expect, test } from 'vitest';
import { formFieldsIn, formRequest, formWithFields, parsePage } from '../../src/page/forms/submit.js';
import { latin1 } from './read.js';

const sourceOf = (body, type = 'text/html;charset=utf-8') => ({
  url: 'http://site.test/dir/page?old=1',
  headers: { 'content-type': type },
  body: Buffer.from(body),
});
const send = (html, values = {}, type) => formRequest(parsePage(sourceOf(html, type)), 'form', values);
const posted = (controls, values) => send(`<form method=post>${controls}</form>`, values).body;

test.each([
  ['<input name=a value="x\ny"><input type=email name=b value=" e "><input type=number name=c value=z>', 'a=xy&b=e&c='],
  [
    '<input type=range name=a max=9><input type=color name=b><input type=hidden name=_charset_>',
    'a=5&b=%23000000&_charset_=UTF-8',
  ],
  [
    '<input type=radio name=a value=1 checked><input type=radio name=a value=2 checked><input type=checkbox name=b>',
    'a=2',
  ],
  ['<select name=a><option disabled>1<optgroup disabled><option>2</optgroup><option> 3  4 </select>', 'a=3+4'],
  ['<select name=a size=3><option>1</select><select name=b><option selected disabled>1<option>2</select>', ''],
  ['<fieldset disabled><legend><input name=a></legend><input name=b></fieldset>', 'a='],
  ['<template><input name=a></template><datalist><input name=b></datalist><input name=c form=other>', ''],
  ['<textarea name=a dirname=d>\n1\n2</textarea><input type=file name=f>', 'a=1%0D%0A2&d=ltr&f='],
  ['<input type=date name=a value=dd/mm/yyyy><input type=time name=b value=09:30>', 'a=&b=09%3A30'],
  ['<input type=image name=go><input type=submit name=later>', 'go.x=0&go.y=0'],
  ['<button type=button name=a></button><button name=b value=1></button><button name=c></button>', 'b=1'],
])('a form with %s sends %j', (controls, body) => expect(posted(controls)).toBe(body));

test('sends the controls of a form that a table has split', () => {
  expect(
    send('<table><form method=post><tr><td><input name=a value=1></td></tr></form></table><input name=b>').body,
  ).toBe('a=1');
});

test('fills in texts, lists, boxes and the button to press', () => {
  const controls = `<input name=q value=old><select name=in multiple><option selected>a</select><input name=gone value=1>
    <input type=hidden name=keep value=0><input type=checkbox name=keep value=1><input type=checkbox name=news checked>
    <button name=save value=1></button><button name=do value=list></button><button name=do value=map></button>`;
  expect(posted(controls, { q: 5, in: ['b', 'c'], gone: null, keep: true, news: false, do: 'map' })).toBe(
    'q=5&in=b&in=c&keep=0&keep=1&do=map',
  );
});

test("goes where the form, its button and the page's base say", () => {
  expect(send('<base href=/other/><form><input name=q value=é></form>')).toEqual({
    url: 'http://site.test/dir/page?q=%C3%A9',
    headers: { referer: 'http://site.test/dir/page?old=1' },
  });
  expect(
    send(
      '<base href=/other/><form action=no><button formaction="to?k=1#x" formmethod=POST formenctype=text/plain name=a value="b c">',
    ),
  ).toEqual({
    url: 'http://site.test/other/to?k=1',
    method: 'POST',
    body: 'a=b c\r\n',
    headers: { 'content-type': 'text/plain', referer: 'http://site.test/dir/page?old=1', origin: 'http://site.test' },
  });
});

test("encodes values in the page's charset, or in the one that the form accepts", () => {
  const form = (attribute) => latin1(`<form method=post ${attribute}><input name=a value=\xe9><input name=b>`);
  const bodies = ['', 'accept-charset="none utf-8"'].map(
    (more) => send(form(more), { b: '茶' }, 'text/html;charset=latin1').body,
  );
  expect(bodies).toEqual(['a=%E9&b=%26%2333590%3B', 'a=%C3%A9&b=%E8%8C%B6']);
});

test('writes a multipart body that can be parsed, and is the same each time', async () => {
  const html = `<form method=post enctype=multipart/form-data><textarea name='a"b'></textarea><input type=file name=f>`;
  const request = send(html, { 'a"b': 'é\n--' });
  expect(send(html, { 'a"b': 'é\n--' })).toEqual(request);
  expect((await new Response(request.body, { headers: request.headers }).formData()).get('a"b')).toBe('é\r\n--');
  expect(request.body).toContain('name="f"; filename=""');
});

test.each([
  ['<p>', {}, /matches no form/],
  ['<form><input name=user>', { usr: 'secret' }, /no field named "usr". Its fields are: user\.$/],
  ['<form action="javascript:go()">', {}, /Only a script/],
])('refuses %s', (html, values, message) => {
  expect(() => send(html, values)).toThrow(
    expect.objectContaining({ kind: 'usage', message: expect.stringMatching(message) }),
  );
});

test('finds the smallest form that has all the given fields', () => {
  const source = sourceOf(`<form action=/find><input name=user></form>
    <form action=/join><input name=user><input name=word><input name=mail></form><form action=/enter><input name=user><input name=word></form>`);
  expect(formWithFields(source, { user: 'a', word: 'b' })).toEqual({ url: 'http://site.test/enter?user=a&word=b' });
  expect(formWithFields(source, { pin: '1' })).toBeUndefined();
  expect(formFieldsIn(source).map(String)).toEqual(['user', 'user,word,mail', 'user,word']);
});
