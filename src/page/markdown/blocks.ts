import type { Document } from '../html/dom.js';
import { MarkdownWriter } from './markdown.js';

export const toMarkdown = (document: Document, base: string, charset: string): string =>
  new MarkdownWriter().write(document, base, charset);
