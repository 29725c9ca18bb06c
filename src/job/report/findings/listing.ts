// A list of findings that is sorted on disk, so that it can be larger than memory. Each entry has a key, a head (such
// as a broken URL and its status) and any number of members (such as the pages that link to it).
import { LineSorter } from '../../../base/line-sorter.js';

/** This many of an entry's members are kept in memory. */
const FIRST_MEMBERS = 100;

/**
 * The size of a sorted run. Several listings fill at once, so it is small; much smaller runs would make merging costly.
 */
export const RUN_BYTES = 2 * 1024 * 1024;

/** A line is key, kind, member's key (for a member), rank and JSON, with tabs between. Heads sort before members. */
const HEAD = '\t0\t';
const MEMBER = '\t1\t';

export interface Entry<Head, Member> {
  head: Head;
  /** How many members it has. */
  count: number;
  first: Member[];
  /** Every member, in batches. It can be called again and again until the listing yields its next entry. */
  members: () => AsyncIterable<Member[]> | Iterable<Member[]>;
}

/** A key that puts larger counts first. */
export const mostFirst = (count: number, url: string): string =>
  `${(2 ** 48 - count).toString(16).padStart(13, '0')}${url}`;

const valueIn = <Value>(line: string): Value => JSON.parse(line.slice(line.lastIndexOf('\t') + 1)) as Value;

/** The lines that share one key. */
class LineGroup {
  count = 0;
  private head: string | undefined;
  private memberPrefix: string | undefined;
  private readonly first: string[] = [];
  private rest: LineSorter | undefined;

  constructor(
    readonly prefix: string,
    private readonly keepsAll: boolean,
  ) {}

  take(line: string): void {
    const keyEnd = this.prefix.length - 1;
    if (line.startsWith(HEAD, keyEnd)) {
      this.head ??= line;
      return;
    }
    if (this.memberPrefix !== undefined && line.startsWith(this.memberPrefix)) return;
    this.memberPrefix = line.slice(0, line.indexOf('\t', keyEnd + MEMBER.length) + 1);
    this.count++;
    if (this.count <= FIRST_MEMBERS) this.first.push(line);
    else if (this.keepsAll) {
      this.rest ??= new LineSorter(RUN_BYTES);
      this.rest.add(line);
    }
  }

  entry<Head, Member>(): Entry<Head, Member> {
    const { rest, count } = this;
    const first = this.first.map(valueIn<Member>);
    async function* all(): AsyncGenerator<Member[]> {
      yield first;
      for await (const lines of rest!.sorted()) yield lines.map(valueIn<Member>);
    }
    const head = (this.head && valueIn<Head>(this.head)) as Head;
    return { head, count, first, members: rest ? all : () => (count > 0 ? [first] : []) };
  }

  close(): void {
    this.rest?.close();
  }
}

/** A key must not contain a tab or a newline. Unless `Head` is `undefined`, every key that has members needs a head. */
export class Listing<Head, Member = never> {
  isEmpty = true;
  private readonly sorter = new LineSorter(RUN_BYTES);

  /** Entries with fewer than `leastMembers` are left out. */
  constructor(private readonly leastMembers = 0) {}

  /** One head is kept for each key: the one of lowest rank. */
  add(key: string, head: Head, rank: 0 | 1 = 1): void {
    this.isEmpty = false;
    this.sorter.add(`${key}${HEAD}${rank}\t${JSON.stringify(head)}`);
  }

  /** One member is kept for each `memberKey`: the one of lowest rank. */
  addMember(key: string, memberKey: string, member: Member, rank: 0 | 1 = 0): void {
    this.sorter.add(`${key}${MEMBER}${memberKey}\t${rank}\t${JSON.stringify(member)}`);
  }

  /** Entries and members come sorted by key. Without `keepsAll`, members past the first few are only counted. */
  async *entries(keepsAll = true): AsyncGenerator<Entry<Head, Member>> {
    let current: LineGroup | undefined;
    try {
      for await (const lines of this.sorter.sorted()) {
        for (const line of lines) {
          if (!current || !line.startsWith(current.prefix)) {
            if (current && current.count >= this.leastMembers) yield current.entry();
            current?.close();
            current = new LineGroup(line.slice(0, line.indexOf('\t') + 1), keepsAll);
          }
          current.take(line);
        }
      }
      if (current && current.count >= this.leastMembers) yield current.entry();
    } finally {
      current?.close();
    }
  }

  async count(isCounted: (entry: Entry<Head, Member>) => boolean = () => true): Promise<number> {
    let count = 0;
    for await (const entry of this.entries(false)) if (isCounted(entry)) count++;
    return count;
  }

  close(): void {
    this.sorter.close();
  }
}
