// URLs that only an endless site makes.
import type { Target } from './candidate.js';
import { pathOf } from './identity.js';

const MAX_URL_LENGTH = 4096;
/** RFC 1035 §2.3.4. */
export const MAX_HOST_LENGTH = 255;
const MAX_SEGMENTS = 30;
const MAX_REPEATS = 3;
export const MAX_REDIRECTS = 20;

function repeatedRun(segments: string[]): string | undefined {
  for (let length = 1; length * (MAX_REPEATS + 1) <= segments.length; length++) {
    let matched = 0;
    for (let at = length; at < segments.length; at++) {
      matched = segments[at] === segments[at - length] ? matched + 1 : 0;
      if (matched === length * MAX_REPEATS) return segments.slice(at - length + 1, at + 1).join('/');
    }
  }
  return undefined;
}

function countSlashes(url: string): number {
  let count = 0;
  for (let at = url.indexOf('/', 8); at >= 0; at = url.indexOf('/', at + 1)) count++;
  return count;
}

/** What makes the URL too long to keep, if anything does. */
export function excessIn({ url, queue }: Target): string | undefined {
  if (url.length > MAX_URL_LENGTH) return `it is longer than ${MAX_URL_LENGTH} characters`;
  return queue.length > MAX_HOST_LENGTH ? `its host name is longer than ${MAX_HOST_LENGTH} characters` : undefined;
}

/** What makes the URL a trap, if anything does. */
export function trapIn(target: Target): string | undefined {
  const excess = excessIn(target);
  if (excess !== undefined) return excess;
  const { id } = target;
  if (countSlashes(id) <= MAX_REPEATS) return undefined;
  const segments = pathOf(id).split('?', 1)[0]!.replace(/\/$/, '').split('/').slice(1);
  if (segments.length > MAX_SEGMENTS) return `its path has more than ${MAX_SEGMENTS} segments`;
  const run = repeatedRun(segments);
  return run === undefined ? undefined : `its path repeats "${run}/" more than ${MAX_REPEATS} times`;
}

/** Frames that lie deeper in frames than this are not fetched, since each could make up another. */
export const MAX_FRAME_DEPTH = 3;
