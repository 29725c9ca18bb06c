// Ranks pages by BM25: a page's score is that of its best chunk, plus that of the page as a whole.
// Only live pages count towards any figure, so the answer is the same however the index came to be in segments.
import type { AskedWord } from './question.js';
import type { Segment } from './segment.js';

/** BM25's usual constants: how soon repeating a word stops helping, and how much a long text is held back. */
const K1 = 1.2;
const B = 0.75;
const PAGE_WEIGHT = 1;
/** A list of links is an answer only where nothing else is. */
const LINK_LIST_WEIGHT = 0.1;

export interface Scored {
  segment: Segment;
  page: number;
  /** Of the best chunk, among the page's. */
  chunk: number;
  score: number;
}

/** The chunks, or the pages, of one segment. */
interface Texts {
  lengths: Uint32Array;
  scores: Float64Array;
  /** Each text that has the current word, followed by how often. */
  postings: number[];
}

class Bm25 {
  constructor(
    private readonly all: Texts[],
    private readonly count: number,
    private readonly totalLength: number,
  ) {}

  /** Adds the current word to the scores. */
  add(weight: number): void {
    const having = this.all.reduce((sum, { postings }) => sum + postings.length / 2, 0);
    const rarity = Math.log(1 + (this.count - having + 0.5) / (having + 0.5));
    const meanLength = this.totalLength / this.count || 1;
    for (const { lengths, scores, postings } of this.all) {
      for (let at = 0; at < postings.length; at += 2) {
        const text = postings[at]!;
        const times = postings[at + 1]!;
        scores[text]! +=
          (weight * rarity * times * (K1 + 1)) / (times + K1 * (1 - B + (B * lengths[text]!) / meanLength));
      }
    }
  }
}

class SegmentScores {
  readonly chunks: Texts;
  readonly pages: Texts;
  readonly live = { chunks: 0, pages: 0, length: 0 };
  /** 1 for each chunk that has a word which is not minor. */
  private readonly answers: Uint8Array;

  constructor(private readonly segment: Segment) {
    const { chunkPages, chunkLengths, live } = segment;
    this.chunks = { lengths: chunkLengths, scores: new Float64Array(chunkPages.length), postings: [] };
    this.pages = { lengths: new Uint32Array(live.length), scores: new Float64Array(live.length), postings: [] };
    this.answers = new Uint8Array(chunkPages.length);
    for (let chunk = 0; chunk < chunkPages.length; chunk++) {
      if (!live[chunkPages[chunk]!]) continue;
      this.pages.lengths[chunkPages[chunk]!]! += chunkLengths[chunk]!;
      this.live.chunks++;
      this.live.length += chunkLengths[chunk]!;
    }
    for (const isLive of live) this.live.pages += isLive;
  }

  /** Makes `word` the current one. A page has one language, so its chunks stand together in the postings. */
  lookUp({ terms, isMinor }: AskedWord): void {
    const { segment } = this;
    const inChunks: number[] = (this.chunks.postings = []);
    const inPages: number[] = (this.pages.postings = []);
    for (const term of terms) if (term.split(':', 1)[0]! in segment.head.languages) segment.addPostings(term, inChunks);
    for (let at = 0; at < inChunks.length; at += 2) {
      const chunk = inChunks[at]!;
      if (!isMinor) this.answers[chunk] = 1;
      if (segment.linkLists[chunk]) continue;
      const page = segment.chunkPages[chunk]!;
      if (inPages.at(-2) === page) inPages[inPages.length - 1]! += inChunks[at + 1]!;
      else inPages.push(page, inChunks[at + 1]!);
    }
  }

  best(limit: number): Scored[] {
    const { segment } = this;
    const found: Scored[] = [];
    for (let chunk = 0, firstChunk = 0; chunk < segment.chunkPages.length; chunk++) {
      const page = segment.chunkPages[chunk]!;
      if (page !== segment.chunkPages[firstChunk]) firstChunk = chunk;
      if (!this.answers[chunk]) continue;
      const own = this.chunks.scores[chunk]! * (segment.linkLists[chunk] ? LINK_LIST_WEIGHT : 1);
      const score = own + PAGE_WEIGHT * this.pages.scores[page]!;
      const last = found.at(-1);
      if (last?.page !== page) found.push({ segment, page, chunk: chunk - firstChunk, score });
      else if (score > last.score) Object.assign(last, { chunk: chunk - firstChunk, score });
    }
    return bestOf(found, limit);
  }
}

const bestOf = (found: Scored[], limit: number): Scored[] => found.sort((a, b) => b.score - a.score).slice(0, limit);

export function bestPages(segments: Segment[], words: AskedWord[], limit: number): Scored[] {
  const all = segments.map((segment) => new SegmentScores(segment));
  const total = (what: keyof SegmentScores['live']): number => all.reduce((sum, { live }) => sum + live[what], 0);
  const rankings = (['chunks', 'pages'] as const).map(
    (kind) =>
      new Bm25(
        all.map((each) => each[kind]),
        total(kind),
        total('length'),
      ),
  );
  for (const word of words) {
    for (const each of all) each.lookUp(word);
    for (const ranking of rankings) ranking.add(word.weight);
  }
  return bestOf(
    all.flatMap((each) => each.best(limit)),
    limit,
  );
}
