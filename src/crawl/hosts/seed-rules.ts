// The store's facts (see policy/scope.ts), as far as this run has needed them lately.
import { BoundedCache } from '../../bounded-cache.js';
import type { Store } from '../../store/store.js';

const CACHED_FACTS = 50_000;

export class Facts {
  private readonly cache = new BoundedCache<boolean>(CACHED_FACTS);
  private readonly unsaved = new Set<string>();

  constructor(private readonly store: Store) {}

  /** Whether any of the facts holds; nothing if that cannot be said without `load`. */
  anyCached(facts: readonly string[]): boolean | undefined {
    let answer: false | undefined = false;
    for (const fact of facts) {
      const holds = this.cache.get(fact);
      if (holds) return true;
      if (holds === undefined) answer = undefined;
    }
    return answer;
  }

  /** Gives those that hold. */
  async load(facts: readonly string[]): Promise<Set<string>> {
    const distinct = [...new Set(facts)];
    const answers = await this.store.hasSeedRules(distinct);
    const holding = new Set(distinct.filter((fact, n) => answers[n] || this.unsaved.has(fact) || this.cache.get(fact)));
    for (const fact of distinct) this.cache.set(fact, holding.has(fact));
    return holding;
  }

  async any(facts: readonly string[]): Promise<boolean> {
    return this.anyCached(facts) ?? (await this.load(facts)).size > 0;
  }

  /** Says whether any of them was new. Those go into the next commit. */
  async learn(facts: readonly string[]): Promise<boolean> {
    const known = await this.load(facts);
    for (const fact of facts) {
      if (!known.has(fact)) this.unsaved.add(fact);
      this.cache.set(fact, true);
    }
    return known.size < facts.length;
  }

  takeUnsaved(): string[] {
    const facts = [...this.unsaved];
    this.unsaved.clear();
    return facts;
  }

  /** After an edit, which may have added some. */
  forget(): void {
    this.cache.clear();
  }
}
