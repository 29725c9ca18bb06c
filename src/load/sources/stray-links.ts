// Links in a checked folder that are wrong as they are written, whatever a request would answer: they lead to the author's
// own machine, lack the base path, or climb out of the repository. They are taken out of a page's links, so that none is
// requested, and kept with their cause for the report.
import type { LinkPlace, MalformedLink, Reading } from '../../page/reading.js';
import { type CheckedFolder, LEADS_OUT, isLoopback, pathInFolder } from '../../policy/check.js';
import { hostOf, originOf, pathOf } from '../../policy/identity.js';
import { FolderFiles, namesIn } from './folder-files.js';
import { fileFor } from './static-host.js';

type Cause = Pick<MalformedLink, 'error' | 'isBlocked'>;

/** GitHub shows a file at `/OWNER/REPOSITORY/blob/BRANCH/PATH`, so authors write `../../issues`. */
const FILES_AT = 'https://github.invalid/owner/repository/blob/branch';
const GITHUB_PAGE =
  /^\/owner\/repository(?:\/?$|\/(?:issues|pulls?|releases|tags|wiki|actions|discussions|security|projects|labels|milestones?|commits?|compare|graphs|contributors|network|forks?|generate|stargazers|archive|settings|pkgs|blob|tree|raw)(?:\/|$))/;

const ON_DISK = { code: 'local-address', message: "It leads to a file on its author's disk." } as const;
const ON_LOOPBACK = {
  code: 'local-address',
  message: "It leads to its author's machine, which visitors cannot reach.",
} as const;
const AN_EXAMPLE = {
  code: 'local-address',
  message: "Its text shows that it is meant for the reader's own machine.",
} as const;
const BACKSLASH = { code: 'malformed', message: 'GitHub does not take a backslash for a slash.' } as const;
const ON_GITHUB = { code: LEADS_OUT.code, message: "It leads to one of the repository's pages on GitHub." } as const;

/** A link that shows its own address, as in a tutorial, is no oversight. */
const localCause = (error: Cause['error'], address: string, text: string | undefined): Cause =>
  text?.toLowerCase().includes(address.toLowerCase()) ? { error: AN_EXAMPLE, isBlocked: true } : { error };

export class StrayLinks {
  private readonly files: FolderFiles;

  constructor(
    private readonly folder: CheckedFolder,
    private readonly allowPrivate: boolean,
  ) {
    this.files = new FolderFiles(folder.path);
  }

  /** Changes the reading, and returns it. */
  takeFrom(reading: Reading, page: string): Reading {
    const path = pathInFolder(page, this.folder);
    if (path === undefined) return reading;
    const strays = (reading.malformed ?? []).map((link): MalformedLink => {
      const address = /^(?:file:\/*|(?=[a-z]:))(.*)/i.exec(link.written)?.[1];
      return address === undefined ? link : { ...link, ...localCause(ON_DISK, address, link.text) };
    });
    reading.links = reading.links.flatMap((link) => {
      const places = link.places?.filter((place) => {
        const cause = this.causeOf(link.url, link.asset ? { ...place, text: undefined } : place, path);
        if (cause) strays.push({ written: place.written ?? link.url, text: place.text, line: place.line, ...cause });
        return !cause;
      });
      if (places?.length === link.places?.length) return link;
      const fragments = link.fragments?.filter((fragment) => places!.some((place) => place.fragment === fragment));
      return places!.length > 0 ? { ...link, places, fragments } : [];
    });
    if (strays.length > 0) reading.malformed = strays;
    return reading;
  }

  private causeOf(url: string, { written, text }: LinkPlace, page: string): (Cause & { url?: string }) | undefined {
    const { baseUrl, sources } = this.folder;
    if (pathInFolder(url, this.folder) !== undefined)
      return sources && written ? causeOnGitHub(written, page) : undefined;
    if (!this.allowPrivate && isLoopback(hostOf(url)) && hostOf(url) !== hostOf(baseUrl))
      return { url, ...localCause(ON_LOOPBACK, new URL(url).host, text) };
    if (!/^\/(?!\/)/.test(written ?? '') || originOf(url) !== originOf(baseUrl)) return undefined;
    const path = pathOf(url).slice(1).split(/[?#]/, 1)[0]!;
    if (fileFor(this.files, namesIn(path)).kind !== 'file') return undefined;
    const message = `It lacks the base path. The folder has it as ${pathOf(baseUrl)}${path}.`;
    return { url, error: { code: 'base-path', message } };
  }
}

function causeOnGitHub(written: string, page: string): Cause | undefined {
  if (written.includes('\\')) return { error: BACKSLASH };
  const target = written.startsWith('/') ? null : URL.parse(written, `${FILES_AT}/${page}`);
  if (
    !written.includes('..') ||
    !target ||
    target.origin !== originOf(FILES_AT) ||
    target.href.startsWith(`${FILES_AT}/`)
  )
    return undefined;
  const isGitHubs =
    GITHUB_PAGE.test(target.pathname) && written.replace(/^\.\//, '').split('../').length > page.split('/').length + 1;
  return isGitHubs ? { error: ON_GITHUB, isBlocked: true } : { error: LEADS_OUT };
}
