// Answers a crawl's requests from a folder, as a static host would.
//
// Each file has one URL. Every other way to reach it (`/a`, `/a/`, a query) redirects there, so it is read once and its
// findings are listed once.
import { createHash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { extname, posix } from 'node:path';
import { unescape } from 'node:querystring';
import { Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import mime from 'mime';
import { codeOf, fileProblem, usageError } from '../../base/errors.js';
import type { FetchRequest, FetchResult, Headers, Response } from '../../fetch/exchange.js';
import { type CheckedFolder, LEADS_OUT, pathInFolder } from '../../policy/check.js';
import { identityOf } from '../../policy/identity.js';
import { FolderFiles } from './folder-files.js';
import type { AnswerSource, Inventory } from './source.js';

const REFUSALS = {
  outside: { kind: 'failure', ...LEADS_OUT },
  unreadable: { kind: 'failure', code: 'unreadable', message: 'The file or its directory cannot be read.' },
} satisfies Record<string, FetchResult>;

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

export class FolderSource implements AnswerSource {
  readonly inventory: Inventory;
  private readonly files: FolderFiles;

  /** A file that is larger than `maxBytes` is not read. */
  constructor(
    private readonly folder: CheckedFolder,
    private readonly maxBytes: number,
  ) {
    const { path, baseUrl } = folder;
    try {
      this.files = new FolderFiles(path);
    } catch (error) {
      throw usageError(
        `Cannot check ${path}: ${fileProblem(error)}. Put the folder back, or check it where it is now.`,
      );
    }
    this.inventory = { baseUrl, sitemapUrl: `${baseUrl}sitemap.xml`, pages: () => this.pages() };
  }

  holds(url: string): boolean {
    return pathInFolder(url, this.folder) !== undefined;
  }

  async fetch(request: FetchRequest): Promise<FetchResult> {
    // Files are read synchronously, which costs far less, so signals and commits get their turn here.
    await nextTurn();
    const { url } = request;
    const names = pathInFolder(url, this.folder)!
      .split('/')
      .map((name) => unescape(name));
    // An escaped slash hides `..` from the URL parser.
    if (posix.join('.', ...names).startsWith('../')) return REFUSALS.outside;
    const found = this.files.serve(names);
    const location = this.urlOf(found.kind === 'file' ? found.names : names);
    if (identityOf(location, []) !== identityOf(url, [])) return answer(301, { location });
    if (found.kind === 'outside' || found.kind === 'unreadable') return REFUSALS[found.kind];
    if (found.kind !== 'file') return answer(404);
    try {
      return this.file(request, found.path);
    } catch (error) {
      if (codeOf(error) === undefined) throw error;
      return REFUSALS.unreadable;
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

  private *pages(): Generator<string> {
    for (const names of this.files.pages()) yield this.urlOf(names);
  }

  private urlOf(names: string[]): string {
    return this.folder.baseUrl + names.map(escapeName).join('/');
  }
}
