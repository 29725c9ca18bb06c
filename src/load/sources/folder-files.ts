// Finds files in a checked folder. A name is only ever looked for in its directory's listing, never joined to a path
// unseen. So no link can reach outside the folder, and capitals matter on every system, as they do on most hosts.
import { type Dirent, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';
import { unescape } from 'node:querystring';
import { codeOf } from '../../base/errors.js';

export type FileLookup =
  /** `names` is its path inside the folder, and `path` its real path on disk. */
  { kind: 'file' | 'directory'; names: string[]; path: string } | { kind: 'missing' | 'outside' | 'unreadable' };

type Entries = Map<string, Dirent>;

interface Location {
  names: string[];
  path: string;
}

/** The names in a URL's path. The last is empty if the path ends in `/`. */
export const namesIn = (path: string): string[] => path.split('/').map((name) => unescape(name));

export class FolderFiles {
  private readonly root: Location;
  private readonly listings = new Map<string, Entries | undefined>();

  constructor(path: string) {
    this.root = { names: [], path: realpathSync.native(path) };
  }

  /**
   * The path of each file with a wanted name. A directory that cannot be read is given too, so that the check fails on
   * it. Symlinks are passed over, because whatever they lead to inside the folder is listed under its own name.
   */
  *list(
    isWanted: (name: string) => boolean,
    isEntered: (name: string) => boolean = () => true,
    { names, path }: Location = this.root,
  ): Generator<string[]> {
    const listing = this.listingOf(path);
    if (!listing) yield [...names, ''];
    for (const [name, entry] of listing ?? []) {
      if (entry.isFile() && isWanted(name)) yield [...names, name];
      else if (entry.isDirectory() && isEntered(name))
        yield* this.list(isWanted, isEntered, { names: [...names, name], path: join(path, name) });
    }
  }

  namesAt({ path }: Location): string[] | undefined {
    const listing = this.listingOf(path);
    return listing && [...listing.keys()];
  }

  /** Empty names are passed over. */
  find(names: string[]): FileLookup {
    let found: FileLookup = { kind: 'directory', ...this.root };
    // A symlink back to a directory on the way would give its files endless paths, so the way there is cut out.
    const passed = new Map<string, FileLookup>([[this.root.path, found]]);
    for (const name of names.filter(Boolean)) {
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
