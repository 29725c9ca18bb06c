// Runs a program's `onPage`. What it throws costs that one page its `data`, and never ends the crawl.
import { abortable } from '../../abortable.js';
import { messageOf } from '../../errors.js';
import type { Failure } from '../../policy/failure.js';
import { type Enqueued, type Page, type PageParts, handlePage } from './page.js';

export interface Handled {
  data?: unknown;
  failure?: Failure;
  /** What the handler enqueued, even if it then threw. */
  enqueued: Enqueued[];
}

export class Handler {
  constructor(
    private readonly onPage: (page: Page) => unknown,
    private readonly signal: AbortSignal,
  ) {}

  async run(parts: PageParts): Promise<Handled> {
    const enqueued: Enqueued[] = [];
    try {
      return { data: await abortable(handlePage(this.onPage, parts, enqueued), this.signal), enqueued };
    } catch (error) {
      this.signal.throwIfAborted();
      return { failure: { code: 'handler', message: messageOf(error) }, enqueued };
    }
  }
}
