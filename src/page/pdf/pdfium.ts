// What PDFium finds in a PDF: its lines of text, its links and its own description. This is the only file that knows
// PDFium's C interface (fpdf_text.h, fpdf_doc.h), in which every buffer and handle must be freed by the caller.
import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { type WrappedPdfiumModule, init } from '@embedpdf/pdfium';
import { wordJoiner } from './hyphens.js';

/** Lengths are in points, and `y` grows upwards. */
export interface PdfLine {
  text: string;
  fontSize: number;
  x: number;
  y: number;
  /** The baseline on which it ends. PDFium joins two lines where a word is hyphenated across them. */
  endY: number;
}

export interface PdfContent {
  /** The lines of each page, in reading order. */
  pages: PdfLine[][];
  /** The targets of link annotations, unresolved. */
  links: string[];
  info: Record<'Title' | 'Author' | 'Subject' | 'CreationDate', string>;
  /** The numbers, from 1, of the pages that are a picture with next to no text. */
  scans: number[];
  /** Some of its pages are damaged, and are left out. */
  isCut: boolean;
}

/** WebAssembly's memory is outside the heap that the pool limits. */
const MAX_MEMORY_BYTES = 1024 * 1024 * 1024;
const WASM_PAGE_BYTES = 65_536;
/** By `FPDF_GetLastError`'s codes. */
const OPEN_ERRORS = new Map([
  [4, 'it needs a password'],
  [5, 'it is encrypted in a way that is not supported'],
]);
const RIGHT_TO_LEFT = /[\u0590-\u08ff]{2,}/g;
/** PDFium spells out a ligature that has a code point of its own in the right order. So it does a letter with its marks. */
const IN_ORDER = /^(?:\u0644[\u0622\u0623\u0625\u0627]|\u0627?\u0644\u0644\u0647|\p{L}\p{M}+)$/u;
/** A scanner may stamp a few words on a page. */
const MAX_TEXT_OF_A_SCAN = 50;
/** By `FPDFPageObj_GetType`'s codes: an image, and a form, which may hold one. */
const PICTURE_TYPES = new Set([3, 5]);

interface Memory {
  buffer: ArrayBuffer;
  grow(pages: number): number;
}

export class Pdfium {
  static async load(): Promise<Pdfium> {
    const wasmBinary = await readFile(createRequire(import.meta.url).resolve('@embedpdf/pdfium/pdfium.wasm'));
    const silence = (): void => {};
    const api = await init({ wasmBinary, print: silence, printErr: silence });
    api.PDFiumExt_Init();
    return new Pdfium(api);
  }

  private readonly memory: Memory;
  /** Room for the numbers that calls return through pointers. */
  private readonly scratch: number;
  private ranOutOfMemory = false;

  private constructor(private readonly api: WrappedPdfiumModule) {
    this.memory = (api.pdfium.wasmExports as unknown as { memory: Memory }).memory;
    this.scratch = api.pdfium.wasmExports.malloc(32);
    const grow = this.memory.grow.bind(this.memory);
    this.memory.grow = (pages) => {
      if (this.memory.buffer.byteLength + pages * WASM_PAGE_BYTES <= MAX_MEMORY_BYTES) return grow(pages);
      this.ranOutOfMemory = true;
      throw new RangeError('out of memory');
    };
  }

  /** Throws if the file cannot be read. This instance must not be used after that. */
  read(file: Buffer): PdfContent {
    try {
      const content = this.withBuffer(file.length, (pointer) => {
        new Uint8Array(this.memory.buffer).set(file, pointer);
        return this.readDocument(pointer, file.length);
      });
      if (!this.ranOutOfMemory) return content;
    } catch (error) {
      if (!this.ranOutOfMemory) throw error;
    }
    throw new Error('it needs more than the memory that one page may use');
  }

  private readDocument(pointer: number, length: number): PdfContent {
    const { api } = this;
    const document = api.FPDF_LoadMemDocument(pointer, length, '');
    if (!document) throw new Error(OPEN_ERRORS.get(api.FPDF_GetLastError()) ?? 'it is damaged, or is not a PDF');
    const infoOf = (key: string): string =>
      this.stringFrom('utf16le', (buffer, size) => api.FPDF_GetMetaText(document, key, buffer, size));
    const info = {
      Title: infoOf('Title'),
      Author: infoOf('Author'),
      Subject: infoOf('Subject'),
      CreationDate: infoOf('CreationDate'),
    };
    const content: PdfContent = { pages: [], links: [], info, scans: [], isCut: false };
    const pageCount = api.FPDF_GetPageCount(document);
    for (let index = 0; index < pageCount; index++) {
      const page = api.FPDF_LoadPage(document, index);
      content.isCut ||= !page;
      if (!page) continue;
      const lines = this.linesOf(page);
      content.pages.push(lines);
      if (this.isScan(page, lines)) content.scans.push(index + 1);
      for (const link of this.linksOf(document, page)) content.links.push(link);
      api.FPDF_ClosePage(page);
    }
    api.FPDF_CloseDocument(document);
    if (content.pages.length === 0) throw new Error('it is damaged, and none of its pages can be opened');
    const lines = content.pages.flat();
    const joinWords = wordJoiner(lines.map(({ text }) => text).join(' '));
    for (const line of lines) line.text = joinWords(line.text);
    return content;
  }

  private isScan(page: number, lines: PdfLine[]): boolean {
    const { api, scratch } = this;
    if (lines.reduce((sum, { text }) => sum + text.length, 0) > MAX_TEXT_OF_A_SCAN) return false;
    let area = 0;
    for (let n = api.FPDFPage_CountObjects(page) - 1; n >= 0; n--) {
      const object = api.FPDFPage_GetObject(page, n);
      if (!PICTURE_TYPES.has(api.FPDFPageObj_GetType(object))) continue;
      if (!api.FPDFPageObj_GetBounds(object, scratch, scratch + 4, scratch + 8, scratch + 12)) continue;
      const [left, bottom, right, top] = new Float32Array(this.memory.buffer, scratch, 4);
      area += (right! - left!) * (top! - bottom!);
    }
    return area > (api.FPDF_GetPageWidthF(page) * api.FPDF_GetPageHeightF(page)) / 2;
  }

  private linesOf(page: number): PdfLine[] {
    const { api } = this;
    const textPage = api.FPDFText_LoadPage(page);
    const count = Math.max(api.FPDFText_CountChars(textPage), 0);
    // A character beyond the basic plane takes two units, and the text ends in a NUL.
    const text = this.withBuffer(4 * count + 2, (buffer) => {
      const units = api.FPDFText_GetText(textPage, 0, count, buffer);
      return Buffer.from(this.memory.buffer, buffer, 2 * Math.max(units - 1, 0)).toString('utf16le');
    });
    const charAt = (offset: number): number => api.FPDFText_GetCharIndexFromTextIndex(textPage, offset);
    const lines = [...text.matchAll(/\S[^\r\n]*/g)].map(({ 0: line, index }): PdfLine => {
      const trimmed = line.trimEnd();
      const [first, last] = [charAt(index), charAt(index + trimmed.length - 1)];
      const [x, y] = this.originOf(textPage, first);
      // A line may start with a large initial or end with a small footnote mark, so its middle gives its size.
      const middle = charAt(index + trimmed.slice(0, (trimmed.length >> 1) + 1).trimEnd().length - 1);
      const fontSize = this.fontSizeOf(textPage, middle);
      return {
        text: trimmed
          .replace(RIGHT_TO_LEFT, (word, at: number) => this.withLigaturesMended(word, textPage, index + at))
          .toWellFormed(),
        fontSize,
        x,
        y,
        endY: this.originOf(textPage, last)[1],
      };
    });
    api.FPDFText_ClosePage(textPage);
    return lines;
  }

  /** PDFium turns right-to-left text around letter by letter, and so also the letters that share one glyph. */
  private withLigaturesMended(word: string, textPage: number, offset: number): string {
    const glyphs: string[][] = [];
    let previous = '';
    for (const [n, letter] of word.split('').entries()) {
      const origin = this.originOf(textPage, this.api.FPDFText_GetCharIndexFromTextIndex(textPage, offset + n)).join();
      if (origin === previous) glyphs.at(-1)!.push(letter);
      else glyphs.push([letter]);
      previous = origin;
    }
    return glyphs.flatMap((letters) => (IN_ORDER.test(letters.join('')) ? letters : letters.reverse())).join('');
  }

  private originOf(textPage: number, char: number): [x: number, y: number] {
    this.api.FPDFText_GetCharOrigin(textPage, char, this.scratch, this.scratch + 8);
    const [x, y] = new Float64Array(this.memory.buffer, this.scratch, 2);
    return [x!, y!];
  }

  /** Many files set every font at size 1, and scale it with the text's matrix. */
  private fontSizeOf(textPage: number, char: number): number {
    this.api.FPDFText_GetMatrix(textPage, char, this.scratch);
    const [, , c, d] = new Float32Array(this.memory.buffer, this.scratch, 4);
    return this.api.FPDFText_GetFontSize(textPage, char) * Math.hypot(c!, d!);
  }

  private *linksOf(document: number, page: number): Generator<string> {
    const { api } = this;
    const [position, link] = [this.scratch, this.scratch + 4];
    api.pdfium.setValue(position, 0, 'i32');
    while (api.FPDFLink_Enumerate(page, position, link)) {
      const action = api.FPDFLink_GetAction(api.pdfium.getValue(link, 'i32'));
      const uri = this.stringFrom('utf8', (buffer, size) => api.FPDFAction_GetURIPath(document, action, buffer, size));
      if (uri !== '') yield uri;
    }
  }

  /** For the calls that return the size that they need when they are given no buffer. */
  private stringFrom(encoding: 'utf8' | 'utf16le', fill: (buffer: number, size: number) => number): string {
    const size = fill(0, 0);
    if (size === 0) return '';
    return this.withBuffer(size, (buffer) => {
      fill(buffer, size);
      return Buffer.from(this.memory.buffer, buffer, size).toString(encoding).split('\0', 1)[0]!.toWellFormed();
    });
  }

  private withBuffer<Value>(bytes: number, use: (pointer: number) => Value): Value {
    const { malloc, free } = this.api.pdfium.wasmExports;
    const pointer = malloc(bytes + 1);
    if (!pointer) throw new RangeError('out of memory');
    const value = use(pointer);
    free(pointer);
    return value;
  }
}
