// Tells a document that a crawl has not read from a picture or a program, which has no text to miss.
import { mediaTypeOf } from '../media-type.js';
import type { PageSource } from '../reading.js';

const VAGUE_TYPE = /^\w+\/(?:unknown|octet-stream|(?:force-|x-)?download)$/;
const DOCUMENT_TYPE =
  /^application\/(?:(?:x-pdf|(?:x-)?rtf)$|msword|epub|vnd\.(?:ms-(?:word|excel|powerpoint)|openxmlformats|oasis\.opendocument|apple\.(?:pages|numbers|keynote)|wordperfect))/;
const DOCUMENT_NAME = /\.(?:pdf|rtf|epub|(?:doc|xls|ppt|pps)[xmb]?|od[tsp]|wpd)(?:["?#;&]|$)/i;

/** Where the label is vague, the file's name tells. What is labelled `application/pdf` is counted by that label alone. */
export function isUnreadDocument(url: string, headers: PageSource['headers']): boolean {
  const mediaType = mediaTypeOf(headers['content-type']);
  if (mediaType !== undefined && !VAGUE_TYPE.test(mediaType)) return DOCUMENT_TYPE.test(mediaType);
  return DOCUMENT_NAME.test(headers['content-disposition'] ?? '') || DOCUMENT_NAME.test(url);
}
