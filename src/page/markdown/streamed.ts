// React streams the slow parts of a page last, each in a hidden element with an id such as `S:1`, and a script then
// moves them into place. `<template id="P:1">` marks such a place. So does `<template id="B:1">`, which is followed by
// a fallback ("Loading…") that lasts until the comment `/$`.
import { isElement, type ChildNode, type Document, type Element, type ParentNode } from '../html/dom.js';

const SEGMENT_ID = /S:[\da-f]+$/;
const PLACE_ID = /[BP](:[\da-f]+)$/;
const COMMENT_NODE = 8;
const MAX_NESTING = 16;

const isSegment = ({ common: { id } }: Element): boolean => id !== undefined && SEGMENT_ID.test(id);

const isPlace = (node: ChildNode): node is Element =>
  isElement(node) && node.name === 'template' && PLACE_ID.test(node.common.id ?? '');

/** The index of the comment that ends the fallback which starts at `start`. Fallbacks can nest. */
function endOfFallback(nodes: ChildNode[], start: number): number {
  let depth = 0;
  for (let index = start; index < nodes.length; index++) {
    const node = nodes[index]!;
    if (node.nodeType !== COMMENT_NODE) continue;
    if (node.data.startsWith('$')) depth++;
    if (node.data === '/$') depth--;
    if (depth < 0) return index;
  }
  return nodes.length;
}

export class StreamedParts {
  /** The segments that have not been put in place yet, by id. */
  private readonly segments = new Map<string, Element>();
  private isCollected = false;

  constructor(private readonly document: Document) {}

  /** An element's children as the script would leave them. */
  childrenOf(parent: ParentNode): ChildNode[] {
    let nodes = parent.children;
    // A segment may itself have places at its top level.
    for (let pass = 0; pass < MAX_NESTING && nodes.some(isPlace); pass++) {
      if (!this.isCollected) this.collect(this.document);
      this.isCollected = true;
      if (this.segments.size === 0) break;
      nodes = this.withPlacesFilled(nodes);
    }
    return nodes;
  }

  private withPlacesFilled(nodes: ChildNode[]): ChildNode[] {
    const filled: ChildNode[] = [];
    for (let index = 0; index < nodes.length; index++) {
      const node = nodes[index]!;
      if (!isPlace(node)) {
        filled.push(node);
        continue;
      }
      const id = node.common.id!;
      const segmentId = id.replace(PLACE_ID, 'S$1');
      const segment = this.segments.get(segmentId);
      if (!segment) continue;
      this.segments.delete(segmentId);
      for (const child of segment.children) filled.push(child);
      if (/B:\w+$/.test(id)) index = endOfFallback(nodes, index);
    }
    return filled;
  }

  private collect(parent: ParentNode): void {
    for (const child of parent.children) {
      if (!isElement(child)) continue;
      if (isSegment(child)) this.segments.set(child.common.id!, child);
      else this.collect(child);
    }
  }
}
