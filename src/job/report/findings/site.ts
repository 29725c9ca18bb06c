// The site that a report is about: which URLs are its own, and what they are called. A checked folder's URLs are made
// up, so they are called by their paths inside it.
import { unescape } from 'node:querystring';
import {
  type CheckedFolder,
  FOLDER_STATUS,
  NO_BASE_URL,
  fileListUrl,
  pathInFolder,
  siteOf,
} from '../../../policy/check.js';
import { originOf, pathOf } from '../../../policy/identity.js';
import type { OpenedJob } from '../../opened-job.js';
import type { DeadEnd } from '../../redirect-chain.js';

export const LEADS_OUT: DeadEnd['error'] = { code: 'outside-folder', message: 'The link leads out of the folder.' };

const FOLDER_ERRORS: Record<number, DeadEnd['error']> = {
  [FOLDER_STATUS.leadsOut]: LEADS_OUT,
  [FOLDER_STATUS.unreadable]: { code: 'unreadable', message: 'The file or its directory cannot be read.' },
};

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
    if (this.folder?.baseUrl === NO_BASE_URL) return this.job.label;
    return decodeLetters(this.home?.replace(/^https?:\/\/|\/$/g, '') ?? this.job.label);
  }

  isInFolder(url: string): boolean {
    return this.folder !== undefined && pathInFolder(url, this.folder) !== undefined;
  }

  /** The cause that a folder's status stands for. Returns undefined for any other answer. */
  folderErrorOf({ url, status = 0 }: DeadEnd): DeadEnd['error'] {
    return status in FOLDER_ERRORS && this.isInFolder(url) ? FOLDER_ERRORS[status] : undefined;
  }

  /** The page that leads the crawl to a folder's files. It is no part of the site. */
  isFileList(url: string | undefined): boolean {
    return this.folder !== undefined && url === fileListUrl(this.folder);
  }

  /** A malformed link is the site's own to mend. */
  isOwn(url: string): boolean {
    return this.home === undefined || !isUrl(url) || siteOf(url) === siteOf(this.home);
  }

  /** For programs: the URL itself, or the path of a file that has no real URL. */
  nameOf(url: string): string {
    if (!url.startsWith(NO_BASE_URL)) return url;
    const [, path, fragment] = /^([^?#]*)[^#]*(.*)$/.exec(url.slice(NO_BASE_URL.length))!;
    return (unescape(path!) || './') + fragment!;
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
    return isUrl(url) && !url.startsWith(NO_BASE_URL);
  }
}
