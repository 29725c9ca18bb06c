// Each of a user's selectors has a name, which is its option as it would be typed. A reading lists the names that matched,
// so that a crawl can tell its user of a selector that never did.
import type { ReadSettings, Reading } from './reading.js';

/** Whether selectors give the records their `data`. */
export const selectsData = ({ select = {}, table }: Pick<ReadSettings, 'select' | 'table'>): boolean =>
  table !== undefined || Object.keys(select).length > 0;

export const nameOfField = (name: string, selector: string): string => `--select ${name}=${selector}`;
export const nameOfEach = (selector: string): string => `--each ${selector}`;
export const nameOfTable = (selector: string): string => `--table ${selector}`;
export const nameOfFollow = (selector: string): string => `--follow ${selector}`;

export function markMatched(reading: Reading, name: string): void {
  reading.matchedSelectors ??= [];
  reading.matchedSelectors.push(name);
}
