// A job that a release began keeps that release's defaults until its next round. The migration writes them into the job
// as plain settings, and names them in its `oldDefaults`, so no other code needs to know how old a job is.
import { isDeepStrictEqual } from 'node:util';
import { type Settings, settingsToJson } from './settings.js';

type SavedOptions = Record<string, unknown>;

type OldDefault = {
  [Name in keyof Settings]: {
    option: Name;
    /** The setting that does what the release did. */
    was: Settings[Name];
    /** The last format whose jobs keep it. */
    upToFormat: number;
  };
}[keyof Settings];

/** To change a default, or to add an option whose default changes what a crawl does, add a row. */
const OLD_DEFAULTS: OldDefault[] = [
  { option: 'pdf', was: false, upToFormat: 2 },
  { option: 'office', was: false, upToFormat: 2 },
  { option: 'render', was: false, upToFormat: 2 },
  { option: 'exhaustive', was: true, upToFormat: 2 },
  { option: 'routes', was: false, upToFormat: 1 },
];

/** The options of a job that was begun in `format`. A value that its user chose is left alone, in every round. */
export function withOldDefaults(options: SavedOptions, format: number): SavedOptions {
  const rows = OLD_DEFAULTS.filter(({ upToFormat }) => format <= upToFormat);
  const defaults = settingsToJson(Object.fromEntries(rows.map(({ option, was }) => [option, was])));
  const oldDefaults = Object.keys(defaults).filter(
    (name) => options[name] === undefined || isDeepStrictEqual(options[name], defaults[name]),
  );
  return { ...defaults, ...options, oldDefaults };
}

/** The options with which a job begins anew, in a new round or by starting over. Those left out get today's defaults. */
export function optionsAnew(options: SavedOptions): SavedOptions {
  const ended = new Set(['versions', 'oldDefaults', ...((options.oldDefaults ?? []) as string[])]);
  return Object.fromEntries(Object.entries(options).filter(([name]) => !ended.has(name)));
}
