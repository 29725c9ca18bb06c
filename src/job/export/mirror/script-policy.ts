// A page in a mirror has none of its headers, and runs with the files around it. So it is given Content Security Policies
// of its own: what the site's policies said of scripts, and one by which no script can load anything from the web.

const LOCAL = "'self' file: data: blob:";
export const NO_SCRIPTS = "script-src 'none'";

type Directives = Map<string, string[]>;

/** Of a repeated directive the first counts (CSP 3 §2.2.1). */
function parse(policy: string): Directives {
  const directives = policy.split(';').map((directive) => directive.trim().split(/\s+/));
  return new Map(directives.reverse().map(([name = '', ...sources]) => [name.toLowerCase(), sources]));
}

const scriptSourcesOf = (policy: Directives): string[] | undefined =>
  policy.get('script-src') ?? policy.get('default-src');

const isKeyword = (source: string): boolean => /^'(?!self')[\w+/=-]+'$/i.test(source);

/** CSP 3 §6.7.2.8. */
function matches(source: string, url: URL, page: URL): boolean {
  if (/^'self'$/i.test(source)) return url.host === page.host;
  if (source === '*' || source.toLowerCase() === url.protocol || /^http:$/i.test(source)) return true;
  const [, scheme, host, port, path = ''] = /^(?:(\w+):\/\/)?([\w.*-]+)(?::(\d+|\*))?(\/.*)?$/.exec(source) ?? [];
  if (host === undefined || (scheme !== undefined && !url.protocol.startsWith(scheme.toLowerCase()))) return false;
  const name = host.toLowerCase();
  return (
    (name.startsWith('*') ? url.hostname.endsWith(name.slice(1)) : url.hostname === name) &&
    (port === '*' || (port ?? '').replace(/^(?:80|443)$/, '') === url.port) &&
    (path === '' || path.endsWith('/') ? url.pathname.startsWith(path) : url.pathname === path)
  );
}

/** What a site's policies allow one page's scripts. */
export class SitePolicies {
  private readonly policies: Directives[] = [];

  constructor(private readonly pageUrl: string) {}

  /**
   * Takes a header's or a `meta` element's list of policies, and returns what stands for each in the copy. Nonces, hashes
   * and other keywords work there as they are. Hosts do not, since all files are local, so `allows` judges those.
   */
  add(list: string): string[] {
    return list.split(',').flatMap((text) => {
      const policy = parse(text);
      this.policies.push(policy);
      if (policy.get('sandbox')?.some((token) => /^allow-scripts$/i.test(token)) === false) return NO_SCRIPTS;
      const directives = ['script-src', 'script-src-elem', 'script-src-attr'].flatMap((name) => {
        const sources = name === 'script-src' ? scriptSourcesOf(policy) : policy.get(name);
        if (!sources) return [];
        const places = sources.filter((source) => !isKeyword(source));
        const inPage = places.filter((source) => /^(?:data|blob):$/i.test(source));
        const files = places.length > inPage.length ? ["'self'", 'file:'] : [];
        return [name, ...sources.filter(isKeyword), ...inPage, ...files].join(' ');
      });
      return directives.length > 0 ? directives.join('; ') : [];
    });
  }

  /** Whether a `script` element could load this absolute URL. */
  allows(href: string, nonce: string | undefined): boolean {
    const url = URL.parse(href);
    if (!url?.protocol.startsWith('http')) return true;
    const page = new URL(this.pageUrl);
    return this.policies.every(
      (policy) =>
        (policy.get('script-src-elem') ?? scriptSourcesOf(policy))?.some(
          (source) => (nonce !== undefined && source === `'nonce-${nonce}'`) || matches(source, url, page),
        ) ?? true,
    );
  }
}

/** No policy can keep a script from taking the whole page to the web. This lets it do so only when the reader has clicked. */
const NAVIGATION_GUARD = `window.navigation?.addEventListener('navigate', (event) => {
  const to = new URL(event.destination.url);
  if (to.protocol.startsWith('http') && to.origin !== location.origin && !event.userInitiated && !navigator.userActivation.isActive) event.preventDefault();
});`;

/** A link that a script makes, as a search does for its results, has the site's name for a page. This gives it the file's. */
const linkMender = (
  root: string,
): string => `for (const type of ['click', 'auxclick', 'contextmenu']) addEventListener(type, (event) => {
  const link = event.target.closest?.('a[href]'), root = new URL('${root}', location);
  if (!link?.href.startsWith?.(root.href)) return;
  const path = root.pathname + link.pathname.slice(root.pathname.length).toLowerCase().replace(/[/]$/, '/index.html');
  if (decodeURI(path) !== decodeURI(link.pathname)) link.pathname = path;
}, true);`;

/** What runs first in a page that has scripts. `name` is its path in the mirror. */
export const pageScript = (name: string): string =>
  `<script>document.currentScript.remove(); ${NAVIGATION_GUARD} ${linkMender('../'.repeat(name.split('/').length - 1))}</script>`;

const MAY_RUN_SCRIPTS = /<script|[\s/"']on[a-z]+\s*=|javascript:|srcdoc/i;

/** The mirror's own policy for a page. `fromWeb` is what its markup names on the web. That loads, but not what it names in turn. */
export function mirrorPolicy(markup: Buffer, fromWeb: Iterable<string>): string {
  if (!MAY_RUN_SCRIPTS.test(markup.toString('latin1'))) return NO_SCRIPTS;
  const named = [...fromWeb].map((url) =>
    url.replace(/[?#].*/s, '').replace(/[;,'\s]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`),
  );
  const sources = [LOCAL, ...new Set(named)].join(' ');
  const code = "'unsafe-inline' 'unsafe-eval'";
  return `default-src ${sources} 'unsafe-inline'; form-action ${sources}; script-src ${LOCAL} ${code}; connect-src ${LOCAL}`;
}
