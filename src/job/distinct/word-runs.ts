// The runs of four words that pages have shown, as hashes in a table of bounded size. Of a large job only a sample of the
// runs is kept, which is the same sample on every page.

const MAX_RUNS = 4_000_000;
/** A smaller sample says too little about a page. */
const LEAST_SAMPLE = 8;
/** Scripts that put no spaces between words count by the character. */
const WORD =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|[^\P{L}\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]+|\p{N}+/gu;
/** A low guess. If text has more words than that, the table takes no more runs once it is nearly full. */
const CHARACTERS_PER_WORD = 3;

function hashOf(word: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < word.length; at++) hash = Math.imul(hash ^ word.charCodeAt(at), 0x01000193);
  return hash;
}

const wordsOf = (text: string): number[] => (text.toLowerCase().match(WORD) ?? []).map(hashOf);

const mix = (hash: number, more: number): number => Math.imul(hash ^ (hash >>> 15), 0x85ebca6b) ^ more;

export class WordRuns {
  /** Open addressing. 0 is an empty slot. */
  private readonly slots: Uint32Array;
  private readonly oneIn: number;
  private count = 0;

  /** `characters` is the length of all the text that will be added. */
  constructor(characters: number, maxRuns = MAX_RUNS) {
    const runs = Math.ceil(characters / CHARACTERS_PER_WORD) + 1000;
    this.oneIn = Math.ceil(runs / maxRuns);
    this.slots = new Uint32Array(2 * Math.min(runs, maxRuns) + 1);
  }

  /** The sampled runs of a text, each once, leaving out those that have a word of `echoed`. */
  runsOf(text: string, echoed = ''): Set<number> {
    const words = wordsOf(text);
    const echoes = new Set(wordsOf(echoed));
    const runs = new Set<number>();
    for (let at = 0, length = 0; at < words.length; at++) {
      length = echoes.has(words[at]!) ? 0 : length + 1;
      if (length < 4) continue;
      const run = mix(mix(mix(mix(words[at - 3]!, words[at - 2]!), words[at - 1]!), words[at]!), 0) >>> 0 || 1;
      if ((run >>> 8) % this.oneIn === 0) runs.add(run);
    }
    return runs;
  }

  /** The share of the runs that no page has shown. It is 1 if there are too few to tell. */
  shareOfNew(runs: Set<number>): number {
    if (runs.size < (this.oneIn === 1 ? 1 : LEAST_SAMPLE)) return 1;
    let unseen = 0;
    for (const run of runs) if (this.slots[this.slotOf(run)] === 0) unseen++;
    return unseen / runs.size;
  }

  add(runs: Set<number>): void {
    for (const run of runs) {
      const slot = this.slotOf(run);
      if (this.slots[slot] !== 0 || this.count > this.slots.length * 0.8) continue;
      this.slots[slot] = run;
      this.count++;
    }
  }

  private slotOf(run: number): number {
    const { slots } = this;
    let slot = run % slots.length;
    while (slots[slot] !== 0 && slots[slot] !== run) slot = (slot + 1) % slots.length;
    return slot;
  }
}
