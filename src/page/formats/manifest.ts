// Web application manifests, which are read for their icons and screenshots.
import { Lines } from '../lines.js';
import { decodeBody } from '../../base/charset.js';
import { assetReference } from '../links.js';
import { emptyReading } from '../reading.js';
import type { FormatReader, ReaderTools } from './format-reader.js';

const MAX_NUMBERED = 1000;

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

export function manifestReader({ settings, resolver }: ReaderTools): FormatReader {
  return ({ url, body }) => {
    const reading = emptyReading('asset');
    const references = imageUrls(decodeBody(body, 'utf-8')).map(assetReference);
    // They are not in the order of the file.
    if (settings.linkLines)
      for (const reference of references.slice(0, MAX_NUMBERED)) new Lines(body).number([reference]);
    resolver.addTo(reading, references, url, 'utf-8');
    return reading;
  };
}
