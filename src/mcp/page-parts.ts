// The `get` tool: a page's Markdown, a part at a time. Later parts come from the same copy as the first, so they fit together.
import { BoundedCache } from '../base/bounded-cache.js';
import { usageError } from '../base/errors.js';
import { formatCount } from '../base/units.js';
import { NoPage, runGet } from '../tasks/get/get.js';
import { refusalForAgent, urlFromAgent } from './guard.js';

export const PART_LENGTH = 20_000;
const CACHED_CHARACTERS = 16_000_000;

interface Copy {
  url: string;
  markdown: string;
  notes: string[];
}

export interface PagePart extends Copy {
  nextOffset?: number;
}

/** After a paragraph or a line if one ends in the last quarter, and never inside a character. */
function endOfPart(markdown: string, offset: number): number {
  const limit = offset + PART_LENGTH;
  if (limit >= markdown.length) return markdown.length;
  for (const separator of ['\n\n', '\n']) {
    const at = markdown.lastIndexOf(separator, limit - separator.length);
    if (at > limit - PART_LENGTH / 4) return at + separator.length;
  }
  return markdown.codePointAt(limit - 1)! > 0xffff ? limit - 1 : limit;
}

export class PageParts {
  private readonly longPages = new BoundedCache<Copy>(CACHED_CHARACTERS, ({ markdown }) => markdown.length);

  constructor(private readonly allowPrivate: boolean) {}

  async get(given: string, offset: number, signal: AbortSignal): Promise<PagePart> {
    const url = urlFromAgent(given);
    const copy = (offset > 0 ? this.longPages.get(url) : undefined) ?? (await this.fetch(url, signal));
    const { markdown } = copy;
    if (markdown.length > PART_LENGTH) this.longPages.set(url, copy);
    if (offset > 0 && offset >= markdown.length)
      throw usageError(`The page has only ${formatCount(markdown.length)} characters. Give a smaller offset, or none.`);
    const end = endOfPart(markdown, offset);
    return { ...copy, markdown: markdown.slice(offset, end), ...(end < markdown.length && { nextOffset: end }) };
  }

  private async fetch(url: string, signal: AbortSignal): Promise<Copy> {
    const task = { url, given: { privateForAgent: this.allowPrivate }, hooks: {} };
    const { record, warnings } = await runGet(task, { signal }).catch((error: unknown) => {
      throw error instanceof NoPage && error.record ? usageError(refusalForAgent(error.record)) : error;
    });
    const { markdown, contentType = 'a file of no type' } = record;
    if (markdown === undefined)
      throw usageError(
        `${record.url} is ${contentType}, and this tool reads only web pages, documents and plain text.`,
      );
    return {
      url: record.url,
      markdown,
      notes: markdown.trim() === '' ? [...warnings, 'The page has no content.'] : warnings,
    };
  }
}
