// Random markup for the property tests.
import fc from 'fast-check';

export const soup = (pieces, maxLength = 30) =>
  fc.array(fc.constantFrom(...pieces), { maxLength, size: 'max' }).map((chosen) => {
    let count = 0;
    return chosen.join('').replaceAll('§', () => `n${count++}`);
  });
export const pieces = (list) => list.split(/\|\n? */).map((piece) => piece.replaceAll('·', ' '));
export const tags = (names) => names.split(' ').flatMap((name) => [`<${name}>`, `</${name}>`]);

export const SYNTAX =
  pieces(`<|>|</|/>|/|<!|<!--|-->|--!>|-|<?|<![CDATA[|]]>|<!doctype html>|=|"|'|·|\n|\t|\r|<a·|<A\n|<p·|<b|href|HREF=|
  href="§"|·href='§'|·href=§|x="|·x=y|·x="<a href=§>"|<a href=§>|<a href="§">|</a>|<area href=§>|<script|</script|</style·|word|é|😀|
  &|&amp;|&amp|&lt|&not|&notin;|&copy=|&#|&#x41|&#65;|&#128;|&#0;|&#xD800;|&nbsp;|&shy;|;|e\u0301|\u2003|#`);
export const HTML = tags(
  'p div b span li h1 br script SCRIPT style textarea xmp iframe noembed noframes noscript template',
);
export const FOREIGN = [
  ...tags('svg math title desc foreignObject mi table td'),
  '<svg/>',
  '<title/>',
  '<style/>',
  '<plaintext>',
];
