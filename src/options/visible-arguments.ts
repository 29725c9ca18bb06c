// A command's arguments as other users of the machine may see them: without secrets, but still telling one crawl from another.
import { credentialIn, withoutPassword } from '../policy/secrets.js';
import { PUBLIC_OPTIONS, type Settings, flagOf } from './table.js';

const HIDDEN = '*';

const SECRET_FLAGS = new Set([
  '--store',
  ...Object.entries(PUBLIC_OPTIONS).flatMap(([name, { secret }]) => (secret ? flagOf(name as keyof Settings) : [])),
]);

function shown(argument: string, previous = ''): string {
  const [, flag = '', value = argument] = /^(--[\w-]+=)(.*)/s.exec(argument) ?? [];
  if (SECRET_FLAGS.has(flag.slice(0, -1)) || SECRET_FLAGS.has(previous)) return flag + HIDDEN;
  return flag + withoutPassword(credentialIn(value) === undefined ? value : `${value.split('?', 1)[0]}?${HIDDEN}`);
}

export const visibleArguments = (args: readonly string[]): string[] =>
  args.map((argument, n) => shown(argument, args[n - 1]));
