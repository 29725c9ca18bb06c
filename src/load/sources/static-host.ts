// How a static host serves a built site: its files, its index pages, and the rules of its `_redirects`.
import { extname } from 'node:path';
import mime from 'mime';
import { hasAssetExtension } from '../../policy/asset-extension.js';
import { type CheckedFolder, pathInFolder } from '../../policy/check.js';
import { isRedirect } from '../../policy/retry.js';
import { type FileLookup, type FolderFiles, namesIn } from './folder-files.js';
import type { FolderHost, Served } from './folder.js';
import { RedirectRules, type RuleAnswer } from './redirect-rules.js';

const INDEX_NAMES = ['index.html', 'index.htm'];

export const isHtmlName = (name: string): boolean => /\.x?html?$/i.test(name);

/** The file for a path. A last name that is empty stands for a closing `/`. */
export function fileFor(files: FolderFiles, names: string[]): FileLookup {
  const last = names.at(-1)!;
  const indexes = INDEX_NAMES.map((index) => [...names, index]);
  const choices = last === '' ? indexes : [names, [...names.slice(0, -1), `${last}.html`], ...indexes];
  for (const choice of choices) {
    const found = files.find(choice);
    if (found.kind !== 'missing' && found.kind !== 'directory') return found;
  }
  return { kind: 'missing' };
}

export class StaticHost implements FolderHost {
  private readonly rules: RedirectRules;

  constructor(
    private readonly folder: CheckedFolder,
    private readonly files: FolderFiles,
  ) {
    this.rules = new RedirectRules(files);
  }

  pages(): Iterable<string[]> {
    return this.files.list(isHtmlName);
  }

  /** A file with no extension may be a page, and its first bytes will tell. */
  typeOf(path: string): string | undefined {
    return extname(path) ? (mime.getType(path) ?? 'application/octet-stream') : undefined;
  }

  serve(url: string, path: string): Served {
    const found = fileFor(this.files, namesIn(path));
    const rule = this.rules.answerFor(url, path, found.kind === 'file');
    return (rule && this.servedBy(rule, url, found)) ?? found;
  }

  private servedBy({ line, status, to }: RuleAnswer, url: string, found: FileLookup): Served | undefined {
    const path = pathInFolder(to.href.split('#', 1)[0]!, this.folder);
    const target = path === undefined ? undefined : fileFor(this.files, namesIn(path));
    // A file has one URL here, so a rule that only chooses among its names would make a loop.
    if (found.kind === 'file' && target?.kind === 'file' && target.path === found.path) return undefined;
    if (isRedirect(status)) return { kind: 'status', status, location: to.href, ruleLine: line };
    // The host's functions are in no folder.
    if (status !== 200 || to.pathname.startsWith('/.netlify/')) return { kind: 'status', status };
    if (!target) return { kind: 'status', status: 301, location: to.href };
    // A page in place of an image or a script is of no use to a browser.
    return target.kind === 'file' && isHtmlName(target.path) && hasAssetExtension(url) ? undefined : target;
  }
}
