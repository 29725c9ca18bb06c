// The options of a crawl as the crawler uses them, and as JSON. Their types come from the table of options.
import type { Settings } from './table.js';

export type { Settings };
export type { HostSettings } from './values.js';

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

/** The `User-Agent` header. */
export const userAgentOf = ({ userAgent, contact }: Settings): string =>
  contact === undefined ? userAgent : `${userAgent} (+${contact})`;

/** Whether each page's links are kept with their text, as `PageNotes`. */
export const keepsNotes = ({ links, checkLinks, warc, since }: Settings): boolean =>
  links || checkLinks || warc || since !== undefined;

/** Whether the user asked for rendering, which then is not only for shells. */
export const rendersAnyPage = ({ render }: Settings): boolean => render === true || render === 'some';

/** Whether URLs that differ only in a `#/` route are different pages. */
export const keepsRoutes = ({ render, routes }: Settings): boolean => render !== false && routes;

/** Whether the records hold each page's words. */
export const keepsContent = ({ markdown, text }: Settings): boolean => markdown || text;

/** Whether each page's words are kept or searched. */
export const wantsText = (settings: Settings): boolean => keepsContent(settings) || settings.find.length > 0;

export const readsPdfs = (settings: Settings): boolean => settings.pdf ?? wantsText(settings);
