// The site that a report is about: which URLs are its own, and what they are called. The files of a folder that has no
// address are called by their paths inside it.
import { join, relative, sep } from 'node:path';
import { unescape } from 'node:querystring';
import { type CheckedFolder, hasAddress, nameOf, pathInFolder, siteOf } from '../../../policy/check.js';
import { originOf, pathOf } from '../../../policy/identity.js';
import type { OpenedJob } from '../../opened-job.js';
import type { Hop } from '../../redirect-chain.js';

/** A malformed link is not one, though a report lists it among the URLs. */
const isUrl = (text: string): boolean => /^https?:\/\/[^/]+\//.test(text) && URL.canParse(text);

/**
 * Decodes the letters of other scripts. Spaces, invisible characters and ASCII stay escaped, so it is still the URL.
 */
function decodeLetters(url: string): string {
  return url.replace(/(?:%[89a-f][\da-f])+/gi, (escapes) => {
    const text = unescape(escapes);
    return /[\p{C}\p{Z}\ufffd]/u.test(text) ? escapes : text;
  });
}

export class Site {
  readonly folder: CheckedFolder | undefined;
  /** The first seed, or where its redirects end once that is known. For a folder, its base. */
  home: string | undefined;

  constructor(private readonly job: OpenedJob) {
    this.folder = job.settings.check?.folder;
    this.home = this.folder?.baseUrl ?? job.firstSeed;
  }

  /** For a heading. */
  get title(): string {
    if (this.folder && !hasAddress(this.folder.baseUrl)) return this.job.label;
    return decodeLetters(this.home?.replace(/^https?:\/\/|\/$/g, '') ?? this.job.label);
  }

  isInFolder(url: string): boolean {
    return this.folder !== undefined && pathInFolder(url, this.folder) !== undefined;
  }

  /** A redirect that only leads from one name of a folder's file to another. The site itself would make none. */
  isOtherName({ url, status, ruleLine }: Pick<Hop, 'url' | 'status' | 'ruleLine'>): boolean {
    return status === 301 && ruleLine === undefined && this.isInFolder(url);
  }

  /** The path from the working directory of the file that a page in the folder was read from. */
  fileOf(page: string): string | undefined {
    const path = this.folder && pathInFolder(page.split('#', 1)[0]!, this.folder);
    return path === undefined ? undefined : relative('.', join(this.folder!.path, unescape(path))).replaceAll(sep, '/');
  }

  /** A malformed link is the site's own to mend. */
  isOwn(url: string): boolean {
    return this.home === undefined || !isUrl(url) || siteOf(url) === siteOf(this.home);
  }

  /** For programs: the URL itself, or the path of a file that has no real URL. */
  nameOf(url: string): string {
    return nameOf(url);
  }

  /** For people. */
  show(url: string): string {
    return decodeLetters(this.nameOf(url));
  }

  /** For people, where the heading names the site already: its own URLs lose their origin. */
  showShort(url: string): string {
    const isOnHome = this.canLinkTo(url) && this.home !== undefined && originOf(url) === originOf(this.home);
    return this.show(isOnHome ? pathOf(url) : url);
  }

  canLinkTo(url: string): boolean {
    return isUrl(url) && hasAddress(url);
  }
}
