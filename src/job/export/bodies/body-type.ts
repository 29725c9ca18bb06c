// The media type that an exported body is named for. That is the server's label, unless the label says nothing or the
// body shows it to be wrong.
import { formatOf } from '../../../page/media-type.js';
import type { ArchivedBodies } from '../../archive/archived-bodies.js';
import type { ArchivedResponse } from './archived-responses.js';

const VAGUE_TYPE = /^\w+\/(?:unknown|octet-stream|(?:force-|x-)?download|xml)$/;
const PAGE_TYPES: Record<string, string | undefined> = { html: 'text/html', xhtml: 'application/xhtml+xml' };
const PDF_START = '%PDF-';

async function firstPieceOf(response: ArchivedResponse, bodies: ArchivedBodies): Promise<Buffer> {
  for await (const piece of bodies.pieces(response)) return piece;
  return Buffer.alloc(0);
}

/** Returns undefined if nothing tells the type. */
export async function bodyTypeOf(response: ArchivedResponse, bodies: ArchivedBodies): Promise<string | undefined> {
  const { contentType, role } = response;
  // PHP labels all of its output as HTML by default, and browsers still take it as a script, an image or a download.
  const isHtml = contentType === 'text/html';
  if (!isHtml && contentType !== undefined && !VAGUE_TYPE.test(contentType)) return contentType;
  const start = await firstPieceOf(response, bodies);
  if (start.toString('latin1', 0, PDF_START.length) === PDF_START) return 'application/pdf';
  if (isHtml) return role !== 'asset' || start.toString().trimStart().startsWith('<') ? contentType : undefined;
  // A page whose label does not say so is still a page, as it was for the crawl.
  return PAGE_TYPES[formatOf(contentType, start)] ?? contentType;
}
