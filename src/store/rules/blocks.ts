import type { Target } from '../../policy/candidate.js';
import { type Pattern, compilePattern } from '../../policy/pattern.js';
import type { Block } from '../store.js';

const compiled = new Map<string, Pattern>();

export const withoutBlock = (blocks: readonly Block[], block: Block): Block[] =>
  blocks.filter(({ pattern, queue }) => pattern !== block.pattern || queue !== block.queue);

export const withBlock = (blocks: readonly Block[], block: Block): Block[] => [...withoutBlock(blocks, block), block];

export function blockFor(blocks: readonly Block[], target: Target): Block | undefined {
  return blocks.find(({ pattern, queue }) => {
    if (queue !== undefined && queue !== target.queue) return false;
    if (!compiled.has(pattern)) compiled.set(pattern, compilePattern(pattern, '--match'));
    return compiled.get(pattern)!.test(target.url);
  });
}
