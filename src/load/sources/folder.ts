// Answers a crawl's requests from a folder, as its host would: a static host for a built site, GitHub for a repository.
//
// Each file has one URL. Every other way to reach it (`/a`, `/a/`, a query) redirects there, so it is read once and its
// findings are listed once.
import { readFileSync, statSync } from 'node:fs';
import { posix } from 'node:path';
import { Readable } from 'node:stream';
import { bodyDigest } from '../../base/body-digest.js';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { codeOf, fileProblem, usageError } from '../../base/errors.js';
import type { FetchRequest, FetchResult, Headers, Response } from '../../fetch/exchange.js';
import { targetOf } from '../../policy/candidate.js';
import { type CheckedFolder, LEADS_OUT, pathInFolder } from '../../policy/check.js';
import { identityOf } from '../../policy/identity.js';
import { rulesOfSeeds, scopeOfSeed } from '../../policy/scope.js';
import { type FileLookup, FolderFiles, namesIn } from './folder-files.js';
import { RepositoryHost } from './repository-host.js';
import type { AnswerSource, Inventory } from './source.js';
import { StaticHost } from './static-host.js';

export type Served = FileLookup | { kind: 'status'; status: number; location?: string; ruleLine?: number };

/** The rules by which a folder is served. */
export interface FolderHost {
  /** The path of each file whose links are checked. */
  pages(): Iterable<string[]>;
  /** `path` is that of `url` inside the folder, still escaped. */
  serve(url: string, path: string): Served;
  /** The media type of a file on disk. */
  typeOf(path: string): string | undefined;
}

/** A repository has no scope, so that a file which was not named is only asked whether it is there. */
function seedRulesOf({ baseUrl, isBaseGuessed, sources }: CheckedFolder): string[] {
  if (sources) return [];
  const base = targetOf(baseUrl, []);
  return isBaseGuessed ? scopeOfSeed(base, 'prefix') : rulesOfSeeds([base], 'prefix', { trusted: true });
}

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
    digest: bodyDigest(bytes),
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
  private readonly host: FolderHost;

  /** A file that is larger than `maxBytes` is not read. */
  constructor(
    private readonly folder: CheckedFolder,
    private readonly maxBytes: number,
  ) {
    const { path, baseUrl, sources } = folder;
    try {
      const files = new FolderFiles(path);
      this.host = sources ? new RepositoryHost(sources, files) : new StaticHost(folder, files);
    } catch (error) {
      throw usageError(
        `Cannot check ${path}: ${fileProblem(error)}. Put the folder back, or check it where it is now.`,
      );
    }
    this.inventory = {
      baseUrl,
      seedRules: seedRulesOf(folder),
      sitemapUrl: `${baseUrl}sitemap.xml`,
      pages: () => this.pages(),
    };
  }

  holds(url: string): boolean {
    return pathInFolder(url, this.folder) !== undefined;
  }

  async fetch(request: FetchRequest): Promise<FetchResult> {
    // Files are read synchronously, which costs far less, so signals and commits get their turn here.
    await nextTurn();
    const { url } = request;
    const path = pathInFolder(url, this.folder)!;
    const names = namesIn(path);
    // An escaped slash hides `..` from the URL parser.
    if (posix.join('.', ...names).startsWith('../')) return REFUSALS.outside;
    const found = this.host.serve(url, path);
    if (found.kind === 'status') {
      const { status, location, ruleLine } = found;
      return { ...answer(status, location === undefined ? {} : { location }), ruleLine };
    }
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
    const type = this.host.typeOf(path);
    const headers = type === undefined ? {} : { 'content-type': type };
    const { size } = statSync(path);
    const use = request.bodyUse({ status: 200, headers });
    if (use === 'skip' || use === 'count') return answer(200, headers, size);
    if (size <= (request.maxBytes ?? this.maxBytes)) return answerWith(headers, readFileSync(path));
    return { kind: 'failure', code: 'too-large', message: 'The file is larger than --max-size.' };
  }

  private *pages(): Generator<string> {
    for (const names of this.host.pages()) yield this.urlOf(names);
  }

  private urlOf(names: string[]): string {
    return this.folder.baseUrl + names.map(escapeName).join('/');
  }
}
