// Links whose #fragment names nothing in the page that they lead to. A page whose anchors are not known is passed over.
//
// The anchors of the first targets stay in memory, which is enough for most sites. Links to any others are sorted on
// disk by their target, so that each target's anchors are still read only once.
import { unescape } from 'node:querystring';
import { LineSorter } from '../../../base/line-sorter.js';
import type { Link } from '../../../page/reading.js';
import { hasAddress } from '../../../policy/check.js';
import type { OpenedJob } from '../../opened-job.js';
import { type RedirectChain, chainsFrom } from '../../redirect-chain.js';
import type { ChainJudge } from './chain-judge.js';
import type { PageLinks, Referrer, SourceLink } from './link-findings.js';
import { Listing, RUN_BYTES } from './listing.js';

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
 * Code hosts resolve two kinds of fragment with scripts: a line number, and a heading in any case, whose id they prefix.
 * Only outside pages and a repository's Markdown get this benefit of the doubt.
 */
function resolvesByScript(fragment: string, anchors: ReadonlySet<string>, prefix: string): boolean {
  const name = unescape(fragment).replace(/^user-content-/, '');
  return (
    /^L\d+(?:C\d+)?(?:-L?\d+(?:C\d+)?)?$/.test(name) ||
    [name, name.toLowerCase()].some((each) => anchors.has(prefix + each))
  );
}

export const resolvesOutside = (fragment: string, anchors: ReadonlySet<string>): boolean =>
  resolves(fragment, anchors) || resolvesByScript(fragment, anchors, 'user-content-');

/** GitHub gives the id `readme` to the box around a file. */
const resolvesInMarkdown = (fragment: string, anchors: ReadonlySet<string>): boolean =>
  resolves(fragment, anchors) || fragment === 'readme' || resolvesByScript(fragment, anchors, '');

/** What the anchors in memory may take, and what each anchor or target counts for beyond its characters. */
const KNOWN_BYTES = 16_000_000;
const ENTRY_BYTES = 60;
const TARGETS_AT_ONCE = 64;

/** A page whose anchors are known. */
interface Destination {
  url: string;
  anchors: ReadonlySet<string>;
  resolves: typeof resolves;
}

type Reference = [page: string, link: Link];

const targetIn = (line: string): string => line.slice(0, line.indexOf('\t'));

/** The page's links that have the link's `n`th fragment. Only in a file is more than one of them known. */
function linksTo(link: Link, n: number): SourceLink[] {
  const fragment = link.fragments![n]!;
  const first = {
    written: link.fragmentSpellings?.[n] ?? link.written,
    text: link.fragmentTexts?.[n] ?? link.text,
    line: undefined,
  };
  return (link.places?.filter((place) => place.fragment === fragment) ?? [first]).map(
    ({ written = link.url, text, line }) => ({
      href: `${link.url}#${fragment}`,
      written: written === link.url ? undefined : `${written}#${fragment}`,
      text: text || undefined,
      line,
    }),
  );
}

export class MissingAnchors {
  readonly listing = new Listing<MissingAnchor, Referrer>();
  private readonly references = new LineSorter(RUN_BYTES);
  /** By the URL that is linked to. The value is undefined if there is nothing to judge its links by. */
  private readonly known = new Map<string, Destination | undefined>();
  private knownBytes = 0;

  constructor(
    private readonly job: OpenedJob,
    private readonly judge: ChainJudge,
  ) {}

  async addPages(pages: PageLinks[]): Promise<void> {
    const linksIn = ({ links }: PageLinks): Link[] => links.filter(({ fragments }) => fragments);
    await this.remember(pages.flatMap(linksIn).map(({ url }) => url));
    for (const pageLinks of pages) {
      const { page, anchors } = pageLinks;
      for (const link of linksIn(pageLinks)) {
        const { url } = link;
        const known = this.known.get(url);
        if (known) this.addIfMissing(page, link, known);
        else if (url === page && anchors)
          this.addIfMissing(page, link, { url, anchors: new Set(anchors), resolves: this.resolverFor(url, false) });
        else if (!this.known.has(url))
          this.references.add(`${url}\t${JSON.stringify([page, link] satisfies Reference)}`);
      }
    }
  }

  /** Call it once, after every page has been added. */
  async finish(): Promise<void> {
    for await (const lines of this.references.sorted()) {
      const chains = await chainsFrom(this.job, lines.map(targetIn), true);
      const destinations = new Map([...chains].map(([url, chain]) => [url, chain && this.destinationOf(chain)]));
      for (const line of lines) {
        const url = targetIn(line);
        const destination = destinations.get(url);
        if (!destination) continue;
        const [page, link] = JSON.parse(line.slice(url.length + 1)) as Reference;
        this.addIfMissing(page, link, destination);
      }
    }
    this.references.close();
  }

  close(): void {
    this.references.close();
    this.listing.close();
  }

  /** Looks up the targets that are not in memory yet, for as long as there is room. */
  private async remember(urls: string[]): Promise<void> {
    const unknown = [...new Set(urls)].filter((url) => !this.known.has(url));
    for (let from = 0; from < unknown.length && this.knownBytes < KNOWN_BYTES; from += TARGETS_AT_ONCE) {
      const targets = unknown.slice(from, from + TARGETS_AT_ONCE);
      const chains = await chainsFrom(this.job, targets, true);
      for (const url of targets) {
        const chain = chains.get(url);
        this.known.set(url, chain && this.destinationOf(chain));
        for (const text of [url, ...(chain?.anchors ?? [])]) this.knownBytes += text.length + ENTRY_BYTES;
      }
    }
  }

  private destinationOf(chain: RedirectChain): Destination | undefined {
    if (!chain.anchors || chain.setsFragment || this.judge.ignores(chain)) return undefined;
    const { url, role } = chain.hops.at(-1)!;
    return { url, anchors: new Set(chain.anchors), resolves: this.resolverFor(url, role === 'check') };
  }

  private resolverFor(url: string, isChecked: boolean): typeof resolves {
    if (this.job.settings.check?.folder?.sources && !hasAddress(url)) return resolvesInMarkdown;
    return isChecked ? resolvesOutside : resolves;
  }

  private addIfMissing(page: string, link: Link, destination: Destination): void {
    const { url, anchors } = destination;
    for (const [n, fragment] of link.fragments!.entries()) {
      if (destination.resolves(fragment, anchors)) continue;
      const key = `${url}#${fragment}`;
      const href = `${link.url}#${fragment}`;
      if ([url, key, href].some((spelling) => this.judge.isIgnored(spelling))) continue;
      this.listing.add(key, { url, fragment });
      this.listing.addMember(key, page, { page, links: linksTo(link, n) });
    }
  }
}
