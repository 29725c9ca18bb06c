// How a crawl of an endless site ends: order first, set aside last.
//
// A link on a page that brought something new is sure, and is always followed. A link that only other pages have is
// doubtful, unless its URL is plain, and waits behind the sure ones. A host may waste only so many requests on doubtful
// URLs. After that they are set aside, except in the families that still bring something.
import { MAX_DOUBT } from './candidate.js';
import type { Family, UrlForm } from './family.js';

/** A heading with a date, a counter and a time stamp together have fewer words than this. */
const WORDS_OF_A_NEW_PAGE = 20;
/** A short entry, as in a dictionary, has this many. A heading that names the chosen filters has fewer. */
const WORDS_OF_A_SHORT_PAGE = 10;

/** Requests that a host may waste before it has shown anything. A site with less junk than this is crawled whole. */
const FIRST_ALLOWANCE = 1000;
/** Real pages are often reached through a few that say nothing, such as lists of bare links. */
const ALLOWANCE_FOR_A_NEW_PAGE = 5;
/** Without a cap, a million real pages would pay for five million months of a calendar. */
const MAX_ALLOWANCE = 20_000;

/**
 * What a request that showed nothing new takes from the allowance. Only pages that lead to further URLs can make a site
 * endless, so dead ends cost less. Ordinary sites have many deep URLs that are nearly alike, such as the versions of a
 * manual, so those cost little, and have an allowance of their own that no calendar can spend.
 */
const COSTS = {
  generated: { leadsOn: 1, deadEnd: 0.5 },
  other: { leadsOn: 0.1, deadEnd: 0 },
};
/** Of a byte-for-byte copy that leads on, as when a site answers every path with its home page. */
const LEAST_COST_OF_A_COPY = 0.5;

/** Whatever the host has wasted, a family gets this many tries, and this many more after each new page. */
const FIRST_PATIENCE = 5;
const PATIENCE_AFTER_A_NEW_PAGE = 20;
/** Further families share the counts of these. */
const MAX_FAMILIES = 128;

/** Each variable multiplies a family's URLs. Some sites spell out every default, so only the first few count. */
const WEIGHT_OF_A_VARIABLE = 4;
const MAX_VARIABLES = 3;
/** Up to this weight, doubtful URLs keep the order in which they were found. */
const WEIGHT_OF_LEAST_DOUBT = 64;
const DOUBTS_FOR_EACH_DOUBLING = 4;

/** A URL waits while its host has one under way with this much less doubt, whose links may have to go before it. */
export const DOUBT_AHEAD = DOUBTS_FOR_EACH_DOUBLING;

/** What a page has that its host has not shown before. Words of the page's own URL do not count. */
export interface Unseen {
  /** Words that stand in a run which is new. */
  words: number;
  /** Those of them whose run has no digit. */
  wordsOfProse: number;
  /** Things that no mere combination of old parts gives: a word never seen, or a picture that a script serves. */
  names: number;
  /** Files of images, sound and video. */
  pictures: number;
  /** The `href` of each link that has such words in its own text. */
  labelled: string[];
  /** The `href` of each link that says `rel=nofollow`, new or not. */
  discouraged: string[];
}

/**
 * What a request brought. `little` is no waste, but vouches for no link: a short entry, or a file. `copy` is the same
 * bytes as an earlier answer.
 */
export type Novelty = 'new' | 'little' | 'none' | 'copy';

export function noveltyOf({ words, wordsOfProse, names, pictures }: Unseen): Novelty {
  if (words >= WORDS_OF_A_NEW_PAGE || pictures > 0) return 'new';
  return names > 0 || wordsOfProse >= WORDS_OF_A_SHORT_PAGE ? 'little' : 'none';
}

/** Whether a link within a host is doubtful, on a page that brought this. */
export const isDoubtful = (form: UrlForm, novelty: Novelty): boolean =>
  form === 'plain' ? novelty === 'copy' : novelty !== 'new';

/** `queued` counts its doubtful URLs since it last brought a new page. `patience` is how many more it may waste. */
type FamilyCounts = [hash: number, queued: number, patience: number];

/** What one host may still waste. It is plain data, of bounded size, and is saved with the host's queue. */
export interface Allowance {
  generated: number;
  other: number;
  families: FamilyCounts[];
}

export const newAllowance = (): Allowance => ({ generated: FIRST_ALLOWANCE, other: FIRST_ALLOWANCE, families: [] });

const weightOf = ({ variables }: Family): number => WEIGHT_OF_A_VARIABLE ** Math.min(variables, MAX_VARIABLES);

function hashOf(family: Family): number {
  let hash = weightOf(family);
  for (let at = 0; at < family.name.length; at++) hash = Math.imul(hash ^ family.name.charCodeAt(at), 0x01000193);
  return hash >>> 2;
}

function findCounts({ families }: Allowance, hash: number): FamilyCounts | undefined {
  for (const counts of families) if (counts[0] === hash) return counts;
  return families.length < MAX_FAMILIES ? undefined : families[hash % MAX_FAMILIES];
}

function countsOf(allowance: Allowance, family: Family): FamilyCounts {
  const hash = hashOf(family);
  let counts = findCounts(allowance, hash);
  if (!counts) allowance.families.push((counts = [hash, 0, FIRST_PATIENCE]));
  return counts;
}

function doubtIn(allowance: Allowance, family: Family): number {
  const weight = countsOf(allowance, family)[1]++ * weightOf(family);
  const doubt = 1 + Math.ceil(DOUBTS_FOR_EACH_DOUBLING * Math.log2(weight / WEIGHT_OF_LEAST_DOUBT));
  return Math.min(Math.max(doubt, 1), MAX_DOUBT);
}

/** Links whose own text is new. Such a link may be the one unseen row of a list, among thousands of URLs like it. */
const NEWLY_LABELLED: Family = { name: '', variables: 0 };

/** What a page says of one link, beside its URL. */
export interface LinkSigns {
  hasNewLabel: boolean;
  /** Sites put `rel=nofollow` on their filters, but also on real pages, so it only makes a link wait longer. */
  isDiscouraged: boolean;
}

/** Counts one more doubtful URL, and gives its doubt. So families take turns, and those with fewer variables get more. */
export function nextDoubt(allowance: Allowance, family: Family, { hasNewLabel, isDiscouraged }: LinkSigns): number {
  // This family must have counts of its own, so it is the first to be given any.
  countsOf(allowance, NEWLY_LABELLED);
  const doubt = doubtIn(allowance, family) + (isDiscouraged ? DOUBTS_FOR_EACH_DOUBLING : 0);
  return Math.min(doubt, hasNewLabel ? doubtIn(allowance, NEWLY_LABELLED) : MAX_DOUBT);
}

const purseOf = (form: UrlForm): 'generated' | 'other' => (form === 'generated' ? form : 'other');

/** Whether a doubtful URL whose turn has come is set aside instead of requested. */
export const isSpent = (allowance: Allowance, form: UrlForm, family: Family): boolean =>
  allowance[purseOf(form)] <= 0 && countsOf(allowance, family)[2] === 0;

/** For any new page, sure or not. `families` are its own and that of the page which led to it. */
export function earn(allowance: Allowance, families: readonly Family[]): void {
  for (const purse of ['generated', 'other'] as const)
    allowance[purse] = Math.min(allowance[purse] + ALLOWANCE_FOR_A_NEW_PAGE, MAX_ALLOWANCE);
  for (const family of [NEWLY_LABELLED, ...families]) {
    const counts = findCounts(allowance, hashOf(family));
    if (!counts) continue;
    counts[1] = 0;
    counts[2] = PATIENCE_AFTER_A_NEW_PAGE;
  }
}

export interface Outcome {
  form: UrlForm;
  family: Family;
  novelty: Exclude<Novelty, 'new'>;
  /** It led to a URL that was not known. */
  leadsOn: boolean;
}

/** For a doubtful URL that was no new page. */
export function spend(allowance: Allowance, { form, family, novelty, leadsOn }: Outcome): void {
  const counts = countsOf(allowance, family);
  if (novelty === 'little') {
    counts[2] = Math.min(counts[2] + 1, PATIENCE_AFTER_A_NEW_PAGE);
    return;
  }
  counts[2] = Math.max(counts[2] - 1, 0);
  const purse = purseOf(form);
  const least = leadsOn && novelty === 'copy' ? LEAST_COST_OF_A_COPY : 0;
  const cost = Math.max(COSTS[purse][leadsOn ? 'leadsOn' : 'deadEnd'], least);
  allowance[purse] = Math.max(allowance[purse] - cost, 0);
}
