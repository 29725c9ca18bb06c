// Finds files in a checked folder. A name is only ever looked for in its directory's listing, never joined to a path
// unseen. So no link can reach outside the folder, and capitals matter on every system, as they do on most hosts.
import { type Dirent, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';
import { codeOf } from '../../base/errors.js';

const INDEX_NAMES = ['index.html', 'index.htm'];
const HTML_NAME = /\.x?html?$/i;

export type FileLookup =
  /** `names` is its path inside the folder, and `path` its real path on disk. */
  { kind: 'file' | 'directory'; names: string[]; path: string } | { kind: 'missing' | 'outside' | 'unreadable' };

type Entries = Map<string, Dirent>;

interface Location {
  names: string[];
  path: string;
}

export class FolderFiles {
  private readonly root: Location;
  private readonly listings = new Map<string, Entries | undefined>();

  constructor(path: string) {
    this.root = { names: [], path: realpathSync.native(path) };
  }

  /** The file that a static host would serve for a path. A last name that is empty stands for a closing `/`. */
  serve(names: string[]): FileLookup {
    const last = names.at(-1)!;
    const parents = names.slice(0, -1);
    const indexes = INDEX_NAMES.map((index) => [...names, index]);
    const choices = last === '' ? indexes : [names, [...parents, `${last}.html`], ...indexes];
    for (const choice of choices) {
      const found = this.find(choice.filter((name) => name !== ''));
      if (found.kind !== 'missing' && found.kind !== 'directory') return found;
    }
    return { kind: 'missing' };
  }

  /**
   * The path of each HTML file. A directory that cannot be read is given too, so that the check fails on it. Symlinks
   * are passed over, because whatever they lead to inside the folder is listed under its own name.
   */
  *pages({ names, path } = this.root): Generator<string[]> {
    const listing = this.listingOf(path);
    if (!listing) yield [...names, ''];
    for (const [name, entry] of listing ?? []) {
      if (entry.isDirectory()) yield* this.pages({ names: [...names, name], path: join(path, name) });
      else if (entry.isFile() && HTML_NAME.test(name)) yield [...names, name];
    }
  }

  private find(names: string[]): FileLookup {
    let found: FileLookup = { kind: 'directory', ...this.root };
    // A symlink back to a directory on the way would give its files endless paths, so the way there is cut out.
    const passed = new Map<string, FileLookup>([[this.root.path, found]]);
    for (const name of names) {
      if (found.kind !== 'directory') return found.kind === 'file' ? { kind: 'missing' } : found;
      found = this.child(found, name);
      if (found.kind !== 'directory') continue;
      const { path } = found;
      found = passed.get(path) ?? found;
      passed.set(path, found);
    }
    return found;
  }

  private child(parent: Location, name: string): FileLookup {
    const listing = this.listingOf(parent.path);
    if (!listing) return { kind: 'unreadable' };
    const entry = listing.get(name);
    if (!entry) return { kind: 'missing' };
    const child = { names: [...parent.names, name], path: join(parent.path, name) };
    return entry.isSymbolicLink() ? this.throughSymlink(child, parent) : lookupOf(entry, child);
  }

  private throughSymlink(link: Location, parent: Location): FileLookup {
    try {
      const path = realpathSync.native(link.path);
      const inside = relative(this.root.path, path);
      if (inside.split(sep)[0] === '..' || isAbsolute(inside)) return { kind: 'outside' };
      // Relative links mean the same under either name if the two share a directory, so the file is checked only once.
      const names = dirname(path) === parent.path ? [...parent.names, basename(path)] : link.names;
      return lookupOf(statSync(path), { names, path });
    } catch (error) {
      return { kind: codeOf(error) === 'EACCES' ? 'unreadable' : 'missing' };
    }
  }

  private listingOf(path: string): Entries | undefined {
    if (!this.listings.has(path)) this.listings.set(path, readListing(path));
    return this.listings.get(path);
  }
}

/** Returns undefined if the directory cannot be read. */
function readListing(path: string): Entries | undefined {
  try {
    return new Map(readdirSync(path, { withFileTypes: true }).map((entry) => [entry.name, entry]));
  } catch {
    return undefined;
  }
}

/** A pipe or a device is nothing that a host would serve, and reading one could wait for ever. */
function lookupOf(entry: Pick<Dirent, 'isFile' | 'isDirectory'>, at: Location): FileLookup {
  if (entry.isFile()) return { kind: 'file', ...at };
  return entry.isDirectory() ? { kind: 'directory', ...at } : { kind: 'missing' };
}
