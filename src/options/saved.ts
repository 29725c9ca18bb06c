// Merges a run's options with those that its job has saved, and decides what is saved. Of a secret, only its name is.
import { usageError } from '../base/errors.js';
import { isHarmlessHeader, withoutPassword } from '../policy/secrets.js';
import { type Settings, settingsFromJson, settingsToJson } from './settings.js';
import type { Keeping } from './definition.js';
import { optionsAnew } from './old-defaults.js';
import { OPTIONS, OPTION_NAMES, flagOf } from './table.js';

/** The options that a job remembers. A store acts on the limits, and merely keeps the other fields. */
export interface SavedJob {
  /** JSON. */
  options: Record<string, unknown>;
  /** The names of the secrets that the job was started with, which every run must give again. */
  secrets: string[];
  /** The hooks that a program has crawled the job with, by name. */
  hooks?: string[];
  firstSeed: string | null;
  maxDepth: number | null;
  maxPages: number | null;
  /** Changes whenever any budget does, which wakes the retired queues. */
  budgets: string;
  /** From `--give-up`. A run wakes the queues whose pause is longer than this. */
  giveUpMs?: number;
}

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

const isCompound = (value: unknown): value is object => typeof value === 'object' && value !== null;

/** The items of a list, or the `name=value` pairs of an object, sorted. */
function partsOf(value: object): string[] {
  if (Array.isArray(value)) return value.map(canonical).sort();
  const entries = Object.entries(value).filter(([, part]) => part !== undefined);
  return entries.map(([name, part]) => `${name}=${canonical(part)}`).sort();
}

/** Equal for values that differ only in their order. */
const canonical = (value: unknown): string => (isCompound(value) ? JSON.stringify(partsOf(value)) : String(value));

function describe(name: keyof Settings, value: unknown): string {
  if (value === false && name === 'follow') return 'follow: false';
  if (name === 'render' || name === 'pdf') {
    if (value === false) return `--no-${name}`;
    if (value === DEFAULTS[name]) return `neither --${name} nor --no-${name}`;
  }
  const parts = isCompound(value) ? partsOf(value) : [value];
  if (value === false || value === undefined || parts.length === 0) return `no ${flagOf(name)}`;
  if (value === true) return flagOf(name);
  return parts.map((part) => `${flagOf(name)} ${part === Infinity ? 'none' : String(part)}`).join(' ');
}

const changedIn = (saved: Settings, given: Partial<Settings>): (keyof Settings)[] =>
  OPTION_NAMES.filter((name) => given[name] !== undefined && canonical(given[name]) !== canonical(saved[name]));

/** The first option whose new value would change what the job's results mean. */
const firstConflict = (saved: Settings, given: Partial<Settings>): keyof Settings | undefined =>
  changedIn(saved, given).find(
    (name) => OPTIONS[name].kept === 'fixed' || (name === 'maxDepth' && given.maxDepth! < saved.maxDepth),
  );

function assertUnchanged(saved: Settings, given: Partial<Settings>): void {
  const name = firstConflict(saved, given);
  if (name === undefined) return;
  const startAgain = 'start a new job: with --fresh, or under another --dir or --name.';
  if (name === 'check')
    throw usageError(`The options of dragline check cannot change within a job. Give the same, or ${startAgain}`);
  throw usageError(
    `${flagOf(name)} ${name === 'maxDepth' ? 'can only rise' : 'cannot change'} once a job has begun: this one has ${describe(name, saved[name])}, ` +
      `and you gave ${describe(name, given[name])}. Leave it out to go on, or ${startAgain}`,
  );
}

/**
 * Whether a job that holds no fetched page should start over from its seeds. It must, to take an option that is otherwise
 * fixed. Any records that it has are refusals and failures, which any new option may mend.
 */
export function wantsStartOver(given: Partial<Settings>, saved: SavedJob, hasRecords: boolean): boolean {
  const before = savedSettings(saved.options);
  return hasRecords ? changedIn(before, given).length > 0 : firstConflict(before, given) !== undefined;
}

/** What a job has saved may meet a need, and is never itself refused: the command that began the job must continue it. */
function assertNeedsMet(settings: Settings, given: Partial<Settings>, before: Settings | undefined): void {
  const isSet = (name: keyof Settings): boolean => canonical(settings[name]) !== canonical(DEFAULTS[name]);
  for (const name of before ? changedIn(before, given) : OPTION_NAMES) {
    const needs = OPTIONS[name].needs as (keyof Settings)[] | undefined;
    // A toggle or a list can be switched off, but any choice asks for an effect, even the default one.
    if (needs && (isSet(name) || typeof given[name] === 'string') && !needs.some(isSet))
      throw usageError(`${flagOf(name)} does nothing by itself. Add ${needs.map(flagOf).join(' or ')}.`);
  }
}

/** An option that acts on rendered pages would pass most pages by if only shells were rendered, so it renders them all. */
function pagesToRender(settings: Settings, given: Partial<Settings>, before: Settings | undefined): Settings['render'] {
  const asking = (['waitFor', 'scroll', 'click', 'screenshot'] as const).filter((name) => settings[name]);
  const unused = [...asking, 'browser' as const].find((name) => given[name] && given[name] !== before?.[name]);
  if (unused && settings.render === false) throw usageError(`${flagOf(unused)} does nothing with --no-render.`);
  return asking.length > 0 && settings.render === 'shells' ? true : settings.render;
}

/** A job that an earlier version saved lacks the newer options, which then have their defaults. */
export const savedSettings = (options: Record<string, unknown>): Settings => ({
  ...DEFAULTS,
  ...settingsFromJson(options),
});

/** `own` is what a shared job's worker saved for itself. A job that `startsOver` may change any option. */
export function settingsFor(
  given: Partial<Settings>,
  saved: SavedJob | undefined,
  own: Record<string, unknown> = {},
  startsOver = false,
): Settings {
  const options = { ...saved?.options, ...own };
  const before = savedSettings(saved && !startsOver ? options : optionsAnew(options));
  if (saved && !startsOver) assertUnchanged(before, given);
  const givenNames = new Set(given.header?.map(([name]) => name.toLowerCase()));
  const header = [...before.header.filter(([name]) => !givenNames.has(name.toLowerCase())), ...(given.header ?? [])];
  const oldDefaults = before.oldDefaults.filter((name) => !(name in given));
  // A header that the job has stored is no secret any more.
  const stored = new Set(before.header.map((field) => field.join()));
  const secretHeaders = header.flatMap((field) =>
    isHarmlessHeader(field[0]) || stored.has(field.join()) ? [] : field[0],
  );
  const settings = { ...before, ...given, header, secretHeaders, oldDefaults };
  if (settings.proxy === 'none') settings.proxy = undefined;
  settings.loggedIn ||= actsAsUser(settings, [...(saved?.secrets ?? []), ...secretsOf(settings, [])]);
  settings.render = pagesToRender(settings, given, saved && before);
  assertNeedsMet(settings, given, saved && before);
  if (typeof given.login === 'string' && Object.keys(settings.loginField).length === 0)
    throw usageError(
      "--login needs the values for its form. Add --login-field NAME=VALUE for each, such as the user's name.",
    );
  return settings;
}

export function secretsOf(settings: Settings, hostsWithPasswords: Iterable<string>): string[] {
  const { secretHeaders, cookies, proxy, login, loginField } = settings;
  return [
    ...secretHeaders.map((name) => `--header ${name}`),
    ...(login === true ? [LOGIN_FUNCTION] : []),
    ...(Object.keys(loginField).length > 0 ? [LOGIN_FIELDS] : []),
    ...(cookies === undefined ? [] : ['--cookies']),
    ...(proxy === undefined || proxy === withoutPassword(proxy) ? [] : [PROXY_PASSWORD]),
    ...[...hostsWithPasswords].map((host) => PASSWORD + host),
  ];
}

/** Whether the site can take the crawl for its user. `secrets` are the names of the job's. */
export const actsAsUser = ({ header }: Settings, secrets: readonly string[]): boolean =>
  secrets.some((name) => name !== PROXY_PASSWORD) || header.some(([name]) => !isHarmlessHeader(name));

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
    return kinds.includes(kept) && settings[name] !== undefined
      ? [[name, toSave(settings[name], settings)] as const]
      : [];
  });
  return settingsToJson(Object.fromEntries(entries));
}

export function jobToSave(
  settings: Settings,
  secrets: string[],
  firstSeed: string | null,
  isShared: boolean,
  hooks: string[] = [],
): SavedJob {
  const limit = (value: number): number | null => (value === Infinity ? null : value);
  return {
    options: optionsToSave(settings, isShared ? ['fixed', 'free'] : ['fixed', 'free', 'worker']),
    // Each worker of a shared job has its own proxy.
    secrets: isShared ? secrets.filter((name) => name !== PROXY_PASSWORD) : secrets,
    ...(hooks.length > 0 && { hooks }),
    firstSeed,
    maxDepth: limit(settings.maxDepth),
    maxPages: limit(settings.maxPages),
    ...(settings.giveUp < Infinity && { giveUpMs: settings.giveUp }),
    budgets: [settings.budget, ...Object.entries(settings.hosts).map(([host, { budget }]) => `${host}=${budget}`)].join(
      ' ',
    ),
  };
}

/** Another worker may change the pace and limits of a shared job while this one runs. */
export function withSavedPace(settings: Settings, saved: SavedJob): Settings {
  const { delay, maxDelay, perHost, budget, hosts, maxPages, giveUp } = savedSettings(saved.options);
  return { ...settings, delay, maxDelay, perHost, budget, hosts, maxPages, giveUp };
}
