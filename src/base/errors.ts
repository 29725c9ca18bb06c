/**
 * Why Dragline could not do what it was asked.
 * - `usage`: a bad option, value, pattern, URL or file; nothing was changed.
 * - `busy`: another crawler holds the job.
 * - `disk`: the disk is full, or a file cannot be written.
 * - `damaged`: the job's files are not what was committed, or come from a newer version.
 * - `unavailable`: something that the job needs (its database, Chromium, a port) cannot be had.
 * - `empty`: an export has no rows, and would have replaced a file that has some.
 */
export type ErrorKind = 'usage' | 'busy' | 'disk' | 'damaged' | 'unavailable' | 'empty';

/** A failure whose message is written for users: what happened, to what, and what to do. */
export class DraglineError extends Error {
  override readonly name = 'DraglineError';
  readonly kind: ErrorKind;

  constructor(kind: ErrorKind, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.kind = kind;
  }
}

export const usageError = (message: string): DraglineError => new DraglineError('usage', message);

/** A program's handler may throw anything, even what cannot be made a string. */
export function messageOf(error: unknown): string {
  try {
    return String(error instanceof Error ? error.message : error);
  } catch {
    return 'something that is not an Error was thrown';
  }
}

/** The `code` of a system error, such as `ENOENT`. */
export const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException | undefined)?.code;

const FILE_PROBLEMS: Record<string, string> = {
  ENOENT: 'there is no such file or directory',
  EACCES: 'permission is denied',
  EPERM: 'permission is denied',
  EISDIR: 'it is a directory',
  ENOTDIR: 'a part of its path is a file',
  EEXIST: 'a file of that name is in the way',
  EROFS: 'the disk is read-only',
  ENOSPC: 'the disk is full',
  EDQUOT: 'the disk quota is full',
  EFBIG: 'the file has reached the largest size allowed',
  ENAMETOOLONG: 'the name is too long',
};

/** A file-system error in plain words. */
export const fileProblem = (error: unknown): string => FILE_PROBLEMS[codeOf(error) ?? ''] ?? messageOf(error);

/** The error for a write to a job that failed. Nothing committed is ever lost by one. */
export function diskError(path: string, cause: unknown): DraglineError {
  if (cause instanceof DraglineError) return cause;
  const cure = ['ENOSPC', 'EDQUOT'].includes(codeOf(cause) ?? '') ? 'Free some space' : 'Put that right';
  const message = `Cannot write to ${path}: ${fileProblem(cause)}. Nothing is lost. ${cure}, then run the same command again.`;
  return new DraglineError('disk', message, { cause });
}
