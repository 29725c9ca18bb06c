// Exports the 2xx bodies in a job's archive as files, each byte for byte as the server had it.
import { isUtf8 } from 'node:buffer';
import { parse as parseDisposition } from 'content-disposition';
import mime from 'mime';
import { usageError } from '../../base/errors.js';
import { counted } from '../../base/units.js';
import { withoutRoute } from '../../policy/identity.js';
import { httpHeader } from '../../warc/reader.js';
import { ArchivedBodies } from '../archive/archived-bodies.js';
import { type ArchivedResponse, archivedResponses, assertArchived, copyBody } from './bodies/archived-responses.js';
import { type BaseName, BodyNames, baseNameOf, baseNameOfUrl } from './bodies/body-names.js';
import { bodyTypeOf } from './bodies/body-type.js';
import type { Format } from './format.js';
import { warningsOfRefusals } from './bodies/copy-warnings.js';

const TYPE_SYNTAX = /^(?:\.?[a-z\d]+|[\w.+-]+\/(?:\*|[\w.+-]+))$/;

/** Makes the test for `--type`, whose items are extensions (`pdf`), media types and families of them (`image/*`). */
function typeTest(types: readonly string[]): (contentType: string | undefined, extension: string) => boolean {
  const wanted = new Set<string>();
  for (const given of types) {
    const type = given.trim().toLowerCase();
    if (!TYPE_SYNTAX.test(type))
      throw usageError(`--type takes extensions and media types, such as pdf,image/*, not ${JSON.stringify(given)}.`);
    wanted.add(type.includes('/') ? type : (mime.getType(type) ?? type.replace('.', '')));
  }
  const isWanted = (type: string | null | undefined): boolean =>
    typeof type === 'string' && (wanted.has(type) || wanted.has(type.replace(/\/.*/, '/*')));
  // The extension finds a PDF that was served as application/octet-stream.
  return (contentType, extension) =>
    isWanted(contentType) || isWanted(mime.getType(extension)) || wanted.has(extension);
}

/** Returns undefined if the header gives no name. Any folders in the name are dropped (RFC 6266 §4.3). */
function fileNameIn(disposition: string | undefined): string | undefined {
  if (disposition === undefined) return undefined;
  // Many servers send the name as raw UTF-8, which browsers take.
  const bytes = Buffer.from(disposition, 'latin1');
  const text = isUtf8(bytes) ? bytes.toString() : disposition;
  // They also take a header that lacks its type, and starts with the name.
  const name = parseDisposition(`attachment; ${text}`).parameters.filename;
  return name?.split(/[/\\]/).at(-1) || undefined;
}

async function baseNameFor(
  response: ArchivedResponse,
  type: string | undefined,
  bodies: ArchivedBodies,
): Promise<BaseName> {
  const given = fileNameIn(httpHeader(await bodies.headOf(response), 'content-disposition'));
  return given === undefined ? baseNameOfUrl(withoutRoute(response.url), type) : baseNameOf(given, type);
}

export const format: Format = {
  listing: { name: '.dragline-files', isInJob: true },
  async write(job, { staged, type, match }) {
    const hasType = type.length > 0 ? typeTest(type) : undefined;
    assertArchived(job);
    const refusals = await warningsOfRefusals(job);
    const bodies = await ArchivedBodies.open(job);
    const names = new BodyNames();
    let files = 0;
    try {
      for await (const response of archivedResponses(job, bodies)) {
        if (!response.hasBody || response.isAnotherRoute || (match && !match.test(response.url))) continue;
        const bodyType = await bodyTypeOf(response, bodies);
        const baseName = await baseNameFor(response, bodyType, bodies);
        if (hasType && !hasType(bodyType, baseName.extension)) continue;
        await copyBody(bodies, response, staged!, names.claim(response.url, baseName));
        files++;
      }
    } finally {
      names.close();
      await bodies.close();
    }
    const warnings = [...bodies.held.warnings, ...refusals];
    if (files === 0 && !job.settings.assets)
      warnings.push(`${job.label} was crawled without --assets, so it holds only the files that links lead to.`);
    return { what: counted(files, 'file'), warnings };
  },
};
