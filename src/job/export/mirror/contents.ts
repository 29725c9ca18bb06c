// The table of a mirror's contents: for each URL, the file that it becomes or the URL that it redirects to.
// It is complete before any page is rewritten, so a relative link always leads to a file that the export writes.
import { BoundedCache } from '../../../base/bounded-cache.js';
import { DiskMap } from '../../../base/disk-map.js';
import { escapeHighBytes, parseUrl } from '../../../page/resolve.js';
import { identityOf, routeIn, withoutRoute } from '../../../policy/identity.js';
import { isRedirect } from '../../../policy/retry.js';
import { MAX_REDIRECTS } from '../../../policy/traps.js';
import { httpHeader } from '../../../warc/reader.js';
import type { ArchivedBodies } from '../../archive/archived-bodies.js';
import type { OpenedJob } from '../../opened-job.js';
import { type ArchivedResponse, archivedResponses } from '../bodies/archived-responses.js';
import { BodyNames, baseNameOfUrl } from '../bodies/body-names.js';
import { bodyTypeOf } from '../bodies/body-type.js';

export const FRONT_PAGE = 'index.html';
const CACHE_BYTES = 8_000_000;
const CACHE_ENTRY_BYTES = 200;

export interface MirrorFile {
  /** Its path inside the mirror. */
  name: string;
  response: ArchivedResponse;
}

/** Where a reference leads in the mirror. */
export interface Destination {
  name: string;
  /** The URL of that file, after any redirects. */
  url: string;
  /** With its `#`, or empty. */
  fragment: string;
}

type Entry = MirrorFile | { redirect: string };

/** What a look-up needs of an entry. It is null for a URL that the mirror lacks. */
type Lead = { name: string } | { redirect: string } | null;

/** The record's `redirect` lacks the fragment that the `Location` header may have. */
async function redirectOf(response: ArchivedResponse, bodies: ArchivedBodies): Promise<string> {
  const { url, status, redirect } = response;
  if (!isRedirect(status!)) return redirect!;
  const location = httpHeader(await bodies.headOf(response), 'location') ?? '';
  return withoutRoute(redirect!) + (parseUrl(escapeHighBytes(location), url)?.hash ?? '');
}

export class MirrorContents {
  private readonly entries = new DiskMap<Entry>();
  private readonly leads = new BoundedCache<Lead>(CACHE_BYTES, (_, key) => 2 * key.length + CACHE_ENTRY_BYTES);

  constructor(private readonly job: OpenedJob) {}

  async fill(bodies: ArchivedBodies): Promise<void> {
    const names = new BodyNames();
    try {
      names.reserve(FRONT_PAGE);
      for await (const response of archivedResponses(this.job, bodies)) {
        // No link leads to the answer to a POST.
        if (response.method !== undefined) continue;
        const key = this.keyOf(response.url);
        if (response.redirect !== undefined) {
          this.entries.add(key, { redirect: await redirectOf(response, bodies) });
        } else if (response.hasBody) {
          const contentType = await bodyTypeOf(response, bodies);
          const name = names.claim(response.url, baseNameOfUrl(response.url, contentType));
          this.entries.add(key, { name, response: { ...response, contentType } });
        }
      }
    } finally {
      names.close();
    }
  }

  *files(): Generator<MirrorFile> {
    for (const entry of this.entries.values()) if ('name' in entry) yield entry;
  }

  /** Does not follow redirects. */
  responseOf(url: string): ArchivedResponse | undefined {
    const entry = this.entries.get(this.keyOf(url));
    return entry && 'response' in entry ? entry.response : undefined;
  }

  /** Follows redirects, and keeps the fragment as a browser does. Returns undefined if the mirror lacks the URL. */
  find(url: string): Destination | undefined {
    let address = withoutRoute(url);
    let fragment = url.slice(address.length);
    for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
      const route = this.job.settings.render && routeIn(fragment) ? this.leadOf(address + fragment) : null;
      if (route) [address, fragment] = [address + fragment, ''];
      const lead = route ?? this.leadOf(address);
      if (!lead) return undefined;
      if ('name' in lead) return { name: lead.name, url: address, fragment };
      address = withoutRoute(lead.redirect);
      fragment = lead.redirect.slice(address.length) || fragment;
    }
    return undefined;
  }

  close(): void {
    this.entries.close();
  }

  private keyOf(url: string): string {
    return identityOf(url, this.job.settings.ignoreParam);
  }

  private leadOf(url: string): Lead {
    let lead = this.leads.get(url);
    if (lead === undefined) {
      const entry = this.entries.get(this.keyOf(url)) ?? null;
      lead = entry && 'name' in entry ? { name: entry.name } : entry;
      this.leads.set(url, lead);
    }
    return lead;
  }
}
