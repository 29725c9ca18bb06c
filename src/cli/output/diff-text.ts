// A page's changes for a terminal: `[-old words-]{+new words+}` in their sentence, as git's word diff writes them.
import { counted } from '../../base/units.js';
import type { DetailedDiff } from '../../job/changes/diff.js';
import type { Piece } from '../../job/changes/word-diff.js';
import { type Colours, plain } from './terminal.js';

const CONTEXT_LENGTH = 80;
const EDIT_LENGTH = 300;
const MAX_PASSAGES = 20;
const MAX_PIECES = 60;
const INDENT = ' '.repeat(9);

const startOf = (text: string, length: number): string =>
  text.length <= length ? text : `${text.slice(0, length).replace(/ \S{0,20}$|[\ud800-\udbff]$/, '')} …`;

const endOf = (text: string, length: number): string =>
  text.length <= length ? text : `… ${text.slice(-length).replace(/^\S{0,20} |^[\udc00-\udfff]/, '')}`;

function context(text: string, isFirst: boolean, isLast: boolean): string {
  if (isFirst) return endOf(text, CONTEXT_LENGTH);
  if (isLast) return startOf(text, CONTEXT_LENGTH);
  if (text.length <= 2 * CONTEXT_LENGTH) return text;
  return startOf(text, CONTEXT_LENGTH) + endOf(text, CONTEXT_LENGTH).slice(1);
}

function pieceText({ kind, text }: Piece, index: number, pieces: Piece[], { red, green }: Colours): string {
  if (kind === 'same') return plain(context(text, index === 0, index === pieces.length - 1));
  const edit = plain(startOf(text, EDIT_LENGTH));
  return kind === 'removed' ? red(`[-${edit}-]`) : green(`{+${edit}+}`);
}

/** What follows the URL of a page that is new or gone. */
function remark({ change, record, gone }: DetailedDiff): string {
  if (gone) return gone.reason === 'unlinked' ? 'no longer linked' : String(gone.error?.message ?? gone.status);
  if (change !== 'new' || record.status === 200) return '';
  return record.redirect === undefined ? String(record.status) : `${record.status} to ${record.redirect}`;
}

function bodyLines({ change, record, passages }: DetailedDiff, colours: Colours): string[] {
  if (change !== 'changed') return record.title ? [plain(startOf(record.title, EDIT_LENGTH))] : [];
  if (passages.length === 0) return [colours.dim('The body differs.')];
  const lines = passages.slice(0, MAX_PASSAGES).map(({ part, pieces }) => {
    const shown = pieces.slice(0, MAX_PIECES).map((piece, index) => pieceText(piece, index, pieces, colours));
    const label = part === 'content' ? '' : colours.dim(`${part}: `);
    return label + shown.join('') + (pieces.length > MAX_PIECES ? ' …' : '');
  });
  const more = passages.length - MAX_PASSAGES;
  return more > 0 ? [...lines, colours.dim(`… and ${counted(more, 'more passage')}, which --json gives.`)] : lines;
}

export function diffText(diff: DetailedDiff, colours: Colours): string {
  const { change, record } = diff;
  const colour = { new: colours.green, changed: colours.yellow, gone: colours.red }[change];
  const request = record.method === undefined ? record.url : `${record.method} ${record.url}`;
  const note = remark(diff);
  const head = colour(change.padEnd(INDENT.length)) + colours.bold(plain(request)) + (note && ` (${plain(note)})`);
  return `${[head, ...bodyLines(diff, colours).map((line) => INDENT + line)].join('\n')}\n`;
}
