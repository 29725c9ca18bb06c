// A cache of the store's seed rules (see policy/scope.ts), and the rules that this run has added but not yet committed.
import { BoundedCache } from '../base/bounded-cache.js';
import type { Store } from '../store/store.js';

const CACHED_RULES = 50_000;

export class SeedRules {
  private readonly cache = new BoundedCache<boolean>(CACHED_RULES);
  private readonly unsaved = new Set<string>();

  constructor(private readonly store: Pick<Store, 'hasSeedRules'>) {}

  /** Whether the job has any of the rules. Returns undefined if only the store can tell. */
  anyCached(rules: readonly string[]): boolean | undefined {
    let answer: false | undefined = false;
    for (const rule of rules) {
      const holds = this.cache.get(rule);
      if (holds) return true;
      if (holds === undefined) answer = undefined;
    }
    return answer;
  }

  /** Asks the store, and returns those of the rules that the job has. */
  async load(rules: readonly string[]): Promise<Set<string>> {
    const distinct = [...new Set(rules)];
    const answers = await this.store.hasSeedRules(distinct);
    const holding = new Set(distinct.filter((rule, n) => answers[n] || this.unsaved.has(rule) || this.cache.get(rule)));
    for (const rule of distinct) this.cache.set(rule, holding.has(rule));
    return holding;
  }

  async any(rules: readonly string[]): Promise<boolean> {
    return this.anyCached(rules) ?? (await this.load(rules)).size > 0;
  }

  /** Returns true if any of the rules was new. New ones go into the next commit. */
  async add(rules: readonly string[]): Promise<boolean> {
    const known = await this.load(rules);
    for (const rule of rules) {
      if (!known.has(rule)) this.unsaved.add(rule);
      this.cache.set(rule, true);
    }
    return known.size < rules.length;
  }

  takeUnsaved(): string[] {
    const rules = [...this.unsaved];
    this.unsaved.clear();
    return rules;
  }

  /** For when an edit or another worker may have added rules. */
  forget(): void {
    this.cache.clear();
  }
}
