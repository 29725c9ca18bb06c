// `--ui [PORT]`, whose value may be left out.
import { type Parser, Unfit, whole } from '../../options/values.js';

export const portNumber = whole(0, 65_535);

export const portOrFlag: Parser<number | boolean> = (value) => {
  if (typeof value === 'boolean') return value;
  try {
    return portNumber(value);
  } catch {
    throw new Unfit('a port from 0 to 65535');
  }
};

/**
 * Commander takes whatever follows `--ui` for its value. If that is not a number, this puts it back among the
 * command's arguments. Their order matters, since the first seed names the job.
 */
export function reclaimArgument(
  args: string[],
  flags: Record<string, unknown>,
): [args: string[], flags: Record<string, unknown>] {
  const { ui } = flags;
  const typed = process.argv;
  if (typeof ui !== 'string' || /^-?\d*$/.test(ui) || typed.includes(`--ui=${ui}`)) return [args, flags];
  return [[...args, ui].sort((a, b) => typed.indexOf(a) - typed.indexOf(b)), { ...flags, ui: true }];
}
