// A PowerPoint presentation as HTML: each slide's title, text, tables, diagrams and notes (ECMA-376 part 1, §19 and §21).
import { type OfficeFile, type XmlElement, elementsIn, escapeHtml, localName, textIn } from './office-file.js';

/** What a layout repeats on every slide. */
const REPEATED = new Set(['sldNum', 'dt', 'ftr', 'hdr', 'sldImg']);
const TITLES = new Set(['title', 'ctrTitle']);

const childrenOf = (parent: XmlElement): XmlElement[] => parent.children.filter((node) => 'attribs' in node);

const relationshipId = (element: XmlElement | undefined): string =>
  Object.entries(element?.attribs ?? {}).find(([name]) => name.endsWith(':id'))?.[1] ?? '';

/** `hasBullets` says whether the body's paragraphs have bullets unless they say otherwise. */
function htmlOfPart(file: OfficeFile, part: string, hasBullets: boolean): string {
  const relationships = file.relationships(part);
  const titles: string[] = [];

  function lineOf(paragraph: XmlElement): string {
    const runs = childrenOf(paragraph).map((run) => {
      if (localName(run) === 'br') return '<br>';
      const text = escapeHtml(elementsIn(run, 't').map(textIn).join(''));
      const link = relationships.get(relationshipId(elementsIn(run, 'hlinkClick')[0]));
      return link?.type === 'hyperlink' ? `<a href="${escapeHtml(link.target)}">${text}</a>` : text;
    });
    return runs.join('');
  }

  const linesOf = (parent: XmlElement): string => elementsIn(parent, 'p').map(lineOf).join('<br>');

  function paragraphsOf(shape: XmlElement, isList: boolean): string {
    let [html, depth] = ['', 0];
    for (const paragraph of elementsIn(shape, 'p')) {
      const has = (name: string): boolean => elementsIn(paragraph, name).length > 0;
      const isItem = has('buChar') || has('buAutoNum') || (isList && !has('buNone'));
      const level = isItem ? Math.min(Number(elementsIn(paragraph, 'pPr')[0]?.attribs.lvl) || 0, depth) + 1 : 0;
      for (; depth > Math.max(level, 0); depth--) html += '</ul>';
      for (; depth < level; depth++) html += '<ul>';
      html += isItem ? `<li>${lineOf(paragraph)}` : `<p>${lineOf(paragraph)}</p>`;
    }
    return html + '</ul>'.repeat(depth);
  }

  function write(element: XmlElement): string {
    switch (localName(element)) {
      case 'sp': {
        const [placeholder] = elementsIn(element, 'ph');
        const type = placeholder && (placeholder.attribs.type ?? 'body');
        const tag = type === 'title' ? 'h2' : 'h1';
        if (TITLES.has(type!)) titles.push(`<${tag}>${linesOf(element)}</${tag}>`);
        return TITLES.has(type!) || REPEATED.has(type!) ? '' : paragraphsOf(element, hasBullets && type === 'body');
      }
      case 'tbl': {
        const rowOf = (row: XmlElement, n: number): string =>
          elementsIn(row, 'tc').reduce((html, cell) => html + (n === 0 ? '<th>' : '<td>') + linesOf(cell), '<tr>');
        return `<table>${elementsIn(element, 'tr').map(rowOf).join('')}</table>`;
      }
      case 'p':
        return `<p>${lineOf(element)}</p>`;
      // A chart's names of series and categories.
      case 'strCache':
        return `<p>${escapeHtml(elementsIn(element, 'v').map(textIn).join(', '))}</p>`;
      // It repeats its neighbour for older programs.
      case 'Fallback':
        return '';
    }
    return childrenOf(element).map(write).join('');
  }

  const root = file.root(part);
  if (!root) throw new Error('it is damaged, and lacks some of its slides');
  const body = write(root);
  return titles.join('') + body;
}

export function htmlOf(file: OfficeFile, mainPart: string): string {
  const relationships = file.relationships(mainPart);
  const slides = elementsIn(file.root(mainPart), 'sldId').flatMap(
    (id) => relationships.get(relationshipId(id))?.target ?? [],
  );
  const written = slides.map((slide) => {
    const others = (...types: string[]): string =>
      file
        .targets(slide, ...types)
        .map((part) => htmlOfPart(file, part, false))
        .join('');
    return `${htmlOfPart(file, slide, true)}${others('diagramData', 'chart')}<blockquote>${others('notesSlide')}</blockquote>`;
  });
  return written.join('');
}
