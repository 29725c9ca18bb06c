export type Scope = 'host' | 'domain' | 'prefix' | 'any';

export interface HostSettings {
  delay?: number;
  perHost?: number;
  budget?: number;
}

/** The options of a crawl, checked and complete. Durations are in milliseconds, sizes in bytes; no limit is `Infinity`. */
export interface Settings {
  scope: Scope;
  include: string[];
  exclude: string[];
  ignoreParam: string[];
  maxDepth: number;
  maxPages: number;
  maxTime: number;
  budget: number;
  assets: boolean;
  checkLinks: boolean;
  sitemaps: boolean;

  concurrency: number;
  perHost: number;
  delay: number;
  maxDelay: number;
  retries: number;
  idleTimeout: number;
  timeout: number;
  maxSize: number;
  hosts: Record<string, HostSettings>;

  ignoreRobots: boolean;
  robotsAgent: string;
  userAgent: string;
  header: [name: string, value: string][];
  cookies: string | undefined;
  proxy: string | undefined;
  allowPrivate: boolean;
  insecure: boolean;

  find: string[];
  regex: boolean;
  ignoreCase: boolean;
  word: boolean;
  in: 'text' | 'source';

  links: boolean;
  text: boolean;
  markdown: boolean;
  select: Record<string, string>;
  warc: boolean;
  /** An absolute path. */
  since: string | undefined;

  /** `some` when a function of the program's chooses the pages. */
  render: boolean | 'some';
  waitFor: string | undefined;
  browser: string | undefined;
}

const UNLIMITED = 'none';

/** JSON has no `Infinity`. */
export const settingsToJson = (settings: Partial<Settings>): Record<string, unknown> =>
  JSON.parse(
    JSON.stringify(settings, (_, value: unknown) => (value === Infinity ? { limit: UNLIMITED } : value)),
  ) as Record<string, unknown>;

/** What a job saved has no secrets and no `maxTime`; a shared job's has none of a worker's own options either. */
export function settingsFromJson(json: Record<string, unknown>): Settings {
  const { select } = json;
  const revive = (_: string, value: unknown): unknown =>
    (value as { limit?: unknown })?.limit === UNLIMITED ? Infinity : value;
  const settings = JSON.parse(JSON.stringify(json), revive) as Settings;
  // Users name the keys of `select`, and one may be "limit".
  return select === undefined ? settings : { ...settings, select: select as Settings['select'] };
}

/** Whether each page's links are kept with their text, as `PageNotes`. */
export const keepsNotes = ({ links, checkLinks, warc, since }: Settings): boolean =>
  links || checkLinks || warc || since !== undefined;
