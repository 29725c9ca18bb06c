// A Word document as HTML, by mammoth.
import mammoth from 'mammoth';
import { type OfficeFile, elementsIn, escapeHtml, textIn } from './office-file.js';

const OPTIONS = {
  styleMap: [
    "p[style-name='Title'] => h1:fresh",
    "p[style-name='Quote'] => blockquote > p:fresh",
    "p[style-name='Block Text'] => blockquote > p:fresh",
    "p[style-name='Source Code'] => pre:separator('\\n')",
  ],
  convertImage: mammoth.images.imgElement(() => Promise.resolve({ src: '' })),
};

export async function htmlOf(file: OfficeFile, mainPart: string): Promise<string> {
  const { value } = await mammoth.convertToHtml({ buffer: file.uncompressed() }, OPTIONS);
  // Mammoth leaves out what runs along the top and the foot of each page.
  const paragraphs = file.targets(mainPart, 'header', 'footer').flatMap((part) => elementsIn(file.root(part), 'p'));
  const lines = new Set(paragraphs.map((paragraph) => elementsIn(paragraph, 't').map(textIn).join('')));
  return `${value}<footer>${[...lines].map(escapeHtml).join('<br>')}</footer>`;
}
