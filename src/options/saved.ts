// Merges a run's options with those that its job has saved, and decides what is saved. Of a secret, only its name is.
import { usageError } from '../errors.js';
import { isSecretHeader, withoutPassword } from '../policy/secrets.js';
import { type Settings, settingsFromJson, settingsToJson } from '../policy/settings.js';
import type { SavedJob } from '../store/store.js';
import type { Keeping } from './definition.js';
import { OPTIONS, OPTION_NAMES, flagOf } from './table.js';

const PASSWORD = 'the password for ';
const PROXY_PASSWORD = 'the password in --proxy';

const LOGIN_FIELDS = '--login-field';
const LOGIN_FUNCTION = "a program's login function";

const DEFAULTS = Object.fromEntries(
  OPTION_NAMES.map((name) => {
    const { parse, default: initial } = OPTIONS[name];
    return [name, initial === undefined ? undefined : parse(initial)];
  }),
) as Settings;

/** Equal for values that differ only in their order. */
function canonical(value: unknown): string {
  if (typeof value !== 'object' || value === null) return String(value as string);
  const parts = Array.isArray(value) ? value.map(String) : Object.entries(value).map((pair) => pair.join('='));
  return JSON.stringify(parts.sort());
}

function describe(name: keyof Settings, value: unknown): string {
  const parts = typeof value === 'object' && value !== null ? (JSON.parse(canonical(value)) as string[]) : [value];
  if (value === false || value === undefined || parts.length === 0) return `no ${flagOf(name)}`;
  return value === true
    ? flagOf(name)
    : parts.map((part) => `${flagOf(name)} ${part === Infinity ? 'none' : String(part)}`).join(' ');
}

function assertUnchanged(saved: Settings, given: Partial<Settings>): void {
  for (const name of OPTION_NAMES) {
    const [before, now] = [saved[name], given[name]];
    const isLowered = name === 'maxDepth' && (now as number) < saved.maxDepth;
    const isChanged = OPTIONS[name].kept === 'fixed' && canonical(now) !== canonical(before);
    if (now === undefined || !(isLowered || isChanged)) continue;
    throw usageError(
      `${flagOf(name)} can${isLowered ? ' only rise' : 'not change'} once a job has begun: this one has ${describe(name, before)}, ` +
        `and you gave ${describe(name, now)}. Leave it out to go on, or start a new job: with --fresh, or under another --dir or --name.`,
    );
  }
}

function assertCoherent(settings: Settings): void {
  const isSet = (name: keyof Settings): boolean => canonical(settings[name]) !== canonical(DEFAULTS[name]);
  for (const name of OPTION_NAMES) {
    const needs = OPTIONS[name].needs as (keyof Settings)[] | undefined;
    if (needs && isSet(name) && !needs.some(isSet))
      throw usageError(`${flagOf(name)} does nothing by itself. Add ${needs.map(flagOf).join(' or ')}.`);
  }
}

/** A job that an earlier version saved lacks the newer options, which then have their defaults. */
export const savedSettings = (options: Record<string, unknown>): Settings => ({
  ...DEFAULTS,
  ...settingsFromJson(options),
});

/** `own` is what a shared job's worker saved for itself. */
export function settingsFor(
  given: Partial<Settings>,
  saved: SavedJob | undefined,
  own: Record<string, unknown> = {},
): Settings {
  const before = savedSettings({ ...saved?.options, ...own });
  if (saved) assertUnchanged(before, given);
  const givenNames = new Set(given.header?.map(([name]) => name.toLowerCase()));
  const header = [...before.header.filter(([name]) => !givenNames.has(name.toLowerCase())), ...(given.header ?? [])];
  const settings = { ...before, ...given, header };
  if (settings.proxy === 'none') settings.proxy = undefined;
  assertCoherent(settings);
  if (typeof given.login === 'string' && Object.keys(settings.loginField).length === 0)
    throw usageError(
      "--login needs the values for its form. Add --login-field NAME=VALUE for each, such as the user's name.",
    );
  return settings;
}

export function secretsOf(settings: Settings, hostsWithPasswords: Iterable<string>): string[] {
  const { header, cookies, proxy, login, loginField } = settings;
  return [
    ...header.filter(([name]) => isSecretHeader(name)).map(([name]) => `--header ${name}`),
    ...(login === true ? [LOGIN_FUNCTION] : []),
    ...(Object.keys(loginField).length > 0 ? [LOGIN_FIELDS] : []),
    ...(cookies === undefined ? [] : ['--cookies']),
    ...(proxy === undefined || proxy === withoutPassword(proxy) ? [] : [PROXY_PASSWORD]),
    ...[...hostsWithPasswords].map((host) => PASSWORD + host),
  ];
}

/** The secrets that the job was started with, except the password of a proxy that it no longer uses. */
export function secretsNeeded(saved: SavedJob | undefined, { proxy }: Settings): string[] {
  const isSameProxy = proxy !== undefined && withoutPassword(proxy) === saved?.options.proxy;
  return saved?.secrets.filter((name) => isSameProxy || name !== PROXY_PASSWORD) ?? [];
}

/** While seeds are still being read, a password may yet turn up among them. */
export function assertSecretsGiven(needed: string[], secrets: string[], seedsAreRead: boolean): void {
  const given = new Set(secrets.map((name) => name.toLowerCase()));
  const missing = needed.filter(
    (name) => !given.has(name.toLowerCase()) && (seedsAreRead || !name.startsWith(PASSWORD)),
  );
  if (missing.length === 0) return;
  const how = missing.some((name) => name.startsWith(PASSWORD))
    ? ', by running "dragline crawl" with the seed as you first gave it'
    : '';
  throw usageError(
    `This job was started with ${missing.slice(0, 5).join(' and ')}. Secrets are never stored, so give ${missing.length > 1 ? 'them' : 'it'} again${how}.`,
  );
}

/** The options of the given kinds, as JSON without secrets. */
export function optionsToSave(settings: Settings, kinds: readonly Keeping[]): Record<string, unknown> {
  const entries = OPTION_NAMES.flatMap((name) => {
    const { kept, toSave = (value) => value } = OPTIONS[name];
    return kinds.includes(kept) && settings[name] !== undefined ? [[name, toSave(settings[name])] as const] : [];
  });
  return settingsToJson(Object.fromEntries(entries));
}

export function jobToSave(
  settings: Settings,
  secrets: string[],
  firstSeed: string | null,
  isShared: boolean,
): SavedJob {
  const limit = (value: number): number | null => (value === Infinity ? null : value);
  return {
    options: optionsToSave(settings, isShared ? ['fixed', 'free'] : ['fixed', 'free', 'worker']),
    // Each worker of a shared job has its own proxy.
    secrets: isShared ? secrets.filter((name) => name !== PROXY_PASSWORD) : secrets,
    firstSeed,
    maxDepth: limit(settings.maxDepth),
    maxPages: limit(settings.maxPages),
    budgets: [settings.budget, ...Object.entries(settings.hosts).map(([host, { budget }]) => `${host}=${budget}`)].join(
      ' ',
    ),
  };
}

/** Another worker may change the pace and limits of a shared job while this one runs. */
export function withSavedPace(settings: Settings, saved: SavedJob): Settings {
  const { delay, maxDelay, perHost, budget, hosts, maxPages } = settingsFromJson(saved.options);
  return { ...settings, delay, maxDelay, perHost, budget, hosts, maxPages };
}
