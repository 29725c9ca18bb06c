// A Word, PowerPoint or Excel file is a zip archive of XML parts (ECMA-376 part 2). Only this file inflates one, and
// within a limit: the libraries that read the parts are given an archive in which nothing is compressed.
import { posix } from 'node:path';
import { unzipSync, zipSync } from 'fflate';
import { DomUtils, parseDocument } from 'htmlparser2';

export type XmlElement = NonNullable<ReturnType<typeof DomUtils.findOne>>;

export interface Relationship {
  /** The last segment of its type, such as `slide` or `hyperlink`. */
  type: string;
  /** The name of a part, or an outside address. */
  target: string;
}

const MAX_XML_BYTES = 100_000_000;
/** The container of `.doc` and its kin, and of any newer file that has a password. */
const COMPOUND_FILE = Buffer.from('d0cf11e0', 'hex');

export const escapeHtml = (text: string): string => text.replace(/[&<"]/g, (sign) => `&#${sign.charCodeAt(0)};`);

/** A program may choose any prefix for a namespace. */
export const localName = ({ name }: XmlElement): string => name.slice(name.indexOf(':') + 1);

/** The elements of that name below `parent`, in the file's order. */
export const elementsIn = (parent: XmlElement | undefined, name: string): XmlElement[] =>
  DomUtils.findAll((element) => localName(element) === name, parent?.children ?? []);

export const textIn = (element: XmlElement | undefined): string => (element ? DomUtils.textContent(element) : '');

export class OfficeFile {
  private readonly parts: Record<string, Uint8Array>;

  /** Throws if the file cannot be opened, or is past the limit. */
  constructor(body: Buffer) {
    if (body.subarray(0, 4).equals(COMPOUND_FILE)) throw new Error('it needs a password, or is in an older format');
    let bytes = 0;
    // fflate inflates a part into a buffer of the size that the archive declares, so a false size gains nothing.
    const filter = ({ name, size, originalSize }: { name: string; size: number; originalSize: number }): boolean =>
      /\.(?:xml|rels)$/i.test(name) && (bytes += Math.max(size, originalSize)) <= MAX_XML_BYTES;
    try {
      this.parts = unzipSync(body, { filter });
    } catch (error) {
      throw new Error('it is damaged or cut short', { cause: error });
    }
    if (bytes > MAX_XML_BYTES) throw new Error(`it unpacks to more than ${MAX_XML_BYTES / 1e6} MB`);
  }

  /** The archive without its pictures. */
  uncompressed(): Buffer {
    const { buffer, byteOffset, length } = zipSync(this.parts, { level: 0 });
    return Buffer.from(buffer, byteOffset, length);
  }

  /** Returns '' for a part that is missing. */
  source(name: string): string {
    return Object.hasOwn(this.parts, name) ? new TextDecoder().decode(this.parts[name]) : '';
  }

  root(name: string): XmlElement | undefined {
    return parseDocument(this.source(name), { xmlMode: true }).children.find((node) => 'attribs' in node);
  }

  /** What a part refers to, by id. Those of the file as a whole belong to the part ''. */
  relationships(name: string): Map<string, Relationship> {
    const folder = posix.dirname(name);
    const list = this.root(posix.join(folder, '_rels', `${posix.basename(name)}.rels`));
    return new Map(
      elementsIn(list, 'Relationship').map(({ attribs: { Id = '', Type = '', Target = '', TargetMode } }) => {
        const target = TargetMode === 'External' ? Target : posix.resolve('/', folder, Target).slice(1);
        return [Id, { type: posix.basename(Type), target }];
      }),
    );
  }

  targets(name: string, ...types: string[]): string[] {
    return [...this.relationships(name).values()]
      .filter(({ type }) => types.includes(type))
      .map(({ target }) => target);
  }
}
