// Where the scanner stands inside `svg` and `math` (HTML §13.2.6.5). It matters because there `title`, `style` and
// `script` hold markup, `/>` closes an element and CDATA is text. Each element is pushed and popped once.
import type { Tokenizer } from './tokenizer.js';

type Namespace = 'html' | 'svg' | 'math';

interface OpenElement {
  name: string;
  namespace: Namespace;
  /** Start tags inside it are HTML's: it is an HTML element or an integration point. */
  holdsHtml: boolean;
  /** It is, or is inside, a script or a style sheet. */
  hidden: boolean;
}

const SVG_HOLDS_HTML = new Set(['foreignobject', 'desc', 'title']);
const MATH_HOLDS_HTML = new Set(['mi', 'mo', 'mn', 'ms', 'mtext']);

function holdsHtml(namespace: Namespace, name: string, tokens: Tokenizer): boolean {
  if (namespace !== 'math') return namespace === 'html' || SVG_HOLDS_HTML.has(name);
  if (name !== 'annotation-xml') return MATH_HOLDS_HTML.has(name);
  return /^(?:text\/html|application\/xhtml\+xml)$/i.test(tokens.attribute('encoding') ?? '');
}

const endsForeign = (tokens: Tokenizer): boolean =>
  tokens.tag.endsForeign ||
  (tokens.tag.name === 'font' && ['color', 'face', 'size'].some((name) => tokens.attribute(name) !== undefined));

export class ForeignContent {
  /** The innermost open element. Undefined outside `svg` and `math`. */
  current: OpenElement | undefined = undefined;
  private readonly stack: OpenElement[] = [];
  private readonly openByName = new Map<string, number>();

  /** Takes a start tag inside foreign content, or one that begins it, and returns the element's namespace. */
  open(tokens: Tokenizer): Namespace {
    const name = tokens.name();
    if (endsForeign(tokens)) this.leaveForHtml();
    const parent = this.current;
    const asHtml = !parent || parent.holdsHtml || (parent.name === 'annotation-xml' && name === 'svg');
    const namespace = !asHtml ? parent.namespace : name === 'svg' || name === 'math' ? name : 'html';
    if (namespace === 'html' ? parent && !tokens.tag.void : !tokens.selfClosing) {
      const hidden = parent?.hidden === true || name === 'script' || name === 'style';
      this.current = { name, namespace, holdsHtml: holdsHtml(namespace, name, tokens), hidden };
      this.stack.push(this.current);
      this.openByName.set(name, (this.openByName.get(name) ?? 0) + 1);
    }
    return namespace;
  }

  /** Takes an end tag and returns its namespace. `openOutside` says that an HTML element of the same name is open. */
  close(name: string, openOutside: boolean): Namespace {
    if (name === 'p' || name === 'br') this.leaveForHtml();
    if (this.isOpen(name)) {
      let closed = this.pop();
      while (closed.name !== name) closed = this.pop();
      return closed.namespace;
    }
    if (openOutside) this.leaveForHtml();
    return 'html';
  }

  isOpen(name: string): boolean {
    return (this.openByName.get(name) ?? 0) > 0;
  }

  private leaveForHtml(): void {
    while (this.current && !this.current.holdsHtml) this.pop();
  }

  private pop(): OpenElement {
    const closed = this.stack.pop()!;
    this.openByName.set(closed.name, this.openByName.get(closed.name)! - 1);
    this.current = this.stack.at(-1);
    return closed;
  }
}
