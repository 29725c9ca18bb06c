// Web application manifests, which are read for their icons and screenshots.
import { decodeBody } from '../../base/charset.js';
import { assetReference } from '../links.js';
import { emptyReading } from '../reading.js';
import type { FormatReader, ReaderTools } from './format-reader.js';

/** The member of that name, if `value` is an object that has one. */
const member = (value: unknown, name: string): unknown => (value as Record<string, unknown> | null)?.[name];

function listIn(value: unknown, name: string): unknown[] {
  const list = member(value, name);
  return Array.isArray(list) ? list : [];
}

/** A browser ignores a manifest that is not JSON, and any member of the wrong type. */
function imageUrls(json: string): string[] {
  let manifest: unknown;
  try {
    manifest = JSON.parse(json);
  } catch {
    return [];
  }
  const icons = [manifest, ...listIn(manifest, 'shortcuts')].flatMap((owner) => listIn(owner, 'icons'));
  return [...icons, ...listIn(manifest, 'screenshots')]
    .map((image) => member(image, 'src'))
    .filter((src) => typeof src === 'string');
}

export function manifestReader({ resolver }: ReaderTools): FormatReader {
  return ({ url, body }) => {
    const reading = emptyReading('asset');
    resolver.addTo(reading, imageUrls(decodeBody(body, 'utf-8')).map(assetReference), url, 'utf-8');
    return reading;
  };
}
