// Links whose #fragment names nothing in the page that they lead to. A page whose anchors are not known is passed over.
//
// Links are sorted by their target, so that each target's anchors are read once and none has to stay in memory.
import { unescape } from 'node:querystring';
import type { Link } from '../../page/reading.js';
import { LineSorter } from '../line-sorter.js';
import type { OpenedJob } from '../opened-job.js';
import type { PageLinks, Referrer } from './link-findings.js';
import type { LinkJudge } from './link-judge.js';
import { Listing, RUN_BYTES } from './listing.js';
import { type Route, routesFrom } from './route.js';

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

/**
 * Code hosts resolve two kinds of fragment with scripts: a heading in a README, whose id they prefix, and a line
 * number. Only outside pages get this benefit of the doubt.
 */
const resolvesByScript = (fragment: string, anchors: ReadonlySet<string>): boolean =>
  /^L\d+(?:C\d+)?(?:-L?\d+(?:C\d+)?)?$/.test(fragment) ||
  [fragment, fragment.toLowerCase()].some((name) => anchors.has(`user-content-${unescape(name)}`));

/** A page whose anchors are known. */
interface Destination {
  url: string;
  anchors: ReadonlySet<string>;
  isOutside: boolean;
}

type Reference = [page: string, link: Omit<Link, 'url'>];

const targetIn = (line: string): string => line.slice(0, line.indexOf('\t'));

export class MissingAnchors {
  readonly listing = new Listing<MissingAnchor, Referrer>();
  private readonly references = new LineSorter(RUN_BYTES);

  constructor(
    private readonly job: OpenedJob,
    private readonly judge: LinkJudge,
  ) {}

  addPage({ page, links, anchors }: PageLinks): void {
    for (const link of links) {
      if (!link.fragments) continue;
      const { url, ...rest } = link;
      if (url === page && anchors) this.check(page, link, { url, anchors: new Set(anchors), isOutside: false });
      else this.references.add(`${url}\t${JSON.stringify([page, rest] satisfies Reference)}`);
    }
  }

  /** Call it once, after every page has been added. */
  async finish(): Promise<void> {
    for await (const lines of this.references.sorted()) {
      const routes = await routesFrom(this.job, lines.map(targetIn), true);
      const destinations = new Map([...routes].map(([url, route]) => [url, route && this.destinationOf(route)]));
      for (const line of lines) {
        const url = targetIn(line);
        const destination = destinations.get(url);
        if (!destination) continue;
        const [page, link] = JSON.parse(line.slice(url.length + 1)) as Reference;
        this.check(page, { url, ...link }, destination);
      }
    }
    this.references.close();
  }

  close(): void {
    this.references.close();
    this.listing.close();
  }

  private destinationOf(route: Route): Destination | undefined {
    if (!route.anchors || this.judge.ignores(route)) return undefined;
    const { url, role } = route.hops.at(-1)!;
    return { url, anchors: new Set(route.anchors), isOutside: role === 'check' };
  }

  private check(page: string, link: Link, { url, anchors, isOutside }: Destination): void {
    for (const [n, fragment] of link.fragments!.entries()) {
      if (resolves(fragment, anchors) || (isOutside && resolvesByScript(fragment, anchors))) continue;
      const key = `${url}#${fragment}`;
      const href = `${link.url}#${fragment}`;
      if ([url, key, href].some((spelling) => this.judge.isIgnored(spelling))) continue;
      const written = link.written === undefined ? undefined : `${link.written}#${fragment}`;
      const text = (link.fragmentTexts?.[n] ?? link.text) || undefined;
      this.listing.add(key, { url, fragment });
      this.listing.addMember(key, page, { page, links: [{ href, written, text }] });
    }
  }
}
