// Each option of a crawl, defined once: its flag, help, parser and default, and what may become of it in a later run.
import { hostOf } from '../policy/identity.js';
import { parseSeed } from '../policy/seed.js';
import type { HostSettings, Settings } from '../policy/settings.js';
import { VERSION } from '../version.js';
import * as as from './values.js';

export interface OptionDefinition<Value> {
  /** As commander takes them; absent for an option that only a config file or a program can give. */
  flags?: string;
  help: string;
  parse: as.Parser<Value>;
  /** As a user would give it. */
  default?: unknown;
  repeatable?: true;
  /**
   * - `fixed`: it decides what the results mean, so it can never change.
   * - `free`: it may change between runs.
   * - `worker`: it may change, and in a shared job each worker has its own.
   * - `run`: it is not saved.
   */
  kept: 'fixed' | 'free' | 'worker' | 'run';
  /** Its value is never shown in an error. */
  secret?: true;
}

const count = as.orNone(as.whole(0));
const slots = as.whole(1, 10_000);
const HOST_OPTIONS: Record<string, as.Parser<number>> = { delay: as.duration, perHost: slots, budget: count };

function hostEntry([name, options]: [string, unknown]): [string, HostSettings] {
  const seed = parseSeed(name);
  if ('problem' in seed || name.includes('*')) throw new as.Unfit(`host names as its keys, which "${name}" is not`);
  if (!as.isPlainObject(options)) throw new as.Unfit(`an object such as {"delay": "2s"} for ${name}`);
  const parsed = Object.entries(options).map(([option, value]) => {
    if (!Object.hasOwn(HOST_OPTIONS, option))
      throw new as.Unfit(`only delay, perHost and budget for ${name}, without "${option}"`);
    try {
      return [option, HOST_OPTIONS[option]!(value)];
    } catch (error) {
      throw new as.Unfit(`${(error as as.Unfit).message} as the ${option} of ${name}`);
    }
  });
  return [hostOf(seed.url), Object.fromEntries(parsed) as HostSettings];
}

const hosts: as.Parser<Settings['hosts']> = (value) => {
  if (!as.isPlainObject(value)) throw new as.Unfit('an object such as {"example.com": {"delay": "2s"}}');
  return Object.fromEntries(Object.entries(value).map(hostEntry));
};

const agentName: as.Parser<string> = (value) => {
  if (typeof value === 'string' && /^[\w.-]+$/.test(value)) return value;
  throw new as.Unfit('one word, such as dragline');
};

const toggle = (flags: string, help: string): OptionDefinition<boolean> => ({
  flags,
  help,
  parse: as.flag,
  default: false,
  kept: 'fixed',
});

const list = (flags: string, help: string, parse = as.texts): OptionDefinition<string[]> => ({
  flags,
  help,
  parse,
  default: [],
  repeatable: true,
  kept: 'fixed',
});

const tunable = (
  flags: string,
  help: string,
  parse: as.Parser<number>,
  initial: unknown,
): OptionDefinition<number> => ({
  flags,
  help,
  parse,
  default: initial,
  kept: 'free',
});

type Table = { [Name in keyof Settings]: OptionDefinition<Settings[Name]> };

const WHAT = {
  scope: {
    flags: '--scope <scope>',
    help: "follow links on a seed's host, in its domain, under its directory (prefix), or any",
    parse: as.oneOf('host', 'domain', 'prefix', 'any'),
    default: 'host',
    kept: 'fixed',
  },
  include: list('--include <regex>', 'follow only links that match', as.patterns),
  exclude: list('--exclude <regex>', 'follow no link that matches', as.patterns),
  ignoreParam: list('--ignore-param <name>', 'a query parameter that does not tell pages apart'),
  assets: toggle('--assets', 'also fetch images, scripts, styles, fonts and media, from any host'),
  checkLinks: toggle('--check-links', 'also request each out-of-scope link once, for the report'),
  sitemaps: toggle('--sitemaps', 'also crawl the URLs that sitemaps list'),
  ignoreRobots: toggle('--ignore-robots', 'obey neither robots.txt nor nofollow'),
  robotsAgent: {
    flags: '--robots-agent <name>',
    help: 'the name to look for in robots.txt',
    parse: agentName,
    default: 'dragline',
    kept: 'fixed',
  },
  allowPrivate: toggle('--allow-private', 'also fetch from private addresses that no seed names'),
} satisfies Partial<Table>;

const LIMITS = {
  maxDepth: tunable(
    '--max-depth <n>',
    'fetch just the pages within n links of a seed',
    as.orNone(as.whole(0, 1e9)),
    'none',
  ),
  maxPages: tunable('--max-pages <n>', 'stop when the job holds n records', count, 'none'),
  maxTime: {
    ...tunable('--max-time <duration>', 'stop this run after so long', as.orNone(as.duration), 'none'),
    kept: 'run',
  },
  budget: tunable('--budget <n>', 'cost that one host may spend; a URL costs 1, or 2 with a query', count, 'none'),
  maxSize: tunable('--max-size <size>', 'largest body, after decompression', as.orNone(as.size), '50MB'),
  idleTimeout: tunable('--idle-timeout <duration>', 'longest silence in a fetch', as.orNone(as.timeLimit), '20s'),
  timeout: tunable('--timeout <duration>', 'longest whole fetch', as.orNone(as.timeLimit), '2m'),
} satisfies Partial<Table>;

const PACE = {
  concurrency: { ...tunable('--concurrency <n>', 'requests in flight in all', slots, 64), kept: 'worker' },
  perHost: tunable('--per-host <n>', 'requests in flight to one host', slots, 2),
  delay: tunable('--delay <duration>', 'least time between two requests to one host', as.duration, '250ms'),
  maxDelay: tunable(
    '--max-delay <duration>',
    "the most that refusals and errors may raise a host's delay to",
    as.duration,
    '30s',
  ),
  retries: tunable('--retries <n>', 'further tries after a passing fault', as.whole(0, 1000), 3),
  hosts: { help: 'delay, perHost and budget for single hosts', parse: hosts, default: {}, kept: 'free' },
} satisfies Partial<Table>;

const REQUESTS = {
  userAgent: {
    flags: '--user-agent <text>',
    help: 'the User-Agent header',
    parse: as.headerValue,
    default: `dragline/${VERSION}`,
    kept: 'worker',
  },
  header: {
    flags: '--header <header>',
    help: "a header for the seeds' hosts only, as 'Name: value'",
    parse: as.headers,
    default: [],
    repeatable: true,
    kept: 'free',
    secret: true,
  },
  cookies: {
    flags: '--cookies <file>',
    help: 'send the cookies in a Netscape cookies.txt',
    parse: as.text,
    kept: 'run',
  },
  proxy: {
    flags: '--proxy <url>',
    help: 'an HTTP proxy, in place of HTTP_PROXY and HTTPS_PROXY; none forgets a saved one',
    parse: as.text,
    kept: 'worker',
    secret: true,
  },
  insecure: { ...toggle('--insecure', 'do not verify certificates'), kept: 'free' },
} satisfies Partial<Table>;

const SEARCH = {
  find: list('--find <text>', 'count this on every page'),
  regex: toggle('--regex', 'take --find as a regular expression'),
  ignoreCase: toggle('-i, --ignore-case', 'ignore the case of letters'),
  word: toggle('-w, --word', 'count whole words only'),
  in: {
    flags: '--in <part>',
    help: "search the visible text, or the page's source",
    parse: as.oneOf('text', 'source'),
    default: 'text',
    kept: 'fixed',
  },
} satisfies Partial<Table>;

const KEEP = {
  links: toggle('--links', "put each page's links in its record"),
  text: toggle('--text', "put each page's visible text in its record"),
  markdown: toggle('--markdown', "put each page's main content in its record, as Markdown"),
  select: {
    flags: '--select <name=css>',
    help: 'put the text of what a selector matches in each record; name=css@attr takes an attribute',
    parse: as.selections,
    default: {},
    repeatable: true,
    kept: 'fixed',
  },
  warc: toggle('--warc', 'archive every exchange in DIR/warc'),
  since: {
    flags: '--since <old-dir>',
    help: 'recrawl: mark each page new, changed or unchanged against an earlier job',
    parse: as.path,
    kept: 'fixed',
  },
} satisfies Partial<Table>;

const RENDERING = {
  render: {
    ...toggle('--render', 'run HTML pages in Chromium'),
    parse: (value) => (typeof value === 'function' ? 'some' : as.flag(value)),
  },
  waitFor: {
    flags: '--wait-for <css>',
    help: 'with --render, also wait until this selector matches',
    parse: as.text,
    kept: 'fixed',
  },
  browser: { flags: '--browser <path>', help: 'with --render, the Chromium to use', parse: as.text, kept: 'worker' },
} satisfies Partial<Table>;

export const OPTION_GROUPS: Record<string, Record<string, OptionDefinition<unknown>>> = {
  'What to crawl': WHAT,
  Limits: LIMITS,
  Pace: PACE,
  Requests: REQUESTS,
  Searching: SEARCH,
  'What to keep': KEEP,
  Rendering: RENDERING,
};

export const OPTIONS: Table = { ...WHAT, ...LIMITS, ...PACE, ...REQUESTS, ...SEARCH, ...KEEP, ...RENDERING };

export const OPTION_NAMES = Object.keys(OPTIONS) as (keyof Settings)[];

export const flagOf = (name: keyof Settings): string => /--[\w-]+/.exec(OPTIONS[name].flags ?? '')?.[0] ?? name;
