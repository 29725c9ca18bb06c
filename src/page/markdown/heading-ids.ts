// The id by which a URL's fragment leads to each heading. It is the heading's own, or that of the section which it opens,
// or that of an anchor inside it or just before it.
import { type Box, findBoxes, findOutermost, isBox, isHeading } from './box.js';

const MAX_ID_LENGTH = 300;
/** Their ids are for skip links and scripts. */
const WHOLE_PAGE = new Set(['html', 'body', 'main']);

function idOf({ name, attribs }: Box): string | undefined {
  const id = attribs.id || (name === 'a' ? attribs.name : undefined);
  return id && id.length <= MAX_ID_LENGTH && !WHOLE_PAGE.has(name) ? id : undefined;
}

/** A wrapper that also holds the heading's equals is no section of its own. */
const isSectionOf = (wrapper: Box, heading: Box): boolean =>
  findOutermost(wrapper, ({ name }) => isHeading(name) && name <= heading.name).length === 1;

export function headingIdsIn(root: Box): Map<Box, string> {
  const ids = new Map<Box, string>();
  /** The boxes with an id that have begun since the last text: those that are still open, and the last that has ended. */
  let wrappers: Box[] = [];
  let before: Box | undefined;

  function visit(box: Box): void {
    if (isHeading(box.name)) {
      const wrapper = wrappers.at(-1);
      const section = wrapper && isSectionOf(wrapper, box) ? wrapper : undefined;
      const candidates = [box, section, findBoxes(box, (inner) => idOf(inner) !== undefined)[0], before, wrapper];
      const id = candidates.map((candidate) => candidate && idOf(candidate)).find(Boolean);
      if (id !== undefined) ids.set(box, id);
      [wrappers, before] = [[], undefined];
    } else if (idOf(box) !== undefined) wrappers.push(box);
    for (const child of box.children) {
      if (isBox(child)) visit(child);
      else if ((before || wrappers.length > 0) && child.trim() !== '') [wrappers, before] = [[], undefined];
    }
    if (wrappers.at(-1) === box) before = wrappers.pop();
  }

  visit(root);
  return ids;
}
