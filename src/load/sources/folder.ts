// Answers a crawl's requests from a folder, as a static host would.
//
// Each file has one URL. Every other way to reach it (`/a`, `/a/`, a query) redirects there, so it is read once and its
// findings are listed once. The report knows that these redirects are not the site's own.
import { createHash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { extname, posix } from 'node:path';
import { unescape } from 'node:querystring';
import { Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import mime from 'mime';
import { codeOf } from '../../base/errors.js';
import type { FetchRequest, FetchResult, Headers, Response } from '../../fetch/exchange.js';
import { type CheckedFolder, FOLDER_STATUS, fileListUrl, pathInFolder } from '../../policy/check.js';
import { identityOf } from '../../policy/identity.js';
import { FolderFiles } from './folder-files.js';

const STATUSES = {
  missing: 404,
  directory: 404,
  outside: FOLDER_STATUS.leadsOut,
  unreadable: FOLDER_STATUS.unreadable,
};

/** Leaves alone the punctuation that a path may hold, so that most links need no redirect. */
const escapeName = (name: string): string =>
  encodeURIComponent(name).replace(/%(?:24|26|2B|2C|3A|3B|3D|40)/g, decodeURIComponent);

function answer(status: number, headers: Headers = {}, bytes = 0): Response {
  return { kind: 'response', status, headers, bytes, digest: undefined, body: undefined, wire: undefined };
}

function answerWith(headers: Headers, bytes: Buffer): Response {
  return {
    ...answer(200, headers, bytes.length),
    digest: `sha1:${createHash('sha1').update(bytes).digest('hex')}`,
    body: {
      length: bytes.length,
      inMemory: bytes,
      read: () => Promise.resolve(bytes),
      stream: () => Readable.from([bytes]),
      free() {},
    },
  };
}

export class Folder {
  readonly sitemapUrl: string;
  private readonly files: FolderFiles;

  /** A file that is larger than `maxBytes` is not read. */
  constructor(
    private readonly folder: CheckedFolder,
    private readonly maxBytes: number,
  ) {
    this.files = new FolderFiles(folder.path);
    this.sitemapUrl = `${folder.baseUrl}sitemap.xml`;
  }

  holds(url: string): boolean {
    return pathInFolder(url, this.folder) !== undefined;
  }

  async fetch(request: FetchRequest): Promise<FetchResult> {
    // Files are read synchronously, which costs far less, so signals and commits get their turn here.
    await nextTurn();
    const { url } = request;
    if (url === fileListUrl(this.folder)) return this.fileList();
    const names = pathInFolder(url, this.folder)!
      .split('/')
      .map((name) => unescape(name));
    // An escaped slash hides `..` from the URL parser.
    if (posix.join('.', ...names).startsWith('../')) return answer(FOLDER_STATUS.leadsOut);
    const found = this.files.serve(names);
    const location = this.urlOf(found.kind === 'file' ? found.names : names);
    if (identityOf(location, []) !== identityOf(url, [])) return answer(301, { location });
    if (found.kind !== 'file') return answer(STATUSES[found.kind]);
    try {
      return this.file(request, found.path);
    } catch (error) {
      if (codeOf(error) === undefined) throw error;
      return answer(FOLDER_STATUS.unreadable);
    }
  }

  private file(request: FetchRequest, path: string): FetchResult {
    const extension = extname(path);
    // A file with no extension may be a page, and its first bytes will tell.
    const headers = extension ? { 'content-type': mime.getType(extension) ?? 'application/octet-stream' } : {};
    const { size } = statSync(path);
    const use = request.bodyUse({ status: 200, headers });
    if (use === 'skip' || use === 'count') return answer(200, headers, size);
    if (size <= (request.maxBytes ?? this.maxBytes)) return answerWith(headers, readFileSync(path));
    return { kind: 'failure', code: 'too-large', message: 'The file is larger than --max-size.' };
  }

  private fileList(): Response {
    const links = [];
    for (const names of this.files.pages()) links.push(`<a href="${this.urlOf(names).replaceAll('&', '&amp;')}"></a>`);
    return answerWith({ 'content-type': 'text/html; charset=utf-8' }, Buffer.from(links.join('\n')));
  }

  private urlOf(names: string[]): string {
    return this.folder.baseUrl + names.map(escapeName).join('/');
  }
}
