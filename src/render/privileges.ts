// With which rights Chromium runs. It runs strangers' scripts, so it is root only if the user asked for rendering and
// nothing else works.
import { realpathSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname } from 'node:path';

export interface Privileges {
  /** Absent for the user that Dragline runs as. */
  user?: { uid: number; gid: number };
  sandbox: boolean;
}

/** `nobody`, who owns no file. */
const NOBODY = { uid: 65_534, gid: 65_534 };
/** What a browser needs of the environment. The rest may hold secrets. */
const HARMLESS_VARIABLE = /^(?:PATH|LANG(?:UAGE)?|LC_\w+|TZ|LD_LIBRARY_PATH|FONTCONFIG_\w+|CHROME_\w+)$/;

/** The ways to try, safest first. Many containers allow no sandbox, and Chromium has none as root. */
export function privilegesToTry(mayBeRoot: boolean): Privileges[] {
  if (process.getuid?.() !== 0) return [{ sandbox: true }];
  const asNobody = [true, false].map((sandbox) => ({ user: NOBODY, sandbox }));
  return mayBeRoot ? [...asNobody, { sandbox: false }] : asNobody;
}

const isOpenToAll = (dir: string): boolean =>
  (statSync(dir).mode & 0o001) !== 0 && (dirname(dir) === dir || isOpenToAll(dirname(dir)));

/** The folder for profiles. Root's own temporary folder may be closed to other users. */
export const profilesDirFor = ({ user }: Privileges): string =>
  !user || isOpenToAll(realpathSync(tmpdir())) ? tmpdir() : '/tmp';

export function environmentFor({ user }: Privileges, profileDir: string): NodeJS.ProcessEnv {
  if (!user) return process.env;
  const harmless = Object.entries(process.env).filter(([name]) => HARMLESS_VARIABLE.test(name));
  return { ...Object.fromEntries(harmless), HOME: profileDir };
}
