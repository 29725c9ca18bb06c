import type { ReadSettings } from './reading.js';
import { selectsData } from './selector-names.js';

/** Throws a usage error for a bad selector. Selectors run on other threads, but a mistake must be told before any work. */
export async function assertSelectors(settings: ReadSettings): Promise<void> {
  const { follow = [], content = [], drop = [] } = settings;
  if (!selectsData(settings) && follow.length + content.length + drop.length === 0) return;
  const { treeFields } = await import('./formats/tree-fields.js');
  // `content` and `drop` also apply to Markdown that is made later from an archive.
  await treeFields({ ...settings, markdown: content.length + drop.length > 0 });
}
