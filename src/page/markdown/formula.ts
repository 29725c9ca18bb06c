// Formulas as TeX. Most tools keep the author's TeX somewhere in the page; plain MathML is translated.
import { isElement, textOfNode, type Element } from '../html/dom.js';

/** Sphinx, Pandoc, MkDocs and others leave TeX in such an element, between delimiters, for a script to typeset. */
const TEX_HOLDER = /(?:^|\s)(?:math|math-container|arithmatex)(?:\s|$)/;
const INLINE_TEX = /^(?:\\\(([^]+)\\\)|\$([^$]+)\$)$/;
const DISPLAYED_TEX = /^(?:\\\[([^]+)\\\]|\$\$([^]+)\$\$|(\\begin\{[^]+\\end\{[a-zA-Z]+\*?\}))$/;
const ACCENTS = new Map([
  ['^', 'hat'],
  ['¯', 'overline'],
  ['‾', 'overline'],
  ['→', 'vec'],
  ['~', 'tilde'],
  ['˙', 'dot'],
]);

export interface Formula {
  tex: string;
  /** It stands on a line of its own. */
  isDisplayed: boolean;
}

export const textIn = (element: Element): string =>
  element.children.map((child) => (isElement(child) ? textIn(child) : (textOfNode(child) ?? ''))).join('');

/** U+2061 to U+2064 are MathML's invisible operators. */
const escapeTex = (text: string): string =>
  text
    .replace(/[\u2061-\u2064]/g, '')
    .replace(/[\\{}%#&_$]/g, (sign) => (sign === '\\' ? '\\backslash ' : `\\${sign}`));

const group = (tex = ''): string => (tex.length === 1 ? tex : `{${tex}}`);

function translate(element: Element): string {
  const parts = element.children.filter(isElement).map(translate);
  const [first = '', second = '', third = ''] = parts;
  switch (element.name) {
    case 'annotation':
    case 'annotation-xml':
    case 'mphantom':
      return '';
    case 'mtext':
      return `\\text{${escapeTex(textIn(element))}}`;
    case 'mfrac':
      return `\\frac{${first}}{${second}}`;
    case 'msqrt':
      return `\\sqrt{${parts.join('')}}`;
    case 'mroot':
      return `\\sqrt[${second}]{${first}}`;
    case 'mover':
      return ACCENTS.has(second) ? `\\${ACCENTS.get(second)}{${first}}` : `${group(first)}^${group(second)}`;
    case 'msup':
      return `${/^\d+$/.test(first) ? first : group(first)}^${group(second)}`;
    case 'msub':
    case 'munder':
      return `${group(first)}_${group(second)}`;
    case 'msubsup':
    case 'munderover':
      return `${group(first)}_${group(second)}^${group(third)}`;
    case 'mfenced':
      return escapeTex(element.attribs.open ?? '(') + parts.join(',') + escapeTex(element.attribs.close ?? ')');
    case 'mtable':
      return `\\begin{matrix}${parts.join(' \\\\ ')}\\end{matrix}`;
    case 'mtr':
      return parts.join(' & ');
  }
  return parts.length > 0 ? parts.join('') : escapeTex(textIn(element).trim());
}

function annotatedTex(math: Element): string | undefined {
  const semantics = math.children.filter(isElement).find(({ name }) => name === 'semantics');
  const annotation = semantics?.children
    .filter(isElement)
    .find(({ name, attribs }) => name === 'annotation' && /tex$/i.test(attribs.encoding ?? ''));
  return annotation && textIn(annotation);
}

/** The only element that may stand beside the TeX is Sphinx's number for the equation. */
function delimitedTex({ children }: Element): Formula | undefined {
  const [label, another] = children.filter(isElement);
  if (another || (label && label.attribs.class !== 'eqno')) return undefined;
  const source = children
    .map((child) => textOfNode(child) ?? '')
    .join('')
    .trim();
  const displayed = DISPLAYED_TEX.exec(source);
  const tex = (displayed ?? INLINE_TEX.exec(source))?.slice(1).join('');
  if (tex === undefined) return undefined;
  const number = label && /^\(([\w.-]+)\)/.exec(textIn(label))?.[1];
  return { tex: number ? `${tex} \\tag{${number}}` : tex, isDisplayed: displayed !== null };
}

/** Returns undefined if the element is not a formula. */
export function formulaOf(element: Element): Formula | undefined {
  const { name, common } = element;
  if (name === 'math') {
    const tex = annotatedTex(element) ?? element.attribs.alttext ?? translate(element);
    return { tex, isDisplayed: common.display === 'block' };
  }
  // MathJax 2 keeps the source in a script.
  if (name === 'script' && common.type?.startsWith('math/tex'))
    return { tex: textIn(element), isDisplayed: common.type.includes('display') };
  return common.class !== undefined && TEX_HOLDER.test(common.class) ? delimitedTex(element) : undefined;
}
