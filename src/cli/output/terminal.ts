// Everything that the command prints goes through here. Results go to stdout and all else to stderr.
import { once } from 'node:events';
import { styleText } from 'node:util';
import { DraglineError, codeOf, fileProblem } from '../../base/errors.js';
import { draglineCommand } from '../../base/shell.js';

/** Whoever read stdout has gone, as `head` does. That ends a command quietly. */
export class OutputClosed extends Error {}

/** `EOF` is what Windows gives. */
const READER_GONE: unknown[] = ['EPIPE', 'ECONNRESET', 'EOF'];

let outputError: unknown;
process.stdout.on('error', (error) => (outputError ??= error));
process.stderr.on('error', () => {});

/** Resolves when stdout can take more, so a slow reader holds the writer back. */
export async function print(text: string | Uint8Array): Promise<void> {
  if (!outputError && !process.stdout.write(text)) await once(process.stdout, 'drain').catch(() => {});
  if (!outputError) return;
  if (READER_GONE.includes(codeOf(outputError))) throw new OutputClosed();
  throw new DraglineError('disk', `Cannot write the output: ${fileProblem(outputError)}.`);
}

export const tell = (text: string): void => void process.stderr.write(`${text}\n`);

/** Control codes, and the marks that reorder a line. */
const UNSAFE = /[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

/** Text from a page or a server, made safe for one line of a terminal. */
export const plain = (text: string): string => text.replace(UNSAFE, (code) => (/\s/.test(code) ? ' ' : '\ufffd'));

/** JSON leaves some codes raw that a terminal acts on. Escaped, they parse to the same values. */
export const plainJson = (json: string): string =>
  json.replace(
    /[\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g,
    (code) => `\\u${code.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

export const jsonLine = (value: unknown): string => `${plainJson(JSON.stringify(value))}\n`;

export type Colours = Record<'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan', (text: string) => string>;

export const isTerminal = (stream: NodeJS.WriteStream): boolean => stream.isTTY === true && process.env.TERM !== 'dumb';

export function coloursFor(stream: NodeJS.WriteStream): Colours {
  const styles = ['bold', 'dim', 'red', 'green', 'yellow', 'cyan'] as const;
  const painters = styles.map((style) => [style, (text: string) => styleText(style, text, { stream })]);
  return Object.fromEntries(painters) as Colours;
}

/** A command to suggest. */
export const commandLine = (...args: string[]): string => plain(draglineCommand(...args));
