// Where a page's file goes. A name is valid on Linux, macOS and Windows and cannot leave its folder. It is also folded,
// so two names that any disk would take for the same are equal here, where the clash can be seen and resolved.
import { createHash } from 'node:crypto';

const MAX_SEGMENT_BYTES = 100;
/** Leaves room for the export's own folder within Windows' 260. */
const MAX_FOLDER_LENGTH = 100;
const DEVICE = /^(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)/;
const PAGE_EXTENSION = /\.(?:[sx]?html?|md|txt)$/i;

const unescaped = (text: string): string =>
  text.replace(/(?:%[\da-f]{2})+/gi, (escapes) => Buffer.from(escapes.replaceAll('%', ''), 'hex').toString());

function safeSegment(text: string): string {
  const folded = unescaped(text).normalize('NFKC').toLowerCase().toUpperCase().toLowerCase().normalize();
  const letters = folded.replace(/\p{DI}/gu, '').replace(/[^\p{L}\p{N}\p{M}_.-]+/gu, '_');
  const short = Buffer.from(letters.normalize()).toString('utf8', 0, MAX_SEGMENT_BYTES).replace('\ufffd', '');
  const visible = short.replace(/^[.-]|\.$/g, '_') || '_';
  return DEVICE.test(visible) ? `_${visible}` : visible;
}

/** The names for a page, best first: `host/folder/page.md`, then the same with a hash of its URL, then numbered. */
export function* fileNamesFor(url: string): Generator<string> {
  const { host, pathname, search } = new URL(url);
  const segments = pathname.split('/').slice(1);
  const page = segments.pop()!.replace(PAGE_EXTENSION, '') || 'index';
  let folder = '';
  for (const segment of [host, ...segments]) {
    // No folder ends in `.md`, so none can take a file's name.
    const name = safeSegment(segment).replace(/\.md$/, '_md');
    if (folder && folder.length + name.length > MAX_FOLDER_LENGTH) break;
    folder += `${name}/`;
  }
  const stem = folder + safeSegment(page + search);
  yield `${stem}.md`;
  const hash = createHash('sha256').update(url).digest('hex').slice(0, 8);
  yield `${stem}-${hash}.md`;
  for (let number = 2; ; number++) yield `${stem}-${hash}-${number}.md`;
}
