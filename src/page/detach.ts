/** A copy of `text`. In V8 a slice keeps its whole parent string in memory, and joining two strings forces a copy. */
export const detach = (text: string): string => ` ${text}`.slice(1);

/** At most `limit` code units of `text`, detached, and never half a character. */
export function shorten(text: string, limit: number): string {
  if (text.length <= limit) return detach(text);
  const kept = text.slice(0, limit - 1).replace(/[\ud800-\udbff]$/, '');
  return detach(`${kept.trimEnd()}…`);
}
