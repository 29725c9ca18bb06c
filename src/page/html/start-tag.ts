// A start tag as a tree holds it. A page has thousands of attributes, and few are ever looked at. So only the common ones are
// read at once, into an object that always has the same shape; V8 reads such an object several times as fast.
import type { Token } from 'parse5';
import { AttributeNames } from './attribute-names.js';
import type { Tokenizer } from './tokenizer.js';

/** The attributes that the Markdown writer looks for on all sorts of elements. */
export class CommonAttributes {
  class: string | undefined;
  id: string | undefined;
  role: string | undefined;
  style: string | undefined;
  hidden: string | undefined;
  href: string | undefined;
  src: string | undefined;
  alt: string | undefined;
  name: string | undefined;
  type: string | undefined;
  checked: string | undefined;
  start: string | undefined;
  colspan: string | undefined;
  rowspan: string | undefined;
  display: string | undefined;
  itemtype: string | undefined;
  'x-show': string | undefined;
  'aria-hidden': string | undefined;
  'aria-expanded': string | undefined;
  'aria-controls': string | undefined;
}

export const NO_ATTRIBUTES: Readonly<CommonAttributes> = new CommonAttributes();
const COMMON_NAMES = new AttributeNames(Object.keys(NO_ATTRIBUTES) as (keyof CommonAttributes)[]);

/** parse5 hands a tag's attributes on to the tree, and this goes with them as a nameless first one. */
export class StartTag implements Token.Attribute {
  readonly name = '';
  readonly common = new CommonAttributes();
  readonly attributeCount: number;
  private readonly offset: number;

  /** For the tag that `tokens` has just read. Its page must stay as it is for as long as the tree is used. */
  constructor(private readonly tokens: Tokenizer) {
    this.attributeCount = tokens.attributeCount;
    this.offset = tokens.textEnd;
    tokens.pickAttributes(COMMON_NAMES, this.common);
  }

  /** parse5 compares this to find open formatting elements that are alike (HTML §13.2.4.3), once there are several. */
  get value(): string {
    const pairs = this.allAttributes().map(({ name, value }) => `${name}\0${value}`);
    return pairs.sort().join('\0');
  }

  allAttributes(): Token.Attribute[] {
    return this.tokens.attributesAt(this.offset);
  }
}
