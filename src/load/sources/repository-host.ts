// How GitHub serves a repository: a link names a file or a folder exactly, a folder shows its README, and only Markdown
// is shown with links and anchors.
import { type FolderFiles, namesIn } from './folder-files.js';
import type { FolderHost, Served } from './folder.js';

export const isMarkdownName = (name: string): boolean => /\.(?:md|markdown|mdown|mkdn?|mdx)$/i.test(name);

/** Installed packages and hidden folders are not the author's writing, but `.github` is. */
export const isAuthorsFolder = (name: string): boolean => name === '.github' || !/^(?:\.|node_modules$)/.test(name);

export class RepositoryHost implements FolderHost {
  /** `sources` are the files and folders whose Markdown is checked. */
  constructor(
    private readonly sources: string[],
    private readonly files: FolderFiles,
  ) {}

  *pages(): Iterable<string[]> {
    for (const names of this.sources.map((source) => source.split('/'))) {
      const found = this.files.find(names);
      if (found.kind === 'directory') yield* this.files.list(isMarkdownName, isAuthorsFolder, found);
      else yield names;
    }
  }

  typeOf(path: string): string {
    return isMarkdownName(path) ? 'text/markdown' : 'application/octet-stream';
  }

  serve(_url: string, path: string): Served {
    const found = this.files.find(namesIn(path));
    if (found.kind !== 'directory') return found;
    const names = this.files.namesAt(found);
    if (!names) return { kind: 'unreadable' };
    const readme = names.find((name) => /^readme\.\w+$/i.test(name) && isMarkdownName(name));
    const shown = readme === undefined ? undefined : this.files.find([...found.names, readme]);
    return shown?.kind === 'file' ? shown : { kind: 'status', status: 200 };
  }
}
