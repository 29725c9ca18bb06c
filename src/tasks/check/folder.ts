// Decides what the paths given to a check are: a built site and where it will be served, or Markdown sources and the
// repository that they belong to.
import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { fileProblem, usageError } from '../../base/errors.js';
import { counted } from '../../base/units.js';
import { FolderFiles } from '../../load/sources/folder-files.js';
import { RedirectRules } from '../../load/sources/redirect-rules.js';
import { isAuthorsFolder, isMarkdownName } from '../../load/sources/repository-host.js';
import { isHtmlName } from '../../load/sources/static-host.js';
import { type CheckedFolder, NO_BASE_URL, isLoopback } from '../../policy/check.js';
import { crawlableUrl, hostOf } from '../../policy/identity.js';
import { guessBaseUrl } from './base-url.js';

interface FolderChoices {
  baseUrl: string | undefined;
  allowPrivate: boolean;
}

/** A file or folder that the user named, with how many pages of each kind it has. */
interface NamedPath {
  path: string;
  isFolder: boolean;
  html: number;
  markdown: number;
}

function lookAt(path: string): NamedPath | undefined {
  if (!existsSync(path)) return undefined;
  const isFolder = statSync(path).isDirectory();
  const names = isFolder
    ? [...new FolderFiles(path).list(() => true, isAuthorsFolder)].map((all) => all.at(-1)!)
    : [path];
  return { path, isFolder, html: names.filter(isHtmlName).length, markdown: names.filter(isMarkdownName).length };
}

function baseUrlOf(text: string): string {
  const url = crawlableUrl(text);
  if (url === undefined || url.includes('?'))
    throw usageError('--base-url needs the whole address of the folder, such as https://example.com/docs/.');
  return url.endsWith('/') ? url : `${url}/`;
}

function remarksOnRules(files: FolderFiles, path: string): string[] {
  try {
    const { badLines, catchAllLine } = new RedirectRules(files);
    return [
      badLines.length > 0 &&
        `_redirects has ${counted(badLines.length, 'line that is', 'lines that are')} no rule, such as line ${badLines[0]}.`,
      catchAllLine !== undefined &&
        `Line ${catchAllLine} of _redirects answers every path, so a link to a missing page cannot be found.`,
    ].filter((remark) => remark !== false);
  } catch (error) {
    throw usageError(`Cannot read ${join(path, '_redirects')}: ${fileProblem(error)}.`);
  }
}

function builtSite({ path, html, markdown }: NamedPath, { baseUrl, allowPrivate }: FolderChoices): CheckedFolder {
  const files = new FolderFiles(path);
  const remarks = remarksOnRules(files, path);
  if (markdown > html)
    remarks.push(
      `The folder has HTML, so it was checked as a site. To check its ${counted(markdown, 'Markdown file')}, name them.`,
    );
  const folder = { path: resolve(path), remarks };
  if (baseUrl !== undefined) return { ...folder, baseUrl: baseUrlOf(baseUrl) };
  const found = guessBaseUrl(files);
  // A site that was built for the development server must not pass as if it were served there.
  if (found === undefined || (isLoopback(hostOf(found.url)) && !allowPrivate))
    return { ...folder, baseUrl: NO_BASE_URL };
  remarks.unshift(
    `The folder was checked as ${found.url}, the address in its ${found.namedBy}. --base-url gives another.`,
  );
  return { ...folder, baseUrl: found.url, isBaseGuessed: true };
}

const holds = (folder: string, path: string): boolean =>
  relative(folder, path).split(sep)[0] !== '..' && !isAbsolute(relative(folder, path));

function repositoryOf(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? undefined : repositoryOf(dirname(folder));
}

/** Outside a repository, links may lead anywhere in the working directory, or else in the folder that holds every path. */
function rootOf(paths: string[]): string {
  const folders = paths.map((path) => (statSync(path).isDirectory() ? path : dirname(path)));
  const holdsAll = (folder: string): boolean => folders.every((each) => holds(folder, each));
  let common = folders[0]!;
  while (!holdsAll(common) && dirname(common) !== common) common = dirname(common);
  const cwd = realpathSync.native('.');
  return repositoryOf(common) ?? (holdsAll(cwd) ? cwd : common);
}

function markdownSources(named: NamedPath[]): CheckedFolder {
  for (const { path, isFolder, html } of named.filter(({ markdown }) => markdown === 0)) {
    if (!isFolder)
      throw usageError(`${path} is a file, and not Markdown. Give the folder that holds the site, or a URL.`);
    if (html > 0) throw usageError(`${path} is a folder of HTML, which has to be checked by itself.`);
    throw usageError(`${path} holds no Markdown file. Leave it out.`);
  }
  const paths = named.map(({ path }) => realpathSync.native(path));
  const root = rootOf(paths);
  return { path: root, baseUrl: NO_BASE_URL, sources: paths.map((path) => relative(root, path).replaceAll(sep, '/')) };
}

/** Returns undefined if none of the targets is a path. */
export function folderOf(targets: string[], choices: FolderChoices): CheckedFolder | undefined {
  const named = targets.map(lookAt).filter((each) => each !== undefined);
  const [first] = named;
  const other = first && targets.find((target) => !named.some(({ path }) => path === target));
  if (other !== undefined)
    throw usageError(
      `There is no file or folder "${other}". A URL has to be checked by itself, without ${first!.path}.`,
    );
  if (named.length === 1 && first!.isFolder && (first!.html > 0 || first!.markdown === 0))
    return builtSite(first!, choices);
  const sources = first && markdownSources(named);
  if (choices.baseUrl !== undefined)
    throw usageError('--base-url says where a folder will be served, but what is to be checked is no folder of HTML.');
  return sources;
}
