// Names the files of an export that writes bodies of any type. Each name is safe on any disk (see file-name.ts), ends in
// an extension that suits its type, and is given to one file only. No file has the name of a folder.
import { createHash } from 'node:crypto';
import mime from 'mime';
import { DiskMap } from '../../../base/disk-map.js';
import { folderSegmentsOf, safeSegment } from '../file-name.js';

/** `stem` is still unsafe. `extension` has no dot. */
export interface BaseName {
  stem: string;
  extension: string;
}

const OWN_EXTENSION = /^(.+)\.([a-z\d]{1,12})$/i;
/** With one of these, a browser would take any body for a page, or a server would run it. */
const ACTIVE_EXTENSION = /^(?:[sxp]?html?|xht|svgz?|php\d?|aspx?|ashx|jsp|cgi|cfm|do)$/;
const PAGE_EXTENSIONS: Record<string, string> = { 'text/html': 'html', 'application/xhtml+xml': 'xhtml' };
/** The types of older formats and of containers, with the extensions of the files that are often sent under them. */
const LOOSE_LABELS = new Map([
  ['application/msword', /^(?:do[ct][xm]|rtf)$/],
  ['application/vnd.ms-excel', /^(?:xl[st][xmb]|[ct]sv)$/],
  ['application/vnd.ms-powerpoint', /^(?:ppt|pps|pot)[xm]$/],
  ['application/zip', /^(?:docx|xlsx|pptx|od[tsp]|epub|jar|apk|whl)$/],
  ['application/tar', /^(?:t?gz|t?bz2|t?xz|zst)$/],
  ['application/gzip', /^tgz$/],
]);

/** Returns undefined for a type that has none, or that says nothing. */
function usualExtensionOf(type: string | undefined): string | undefined {
  if (type === undefined || type === 'application/octet-stream') return undefined;
  if (/(?:java|ecma)script$/.test(type)) return 'js';
  // Old servers still send a type as it was called before it was registered, such as application/x-pdf.
  return mime.getExtension(type) ?? mime.getExtension(type.replace('/x-', '/')) ?? undefined;
}

/** Whether servers commonly send files with this extension under `type`, though they have a type of their own. */
function isLooseLabel(type: string, extension: string): boolean {
  const ownType = mime.getType(extension);
  if (type === 'text/plain') return ownType !== null;
  if (LOOSE_LABELS.get(type.replace('/x-', '/'))?.test(extension)) return true;
  if (type.endsWith('/xml')) return ownType?.endsWith('xml') === true;
  return type.startsWith('application/') && type.endsWith('+xml') && extension === 'xml';
}

/** Returns the extension that `type` needs, which is `own` wherever that will do. */
function extensionFor(type: string | undefined, own: string | undefined): string {
  if (type !== undefined && Object.hasOwn(PAGE_EXTENSIONS, type)) return PAGE_EXTENSIONS[type]!;
  const usual = usualExtensionOf(type);
  if (own === undefined || ACTIVE_EXTENSION.test(own)) return usual ?? 'bin';
  const fits = usual === undefined || mime.getType(own) === mime.getType(usual) || isLooseLabel(type!, own);
  return fits ? own : usual;
}

/** `a.css` with the `suffix` `?v=2` has the stem `a?v=2`. A PDF called `get.php` has the stem `get.php`. */
export function baseNameOf(name: string, type: string | undefined, suffix = ''): BaseName {
  const [, stem = name, ownSpelling] = OWN_EXTENSION.exec(name) ?? [];
  const own = ownSpelling?.toLowerCase();
  const extension = extensionFor(type, own);
  const isReplaced = own === extension || (extension.endsWith('html') && /^[sx]?html?$/.test(own ?? ''));
  return { stem: (isReplaced ? stem : name) + suffix, extension };
}

export function baseNameOfUrl(url: string, type: string | undefined): BaseName {
  const { pathname, search, hash } = new URL(url);
  return baseNameOf(pathname.slice(pathname.lastIndexOf('/') + 1) || 'index', type, search + hash);
}

export class BodyNames {
  private readonly taken = new DiskMap<'file' | 'folder'>();
  /** Neighbouring records are mostly in one folder. */
  private lastFolder = { wanted: '', given: '' };
  private lastNumber = 1;

  /** Keeps a name for a file that the export writes itself. */
  reserve(name: string): void {
    this.taken.add(name, 'file');
  }

  /** Returns `host/folder/stem.extension`. If that is taken, a hash of the URL is added, and then a number. */
  claim(url: string, { stem, extension }: BaseName): string {
    const plain = this.folderFor(url) + safeSegment(stem);
    if (this.taken.add(`${plain}.${extension}`, 'file')) return `${plain}.${extension}`;
    const hashed = `${plain}-${createHash('sha256').update(url).digest('hex').slice(0, 8)}`;
    if (this.taken.add(`${hashed}.${extension}`, 'file')) return `${hashed}.${extension}`;
    // Many POSTs can share one URL, so the numbers are not tried from 2 each time.
    for (;;) {
      const numbered = `${hashed}-${++this.lastNumber}.${extension}`;
      if (this.taken.add(numbered, 'file')) return numbered;
    }
  }

  close(): void {
    this.taken.close();
  }

  private folderFor(url: string): string {
    const segments = folderSegmentsOf(url);
    const wanted = segments.join('/');
    if (wanted === this.lastFolder.wanted) return this.lastFolder.given;
    let given = '';
    for (const segment of segments) {
      given += segment;
      while (this.taken.get(given) === 'file') given += '_';
      this.taken.add(given, 'folder');
      given += '/';
    }
    this.lastFolder = { wanted, given };
    return given;
  }
}
