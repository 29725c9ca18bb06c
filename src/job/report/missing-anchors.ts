// Links whose #fragment names nothing in the page that they lead to. A page whose anchors are not known is passed over.
//
// Links are sorted by their target, so that each target's anchors are read once and none has to stay in memory.
import { unescape } from 'node:querystring';
import { LineSorter } from '../line-sorter.js';
import type { OpenedJob } from '../opened-job.js';
import type { PageLinks } from './broken-links.js';
import { Listing, RUN_BYTES } from './listing.js';
import { routesFrom } from './route.js';

export interface MissingAnchor {
  /** The page that lacks it. */
  url: string;
  /** As the link spells it, without the `#`. */
  fragment: string;
}

/**
 * Text after `:~:` is for the browser to highlight, and is no part of the fragment (URL Fragment Text Directives §3.3).
 */
const DIRECTIVE = /:~:.*/;
/** `#/inbox` and `#!inbox` are routes for a page's scripts, and name no element. */
const SCRIPT_ROUTE = /^[!/]/;

/** As in the HTML Standard's "select the indicated part": as it is spelt, then decoded, then the top of the page. */
export function resolves(fragment: string, anchors: ReadonlySet<string>): boolean {
  const name = fragment.replace(DIRECTIVE, '');
  if (name === '' || anchors.has(name) || SCRIPT_ROUTE.test(name)) return true;
  const decoded = unescape(name);
  return anchors.has(decoded) || /^top$/i.test(decoded);
}

type Reference = [page: string, fragments: readonly string[]];

const targetIn = (line: string): string => line.slice(0, line.indexOf('\t'));

export class MissingAnchors {
  /** The members are the pages that hold the link. */
  readonly listing = new Listing<MissingAnchor, string>();
  private readonly references = new LineSorter(RUN_BYTES);

  constructor(private readonly job: OpenedJob) {}

  addPage({ page, links }: PageLinks, anchors: string[] | undefined): void {
    for (const { url, fragments } of links) {
      if (!fragments) continue;
      if (url === page && anchors) this.judge([page, fragments], url, new Set(anchors));
      else this.references.add(`${url}\t${JSON.stringify([page, fragments] satisfies Reference)}`);
    }
  }

  /** Call it once, after every page has been added. */
  async finish(): Promise<void> {
    for await (const lines of this.references.sorted()) {
      const routes = await routesFrom(this.job, lines.map(targetIn), true);
      let known: { target: string; anchors: Set<string> } | undefined;
      for (const line of lines) {
        const target = targetIn(line);
        const route = routes.get(target);
        if (!route?.anchors) continue;
        if (known?.target !== target) known = { target, anchors: new Set(route.anchors) };
        this.judge(JSON.parse(line.slice(target.length + 1)) as Reference, route.hops.at(-1)!.url, known.anchors);
      }
    }
    this.references.close();
  }

  close(): void {
    this.references.close();
    this.listing.close();
  }

  private judge([page, fragments]: Reference, url: string, anchors: Set<string>): void {
    for (const fragment of fragments) {
      if (resolves(fragment, anchors)) continue;
      this.listing.add(`${url}#${fragment}`, { url, fragment });
      this.listing.addMember(`${url}#${fragment}`, page, page);
    }
  }
}
