// Each option of a crawl, defined once. A row gives the flag, its help, the key in a config file, the library's option
// and its type, the setting that the crawl reads, and what the job saves. The comment above a row shows in editors.
import { VERSION } from '../base/version.js';
import type { CheckSettings } from '../policy/check.js';
import { withoutPassword } from '../policy/secrets.js';
import { type GivenFor, type OptionDefinition, type ValueFor, list, toggle, tunable } from './definition.js';
import * as as from './values.js';

type Group = Record<string, OptionDefinition>;

const USER_AGENT = `dragline/${VERSION}`;

const WHAT = {
  /** Fetch exactly the pages within this many links of a seed. */
  maxDepth: tunable(
    '--max-depth <n>',
    'fetch just the pages within n links of a seed',
    as.orNone(as.whole(0, 1e9)),
    'none',
  ),
  /** Which links to follow, measured from the seeds. Default: `'host'`. */
  scope: {
    flags: '--scope <scope>',
    help: "follow links on a seed's host, in its domain, under its directory (prefix), or any",
    parse: as.oneOf('host', 'domain', 'prefix', 'any'),
    default: 'host',
    kept: 'fixed',
  },
  /** Follow only links that match one of these RE2 patterns. */
  include: list('--include <regex>', 'follow only links that match', as.patterns),
  /** Follow no link that matches one of these RE2 patterns. */
  exclude: list('--exclude <regex>', 'follow no link that matches', as.patterns),
  /** Follow only the links that these CSS selectors match or hold. `false` follows only what `page.enqueue` adds. */
  follow: {
    flags: '--follow <css>',
    help: 'follow only the links that this selector matches or holds',
    parse: as.selectorsOrFalse,
    default: [],
    repeatable: true,
    kept: 'fixed',
  },
  /** Also fetch images, scripts, styles, fonts, frames and media, from any host. */
  assets: toggle('--assets', 'also fetch images, scripts, styles, frames and media'),
  /** Also request each out-of-scope link once, to see whether it works. */
  checkLinks: toggle('--check-links', 'also request each out-of-scope link once'),
  /** Also crawl the URLs that sitemaps list. */
  sitemaps: toggle('--sitemaps', 'also crawl the URLs that sitemaps list'),
  /** Query parameters that do not tell pages apart, besides the usual tracking ones. */
  ignoreParam: list('--ignore-param <name>', 'a query parameter that does not tell pages apart', as.texts),
  /** Follow the links of pages that say `nofollow`, and still obey robots.txt. A later run may add it. */
  ignoreNofollow: { ...toggle('--ignore-nofollow', 'follow the links of pages that say nofollow'), kept: 'free' },
  /** Set no URL aside as endless, however many like it showed nothing new. A later run may add it. */
  exhaustive: { ...toggle('--exhaustive', 'set no URL aside as endless; such a crawl may never end'), kept: 'free' },
  /** Obey neither robots.txt nor `nofollow`. */
  ignoreRobots: toggle('--ignore-robots', 'obey neither robots.txt nor nofollow'),
} satisfies Group;

const LIMITS = {
  /** Stop when the job holds this many records. */
  maxPages: tunable('--max-pages <n>', 'stop when the job holds n records', as.count, 'none'),
  /** Stop this run after so long. */
  maxTime: {
    ...tunable('--max-time <duration>', 'stop this run after so long', as.orNone(as.duration), 'none'),
    kept: 'run',
  },
  /** The cost that one host may spend. A URL costs 1, or 2 with a query. */
  budget: tunable('--budget <n>', 'cost that one host may spend; a URL costs 1, or 2 with a query', as.count, 'none'),
} satisfies Group;

const PACE = {
  /** The least time between two request starts on one host. Default: 250 ms. */
  delay: tunable('--delay <duration>', 'least time between two requests to one host', as.duration, '250ms'),
  /** Requests in flight to one host. Default: 2. */
  perHost: tunable('--per-host <n>', 'requests in flight to one host', as.slots, 2),
  /** Requests in flight in all. Default: 64. */
  concurrency: { ...tunable('--concurrency <n>', 'requests in flight in all', as.slots, 64), kept: 'worker' },
  /** The most that refusals and errors may raise a host's delay to. Default: 30 s. */
  maxDelay: tunable(
    '--max-delay <duration>',
    "the most that refusals and errors may raise a host's delay to",
    as.duration,
    '30s',
  ),
  /** Further tries after a transient fault. Default: 3. */
  retries: tunable('--retries <n>', 'further tries after a transient fault', as.whole(0, 1000), 3),
  /** A host that has been parked or paused for so long has its URLs recorded as `unavailable`. The run waits until then. */
  giveUp: tunable(
    '--give-up <duration>',
    'wait so long for a host that is parked or paused, then record its URLs as unavailable',
    as.orNone(as.duration),
    'none',
  ),
  /** Settings for single hosts, by host name. */
  hosts: { help: 'delay, perHost and budget for single hosts', parse: as.hosts, default: {}, kept: 'free' },
} satisfies Group;

const REQUESTS = {
  /** The `User-Agent` header. Default: `dragline/` and the version. */
  userAgent: {
    flags: '--user-agent <text>',
    help: 'the User-Agent header',
    parse: as.headerValue,
    default: USER_AGENT,
    kept: 'worker',
    // The default is not saved, so that it follows upgrades.
    toSave: (agent: string) => (agent === USER_AGENT ? undefined : agent),
  },
  /** An http, https or mailto URL at which a site's owner can reach you. It is added to the `User-Agent`, and to WARC files as their `operator`. */
  contact: {
    flags: '--contact <url>',
    help: "where a site's owner can reach you; goes into the User-Agent and the archive",
    parse: as.contactUrl,
    kept: 'free',
  },
  /** Headers for the seeds' hosts only, as `'Name: value'` or by name. Only harmless ones, such as `Accept`, are stored. */
  header: {
    flags: '--header <header>',
    help: "a header for the seeds' hosts only, as 'Name: value'",
    parse: as.headers,
    default: [],
    repeatable: true,
    kept: 'free',
    toSave: (headers: [string, string][], { secretHeaders }: { secretHeaders: string[] }) =>
      headers.filter(([name]) => !secretHeaders.includes(name)),
    secret: true,
  },
  /** The URL of an HTTP or SOCKS5 proxy, or of several that share the hosts. Default: `HTTP_PROXY`, `HTTPS_PROXY` and `ALL_PROXY`. */
  proxy: {
    flags: '--proxy <url>',
    help: 'an HTTP or SOCKS5 proxy, in place of those in the environment; none forgets a saved one',
    parse: as.lines,
    repeatable: true,
    kept: 'worker',
    toSave: withoutPassword,
    secret: true,
  },
  /** The largest body after decompression, in bytes or as `'500KB'`. Default: 50 MB. */
  maxSize: tunable('--max-size <size>', 'largest body, after decompression', as.orNone(as.size), '50MB'),
  /** The longest silence in a fetch. Default: 20 s. */
  idleTimeout: tunable('--idle-timeout <duration>', 'longest silence in a fetch', as.orNone(as.timeLimit), '20s'),
  /** The longest whole fetch. Default: 2 minutes. */
  timeout: tunable('--timeout <duration>', 'longest whole fetch', as.orNone(as.timeLimit), '2m'),
  /** The name to look for in robots.txt. Default: `'dragline'`. */
  robotsAgent: {
    flags: '--robots-agent <name>',
    help: 'the name to look for in robots.txt',
    parse: as.agentName,
    default: 'dragline',
    kept: 'fixed',
  },
  /** Also fetch from private addresses that no seed names. */
  allowPrivate: toggle('--allow-private', 'allow private addresses that no seed names'),
  /** Do not verify certificates. */
  insecure: { ...toggle('--insecure', 'do not verify certificates'), kept: 'free' },
} satisfies Group;

const SEARCH = {
  /** Text to count on every page. */
  find: list('--find <text>', 'count this on every page', as.texts),
  /** Take `find` as RE2 patterns. */
  regex: { ...toggle('--regex', 'take --find as a regular expression'), needs: ['find'] },
  /** With `find`: match upper and lower case alike. */
  ignoreCase: { ...toggle('-i, --ignore-case', 'ignore the case of letters'), needs: ['find'] },
  /** With `find`: count whole words only. */
  word: { ...toggle('-w, --word', 'count whole words only'), needs: ['find'] },
  /** Search what a reader sees, or the page's source. Default: `'text'`. */
  in: {
    flags: '--in <part>',
    help: "search the visible text, or the page's source",
    parse: as.oneOf('text', 'source'),
    default: 'text',
    kept: 'fixed',
    needs: ['find'],
  },
} satisfies Group;

const KEEP = {
  /** Put the visible text in each record. */
  text: toggle('--text', 'its visible text'),
  /** Put the main content in each record, as Markdown. */
  markdown: toggle('--markdown', 'its main content, as Markdown'),
  /** Put each page's description, language, headings, Open Graph and JSON-LD in its record's `meta`. */
  meta: toggle('--meta', 'its description, headings, Open Graph, JSON-LD'),
  /** Read PDFs as pages. By default they are read with `text`, `markdown` or `find`, as other documents are. */
  pdf: { flags: '--pdf', help: 'read PDFs even if no text is wanted, for their links', parse: as.flag, kept: 'fixed' },
  /** Put every link in each record. */
  links: toggle('--links', 'its links'),
  /** Archive every exchange in the job's `warc` folder. */
  warc: toggle('--warc', 'the whole exchange, archived in DIR/warc'),
  /** A CSS selector for the main content. On a page where it matches nothing, the content is found as usual. */
  content: {
    ...list('--content <css>', 'take this for the main content', as.texts),
    needs: ['markdown', 'warc'],
  },
  /** A CSS selector for what to leave out of the main content. */
  drop: { ...list('--drop <css>', 'leave this out of the main content', as.texts), needs: ['markdown', 'warc'] },
} satisfies Group;

const SCRAPING = {
  /** Put what CSS selectors match in each record's `data`: `{ price: '.price', image: 'img@src' }`, or `'price=.price'`. */
  select: {
    flags: '--select <name=css>',
    help: 'put the text of what a selector matches in each record; name=css@attr takes an attribute',
    parse: as.selections,
    default: {},
    repeatable: true,
    kept: 'fixed',
  },
  /** With `select`: `data` is an array with an object for each match of this CSS selector. */
  each: {
    flags: '--each <css>',
    help: 'make a row of --select fields for each match',
    parse: as.text,
    kept: 'fixed',
    needs: ['select'],
  },
  /** `data` is an array with an object for each body row of the tables that match this CSS selector, keyed by their headers. */
  table: {
    flags: '--table <css>',
    help: 'make a row for each row of the tables that match, keyed by their headers',
    parse: as.text,
    kept: 'fixed',
  },
  /** The directory of a job that has `warc`. Its archive answers every request, and its seeds are the default. */
  from: {
    flags: '--from <old-dir>',
    help: "take every answer from an earlier job's --warc archive, with no request",
    parse: as.path,
    kept: 'fixed',
  },
} satisfies Group;

const LOGIN = {
  /** Log in at the start of each run, and when the session ends: by the form at `url`, or by a function of your own. */
  login: {
    flags: '--login <url>',
    help: 'log in by the form on this page, and again whenever the session ends',
    parse: as.login,
    kept: 'free',
    toSave: (login: string | true) => (login === true ? undefined : withoutPassword(login)),
    secret: true,
  },
  /** With `login` as a URL: the values for the form's fields. They are never stored. */
  loginField: {
    flags: '--login-field <name=value>',
    help: 'a value for that form, which is never stored',
    parse: as.formFields,
    default: {},
    repeatable: true,
    kept: 'run',
    needs: ['login'],
    secret: true,
  },
  /** An RE2 pattern. An answer whose body or redirect target matches means that the session has ended. */
  loggedOut: {
    flags: '--logged-out <regex>',
    help: 'a body or redirect that matches this means that the session has ended',
    parse: as.pattern,
    kept: 'free',
  },
  /** The path of a Netscape cookies.txt. */
  cookies: {
    flags: '--cookies <file>',
    help: 'send the cookies in a Netscape cookies.txt',
    parse: as.text,
    kept: 'run',
  },
} satisfies Group;

const CHANGES = {
  /** An earlier job's directory: ask only for what has changed, and give each record a `change`. */
  since: {
    flags: '--since <old-dir>',
    help: 'mark each page new, changed or unchanged against an earlier job',
    parse: as.path,
    kept: 'fixed',
  },
  /** With `since`: whether a page's whole body decides `change`, or only its main content. Default: `'body'`. */
  compare: {
    flags: '--compare <what>',
    help: "with --since, compare each page's whole body, or only its content",
    parse: as.oneOf('body', 'content'),
    default: 'body',
    kept: 'fixed',
    needs: ['since'],
  },
} satisfies Group;

const RENDERING = {
  /**
   * Which HTML pages are run in Chromium: all, none, or those that a function chooses. By default only shells are, which
   * have scripts and next to no text.
   */
  render: {
    flags: '--render',
    help: 'run every HTML page in Chromium, and not only those that are empty without it',
    parse: as.pagesToRender,
    default: as.SHELLS,
    kept: 'fixed',
  },
  /** Also wait until this CSS selector matches. Implies `render`. */
  waitFor: {
    flags: '--wait-for <css>',
    help: 'render, and also wait until this selector matches',
    parse: as.text,
    kept: 'fixed',
  },
  /** Scroll until the page stops growing, within `timeout`. Implies `render`. With `assets`, a rendered page always is. */
  scroll: toggle('--scroll', 'render, and scroll until the page stops growing'),
  /** Click each match of this CSS selector, and again while that adds something, as for "load more". Implies `render`. */
  click: {
    flags: '--click <css>',
    help: 'render, and click each match while that adds something',
    parse: as.text,
    kept: 'fixed',
  },
  /** Keep a PNG of each whole page in the job's `screenshots` folder. Implies `render`. */
  screenshot: toggle('--screenshot', 'render, and keep a PNG of each page in DIR/screenshots'),
  /** The path of Chromium. */
  browser: { flags: '--browser <path>', help: 'the Chromium to use', parse: as.text, kept: 'worker' },
} satisfies Group;

const MONITORING = {
  /** `HOST:PORT`, where `/metrics` and `/healthz` are served while the crawl runs. */
  metrics: {
    flags: '--metrics <host:port>',
    help: 'serve /metrics and /healthz there, and nothing else',
    parse: as.listenAddress,
    kept: 'run',
  },
} satisfies Group;

/** Settings that a command works out by itself. They are saved like the others, but no user can give them. */
const INTERNAL = {
  onePage: { help: 'the crawl is a get, which wants one page and wants it soon', parse: as.flag, kept: 'run' },
  privateForAgent: {
    help: "in an agent's crawl, whether any address may be private. Its seeds are not exempt, since a page may have chosen them",
    parse: as.flag,
    kept: 'free',
  },
  secretHeaders: {
    help: 'the names of the headers in --header that are never stored or archived',
    parse: (value: unknown) => value as string[],
    default: [],
    kept: 'run',
  },
  loggedIn: {
    help: "the crawl acts as its user, by a log-in, cookies, a secret header or a seed's password",
    parse: as.flag,
    default: false,
    kept: 'free',
  },
  check: {
    help: 'the options of dragline check',
    parse: (value: unknown) => value as CheckSettings,
    kept: 'fixed',
  },
  routes: {
    help: 'in a rendered job, URLs that differ only in a #/ route are different pages',
    parse: as.flag,
    default: true,
    kept: 'fixed',
  },
  office: {
    help: 'a job that wants text reads Word, PowerPoint and Excel files',
    parse: as.flag,
    default: true,
    kept: 'fixed',
  },
  oldDefaults: {
    help: 'the options that have the default of an earlier release, until the next round',
    parse: (value: unknown) => value as string[],
    default: [],
    kept: 'free',
  },
  versions: {
    help: 'for each row of kept.ts, the oldest version by which any page was read; absent before the first run',
    parse: (value: unknown) => value as Record<string, number>,
    kept: 'free',
  },
} satisfies Group;

/** Under the headings of `--help`, the commonest first. */
export const OPTION_GROUPS: Record<string, Group> = {
  'What to crawl': WHAT,
  'When to stop': LIMITS,
  Pace: PACE,
  'What to keep of each page': KEEP,
  Searching: SEARCH,
  Scraping: SCRAPING,
  'Logging in': LOGIN,
  Rendering: RENDERING,
  'What has changed': CHANGES,
  Requests: REQUESTS,
  Monitoring: MONITORING,
};

type Table = typeof WHAT &
  typeof LIMITS &
  typeof KEEP &
  typeof SEARCH &
  typeof SCRAPING &
  typeof PACE &
  typeof LOGIN &
  typeof REQUESTS &
  typeof RENDERING &
  typeof CHANGES &
  typeof MONITORING;

/** The options as a program gives them. */
export type TableOptions = { [Name in keyof Table]?: GivenFor<Table[Name]> };

/** The options checked and complete. Durations are in milliseconds, sizes in bytes, and no limit is `Infinity`. */
export type Settings = ValuesFor<Table & typeof INTERNAL>;

type ValuesFor<Rows extends Group> = { [Name in keyof Rows]: ValueFor<Rows[Name]> };

/** The options that users can give. */
export const PUBLIC_OPTIONS = Object.assign({}, ...Object.values(OPTION_GROUPS)) as Group;

export const OPTIONS = { ...PUBLIC_OPTIONS, ...INTERNAL } as unknown as Record<keyof Settings, OptionDefinition>;

export const OPTION_NAMES = Object.keys(OPTIONS) as (keyof Settings)[];

export const flagOf = (name: keyof Settings): string => /--[\w-]+/.exec(OPTIONS[name].flags ?? '')?.[0] ?? name;
