// The words of a page's Markdown without its marks, so that a phrase is found across emphasis and never in a link's URL.
// This undoes what the crawl's converter writes. It is no parser of Markdown at large.
import { decodeHTMLStrict } from 'entities/decode';
import { tidyText } from '../page/visible-text.js';

const MARKS = new RegExp(
  [
    /^[ >]*(?:[-*] |\d+\. )*(`{3,}|~{3,}).*\n([^]*?)^[ >]*\1$/, // a fenced block
    /(?<!`)(?<ticks>`+)(?!`)(.+?)(?<!`)\k<ticks>(?!`)/, // a code span
    /\\([!-/:-@[-`{-~])/, // an escape
    /(&#?\w{1,32};)/,
    /(^[-|: ]{3,}$|^(?: *(?:#{1,6}|>|-|\d+\.)(?= |$))+|\||<br>)/, // what parts blocks and cells
    /<(https?:[^\s<>]*)>/, // a link that shows its URL
    /!\[(?:\\.|[^\\\]\n]){0,1000}\](?=\()/, // an image's description, which no reader sees
    /\]?(?<=\])\((?:<[^<>\n]*>|(?:\\.|[^\s\\()]|\([^\s()]*\))*)(?: "(?:\\.|[^\\"\n])*")?\)/, // a link's target
    /[[*]|~~|(?<![\p{L}\p{N}])_+|_+(?![\p{L}\p{N}])|<\/?(?:su[bp]|u|mark|ins|kbd)>/u,
  ]
    .map(({ source }) => source)
    .join('|'),
  'gmu',
);

export const textOfMarkdown = (markdown: string): string =>
  tidyText(
    markdown.replace(MARKS, (_, ...groups: (string | undefined)[]) => {
      const [, block, , span, escaped, reference, gap, url] = groups;
      if (reference) return decodeHTMLStrict(reference);
      return block ?? span ?? escaped ?? url ?? (gap ? ' ' : '');
    }),
  );
